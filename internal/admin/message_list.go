package admin

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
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
func (s *Service) Messages(ctx context.Context, query MessageQuery) (MessageList, error) {
	filter, err := query.filter()
	if err != nil {
		return MessageList{}, err
	}
	rows, paging, err := s.messages(ctx, filter).list(query.Page)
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

func (s *Service) messages(ctx context.Context, filter search.Messages) source[search.Message] {
	return source[search.Message]{
		func(page search.Page) (search.Found[search.Message], error) {
			return s.Store.MessagesFind(ctx, filter, page)
		},
		func(m *search.Message) int64 { return m.Seq },
	}
}

func listedMessage(row *search.Message) Message {
	message := messageOf(&row.Message, nil)
	message.Seen = row.Seen
	return message
}

// CanBeSeen reports whether a message of this status can be marked as seen. These
// are the items of the overview that may rightly stay as they are until they expire.
func CanBeSeen(status exchange.ScanStatus) bool {
	return status == exchange.ThreatsFound || status == exchange.ScanFailed
}

// MarkSeen takes a threat or a failed scan off the overview, until its status
// changes. The gate goes on holding it.
func (s *Service) MarkSeen(ctx context.Context, actor string, id exchange.MessageID, why Why) (Message, error) {
	m, err := s.inbound(ctx, id)
	if err != nil {
		return Message{}, err
	}
	return s.markSeen(ctx, actor, m, why)
}

func (s *Service) markSeen(ctx context.Context, actor string, m Message, why Why) (Message, error) {
	intent, err := why.intent(actor)
	if err != nil {
		return Message{}, err
	}
	if !CanBeSeen(m.ScanStatus) {
		return Message{}, refused("it is %s, and only a threat or a failed scan is marked as seen", cmp.Or(m.ScanStatus, "without a status"))
	}
	m.Seen = true
	return m, s.Store.AuditAppend(ctx, *intent.Entry(audit.MessageSeen, string(m.ID), string(m.ScanStatus)))
}

func (s *Service) inbound(ctx context.Context, id exchange.MessageID) (Message, error) {
	m, err := s.message(ctx, exchange.Inbound, id)
	if m == nil {
		return Message{}, cmp.Or(err, exchange.ErrNotFound)
	}
	return *m, nil
}
