package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/chore"
)

const purgeBatch = 500

var errNotConfigured = fmt.Errorf("%w in this node's configuration", ErrNoSink)

// Options are the parts of an Outbox.
type Options struct {
	Store   Store
	Watcher *Watcher
	Sinks   map[SinkName]Sink
	// Node names this node in leases. No two running nodes share one.
	Node string
	// Retention is how long the feed keeps an event that every sink has.
	Retention time.Duration
	Log       *slog.Logger
}

// Outbox feeds the configured sinks, and lets operators see and repair all of them.
type Outbox struct {
	options     Options
	dispatchers map[SinkName]*dispatcher
}

// Open registers the sinks. It must return before the node commits any event,
// since a new sink starts at the outbox's end. The owner runs the Chores.
func Open(ctx context.Context, options Options) (*Outbox, error) {
	o := &Outbox{options, map[SinkName]*dispatcher{}}
	for _, name := range slices.Sorted(maps.Keys(options.Sinks)) {
		if err := options.Store.SinkRegister(ctx, name); err != nil {
			return nil, fmt.Errorf("register the sink %s: %w", name.Label(), err)
		}
		o.dispatchers[name] = &dispatcher{Options: &o.options, name: name, sink: options.Sinks[name], retry: chore.NewTrigger()}
	}
	return o, nil
}

// Chores returns the outbox's background work, the watcher's included.
func (o *Outbox) Chores() []chore.Chore {
	chores := []chore.Chore{o.options.Watcher.Chore(), {Name: "purge events", Every: 10 * time.Minute, Do: o.purge}}
	for _, name := range slices.Sorted(maps.Keys(o.dispatchers)) {
		chores = append(chores, chore.Chore{Name: "deliver to " + name.Label(), Do: o.dispatchers[name].round})
	}
	return chores
}

func (o *Outbox) purge(ctx context.Context) error {
	for _, purge := range []func(context.Context, time.Duration, int) (int, error){o.options.Store.EventsPurge, o.options.Store.ParkedStepsPurge} {
		if _, err := chore.InBatches(ctx, purgeBatch, func() (int, error) { return purge(ctx, o.options.Retention, purgeBatch) }); err != nil {
			return err
		}
	}
	return nil
}

// Configured reports whether this node delivers to the sink.
func (o *Outbox) Configured(name SinkName) bool { return o.dispatchers[name] != nil }

// Retry sends a sink's parked events again, and counts them.
func (o *Outbox) Retry(ctx context.Context, name SinkName, intent audit.Intent) (int, error) {
	d := o.dispatchers[name]
	if d == nil {
		return 0, errNotConfigured
	}
	defer d.retry.Fire()
	return o.options.Store.ParkedRetry(ctx, name, *intent.Entry(audit.OutboxRetry, string(name), ""))
}

// Dropped says what Drop has given up.
type Dropped struct {
	// Sink is true if the sink itself was forgotten, with what waited for it.
	Sink   bool `json:"sink"`
	Parked int  `json:"parked"`
}

// Drop forgets a sink that has left the config. Of a configured sink it gives
// up only the parked events.
func (o *Outbox) Drop(ctx context.Context, name SinkName, intent audit.Intent) (Dropped, error) {
	if o.Configured(name) {
		parked, err := o.options.Store.ParkedDrop(ctx, name, *intent.Entry(audit.OutboxDrop, string(name), "its parked events"))
		return Dropped{Parked: parked}, err
	}
	sink, err := o.progress(ctx, name)
	if err != nil {
		return Dropped{}, err
	}
	detail := fmt.Sprintf("the sink, with %d waiting and %d parked events", sink.Waiting, sink.Parked)
	return Dropped{true, sink.Parked}, o.options.Store.SinkDrop(ctx, name, *intent.Entry(audit.OutboxDrop, string(name), detail))
}

func (o *Outbox) progress(ctx context.Context, name SinkName) (Progress, error) {
	sinks, err := o.options.Store.SinksList(ctx)
	if err != nil {
		return Progress{}, err
	}
	i := slices.IndexFunc(sinks, func(p Progress) bool { return p.Name == name })
	if i < 0 {
		return Progress{}, ErrNoSink
	}
	return sinks[i], nil
}
