package mailbox

import (
	"context"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

const (
	// maxFeedPage is the most events that one call of Feed gives, and that one query reads.
	maxFeedPage = 1000
	// maxFeedScan is how many events are read to fill one page.
	maxFeedScan = 20 * maxFeedPage
)

// FeedQuery selects a page of the feed.
type FeedQuery struct {
	After wire.Cursor
	Size  int
	Types wire.EventTypes
}

// Feed shows a page of the events that follow a cursor, even if there are none. What
// encode makes of it counts against the application's share of memory until show returns.
func (a App) Feed(ctx context.Context, query FeedQuery, wait Wait, encode func(wire.Feed) ([]byte, error), show func([]byte) error) error {
	if err := a.admitToFeed(ctx, query.Types); err != nil {
		return err
	}
	query.Size = min(query.Size, maxFeedPage)
	var page wire.Feed
	_, err := a.await(ctx, wait, func() (bool, error) {
		// A wait reads the records again, so this is checked at each look.
		if a.records.onlyExchange() && query.Types.Includes(wire.EventTransactionDone) {
			return false, errOnlyExchange
		}
		// This numbers what has just committed, so a writer finds its own event.
		head, err := a.parts.Store.EventsHead(ctx)
		if err != nil {
			return false, err
		}
		if query.After > head {
			return false, errBeyondFeed
		}
		page, err = a.readPage(ctx, query, head)
		return len(page.Events) > 0 || page.More || query.Size <= 0, err
	})
	if err != nil {
		return err
	}
	if len(query.Types) == 0 {
		page = wire.Feed{Events: page.Events} // such a reader may know no other member
	}
	body, err := encode(page)
	if err != nil {
		return err
	}
	memory := a.service.lists.For(a.user)
	defer memory.Free()
	if err := memory.Add(int64(len(body))); err != nil {
		return err
	}
	return show(body)
}

// admitToFeed demands the right to every type that is asked for. Leaving one out
// instead would let the reader move its cursor past events that it thinks it gets.
func (v *view) admitToFeed(ctx context.Context, types wire.EventTypes) error {
	right, transactions := appReadsTransactionEvents, types.Includes(wire.EventTransactionDone)
	if types.IncludesMessages() {
		right = appReadsMessageEvents
	}
	if err := v.admit(ctx, right, nil); err != nil || !transactions {
		return err
	}
	return appReadsTransactionEvents.Check(v.principal)
}

// shows reports whether an event is the application's to see. A routed transaction
// is nobody's, since no principal can have a route's name.
func (a App) shows(e *wire.Event) bool {
	if e.Type == wire.EventTransactionDone {
		return e.Caller == wire.Caller(a.principal.Subject)
	}
	return !a.records.narrowMessages() || a.records.showsLabels(exchange.PartnerID(e.Partner), e.MessageType)
}

// readPage reads until the page is full, the head is reached or maxFeedScan is spent.
// A reader that names no types takes an empty page for the feed's end, so for it the
// search for a first event goes on. What that has passed over is not read again.
func (a App) readPage(ctx context.Context, query FeedQuery, head wire.Cursor) (wire.Feed, error) {
	reader := feedReader{a.principal.Subject, a.records.app, query.Types.String(), query.After}
	reached, shown := max(query.After, a.service.hidden.recall(reader)), []wire.Event{}
	// Most readers see every event, so the first query reads no more than a page.
	for scanned, batch := 0, query.Size; reached < head && len(shown) < query.Size; scanned, batch = scanned+batch, maxFeedPage {
		if scanned >= maxFeedScan && (len(shown) > 0 || len(query.Types) > 0) {
			break
		}
		events, err := a.parts.Store.EventsAfter(ctx, reached, batch)
		if err != nil {
			return wire.Feed{}, err
		}
		if len(events) == 0 {
			reached = head // the rest was purged, or is the gap that a restore leaves
		}
		hiddenUpTo := query.After
		for i := 0; i < len(events) && len(shown) < query.Size; i++ {
			e := &events[i]
			reached = e.Cursor
			if query.Types.Includes(e.Type) && a.shows(e) {
				shown = append(shown, *e)
			} else if len(shown) == 0 {
				hiddenUpTo = e.Cursor
			}
		}
		if hiddenUpTo > query.After {
			a.service.hidden.note(reader, hiddenUpTo)
		}
	}
	return wire.Feed{Events: shown, Next: &reached, More: reached < head}, nil
}
