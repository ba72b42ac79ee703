package schema

import (
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/store/column"
)

type message = exchange.Message

// In PostgreSQL the messages lie in MES's tables. The columns in camel case are
// MES's own, and it stores NULL for a label that is absent.
var (
	bothDirections = column.List[message]{
		column.Int("seq", func(m *message) *int64 { return &m.Seq }).InPostgres("sequenceId").Managed(),
		column.Name("id", func(m *message) *exchange.MessageID { return &m.ID }).InPostgres("messageId").Managed(),
		column.Name("partner", func(m *message) *exchange.PartnerID { return &m.Partner }).InPostgres("bpId"),
		column.Name("type_parameters", func(m *message) *string { return &m.TypeParameters }).InPostgres("waybill_type_parameters").OrNull(),
		column.Name("partner_topic", func(m *message) *string { return &m.PartnerTopic }).InPostgres("partnerTopic").OrNull(),
		column.Name("partner_reference", func(m *message) *string { return &m.PartnerReference }).InPostgres("partnerExternalReference").OrNull(),
		column.Time("collected_at", func(m *message) *time.Time { return &m.CollectedAt }).InPostgres("waybill_collected_at").OrNull().Managed(),
		column.Prose("collected_by", func(m *message) *string { return &m.CollectedBy }).InPostgres("waybill_collected_by").OrNull().Managed(),
		column.Name("file_name", func(m *message) *string { return &m.FileName }).InPostgres("waybill_file_name").OrNull(),
		nameKey.InPostgres("waybill_name_key").OrNull(),
		column.Name("door", func(m *message) *exchange.Door { return &m.Door }).InPostgres("waybill_door").OrNull(),
		column.Prose("sent_by", func(m *message) *string { return &m.SentBy }).InPostgres("waybill_sent_by").OrNull(),
		column.Time("erased_at", func(m *message) *time.Time { return &m.ErasedAt }).InPostgres("waybill_erased_at").OrNull().Managed(),
	}
	// nameKey is only for searches, since neither database ignores the case of every letter.
	nameKey = column.Column[message]{
		Spec: column.Spec{Name: "name_key", Kind: column.KindName},
		Get:  func(m *message) column.Value { return column.Value{Text: filename.Key(m.FileName)} },
		Set:  func(*message, column.Value) error { return nil },
	}
	messageType = column.Name("type", func(m *message) *string { return &m.Type }).InPostgres("messageType")
	contentType = column.Name("content_type", func(m *message) *string { return &m.ContentType }).InPostgres("contentType")
	storedAt    = column.Time("stored_at", func(m *message) *time.Time { return &m.StoredAt }).Managed()
)

// Inbound is a message that a partner has uploaded.
var Inbound = slices.Concat(bothDirections, column.List[message]{
	column.Constant(direction, exchange.Inbound),
	messageType.OrNull(),
	contentType.OrNull(),
	storedAt.InPostgres("createdAt"),
	column.Int("size", func(m *message) *int64 { return &m.Size }).InPostgres("contentLength"),
	column.Name("status", func(m *message) *exchange.ScanStatus { return &m.Status }).InPostgres("scanStatus").OrNull(),
	column.Prose("scan_reason", func(m *message) *string { return &m.ScanReason }).InPostgres("waybill_scan_reason").OrNull(),
	messageDocument("route", func(m *message) **exchange.Route { return &m.Route }, func(m *message) bool { return m.Route == nil }).
		InPostgres("waybill_route"),
	column.Bool("route_closed", func(m *message) *bool { return &m.RouteClosed }).InPostgres("waybill_route_closed"),
	column.Time("repeated_at", func(m *message) *time.Time { return &m.RepeatedAt }).InPostgres("waybill_repeated_at").OrNull().Managed(),
})

// Outbound is a message that an application has published.
var Outbound = slices.Concat(bothDirections, column.List[message]{
	column.Constant(direction, exchange.Outbound),
	messageType,
	contentType,
	storedAt.InPostgres("datePublished"),
	column.Name("topic", func(m *message) *string { return &m.Topic }).InPostgres("topicName"),
	column.Name("group_id", func(m *message) *string { return &m.Group }).InPostgres("groupId").OrNull(),
	column.Time("acked_at", func(m *message) *time.Time { return &m.AckedAt }).InPostgres("waybill_acked_at").OrNull().Managed(),
	messageDocument("metadata", func(m *message) *map[string]string { return &m.Metadata }, func(m *message) bool { return m.Metadata == nil }),
})

func direction(m *message) *exchange.Direction { return &m.Direction }

// messageDocument names the message in its error, since MES may have stored JSON of another shape.
func messageDocument[T any](name string, at func(*message) *T, absent func(*message) bool) column.Column[message] {
	c := column.Document(name, at, absent)
	set := c.Set
	c.Set = func(m *message, v column.Value) error {
		if err := set(m, v); err != nil {
			return fmt.Errorf("the %s of message %s: %w", name, m.ID, err)
		}
		return nil
	}
	return c
}

// InEveryRelease keeps of [Inbound] or [Outbound] what describes a payload, and can
// be read before the database has been migrated.
func InEveryRelease(messages column.List[message]) column.List[message] {
	names := []string{"seq", "id", "partner", "type", "content_type", "partner_topic", "partner_reference", "stored_at", "status"}
	return messages.Where(func(c column.Spec) bool { return c.Kind == column.KindConstant || slices.Contains(names, c.Name) })
}

// Claim is the row that reserves a message id, without its key and its age.
var Claim = column.List[exchange.Claim]{
	column.Name("owner", func(c *exchange.Claim) *exchange.PartnerID { return &c.Owner }),
	column.Hash("digest", func(c *exchange.Claim) *exchange.Digest { return &c.Digest }),
	column.Int("size", func(c *exchange.Claim) *int64 { return &c.Size }),
	column.Bool("stored", func(c *exchange.Claim) *bool { return &c.Stored }),
	column.Bool("adopted", func(c *exchange.Claim) *bool { return &c.Adopted }),
	column.Name("etag", func(c *exchange.Claim) *blob.ETag { return &c.ETag }),
	column.Prose("trace", func(c *exchange.Claim) *string { return &c.TraceParent }),
	column.Int("version", func(c *exchange.Claim) *exchange.Version { return &c.Version }),
}

// ScanStep is one step of an inbound message's scan history.
var ScanStep = column.List[exchange.ScanStep]{
	column.Time("at", func(s *exchange.ScanStep) *time.Time { return &s.At }).InPostgres("created_at").Managed(),
	column.Name("kind", func(s *exchange.ScanStep) *exchange.StepKind { return &s.Kind }),
	column.Name("status", func(s *exchange.ScanStep) *exchange.ScanStatus { return &s.Status }),
	column.Prose("reason", func(s *exchange.ScanStep) *string { return &s.Reason }),
	column.Bool("applied", func(s *exchange.ScanStep) *bool { return &s.Applied }),
}
