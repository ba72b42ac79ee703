package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/identity"
	"github.com/waybill/waybill/internal/room"
)

const (
	// readyFor keeps callers without a token from loading the database.
	readyFor     = 500 * time.Millisecond
	readyTimeout = 2 * time.Second
)

// readiness is the latest check of what every request needs, for /readyz and the metrics.
type readiness struct {
	check func(context.Context) error
	log   *slog.Logger

	mu        sync.Mutex
	checkedAt time.Time
	fault     error
}

func newReadiness(cfg config.Config, parts *Parts, log *slog.Logger) *readiness {
	return &readiness{log: log, check: func(ctx context.Context) error {
		// A node without its payloads still relays, so it stays with the load balancer.
		if stop := parts.Guard.Stop(); stop.Bars(identity.Act) {
			return stop
		}
		return errors.Join(parts.Store.Check(ctx), parts.Blobs.Check(ctx), checkRoom(cfg))
	}}
}

// checkRoom passes over a folder that only spools: most requests do without it.
func checkRoom(cfg config.Config) error {
	var dirs []string
	if cfg.Database.URL == "" {
		dirs = append(dirs, cfg.Data)
	}
	if cfg.Storage.S3 == nil {
		dirs = append(dirs, Folder(cfg.Data).Payloads())
	}
	for _, dir := range dirs {
		if _, err := room.Check(dir); err != nil {
			return fmt.Errorf("%s cannot be written to: %w", dir, err)
		}
	}
	return nil
}

// Check returns why the node cannot serve, or nil.
func (r *readiness) Check(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checkedAt) < readyFor {
		return r.fault
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
	defer cancel()
	fault := r.check(ctx)
	switch {
	case fault != nil && r.fault == nil:
		r.log.Warn("the node is not ready", "error", fault)
	case fault == nil && r.fault != nil:
		r.log.Info("the node is ready again")
	}
	r.checkedAt, r.fault = time.Now(), fault
	return fault
}
