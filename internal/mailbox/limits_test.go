package mailbox

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/route"
)

// record adds an account named acme, which is also the subject of the hub's tokens.
func (h *hub) record(kind auth.Kind, limits account.Limits) account.Key {
	if h.parts.Accounts == nil {
		h.parts.Accounts = account.New(h.parts.Store.(account.Store), false)
	}
	return must(h.parts.Accounts.Add(h.t.Context(), account.Addition{Key: account.Key{Kind: kind, Name: "acme"}, Limits: limits}, audit.Intent{})).Key
}

func TestEveryMethodRefusesADisabledAccount(t *testing.T) {
	h := newHub(t)
	methods, everything := h.methods(), h.user("waybill")
	for _, kind := range []auth.Kind{auth.Partner, auth.App} {
		key := h.record(kind, account.Limits{})
		must(h.parts.Accounts.Disable(t.Context(), key, audit.Intent{}))
		for name, m := range methods {
			if err := m.call(everything); is[*account.DeniedError](err) != (kind == auth.App || !m.app) {
				t.Errorf("%s, once the %s is disabled: got %v", name, kind, err)
			}
		}
	}
}

func TestAnApplicationsLimitsHoldInAPartnersPlace(t *testing.T) {
	for _, limits := range []account.Limits{{Only: auth.OnlyRelay}, {Partners: []string{"other"}}, {Types: []string{"Invoice"}}} {
		h, ctx := newHub(t), t.Context()
		must(h.erp.Publish(ctx, text(1, "out")))
		h.record(auth.App, limits)
		gateway := h.Partner(h.user("waybill"), "acme")
		for _, err := range []error{second(gateway.Send(ctx, text(2, "in"))), gateway.Download(ctx, id(1), nil, h.into(new(string)))} {
			if codeOf(err) != wire.ProblemForbidden {
				t.Errorf("%s: got %v", limits, err)
			}
		}
	}
}

func TestAnApplicationReadsOnlyTheReceiptsOfItsTypes(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	invoice := text(2, "in")
	invoice.Message.Type = "Invoice"
	must(h.acme.Send(ctx, text(1, "in")))
	must(h.acme.Send(ctx, invoice))
	h.record(auth.App, account.Limits{Types: []string{"Invoice"}})
	gateway := h.Partner(h.user("waybill"), "acme")
	if receipt, err := gateway.Receipt(ctx, id(1)); !errors.Is(err, errHidden) {
		t.Errorf("of another type: got %+v, %v", receipt, err)
	}
	must(gateway.Receipt(ctx, id(2)))
	must(h.acme.Receipt(ctx, id(1)))
}

func TestLimitsRefuseBeforeTheBodyIsRead(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	h.record(auth.Partner, account.Limits{Types: []string{"Order"}, MaxBody: 10, Rate: account.Rate{Count: 1, Per: time.Hour}})
	unread := func(messageType string, size int64) error {
		upload := text(1, "")
		upload.Message.Type, upload.Size, upload.Body = messageType, size, iotest.ErrReader(io.ErrClosedPipe)
		return second(h.acme.Send(ctx, upload))
	}
	undeclared := text(2, "eleven long")
	undeclared.Size = -1
	if err := second(h.acme.Send(ctx, undeclared)); codeOf(err) != wire.ProblemTooLarge {
		t.Errorf("without a length: got %v", err)
	}
	must(h.acme.Send(ctx, text(3, "ten is all")))
	if byType, bySize, byRate := unread("order", 1), unread("Order", 11), unread("Order", -1); codeOf(byType) != wire.ProblemForbidden ||
		codeOf(bySize) != wire.ProblemTooLarge || !is[*account.RateError](byRate) {
		t.Errorf("got %v; %v; %v", byType, bySize, byRate)
	}
}

func TestARefusedRetryStaysTrueWhileTheFirstTryIsUnderWay(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	acme, first := h.record(auth.Partner, account.Limits{}), text(1, "in")
	var retry error
	first.SignIn = func(context.Context) error {
		must(h.parts.Accounts.Change(ctx, acme, func(l *account.Limits) { l.Types = []string{"Invoice"} }, audit.Intent{}))
		retry = second(h.acme.Send(ctx, text(1, "in")))
		return nil
	}
	err := second(h.acme.Send(ctx, first))
	if stored := second(h.acme.Receipt(ctx, id(1))); codeOf(retry) != wire.ProblemForbidden || codeOf(err) != wire.ProblemForbidden || !errors.Is(stored, exchange.ErrNotFound) {
		t.Errorf("the retry got %v, the first try %v, and the receipt %v", retry, err, stored)
	}
}

// longFeed has events of which only the last is an Invoice. It counts those that are read.
type longFeed struct {
	route.Store
	last wire.Cursor
	read int
}

func (f *longFeed) EventsHead(context.Context) (wire.Cursor, error) { return f.last, nil }

func (f *longFeed) EventsAfter(_ context.Context, after wire.Cursor, limit int) (events []wire.Event, _ error) {
	for c := after + 1; c <= f.last && len(events) < limit; c++ {
		events = append(events, wire.Event{Cursor: c, Type: wire.EventMessageSent, MessageType: map[bool]string{true: "Invoice"}[c == f.last]})
	}
	f.read += len(events)
	return events, nil
}

func (h *hub) narrowFeed(wait Wait) (events []wire.Event) {
	keep := func(page wire.Feed) ([]byte, error) {
		events = page.Events
		return nil, nil
	}
	if err := h.erp.Feed(h.t.Context(), FeedQuery{Size: 10}, wait, keep, func([]byte) error { return nil }); err != nil {
		h.t.Fatal(err)
	}
	return events
}

func TestANarrowedFeedPassesOverHiddenEventsOnce(t *testing.T) {
	h := newHub(t)
	h.record(auth.App, account.Limits{Types: []string{"Invoice"}})
	feed := &longFeed{last: 3500}
	h.parts.Store = feed
	for i := range 2 {
		if got := h.narrowFeed(Wait{}); len(got) != 1 || got[0].Cursor != feed.last || feed.read != 3500+i {
			t.Errorf("got %v after reading %d events", got, feed.read)
		}
	}
}

func TestANarrowedFeedWaitsForWhatItMaySee(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHub(t), time.Now()
		h.record(auth.App, account.Limits{Types: []string{"Invoice"}})
		var work sync.WaitGroup
		t.Cleanup(work.Wait)
		work.Go(func() { chore.Run(t.Context(), slog.New(slog.DiscardHandler), h.parts.Watcher.Chore()) })
		work.Go(func() {
			for n, messageType := range []string{"Order", "Invoice"} {
				time.Sleep(time.Second)
				upload := text(n, "in")
				upload.Message.Type = messageType
				must(h.acme.Send(t.Context(), upload))
			}
		})
		if got := h.narrowFeed(Wait{For: time.Minute, SignIn: signedIn}); len(got) != 1 || got[0].MessageID != id(1) || time.Since(began) > 3*time.Second {
			t.Errorf("got %v after %s", got, time.Since(began))
		}
	})
}
