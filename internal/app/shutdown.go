package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

// shutdown is how a node ends.
type shutdown struct {
	// announce tells load balancers that the node is leaving.
	announce     func()
	delay, drain time.Duration
}

// run serves until ctx ends, and for the shutdown's delay. Then it takes no new
// work, finishes the requests under way and records the calls to backends, all
// within the shutdown's drain.
func (h *Hub) run(ctx context.Context, server *http.Server, listener net.Listener, end shutdown, log *slog.Logger) (err error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var work sync.WaitGroup
	work.Go(func() { chore.Run(running, log, h.Chores...) })
	work.Go(func() {
		if failure := server.Serve(listener); !errors.Is(failure, http.ErrServerClosed) {
			err = fmt.Errorf("serve: %w", failure)
			stop()
		}
	})
	select {
	case <-ctx.Done():
	case <-running.Done():
	}

	end.announce()
	if end.delay > 0 {
		log.Info("leaving: /readyz fails, and requests are still served", "for", end.delay.String())
		backoff.Sleep(running, end.delay)
	}
	stop()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), end.drain)
	defer cancel()
	waitForJobs := h.StopJobs(draining)
	log.Info("draining", "atMost", end.drain.String())
	var cut error
	if server.Shutdown(draining) != nil {
		log.Warn("requests that outlasted the drain were cut off: raise shutdown.drain")
		cut = server.Close()
	}
	// A chore may still be claiming, and what it claims must be sent. So the
	// ledger closes after the chores, unless they outlast the drain.
	defer context.AfterFunc(draining, func() { h.Ledger.Close(draining) })()
	work.Wait()
	h.Ledger.Close(draining)
	waitForJobs()
	log.Info("stopped")
	return cmp.Or(err, cut)
}
