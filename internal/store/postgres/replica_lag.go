package postgres

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/store"
)

// maxLag is how long a replica may lack a message before it counts as failed.
const maxLag = 30 * time.Second

var errLags = errors.New("it lacks a message that the primary has had for a while: its replication lags or has stopped, as after a failover")

// lagWatch notices a replica that answers but no longer follows, and would say
// "nothing new" for ever. It goes by a message, since positions in the log cannot be
// compared across a failover.
type lagWatch struct {
	primary, replica *database
	behind           atomic.Bool

	// mu is held by the one call that compares. The others do not wait for it.
	mu     sync.Mutex
	maxLag time.Duration
	// newest was the primary's newest outbound message at notedAt, or is empty.
	newest  string
	notedAt time.Time
}

func (w *lagWatch) check(ctx context.Context) error {
	if w.mu.TryLock() {
		defer w.mu.Unlock()
		if err := w.compare(ctx); err != nil {
			return err
		}
	}
	if w.behind.Load() {
		return errLags
	}
	return nil
}

func (w *lagWatch) compare(ctx context.Context) error {
	due := time.Since(w.notedAt) >= w.maxLag
	if !due && !w.behind.Load() {
		return nil
	}
	has := w.newest == ""
	if !has {
		find := query(outbound.sql(`SELECT EXISTS (SELECT FROM {table} WHERE "messageId" = $1::text)`), w.newest).into(&has)
		if err := briefly(ctx, func(ctx context.Context) error { return w.replica.read(ctx, find) }); err != nil {
			return err
		}
	}
	w.behind.Store(!has)
	if !due {
		return nil
	}
	var newest string
	note := query(outbound.sql(`SELECT coalesce((SELECT "messageId" FROM {table} ORDER BY "sequenceId" DESC LIMIT 1), '')`)).into(&newest)
	err := briefly(store.AllowUnconfirmed(ctx), func(ctx context.Context) error { return w.primary.read(ctx, note) })
	w.notedAt = time.Now()
	if err == nil { // the primary's fault is not the replica's
		w.newest = newest
	}
	return nil
}
