package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
)

// MaxParkedSteps is how many of a message id's latest parked steps are shown.
const MaxParkedSteps = 100

// ErrNotHeld reports that a sink is not held up, or not by the event that was named.
var ErrNotHeld = errors.New("the sink is not held up")

// Parked is an event that was set aside, so that its sink could go on. It is a
// copy, so it outlives the purge.
type Parked struct {
	Sink     SinkName   `json:"sink"`
	Event    wire.Event `json:"event"`
	Reason   string     `json:"reason"`
	At       time.Time  `json:"at"`
	Retrying bool       `json:"retrying"`
}

// ParkedRef names a parked event.
type ParkedRef struct {
	Sink   SinkName    `json:"sink"`
	Cursor wire.Cursor `json:"cursor"`
}

// ParkedFilter selects parked events. Zero members select everything.
type ParkedFilter struct {
	Sink      SinkName
	MessageID wire.MessageID
	Retrying  bool
	// After leaves out the events up to this one, by sink and cursor.
	After ParkedRef
	// Descending reverses the order.
	Descending bool
	Limit      int // required
}

// StepKind says what a ParkedStep records.
type StepKind string

// The kinds of step.
const (
	StepParked    StepKind = "parked"
	StepDelivered StepKind = "delivered" // by a retry
	StepDropped   StepKind = "dropped"
)

// ParkedStep is one thing that happened to a parked event.
type ParkedStep struct {
	At      time.Time      `json:"at"`
	Sink    SinkName       `json:"sink"`
	Cursor  wire.Cursor    `json:"cursor"`
	Type    wire.EventType `json:"type"`
	Outcome StepKind       `json:"outcome"`
	Reason  string         `json:"reason,omitempty"`
}

// ParkedStore keeps parked events. Whatever parks or deletes one adds a
// ParkedStep in the same transaction.
type ParkedStore interface {
	// SinkPark parks the event that holds a sink up, and clears the fault. That is
	// either a Retrying one, or one beyond the position, which moves up to it. For
	// any other, or if the sink has no fault, it returns ErrNotHeld.
	SinkPark(ctx context.Context, park Parked, entry audit.Entry) error

	// ParkedList returns parked events by sink and rising cursor.
	ParkedList(ctx context.Context, filter ParkedFilter) ([]Parked, error)
	// ParkedRetry marks all of a sink's parked events as Retrying, and counts them.
	ParkedRetry(ctx context.Context, name SinkName, entry audit.Entry) (int, error)
	// ParkedRetrySome is ParkedRetry for the given events. It returns those that
	// are parked, in any order, and adds the entry only if there is one.
	ParkedRetrySome(ctx context.Context, name SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error)
	// ParkedEndRetry ends a retry: an empty reason deletes the parked event, and
	// any other parks it again with that reason.
	ParkedEndRetry(ctx context.Context, name SinkName, cursor wire.Cursor, reason string) error
	// ParkedDrop deletes all of a sink's parked events, and counts them.
	ParkedDrop(ctx context.Context, name SinkName, entry audit.Entry) (int, error)
	// ParkedDropSome is to ParkedDrop what ParkedRetrySome is to ParkedRetry.
	ParkedDropSome(ctx context.Context, name SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error)

	// ParkedSteps returns the latest MaxParkedSteps about a message id, oldest first.
	ParkedSteps(ctx context.Context, messageID wire.MessageID) ([]ParkedStep, error)
	// ParkedStepsPurge deletes up to limit steps that are older than age, but none
	// of an event that is still parked.
	ParkedStepsPurge(ctx context.Context, age time.Duration, limit int) (int, error)
}

// HeldBy returns the event that holds a sink up, or nil if none does. Retries
// are sent before new events, so it is the first of those if there is one.
func (o *Outbox) HeldBy(ctx context.Context, sink Progress) (*wire.Event, error) {
	if sink.Fault == "" {
		return nil, nil
	}
	retries, err := o.options.Store.ParkedList(ctx, ParkedFilter{Sink: sink.Name, Retrying: true, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(retries) > 0 {
		return &retries[0].Event, nil
	}
	waiting, err := o.options.Store.EventsAfter(ctx, sink.Position, 1)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	return &waiting[0], nil
}

// Park sets aside the event that holds a sink up. If expect is not zero, that
// must be the event with this cursor.
func (o *Outbox) Park(ctx context.Context, name SinkName, expect wire.Cursor, intent audit.Intent) (Parked, error) {
	sink, err := o.progress(ctx, name)
	if err != nil {
		return Parked{}, err
	}
	held, err := o.HeldBy(ctx, sink)
	switch {
	case err != nil:
		return Parked{}, err
	case held == nil:
		return Parked{}, fmt.Errorf("%w, so there is no event to park", ErrNotHeld)
	case expect != 0 && held.Cursor != expect:
		return Parked{}, fmt.Errorf("%w by the event %s, but by %s", ErrNotHeld, expect, held.Cursor)
	}
	park := Parked{Sink: name, Event: *held, Reason: "parked by an operator: " + sink.Fault, At: time.Now().UTC()}
	detail := fmt.Sprintf("the event %s, %s of %s", held.Cursor, held.Type, held.About())
	if err := o.options.Store.SinkPark(ctx, park, *intent.Entry(audit.OutboxPark, string(name), detail)); err != nil {
		return Parked{}, err
	}
	logParked(o.options.Log, park)
	if d := o.dispatcher(name); d != nil {
		d.retry.Fire()
	}
	return park, nil
}

// RetrySome sends the given parked events of a sink again, and returns those that it found.
func (o *Outbox) RetrySome(ctx context.Context, name SinkName, cursors []wire.Cursor, intent audit.Intent) ([]wire.Cursor, error) {
	d := o.dispatcher(name)
	if d == nil {
		return nil, errNotConfigured
	}
	defer d.retry.Fire()
	return o.options.Store.ParkedRetrySome(ctx, name, cursors, *intent.Entry(audit.OutboxRetry, string(name), describe(cursors)))
}

// DropSome gives up the given parked events of a sink, and returns those that it found.
func (o *Outbox) DropSome(ctx context.Context, name SinkName, cursors []wire.Cursor, intent audit.Intent) ([]wire.Cursor, error) {
	return o.options.Store.ParkedDropSome(ctx, name, cursors, *intent.Entry(audit.OutboxDrop, string(name), describe(cursors)))
}

func describe(cursors []wire.Cursor) string {
	texts := make([]string, len(cursors))
	for i, cursor := range cursors {
		texts[i] = cursor.String()
	}
	return "its parked events among " + strings.Join(texts, ", ")
}
