package adminclient

import (
	"context"
	"net/url"
	"strconv"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/outbox"
)

// ParkEvent sets aside the event that holds a sink up.
func (c *Client) ParkEvent(ctx context.Context, park admin.ParkOrder) (outbox.Parked, error) {
	return order[outbox.Parked](ctx, c, "/outbox/park", park)
}

// ParkedEvents lists the first limit parked events of a sink, or of all. A limit of zero is none.
func (c *Client) ParkedEvents(ctx context.Context, sink string, limit int) (admin.ParkedList, error) {
	all := admin.ParkedList{Parked: []outbox.Parked{}}
	for {
		size := admin.MaxPage
		if limit > 0 {
			size = min(size, limit-len(all.Parked))
		}
		query := url.Values{"size": {strconv.Itoa(size)}}
		if sink != "" {
			query.Set("sink", sink)
		}
		if all.Next != "" {
			query.Set("after", all.Next)
		}
		page, err := look[admin.ParkedList](ctx, c, "/outbox/parked", query)
		if err != nil {
			return admin.ParkedList{}, err
		}
		all = admin.ParkedList{Parked: append(all.Parked, page.Parked...), Total: page.Total, Next: page.Next}
		if all.Next == "" || len(all.Parked) == limit {
			return all, nil
		}
	}
}

// RetryParked sends the chosen parked events again.
func (c *Client) RetryParked(ctx context.Context, chosen admin.ParkedOrder) (admin.ParkedResults, error) {
	return order[admin.ParkedResults](ctx, c, "/outbox/parked/retry", chosen)
}

// DropParked gives the chosen parked events up.
func (c *Client) DropParked(ctx context.Context, chosen admin.ParkedOrder) (admin.ParkedResults, error) {
	return order[admin.ParkedResults](ctx, c, "/outbox/parked/drop", chosen)
}
