package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/lib/chore"
)

// This file changes the sinks of a running outbox. Its owner makes one change at a time:
//
//  1. Register the new sinks. Nothing after that can fail.
//  2. Finish those that change or go, and then stop their Group of chores and wait for it.
//     Two dispatchers of one sink would both hold this node's lease.
//  3. Replace them, and start the chores that it returns.

// Group names the chores that feed the sink.
func (n SinkName) Group() chore.Group { return chore.Group("sink " + n) }

// Register gives a position to those of the sinks that this node does not feed yet:
// the outbox's end, unless the sink is known from before.
func (o *Outbox) Register(ctx context.Context, sinks map[SinkName]Sink) error {
	for _, name := range slices.Sorted(maps.Keys(sinks)) {
		if o.Configured(name) {
			continue
		}
		if err := o.options.Store.SinkRegister(ctx, name); err != nil {
			return fmt.Errorf("register the sink %s: %w", name.Label(), err)
		}
	}
	return nil
}

// Finish waits until the delivery under way to a configured sink has ended, or ctx
// has. In the first case no further delivery begins.
func (o *Outbox) Finish(ctx context.Context, name SinkName) {
	select {
	case o.dispatcher(name).turn <- struct{}{}:
	case <-ctx.Done():
	}
}

// Replace takes some sinks out and puts others in, and returns the chores of the latter.
// A sink that is taken out keeps its position and its parked events.
func (o *Outbox) Replace(out []SinkName, in map[SinkName]Sink) (chores []chore.Chore) {
	next := maps.Clone(*o.dispatchers.Load())
	for _, name := range out {
		delete(next, name)
	}
	for name, sink := range in {
		next[name] = &dispatcher{Options: &o.options, name: name, sink: sink, retry: chore.NewTrigger(), turn: make(chan struct{}, 1)}
		chores = append(chores, next[name].chore())
	}
	o.dispatchers.Store(&next)
	return chores
}
