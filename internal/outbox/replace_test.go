package outbox_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
)

func TestASuccessorGetsWhatTheReplacedSinkHasNotTaken(t *testing.T) {
	const grace = time.Minute
	for name, c := range map[string]struct {
		slow                   time.Duration
		wantOld, wantSuccessor []wire.Cursor
	}{
		"a delivery that ends in time": {grace / 2, []wire.Cursor{1}, []wire.Cursor{2}},
		"one that hangs":               {time.Hour, nil, []wire.Cursor{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const hook outbox.SinkName = "hook"
				store, log := &memory{}, slog.New(slog.DiscardHandler)
				old, successor := &receiver{slow: c.slow}, &receiver{}
				node, err := outbox.Open(t.Context(), outbox.Options{
					Store: store, Watcher: outbox.NewWatcher(store), Sinks: map[outbox.SinkName]outbox.Sink{hook: old}, Node: "one", Log: log,
				})
				if err != nil {
					t.Fatal(err)
				}
				crew := chore.NewCrew(t.Context(), log)
				t.Cleanup(crew.Wait)
				crew.Start(node.Chores()...)
				store.commit(1, wire.Event{})
				time.Sleep(time.Second)
				store.commit(1, wire.Event{})

				ctx, cancel := context.WithTimeout(t.Context(), grace)
				defer cancel()
				node.Finish(ctx, hook)
				time.Sleep(grace) // no delivery begins, however late the chore is stopped
				crew.Stop(hook.Group())()
				if _, err := store.SinkLease(t.Context(), hook, "two", 0); err != nil {
					t.Errorf("another node cannot go on: %v", err)
				}
				crew.Start(node.Replace([]outbox.SinkName{hook}, map[outbox.SinkName]outbox.Sink{hook: successor})...)
				time.Sleep(time.Minute)
				byOld, _ := old.firsts()
				bySuccessor, repeats := successor.firsts()
				if !slices.Equal(byOld, c.wantOld) || !slices.Equal(bySuccessor, c.wantSuccessor) || repeats > 0 {
					t.Errorf("the old sink took %v, and its successor %v with %d repeats", byOld, bySuccessor, repeats)
				}
			})
		})
	}
}
