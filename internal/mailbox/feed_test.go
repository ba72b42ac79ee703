package mailbox

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/route"
)

const relayRole = "waybill_@relay"

var (
	onlyEnds = wire.EventTypes{wire.EventTransactionDone}
	both     = wire.EventTypes{wire.EventMessageSent, wire.EventTransactionDone}
)

// mixedFeed ends another caller's transaction at every cursor, but for its own events. It counts those that are read.
type mixedFeed struct {
	route.Store
	head wire.Cursor
	own  map[wire.Cursor]wire.Event
	read int
}

func (f *mixedFeed) EventsHead(context.Context) (wire.Cursor, error) { return f.head, nil }

func (f *mixedFeed) EventsAfter(_ context.Context, after wire.Cursor, limit int) (events []wire.Event, _ error) {
	for c := after + 1; c <= f.head && len(events) < limit; c++ {
		e, listed := f.own[c]
		if !listed {
			e = endOf("other")
		}
		e.Cursor = c
		events = append(events, e)
	}
	f.read += len(events)
	return events, nil
}

func endOf(caller wire.Caller) wire.Event {
	return wire.Event{Type: wire.EventTransactionDone, Caller: caller}
}

func sent(messageType string) wire.Event {
	return wire.Event{Type: wire.EventMessageSent, Partner: "acme", MessageType: messageType}
}

// page reads as the principal, and returns the cursors of the events too.
func (h *hub) page(p *auth.Principal, query FeedQuery, wait Wait) (page wire.Feed, cursors []wire.Cursor, err error) {
	keep := func(got wire.Feed) ([]byte, error) {
		page = got
		return nil, nil
	}
	err = h.App(p).Feed(h.t.Context(), query, wait, keep, func([]byte) error { return nil })
	for _, e := range page.Events {
		cursors = append(cursors, e.Cursor)
	}
	return page, cursors, err
}

func TestWhoSeesWhichEvents(t *testing.T) {
	// Every principal here is called acme.
	feed := &mixedFeed{head: 6, own: map[wire.Cursor]wire.Event{
		1: sent("Order"), 2: endOf("acme"), 3: endOf("route:acme"), 4: sent("Invoice"), 5: {Type: wire.EventMessageExpired, Partner: "acme", MessageType: "Invoice"},
	}}
	type cursors = []wire.Cursor
	for name, c := range map[string]struct {
		roles  []string
		limits *account.Limits
		// Nil is a refusal.
		noTypes, ends, both cursors
	}{
		"both roles":              {[]string{inRead, relayRole}, nil, cursors{1, 4, 5}, cursors{2}, cursors{1, 2, 4}},
		"the role to collect":     {[]string{inRead}, nil, cursors{1, 4, 5}, nil, nil},
		"the role to relay":       {[]string{relayRole}, nil, nil, cursors{2}, nil},
		"an operator and auditor": {[]string{"waybill_@admin", "waybill_@audit"}, nil, nil, nil, nil},
		"limited to the relay":    {[]string{inRead, relayRole}, &account.Limits{Only: auth.OnlyRelay}, nil, cursors{2}, nil},
		"limited to the exchange": {[]string{inRead, relayRole}, &account.Limits{Only: auth.OnlyExchange}, cursors{1, 4, 5}, nil, nil},
		"limited to a type":       {[]string{inRead, relayRole}, &account.Limits{Types: []string{"Invoice"}}, cursors{4, 5}, cursors{2}, cursors{2, 4}},
	} {
		h := newHub(t)
		if c.limits != nil {
			h.record(auth.App, *c.limits)
		}
		h.parts.Store = feed
		for types, want := range map[*wire.EventTypes]cursors{new(wire.EventTypes): c.noTypes, &onlyEnds: c.ends, &both: c.both} {
			_, got, err := h.page(h.user(c.roles...), FeedQuery{Size: 10, Types: *types}, Wait{})
			if !slices.Equal(got, want) || (codeOf(err) == wire.ProblemForbidden) != (want == nil) {
				t.Errorf("%s, with the types %q: got %v, %v; want %v", name, types, got, err, want)
			}
		}
	}
	h := newHub(t)
	for _, partner := range []*auth.Principal{h.partner("acme", "waybill", relayRole), auth.AccountPrincipal(auth.Partner, "acme", "")} {
		if _, _, err := h.page(partner, FeedQuery{Size: 10, Types: onlyEnds}, Wait{}); codeOf(err) != wire.ProblemForbidden {
			t.Errorf("a partner: got %v", err)
		}
	}
}

