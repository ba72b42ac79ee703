// Package chore repeats background work at an interval, and retries it after a failure.
package chore

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill/waybill/internal/lib/backoff"
)

// maxBackoff is the longest wait after a failure, and so the longest that work
// stays undone once the cause has gone.
const maxBackoff = 10 * time.Second

// Trigger tells a chore that there is work, so that it need not wait for its interval to end.
type Trigger chan struct{}

// NewTrigger returns a trigger. Calls of Fire during a run cause one more run.
func NewTrigger() Trigger { return make(Trigger, 1) }

// Fire never blocks, and does nothing on a nil trigger.
func (t Trigger) Fire() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// Chore is one kind of background work.
type Chore struct {
	Name    string
	Every   time.Duration
	Trigger Trigger // optional
	Group   Group   // optional; see Crew
	// Do does all that is due. It must be safe to run on several nodes at once.
	Do func(context.Context) error
}

// Run does each chore at once and then at its interval, until ctx ends.
func Run(ctx context.Context, log *slog.Logger, chores ...Chore) {
	var running sync.WaitGroup
	for _, c := range chores {
		running.Go(func() { c.run(ctx, log) })
	}
	running.Wait()
}

func (c Chore) run(ctx context.Context, log *slog.Logger) {
	for failures := 0; ; {
		err := c.Do(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			failures++
			// The 1st, 2nd, 4th, 8th … failure: an outage is seen, and does not flood the log.
			if failures&(failures-1) == 0 {
				log.Warn("background work failed and will be tried again", "work", c.Name, "failures", failures, "error", err)
			}
			if !backoff.Sleep(ctx, backoff.Delay(failures, time.Second, maxBackoff)) {
				return
			}
			continue
		}
		if failures > 0 {
			log.Info("background work succeeds again", "work", c.Name, "failures", failures)
			failures = 0
		}
		select {
		case <-time.After(c.Every):
		case <-c.Trigger:
		case <-ctx.Done():
			return
		}
	}
}

// Each calls do for every item, at most width at a time, and returns the first
// error. An error does not stop the other items.
func Each[T any](items []T, width int, do func(index int, item T) error) error {
	var running errgroup.Group
	running.SetLimit(width)
	for i, item := range items {
		running.Go(func() error { return do(i, item) })
	}
	return running.Wait()
}

// InBatches calls do until it handles fewer than size items, and adds them up.
// After each batch it waits four times as long as the batch took, up to a second,
// so that bulk work leaves most of the time to other work.
func InBatches(ctx context.Context, size int, do func() (int, error)) (total int, err error) {
	for {
		began := time.Now()
		n, err := do()
		total += n
		if err != nil || n < size {
			return total, err
		}
		if !backoff.Sleep(ctx, min(4*time.Since(began), time.Second)) {
			return total, ctx.Err()
		}
	}
}
