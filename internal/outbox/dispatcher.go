package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox/event"
)

const (
	deliveryBatch = 200
	// leaseFor is how long a dead node keeps a sink from the others.
	leaseFor = 5 * time.Second
	// idleEvery is how soon a sink notices another node's retry or lapsed lease.
	idleEvery = time.Second
)

// dispatcher feeds one sink. The lease only keeps nodes from delivering twice
// as a rule; the position alone makes sure that nothing is lost.
type dispatcher struct {
	name    SinkName
	sink    Sink
	store   Store
	watcher *Watcher
	holder  string
	log     *slog.Logger
	retry   chore.Bell
	// position is where the sink stood when this node last held it.
	position event.Cursor
	// heldBy is the event at which this node last met a fault, until it gets past it.
	heldBy event.Cursor
}

// round waits until there may be work, and does it.
func (d *dispatcher) round(ctx context.Context) error {
	defer d.handOver(ctx)
	news := d.watcher.Any()
	if err := d.work(ctx); err != nil && !errors.Is(err, ErrLeased) {
		return err
	} else if err != nil {
		news = nil // every event would otherwise cost this node a query
	}
	idle := time.NewTimer(idleEvery)
	defer idle.Stop()
	select {
	case <-news:
	case <-d.retry:
	case <-idle.C:
	case <-ctx.Done():
	}
	return nil
}

// handOver gives the lease up at a shutdown, so that another node goes on at once.
func (d *dispatcher) handOver(ctx context.Context) {
	if ctx.Err() == nil || d.position == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = d.store.SinkLease(ctx, d.name, d.holder, 0) // otherwise it lapses
}

func (d *dispatcher) work(ctx context.Context) error {
	retries, err := d.store.ParkedList(ctx, ParkedFilter{Sink: d.name, Retrying: true, Limit: deliveryBatch})
	if err != nil || len(retries) == 0 && d.heldBy == 0 && d.position >= d.watcher.Head() {
		return err
	}
	position, err := d.store.SinkLease(ctx, d.name, d.holder, leaseFor)
	if errors.Is(err, ErrNoSink) {
		// A node without this sink in its config let an operator drop it.
		return errors.Join(err, d.store.SinkRegister(ctx, d.name))
	} else if err != nil {
		return err
	}
	d.position = position

	leased, lose := context.WithCancelCause(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { lose(d.keepLease(leased)) })
	defer keeper.Wait()
	defer lose(nil)
	if err = d.resend(leased, retries); err == nil {
		err = d.deliver(leased)
	}
	if err == nil {
		err = d.release(leased)
	}
	if err != nil && leased.Err() != nil {
		return context.Cause(leased)
	}
	return err
}

// keepLease renews the lease until ctx ends or that fails.
func (d *dispatcher) keepLease(ctx context.Context) error {
	for backoff.Sleep(ctx, leaseFor/3) {
		if _, err := d.store.SinkLease(ctx, d.name, d.holder, leaseFor); err != nil {
			return err
		}
	}
	return nil
}

// deliver hands over the next batch, and asks for another round if it was full.
func (d *dispatcher) deliver(ctx context.Context) error {
	head := d.watcher.Head()
	events, err := d.store.EventsAfter(ctx, d.position, deliveryBatch)
	if err != nil {
		return err
	}
	if len(events) == 0 {
		d.position = max(d.position, head) // a restore leaves a gap in the cursors
	}
	if len(events) == deliveryBatch {
		d.retry.Ring()
	}
	for len(events) > 0 {
		taken, fault := d.sink.Deliver(ctx, events)
		if err := d.advance(ctx, events[:taken], nil); err != nil {
			return err
		}
		if events = events[taken:]; fault == nil || len(events) == 0 {
			continue
		}
		park, fault := d.parkOrHold(ctx, events[0], fault)
		if fault != nil {
			return d.hold(ctx, events[0], fault)
		}
		if err := d.advance(ctx, events[:1], park); err != nil {
			return err
		}
		events = events[1:]
	}
	return nil
}

func (d *dispatcher) advance(ctx context.Context, past []event.Event, park *Parked) error {
	if len(past) == 0 {
		return nil
	}
	// What the sink has taken is recorded even during a shutdown, to spare it repeats.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseFor)
	defer cancel()
	to := past[len(past)-1].Cursor
	if err := d.store.SinkAdvance(ctx, d.name, to, park); err != nil {
		return err
	}
	if d.position = to; park != nil {
		logParked(d.log, *park)
	}
	return nil
}

func (d *dispatcher) resend(ctx context.Context, retries []Parked) error {
	for _, parked := range retries {
		_, fault := d.sink.Deliver(ctx, []event.Event{parked.Event})
		var reason string
		if refusal, final := errors.AsType[*Refusal](fault); final {
			reason = refusal.Reason
		} else if fault != nil {
			return d.hold(ctx, parked.Event, fault)
		}
		if err := d.store.ParkedSettle(ctx, d.name, parked.Event.Cursor, reason); err != nil {
			return err
		}
		if parked.Reason = reason; reason != "" {
			logParked(d.log, parked)
		}
	}
	if len(retries) == 0 {
		return nil
	}
	d.retry.Ring()
	return d.store.SinkAdvance(ctx, d.name, d.position, nil) // clears the fault
}

func logParked(log *slog.Logger, p Parked) {
	log.Warn("an event is now parked", "sink", p.Sink.Label(), "cursor", p.Event.Cursor, "messageId", p.Event.MessageID, "reason", p.Reason)
}