func TestPagesGiveEveryEventOnceWithBoundedWork(t *testing.T) {
	h := newHub(t)
	want := []wire.Cursor{1, 2, 3, 999, 1004, 3 * maxFeedScan, 3*maxFeedScan + 1}
	feed := &mixedFeed{head: 3*maxFeedScan + 50, own: map[wire.Cursor]wire.Event{}}
	for _, c := range want {
		feed.own[c] = endOf("acme")
	}
	h.parts.Store = feed
	caller := h.user(relayRole)
	// A reader goes on from next, or else from the last event's cursor.
	for _, followsNext := range []bool{true, false} {
		var got []wire.Cursor
		h.hidden.reached = nil
		for query, pages := (FeedQuery{Size: 2, Types: onlyEnds}), 1; ; pages++ {
			feed.read = 0
			page, cursors, err := h.page(caller, query, Wait{})
			if err != nil || feed.read > maxFeedScan+maxFeedPage || len(cursors) > query.Size || pages > 10 {
				t.Fatalf("page %d has %v after reading %d events: %v", pages, cursors, feed.read, err)
			}
			if got = append(got, cursors...); !page.More {
				if *page.Next != feed.head || !slices.Equal(got, want) {
					t.Errorf("got %v, and then the cursor %d", got, *page.Next)
				}
				break
			}
			if followsNext {
				query.After = *page.Next
			} else {
				query.After = got[len(got)-1]
			}
		}
	}
}

func TestWithoutTypesAnEmptyPageIsStillTheFeedsEnd(t *testing.T) {
	h := newHub(t)
	feed := &mixedFeed{head: 2 * maxFeedScan, own: map[wire.Cursor]wire.Event{2 * maxFeedScan: sent("Order")}}
	h.parts.Store = feed
	for _, read := range []int{2 * maxFeedScan, 1} {
		feed.read = 0
		page, got, err := h.page(h.user(inRead), FeedQuery{Size: 10}, Wait{})
		if len(got) != 1 || page.Next != nil || page.More || feed.read != read || err != nil {
			t.Errorf("got %+v after reading %d events: %v", page, feed.read, err)
		}
	}
}

func TestWhatOneReaderHasPassedOverIsNotHiddenFromAnother(t *testing.T) {
	h := newHub(t)
	h.parts.Store = &mixedFeed{head: 3}
	for _, c := range []struct {
		caller string
		types  wire.EventTypes
		want   int
	}{{"shop", onlyEnds, 0}, {"other", nil, 0}, {"other", onlyEnds, 3}} {
		if _, got, err := h.page(auth.AccountPrincipal(auth.App, c.caller, ""), FeedQuery{Size: 10, Types: c.types}, Wait{}); len(got) != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestAWaitEndsAtOnceOnlyIfThereIsMoreToRead(t *testing.T) {
	for head, want := range map[wire.Cursor]time.Duration{5: time.Minute, 2 * maxFeedScan: 0} {
		synctest.Test(t, func(t *testing.T) {
			h, began := newHub(t), time.Now()
			h.parts.Store = &mixedFeed{head: head}
			page, got, err := h.page(h.user(relayRole), FeedQuery{Size: 10, Types: onlyEnds}, Wait{For: time.Minute, SignIn: signedIn})
			if err != nil || len(got) > 0 || time.Since(began) != want || page.More != (want == 0) || *page.Next == 0 {
				t.Errorf("got %+v after %s: %v", page, time.Since(began), err)
			}
		})
	}
}
