package schema

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
)

// Listed makes the columns of a message those of a row in an operator's list.
func Listed(columns column.List[exchange.Message]) column.List[search.Message] {
	return column.Within(func(m *search.Message) *exchange.Message { return &m.Message }, columns...)
}

// Seen is a column of such a row that each store computes from the audit trail.
var Seen = column.Bool("seen", func(m *search.Message) *bool { return &m.Seen }).Derived()

// A kept record has the columns of its message under the same names, so that one
// statement copies them and one search serves both. The metadata is left out, since
// applications put into it what they like.
var (
	InboundRecord  = recordOf(Inbound, "size", "status", "scan_reason", "route", "repeated_at")
	OutboundRecord = append(recordOf(Outbound, "topic", "group_id", "acked_at"), column.Int("size", func(m *search.Message) *int64 { return &m.Size }))
)

func recordOf(messages column.List[exchange.Message], own ...string) column.List[search.Message] {
	names := append(own, "seq", "id", "partner", "type", "content_type", "partner_topic", "partner_reference",
		"file_name", "name_key", "door", "sent_by", "stored_at", "collected_by", "collected_at", "erased_at")
	return append(Listed(messages.Where(func(c column.Spec) bool { return c.Kind == column.KindConstant || slices.Contains(names, c.Name) })),
		column.Hash("digest", func(m *search.Message) *exchange.Digest { return &m.Digest }),
		column.Time("expired_at", func(m *search.Message) *time.Time { return &m.ExpiredAt }))
}

// Record returns the stored columns of a direction's kept records.
func Record(direction exchange.Direction) column.List[search.Message] {
	columns := OutboundRecord
	if direction == exchange.Inbound {
		columns = InboundRecord
	}
	return columns.Where(func(c column.Spec) bool { return c.Origin != column.Derived })
}
