package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/diskspace"
	"github.com/waybill/waybill/internal/store/identity"
)

const (
	// readyFor keeps callers without a token from loading the database.
	readyFor     = 500 * time.Millisecond
	readyTimeout = 2 * time.Second
)

// readiness is the latest check of what every request needs, for /readyz and the metrics.
type readiness struct {
	cfg   config.Config
	parts *Parts
	log   *slog.Logger

	mu        sync.Mutex
	checkedAt time.Time
	fault     error
}

func (r *readiness) checkParts(ctx context.Context) error {
	stop := r.parts.Guard.Stop()
	if stop.Bars(identity.Act) {
		return stop
	}
	// A folder that only spools is passed over: most requests do without it.
	err := r.parts.Store.Check(ctx)
	if r.cfg.Database.URL == "" {
		err = errors.Join(err, checkRoom(r.cfg.Data))
	}
	if stop.Bars(identity.ReadMessages) {
		return err // a node without its payloads still relays, so it stays with the load balancer
	}
	if r.cfg.Storage.S3 == nil {
		err = errors.Join(err, checkRoom(Folder(r.cfg.Data).Payloads()))
	}
	return errors.Join(err, r.parts.Blobs.Check(ctx))
}

func checkRoom(dir string) error {
	if _, err := diskspace.Check(dir); err != nil {
		return fmt.Errorf("%s cannot be written to: %w", dir, err)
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
	fault := r.checkParts(ctx)
	switch {
	case fault != nil && r.fault == nil:
		r.log.Warn("the node is not ready", "error", fault)
	case fault == nil && r.fault != nil:
		r.log.Info("the node is ready again")
	}
	r.checkedAt, r.fault = time.Now(), fault
	return fault
}
