package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/store"
)

const (
	// callTimeout bounds a call, from asking for a connection to the last row.
	callTimeout = 10 * time.Second
	// housekeepingTimeout takes its place for work on many rows.
	housekeepingTimeout = time.Minute
)

// errNoAnswer tells this package's time limits from the caller's.
var errNoAnswer = errors.New("no answer in time")

// read runs statements that change nothing, again if the connection was dead.
func (db *database) read(ctx context.Context, statements ...statement) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errNoAnswer)
	defer cancel()
	err := db.send(ctx, false, statements)
	if f, ok := errors.AsType[*failure](err); ok && f.disconnected && ctx.Err() == nil {
		err = db.send(ctx, false, statements)
	}
	return err
}

// search is read for statements whose best plan depends on their arguments.
func (db *database) search(ctx context.Context, statements ...statement) error {
	return db.read(ctx, append([]statement{planAfresh}, statements...)...)
}

// write runs statements as one transaction, once.
func (db *database) write(ctx context.Context, statements ...statement) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errNoAnswer)
	defer cancel()
	return db.send(ctx, true, statements)
}

// housekeep is write for purges and the like, which may go through many rows.
func (db *database) housekeep(ctx context.Context, statements ...statement) error {
	ctx, cancel := context.WithTimeoutCause(ctx, housekeepingTimeout, errNoAnswer)
	defer cancel()
	return db.send(ctx, true, append([]statement{planAfresh}, statements...))
}

var planAfresh = query(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)

// send runs statements as one transaction. What they scanned counts only if it
// returns nil: the commit comes after their rows, and after that the proof that
// no failover can take them back (see standby.go).
func (db *database) send(ctx context.Context, writes bool, statements []statement) error {
	exempt := store.UnconfirmedAllowed(ctx)
	if db.mayLead != nil && db.mayLead() && !exempt {
		return errMayLead
	}
	guarded := db.standby != nil
	waits := guarded && writes && db.standby.named.Load()
	if waits {
		statements = append(slices.Clip(statements), makeCommitWait)
	}
	seen, f := db.transact(ctx, writes, statements)
	switch {
	case f != nil:
		return f
	case !guarded || !seen.standbys || exempt:
		return nil
	case waits && seen.own != 0:
		db.standby.confirm(seen)
		return nil
	}
	return db.awaitStandby(ctx, seen)
}

// transact makes the round trip.
func (db *database) transact(ctx context.Context, writes bool, statements []statement) (view, *failure) {
	conn, err := db.acquire(ctx)
	if err != nil {
		return view{}, db.failure(withCause(ctx, err))
	}
	defer db.release(conn)
	seen, err := db.pipeline(ctx, conn.Conn(), writes, statements)
	if err == nil {
		return seen, nil
	}
	f := db.failure(withCause(ctx, err))
	callerLeft := ctx.Err() != nil && !errors.Is(context.Cause(ctx), errNoAnswer)
	f.disconnected = conn.Conn().IsClosed() && !callerLeft
	if f.disconnected || sqlState(err) == readOnlyTransaction {
		// After a restart or a failover the other connections are no better.
		db.pool.Reset()
	}
	return view{}, f
}

func (db *database) pipeline(ctx context.Context, conn *pgx.Conn, writes bool, statements []statement) (seen view, err error) {
	var batch pgx.Batch
	marks := conn.PgConn().CustomData()
	_, own := marks[ownSession]
	if !own && (writes || slices.ContainsFunc(statements, func(s statement) bool { return s.followsIndex })) {
		batch.Queue(settings, true)
	}
	if db.standby != nil || writes {
		statements = append(slices.Clip(statements), takeView(conn.PgConn(), &seen))
	}
	for _, s := range statements {
		sql := db.schema.qualify(s.sql)
		if own && db.prepare {
			// This reaches the server only once for each connection.
			if _, err := conn.Prepare(ctx, sql, sql); err != nil {
				return view{}, err
			}
		}
		queued := batch.Queue(sql, s.args...)
		if s.scan != nil {
			queued.Query(s.scan)
		}
	}
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
		return view{}, err
	}
	if db.standby != nil {
		db.standby.note(seen)
	}
	if _, doubt := marks[warned]; doubt && writes {
		return view{}, errCommitInDoubt
	}
	return seen, nil
}
