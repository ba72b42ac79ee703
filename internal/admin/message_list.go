package admin

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
)

// MessageQuery selects the messages of one direction, by default the inbound ones.
type MessageQuery struct {
	Direction, Partner, Status string
	// Reference is the partner's own, in any letter case.
	Reference string
	// Unseen leaves out what an operator has marked as seen.
	Unseen bool
	Page
}

// MessageList is one page of messages.
type MessageList struct {
	Messages []Message `json:"messages"`
	Paging
}

// ParseDirection reads a direction in any letter case. Blank text is inbound.
func ParseDirection(text string) (exchange.Direction, error) {
	direction, err := oneOf("direction", text, exchange.Inbound, exchange.Outbound)
	return cmp.Or(direction, exchange.Inbound), err
}

// Messages lists the newest first.
func (r *Reader) Messages(ctx context.Context, query MessageQuery) (MessageList, error) {
	filter, err := query.filter()
	if err != nil {
		return MessageList{}, err
	}
	rows, paging, err := r.messages(ctx, filter).list(query.Page)
	return MessageList{mapped(rows, listedMessage), paging}, err
}

func (q MessageQuery) filter() (search.Messages, error) {
	direction, badDirection := ParseDirection(q.Direction)
	status, badStatus := oneOf("status", q.Status,
		exchange.ScanPending, exchange.ScanFailed, exchange.NotScanned, exchange.NoThreatsFound, exchange.ThreatsFound)
	if err := cmp.Or(badDirection, badStatus, checkText("bpId", q.Partner), checkText("partnerExternalReference", q.Reference)); err != nil {
		return search.Messages{}, err
	}
	if direction == exchange.Outbound && (status != "" || q.Unseen) {
		return search.Messages{}, invalid("outbound messages have no scan status, and are not marked as seen")
	}
	return search.Messages{
		Direction: direction, Partner: exchange.PartnerID(strings.TrimSpace(q.Partner)), Reference: strings.TrimSpace(q.Reference),
		Status: status, Unseen: q.Unseen,
	}, nil
}

func (r *Reader) messages(ctx context.Context, filter search.Messages) source[search.Message] {
	return source[search.Message]{
		func(page search.Page) (search.Found[search.Message], error) {
			return r.Store.MessagesFind(ctx, filter, page)
		},
		func(m *search.Message) int64 { return m.Seq },
	}
}

func listedMessage(row *search.Message) Message {
	message := messageOf(&row.Message, nil)
	message.Seen = row.Seen
	return message
}
