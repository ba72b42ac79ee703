package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

// lastNoteTimeout is short, since only the accounts' times of last use are at stake.
const lastNoteTimeout = 2 * time.Second

// shutdownTimes are the delay and the drain, over a node's reloads.
type shutdownTimes struct {
	mu           sync.Mutex
	delay, drain time.Duration
	fixed        bool
}

// follow takes the times of a config that is about to be in force, or reports that the
// shutdown has begun. The drain never shrinks, since calls of an earlier config may go on.
func (t *shutdownTimes) follow(cfg config.Config) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.fixed {
		t.delay, t.drain = cfg.Shutdown.Delay.Std(), max(t.drain, cfg.DrainTime())
	}
	return !t.fixed
}

// fix returns the times, which no config changes after that.
func (t *shutdownTimes) fix() (delay, drain time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fixed = true
	return t.delay, t.drain
}

// lifecycle is what run tells of its course, and how long it may take to end.
type lifecycle struct {
	// started is given what runs the chores.
	started func(*chore.Crew)
	// leaving tells load balancers that the node is leaving.
	leaving func()
	times   *shutdownTimes
}

// run serves until ctx ends, and for the shutdown's delay. Then it takes no new
// work, finishes the requests under way and records the calls to backends, all
// within the shutdown's drain.
func (h *Hub) run(ctx context.Context, addresses []address, life lifecycle, log *slog.Logger) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	crew := chore.NewCrew(running, log)
	crew.Start(h.Chores...)
	life.started(crew)
	var work errgroup.Group
	work.Go(func() error {
		crew.Wait()
		return nil
	})
	for _, at := range addresses {
		work.Go(func() error {
			if err := at.server.Serve(at.listener); err != nil && !errors.Is(err, http.ErrServerClosed) {
				stop()
				return fmt.Errorf("serve: %w", err)
			}
			return nil
		})
	}
	select {
	case <-ctx.Done():
	case <-running.Done():
	}

	life.leaving()
	delay, drainTime := life.times.fix()
	if delay > 0 {
		log.Info("leaving: /readyz fails, and requests are still served", "for", delay.String())
		backoff.Sleep(running, delay)
	}
	stop()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	waitForJobs := h.StopJobs(draining)
	log.Info("draining", "atMost", drainTime.String())
	cut := drain(draining, addresses, log)
	// A chore may still be claiming, and what it claims must be sent. So the
	// ledger closes after the chores, unless they outlast the drain.
	defer context.AfterFunc(draining, func() { h.Ledger.Close(draining) })()
	err := work.Wait()
	h.Ledger.Close(draining)
	waitForJobs()
	noting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastNoteTimeout)
	defer cancel()
	if err := h.Accounts.Flush(noting); err != nil {
		log.Warn("who was seen last could not be noted", "error", err)
	}
	log.Info("stopped")
	return cmp.Or(err, cut)
}

// drain closes the addresses together, and cuts off the requests that outlast ctx.
func drain(ctx context.Context, addresses []address, log *slog.Logger) error {
	var closing errgroup.Group
	for _, at := range addresses {
		closing.Go(func() error {
			if at.server.Shutdown(ctx) == nil {
				return nil
			}
			log.Warn("requests that outlasted the drain were cut off: raise shutdown.drain")
			return at.server.Close()
		})
	}
	return closing.Wait()
}
