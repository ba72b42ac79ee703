package postgres

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/store/groupcommit"
)

const (
	// replicaTimeout is short because the primary can answer in its place.
	replicaTimeout = time.Second
	// replicaPause is how long a replica that failed is left alone.
	replicaPause = 3 * time.Second
)

// errMayLead sends a read to the primary. A replica gets commits without waiting
// for the synchronous standby, and keeps them when a failover has lost them.
var errMayLead = errors.New("the replica may be ahead of the synchronous standby")

type replica struct {
	*database
	probes   *groupcommit.Queue[*probe]
	lag      *lagWatch
	log      *slog.Logger
	failedAt atomic.Pointer[time.Time] // nil while it answers
}

func openReplica(ctx context.Context, options Options, primary *database) (*replica, error) {
	db, err := newDatabase(ctx, "PostgreSQL replica", options.ReplicaURL, options)
	if err != nil {
		return nil, err
	}
	db.schema = primary.schema
	// Probes may read a replica that is ahead of the standby. Only their "nothing new"
	// reaches a caller, and a replica that lags may say that anyway.
	exempt := *db
	if primary.standby != nil {
		db.mayLead = primary.standby.everNamed.Load
	}
	return &replica{
		database: db, probes: newReadQueue(&exempt, replicaTimeout, probeAll),
		lag: &lagWatch{primary: primary, replica: &exempt, maxLag: maxLag}, log: options.logger(),
	}, nil
}

// answers runs a read and reports whether it succeeded. A nil replica never answers.
func (r *replica) answers(ctx context.Context, read func(context.Context) error) bool {
	if r == nil || r.paused() {
		return false
	}
	err := r.lag.check(ctx)
	if err == nil {
		err = briefly(ctx, read)
	}
	switch {
	case errors.Is(err, errMayLead):
	case err == nil:
		if r.failedAt.Load() != nil && r.failedAt.Swap(nil) != nil {
			r.log.Info("the replica answers again")
		}
	case ctx.Err() == nil:
		if r.failedAt.Swap(new(time.Now())) == nil {
			r.log.Warn("the replica failed; reading from the primary meanwhile", "error", err)
		}
	}
	return err == nil
}

func briefly(ctx context.Context, read func(context.Context) error) error {
	brief, cancel := context.WithTimeoutCause(ctx, replicaTimeout, errNoAnswer)
	defer cancel()
	return read(brief)
}

// paused reports whether a replica that failed is still left alone. It lets one call
// through at the end of each pause, to try the replica.
func (r *replica) paused() bool {
	failedAt := r.failedAt.Load()
	if failedAt == nil {
		return false
	}
	return time.Since(*failedAt) < replicaPause || !r.failedAt.CompareAndSwap(failedAt, new(time.Now()))
}
