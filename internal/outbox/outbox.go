package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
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
	// Sinks are those at the start. See Replace.
	Sinks map[SinkName]Sink
	// Node names this node in leases. No two running nodes share one.
	Node string
	// Retention is how long the feed keeps an event that every sink has.
	Retention time.Duration
	Log       *slog.Logger
}

// Outbox feeds the configured sinks, and lets operators see and repair all of them.
type Outbox struct {
	options Options
	// dispatchers is replaced, and never changed.
	dispatchers atomic.Pointer[map[SinkName]*dispatcher]
}

// Open registers the sinks. It must return before the node commits any event,
// since a new sink starts at the outbox's end. The owner runs the Chores.
func Open(ctx context.Context, options Options) (*Outbox, error) {
	o := &Outbox{options: options}
	o.dispatchers.Store(&map[SinkName]*dispatcher{})
	if err := o.Register(ctx, options.Sinks); err != nil {
		return nil, err
	}
	o.Replace(nil, options.Sinks)
	return o, nil
}

// dispatcher returns nil for a sink that is not configured.
func (o *Outbox) dispatcher(name SinkName) *dispatcher { return (*o.dispatchers.Load())[name] }

// Chores returns the outbox's background work, the watcher's included.
func (o *Outbox) Chores() []chore.Chore {
	chores := []chore.Chore{o.options.Watcher.Chore(), {Name: "purge events", Every: 10 * time.Minute, Do: o.purge}}
	dispatchers := *o.dispatchers.Load()
	for _, name := range slices.Sorted(maps.Keys(dispatchers)) {
		chores = append(chores, dispatchers[name].chore())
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
func (o *Outbox) Configured(name SinkName) bool { return o.dispatcher(name) != nil }

// Retry sends a sink's parked events again, and counts them.
func (o *Outbox) Retry(ctx context.Context, name SinkName, intent audit.Intent) (int, error) {
	d := o.dispatcher(name)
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
