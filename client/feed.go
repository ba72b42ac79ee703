package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// EventQuery selects a page of the event feed.
type EventQuery struct {
	// After is the cursor of the last event that was handled, or zero for the oldest.
	After wire.Cursor
	// Wait is how long the hub waits for a page that is not empty: two minutes at most.
	Wait time.Duration
}

// Events returns a page of the events about messages to an application, the oldest first.
// An empty page is the feed's end. [Client.Feed] reads other types too.
func (c *Client) Events(ctx context.Context, query EventQuery) ([]wire.Event, error) {
	feed, err := getJSON[wire.Feed](ctx, c, query.request(nil))
	return feed.Events, err
}

// Feed returns a page of the events of the given types, the oldest first, and the cursor
// to go on from once they are handled. That cursor also lies past the events that are not
// the caller's, so store it even if the page is empty. An empty page is the feed's end.
//
// The role @relay is enough for [wire.EventTransactionDone], of which a caller gets only its own.
func (c *Client) Feed(ctx context.Context, query EventQuery, types ...wire.EventType) (events []wire.Event, next wire.Cursor, _ error) {
	after, deadline := query.After, time.Now().Add(query.Wait)
	if len(types) == 0 {
		return nil, after, inputError("name the types of event that you want")
	}
	for {
		feed, err := getJSON[wire.Feed](ctx, c, query.request(types))
		switch {
		case err != nil:
			return nil, after, err
		case feed.Next == nil:
			return nil, after, fmt.Errorf("%s is an earlier release, which cannot choose events by their type", c.options.URL)
		case len(feed.Events) > 0 || !feed.More || *feed.Next <= query.After:
			return feed.Events, *feed.Next, nil
		}
		// The hub bounds its search for one page, and has found only others' events so far.
		query = EventQuery{After: *feed.Next, Wait: time.Until(deadline)}
	}
}

func (q EventQuery) request(types wire.EventTypes) request {
	return request{
		method: http.MethodGet, path: "/api/internal/v3/events", wait: q.Wait,
		query: url.Values{"after": {q.After.String()}, "size": {strconv.Itoa(pageSize)}, "types": {types.String()}},
	}
}
