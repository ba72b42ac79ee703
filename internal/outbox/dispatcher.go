package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	deliveryBatch = 200
	// leaseFor is how long a dead node keeps a sink from the others.
	leaseFor = 5 * time.Second
	// idleEvery is how soon a sink notices another node's retry or lapsed lease.
	idleEvery = time.Second
)

// dispatcher feeds one sink. Every node has one, and a lease picks the node that
// works. The lease only makes repeats rare: the sink's position alone makes sure
// that nothing is lost.
type dispatcher struct {
	*Options
	name  SinkName
	sink  Sink
	retry chore.Trigger
	// turn is full during a delivery, and for good once the sink is finished.
	turn chan struct{}
	// position is where the sink stood when this node last held it.
	position wire.Cursor
	// hasLeased is false while this node has never held it.
	hasLeased bool
	// heldBy is the event at which this node last met a fault, until it gets past it.
	heldBy wire.Cursor
}

func (d *dispatcher) chore() chore.Chore {
	return chore.Chore{Name: "deliver to " + d.name.Label(), Group: d.name.Group(), Do: d.round}
}

// round does what is due, and then waits until there may be more.
func (d *dispatcher) round(ctx context.Context) error {
	defer d.giveUpLease(ctx)
	select {
	case d.turn <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	news := d.Watcher.Any()
	err := d.work(ctx)
	<-d.turn
	if err != nil && !errors.Is(err, ErrLeased) {
		return err
	} else if err != nil {
		news = nil // every event would otherwise cost this node a query
	}
	select {
	case <-news:
	case <-d.retry:
	case <-time.After(idleEvery):
	case <-ctx.Done():
	}
	return nil
}

// giveUpLease gives the lease up at a shutdown or a reload, so that another node goes on at once.
func (d *dispatcher) giveUpLease(ctx context.Context) {
	if ctx.Err() == nil || !d.hasLeased {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = d.Store.SinkLease(ctx, d.name, d.Node, 0) // otherwise it lapses
}

// work takes the lease only if there is something to send, so that an idle sink costs no write.
func (d *dispatcher) work(ctx context.Context) error {
	retries, err := d.Store.ParkedList(ctx, ParkedFilter{Sink: d.name, Retrying: true, Limit: deliveryBatch})
	if err != nil || len(retries) == 0 && d.heldBy == 0 && d.position >= d.Watcher.Head() {
		return err
	}
	position, err := d.Store.SinkLease(ctx, d.name, d.Node, leaseFor)
	if errors.Is(err, ErrNoSink) {
		// A node without this sink in its config let an operator drop it.
		return errors.Join(err, d.Store.SinkRegister(ctx, d.name))
	} else if err != nil {
		return err
	}
	d.position, d.hasLeased = position, true

	// Delivery stops as soon as a renewal fails, since another node may then take over.
	leased, endLease := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { endLease(d.keepLease(leased)) })
	defer renewing.Wait()
	defer endLease(nil)
	if err = d.resend(leased, retries); err == nil {
		err = d.deliver(leased)
	}
	if err == nil {
		err = d.clearFault(leased)
	}
	if err != nil && leased.Err() != nil {
		return context.Cause(leased)
	}
	return err
}

// keepLease renews the lease until ctx ends or that fails.
func (d *dispatcher) keepLease(ctx context.Context) error {
	for backoff.Sleep(ctx, leaseFor/3) {
		if _, err := d.Store.SinkLease(ctx, d.name, d.Node, leaseFor); err != nil {
			return err
		}
	}
	return nil
}

// deliver hands over the next batch, and asks for another round if it was full.
func (d *dispatcher) deliver(ctx context.Context) error {
	head := d.Watcher.Head()
	events, err := d.Store.EventsAfter(ctx, d.position, deliveryBatch)
	if err != nil {
		return err
	}
	if len(events) == 0 {
		d.position = max(d.position, head) // a restore leaves a gap in the cursors
	}
	if len(events) == deliveryBatch {
		d.retry.Fire()
	}
	for len(events) > 0 {
		taken, fault := d.sink.Deliver(ctx, events)
		if err := d.advance(ctx, events[:taken], nil); err != nil {
			return err
		}
		events = events[taken:]
		if fault == nil || len(events) == 0 {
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

func (d *dispatcher) advance(ctx context.Context, past []wire.Event, park *Parked) error {
	if len(past) == 0 {
		return nil
	}
	// What the sink has taken is recorded even during a shutdown, to spare it repeats.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseFor)
	defer cancel()
	to := past[len(past)-1].Cursor
	if err := d.Store.SinkAdvance(ctx, d.name, to, park); err != nil {
		return err
	}
	d.position = to
	if park != nil {
		logParked(d.Log, *park)
	}
	return nil
}

func (d *dispatcher) resend(ctx context.Context, retries []Parked) error {
	for _, parked := range retries {
		_, fault := d.sink.Deliver(ctx, []wire.Event{parked.Event})
		var reason string
		if refusal, final := errors.AsType[*Refusal](fault); final {
			reason = refusal.Reason
		} else if fault != nil {
			return d.hold(ctx, parked.Event, fault)
		}
		if err := d.Store.ParkedEndRetry(ctx, d.name, parked.Event.Cursor, reason); err != nil {
			return err
		}
		if reason != "" {
			parked.Reason = reason
			logParked(d.Log, parked)
		}
	}
	if len(retries) == 0 {
		return nil
	}
	d.retry.Fire()
	return d.Store.SinkAdvance(ctx, d.name, d.position, nil) // clears the fault
}

func logParked(log *slog.Logger, p Parked) {
	log.Warn("an event is now parked", "sink", p.Sink.Label(), "cursor", p.Event.Cursor, aboutAttr(p.Event), "reason", p.Reason)
}

// aboutAttr names an event's message or transaction in the log.
func aboutAttr(e wire.Event) slog.Attr {
	if e.Type == wire.EventTransactionDone {
		return slog.String("guid", string(e.GUID))
	}
	return slog.String("messageId", string(e.MessageID))
}
