package postgres

import (
	"cmp"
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

// errNoAnswer is the cause of this package's time limits. It tells them from the
// caller's, whose end says nothing about the server.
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

// planAfresh makes the statements after it get a plan for their own arguments.
var planAfresh = query(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)

// send runs statements as one transaction. What they scanned counts only if it
// returns nil: the commit comes after their rows, and after that the proof that
// no failover can take them back (see standby.go).
func (db *database) send(ctx context.Context, writes bool, statements []statement) error {
	unconfirmedAllowed := store.UnconfirmedAllowed(ctx)
	if db.mayLead != nil && db.mayLead() && !unconfirmedAllowed {
		return errMayLead
	}
	watched := db.standby != nil
	commitWaits := watched && writes && db.standby.named.Load()
	if commitWaits {
		statements = append(slices.Clip(statements), makeCommitWait)
	}
	seen, f := db.transact(ctx, writes, statements)
	switch {
	case f != nil:
		return f
	case !watched || !seen.standbys || unconfirmedAllowed:
		return nil
	case commitWaits && seen.own != 0:
		// The standby has acknowledged this commit, and so all that came before it.
		db.standby.confirm(seen)
		return nil
	}
	return db.awaitStandby(ctx, seen)
}

// transact makes the round trip on one of the pool's connections, and returns what
// the transaction could see at its end.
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
	// The driver also closes a connection whose caller has given up, which is no outage.
	callerLeft := ctx.Err() != nil && !errors.Is(context.Cause(ctx), errNoAnswer)
	f.disconnected = conn.Conn().IsClosed() && !callerLeft
	if f.disconnected || sqlState(err) == readOnlyTransaction {
		// After a restart or a failover the other connections are no better.
		db.pool.Reset()
	}
	return view{}, f
}

// pipeline sends all statements at once. With no BEGIN among them, the server runs
// them as one transaction and commits without waiting for this process.
func (db *database) pipeline(ctx context.Context, conn *pgx.Conn, writes bool, statements []statement) (seen view, err error) {
	var batch pgx.Batch
	marks := conn.PgConn().CustomData()
	_, own := marks[ownSession]
	// Behind a pooler a session keeps no settings, so each transaction that needs them sets them.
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
	// A warning during the commit may mean that its wait for the standby was cancelled.
	if _, gotWarning := marks[warned]; gotWarning && writes {
		return view{}, errCommitInDoubt
	}
	return seen, nil
}

// change runs one statement after the settings, and returns none if it changed no row.
func (s *Store) change(ctx context.Context, none error, change statement, settings ...statement) error {
	var count int
	if err := s.primary.write(ctx, append(settings, change.counted(&count))...); err != nil || count == 0 {
		return cmp.Or(err, none)
	}
	return nil
}

// purge runs a DELETE and counts its rows.
func (s *Store) purge(ctx context.Context, deletion statement) (count int, _ error) {
	return store.Result(&count, s.primary.housekeep(ctx, deletion.counted(&count)))
}
