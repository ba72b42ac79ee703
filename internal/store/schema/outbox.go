package schema

import (
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store/column"
)

// Event is a row of the outbox. The body is the whole event, but it is written
// before the event has a cursor: so that column comes after it.
var Event = column.List[wire.Event]{
	column.JSON("body", func(e *wire.Event) *wire.Event { return e }),
	column.Int("cursor", func(e *wire.Event) *wire.Cursor { return &e.Cursor }).InPostgres("seq").Managed(),
	column.Name("message_id", func(e *wire.Event) *wire.MessageID { return &e.MessageID }),
}

// Sink is a sink's row, and what the query of its progress counts beside that.
var Sink = column.List[outbox.Progress]{
	column.Name("name", func(p *outbox.Progress) *outbox.SinkName { return &p.Name }),
	column.Int("position", func(p *outbox.Progress) *wire.Cursor { return &p.Position }).InPostgres("seq"),
	column.Prose("fault", func(p *outbox.Progress) *string { return &p.Fault }),
	column.Int("waiting", func(p *outbox.Progress) *int { return &p.Waiting }).Derived(),
	column.Age("lag", func(p *outbox.Progress) *time.Duration { return &p.Lag }),
	column.Int("parked", func(p *outbox.Progress) *int { return &p.Parked }).Derived(),
	column.Int("retrying", func(p *outbox.Progress) *int { return &p.Retrying }).Derived(),
}

// Parked is an event that one sink could not take.
var Parked = slices.Concat(
	column.List[outbox.Parked]{
		column.Name("sink", func(p *outbox.Parked) *outbox.SinkName { return &p.Sink }).Managed(),
		column.Prose("reason", func(p *outbox.Parked) *string { return &p.Reason }),
		column.Time("at", func(p *outbox.Parked) *time.Time { return &p.At }).InPostgres("parked_at").Managed(),
		column.Bool("retrying", func(p *outbox.Parked) *bool { return &p.Retrying }).Managed(),
	},
	column.Within(func(p *outbox.Parked) *wire.Event { return &p.Event }, Event...),
)

// ParkedStep is one thing that has happened to a parked event.
var ParkedStep = column.List[outbox.ParkedStep]{
	column.Name("sink", func(s *outbox.ParkedStep) *outbox.SinkName { return &s.Sink }),
	column.Int("cursor", func(s *outbox.ParkedStep) *wire.Cursor { return &s.Cursor }).InPostgres("seq"),
	column.Name("type", func(s *outbox.ParkedStep) *wire.EventType { return &s.Type }),
	column.Time("at", func(s *outbox.ParkedStep) *time.Time { return &s.At }).InPostgres("created_at").Managed(),
	column.Name("outcome", func(s *outbox.ParkedStep) *outbox.StepKind { return &s.Outcome }),
	column.Prose("reason", func(s *outbox.ParkedStep) *string { return &s.Reason }),
}
