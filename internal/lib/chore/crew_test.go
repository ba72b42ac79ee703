package chore_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
)

// lingering is a chore that goes on for a while after it has been stopped.
type lingering struct{ running atomic.Bool }

func (l *lingering) in(group chore.Group, linger time.Duration) chore.Chore {
	return chore.Chore{Group: group, Do: func(ctx context.Context) error {
		l.running.Store(true)
		defer l.running.Store(false)
		<-ctx.Done()
		time.Sleep(linger)
		return nil
	}}
}

func TestACrewStopsOneGroupAndWaitsForAllAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		crew := chore.NewCrew(ctx, slog.New(slog.DiscardHandler))
		var other, old, successor, abandoned, late lingering
		crew.Start(other.in("", 0), old.in("sink", time.Second), abandoned.in("ledger", time.Hour))

		crew.Stop("ledger")
		wait := crew.Stop("sink")
		crew.Start(successor.in("sink", 0))
		wait()
		if old.running.Load() || !successor.running.Load() || !other.running.Load() {
			t.Errorf("running: the stopped one %t, its successor %t, another %t", old.running.Load(), successor.running.Load(), other.running.Load())
		}

		end()
		crew.Wait()
		crew.Start(late.in("sink", time.Hour))
		synctest.Wait()
		if abandoned.running.Load() || late.running.Load() {
			t.Errorf("running after the end: a stopped one %t, a late one %t", abandoned.running.Load(), late.running.Load())
		}
	})
}
