package mailbox

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/store"
)

const feedEnd = 1 << 20

// endless is a mailbox and a feed that fill every page, unless they are empty.
type endless struct {
	store.Store
	empty bool
	read  int // messages
}

func (e *endless) MessagesPoll(_ context.Context, poll exchange.Poll) (exchange.Page, error) {
	if e.empty {
		return exchange.Page{}, nil
	}
	e.read += poll.Limit
	return exchange.Page{CursorKnown: true, Messages: make([]exchange.Message, poll.Limit)}, nil
}

func (*endless) EventsHead(context.Context) (wire.Cursor, error) { return feedEnd, nil }

func (*endless) EventsAfter(_ context.Context, after wire.Cursor, limit int) ([]wire.Event, error) {
	events := make([]wire.Event, limit)
	for i := range events {
		events[i] = wire.Event{Cursor: after + 1 + wire.Cursor(i), Type: wire.EventMessageSent}
	}
	return events, nil
}

func TestAListStopsReadingWhenItsPartnersShareIsSpent(t *testing.T) {
	const room = 1000 // messages
	h, rows := newHub(t), &endless{}
	h.parts.Exchange = exchange.New(exchange.Options{Store: rows})
	list := func(size int) error {
		err := h.acme.List(t.Context(), exchange.Poll{Limit: size}, Wait{}, func(messages []exchange.Message) error {
			if len(messages) > 0 && h.lists.Used() == 0 {
				t.Error("a list that is being shown does not count")
			}
			return nil
		})
		if h.lists.Used() != 0 {
			t.Errorf("a list of %d kept %d bytes of the quota", size, h.lists.Used())
		}
		return err
	}
	h.lists = quota.New("lists", listMemory, room*new(exchange.Message).Weight())
	if err := list(10_000); exceeded(err) != "share" || rows.read > 2*room {
		t.Errorf("got %v, after reading %d messages with room for %d", err, rows.read, room)
	}
	if err := list(1000); err != nil {
		t.Errorf("a list that fits: got %v", err)
	}
	rows.empty, h.lists = true, quota.New("lists", listMemory, 0)
	if err := list(10_000); err != nil {
		t.Errorf("an empty list: got %v", err)
	}
}

func (h *hub) feed(after wire.Cursor, size int) (count int, err error) {
	encode := func(page wire.Feed) ([]byte, error) {
		count = len(page.Events)
		return json.Marshal(page)
	}
	err = h.erp.Feed(h.t.Context(), FeedQuery{After: after, Size: size}, Wait{}, encode, func([]byte) error { return nil })
	return count, err
}

func TestAPageOfTheFeedCountsAgainstItsReadersShare(t *testing.T) {
	h := newHub(t)
	h.parts.Store, h.lists = &endless{}, quota.New("lists", listMemory, 10<<10)
	if _, err := h.feed(0, 10); err != nil {
		t.Errorf("a page that fits: got %v", err)
	}
	if _, err := h.feed(0, 1000); exceeded(err) != "share" {
		t.Errorf("a large page: got %v", err)
	}
}

func TestTheFeedHasBoundedPagesAndAnEnd(t *testing.T) {
	h := newHub(t)
	h.parts.Store = &endless{}
	if count, err := h.feed(0, 5000); count != 1000 || err != nil {
		t.Errorf("got %d events, %v", count, err)
	}
	if _, err := h.feed(feedEnd+1, 1); codeOf(err) != wire.ProblemUnknownCursor {
		t.Errorf("beyond the end: got %v", err)
	}
}

func TestNextFollowsTheCursorUntilNothingIsNew(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	must(h.erp.Publish(ctx, text(1, "first")))
	must(h.erp.Publish(ctx, text(2, "second")))
	var got string
	if err := h.acme.Next(ctx, exchange.Poll{After: id(1)}, Wait{}, h.into(&got)); err != nil || got != "second" {
		t.Errorf("got %q, %v", got, err)
	}
	h.Drain()
	for _, wait := range []Wait{{}, {For: time.Hour, SignIn: signedIn}} {
		if err := h.acme.Next(ctx, exchange.Poll{After: id(2)}, wait, h.into(&got)); !errors.Is(err, exchange.ErrNothingNew) {
			t.Errorf("after the last: got %v", err)
		}
	}
}

func TestAnApplicationAndAPartnerOfOneNameHaveTheirOwnShares(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	must(h.acme.Send(ctx, text(1, "in")))
	must(h.erp.Publish(ctx, text(2, "out")))
	h.downloads = quota.New("downloads", 2, 1)
	err := h.acme.Download(ctx, id(2), nil, func(Download) error {
		if err := h.acme.Download(ctx, id(2), nil, h.into(new(string))); exceeded(err) != "share" {
			t.Errorf("the partner's second download: got %v", err)
		}
		return h.erp.Collect(ctx, id(1), nil, h.into(new(string)))
	})
	if err != nil {
		t.Error(err)
	}
}

// The quotas that would take thousands of clients to fill.
func TestNoUserTakesMoreThanHalf(t *testing.T) {
	h := newHub(t)
	for _, kind := range []struct {
		quota *quota.Quota
		half  int64
		try   func(Partner) error // ErrNotFound means that it was admitted
	}{
		{h.downloads, 512, func(p Partner) error {
			return p.download(t.Context(), nil, func() (*exchange.Payload, error) { return nil, exchange.ErrNotFound })
		}},
		{h.waits, 6000, func(p Partner) error {
			return second(p.await(t.Context(), Wait{For: time.Minute, SignIn: signedIn}, func() (bool, error) { return false, exchange.ErrNotFound }))
		}},
	} {
		held := map[quota.User]*quota.Reservation{"greedy": new(kind.quota.For("greedy")), "modest": new(kind.quota.For("modest"))}
		take := func(user quota.User, amount int64) {
			if err := held[user].Add(amount); err != nil {
				t.Fatal(err)
			}
		}
		want := func(partner exchange.PartnerID, usedUp string) {
			t.Helper()
			if err := kind.try(h.Partner(h.acme.principal, partner)); exceeded(err) != usedUp || usedUp == "" && !errors.Is(err, exchange.ErrNotFound) {
				t.Errorf("%s: got %v, want %q used up", partner, err, usedUp)
			}
		}
		take("greedy", kind.half-1)
		want("greedy", "")
		take("greedy", 1)
		want("greedy", "share")
		want("modest", "")
		take("modest", kind.half)
		want("late", "total")
		held["greedy"].Free()
		want("late", "")
		held["modest"].Free()
	}
}
