package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill/waybill/client/wire"
)

// maxParkedInARow is how many events in a row a receiver may refuse before it
// is taken to refuse all of them. The next refusal holds the sink.
const maxParkedInARow = 3

// parkOrHold says what becomes of an event that the sink did not take. It is
// either parked, or the error holds the sink.
func (d *dispatcher) parkOrHold(ctx context.Context, e wire.Event, fault error) (*Parked, error) {
	refusal, refused := errors.AsType[*Refusal](fault)
	if !refused {
		return nil, fault
	}
	if refusal.Hint != "" {
		switch inARow, err := d.followsParkedOnly(ctx, e); {
		case err != nil:
			return nil, errors.Join(fault, err)
		case inARow:
			return nil, fmt.Errorf("%s, and the %d events before were parked, so the sink is held: %s, and then retry the parked events; "+
				"if this event is itself at fault, park it", refusal.Reason, maxParkedInARow, refusal.Hint)
		}
	}
	return &Parked{Sink: d.name, Event: e, Reason: refusal.Reason}, nil
}

// followsParkedOnly reports whether the last maxParkedInARow events that the sink
// had a use for, before e, are all parked. It asks the store, so that a restart
// or another node does not start the count again.
func (d *dispatcher) followsParkedOnly(ctx context.Context, e wire.Event) (bool, error) {
	latest, err := d.Store.ParkedList(ctx, ParkedFilter{Sink: d.name, Descending: true, Limit: maxParkedInARow})
	if err != nil || len(latest) < maxParkedInARow {
		return false, err
	}
	first := latest[len(latest)-1].Event.Cursor
	selective, selects := d.sink.(Selective)
	delivered := func(earlier wire.Event) bool {
		return earlier.Cursor < e.Cursor && (!selects || selective.Wants(earlier.Type)) &&
			!slices.ContainsFunc(latest, func(p Parked) bool { return p.Event.Cursor == earlier.Cursor })
	}
	// Any number of events that the sink has no use for may lie between those that it has.
	for after := first - 1; after < e.Cursor-1; {
		since, err := d.Store.EventsAfter(ctx, after, deliveryBatch)
		if err != nil || len(since) == 0 || after < first && since[0].Cursor != first {
			return false, err // they have been purged, so they were long ago
		}
		if slices.ContainsFunc(since, delivered) {
			return false, nil
		}
		after = since[len(since)-1].Cursor
	}
	return true, nil
}

// hold shows operators why the sink does not move past an event, and returns the fault.
func (d *dispatcher) hold(ctx context.Context, e wire.Event, fault error) error {
	if ctx.Err() != nil {
		return fault
	}
	if d.heldBy != e.Cursor {
		d.Log.Warn("a sink is held up", "sink", d.name.Label(), "cursor", e.Cursor, aboutAttr(e), "error", fault)
	}
	d.heldBy = e.Cursor
	return errors.Join(fmt.Errorf("deliver: %w", fault), d.Store.SinkFault(ctx, d.name, fault.Error()))
}

// clearFault clears this node's fault after a round without one. An advance does
// that too, but there is none if an operator has parked or dropped the event.
func (d *dispatcher) clearFault(ctx context.Context) error {
	if d.heldBy == 0 {
		return nil
	}
	if err := d.Store.SinkAdvance(ctx, d.name, d.position, nil); err != nil {
		return err
	}
	d.heldBy = 0
	d.Log.Info("a sink goes on again", "sink", d.name.Label())
	return nil
}
