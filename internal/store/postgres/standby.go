package postgres

// PostgreSQL hides a commit until its synchronous standby has it, but only
// while nothing interrupts the wait. After a cancel, the end of the session or a
// restart, everyone sees the commit, and a failover would take it back.
//
// So every call ends by asking which transactions have ended. If the node does
// not know that the standby has them all, the call's result is held back until a
// later commit has been acknowledged: the standby gets the log in order. A write
// that changes something is such a commit itself. Other calls share a barrier,
// which is a transaction that writes only in order to wait.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/waybill/waybill/internal/store"
)

const (
	barrierTable = "waybill_barriers"
	// barrierSlots bounds the table. Two transactions wait for each other's slot
	// only if one stays open while that many others begin.
	barrierSlots = "1024"
	// maxTestedIDs is how many unconfirmed transactions are worth testing for being mere
	// barriers. With more, a barrier is simply written.
	maxTestedIDs = 64
)

var (
	errCommitInDoubt  = errors.New("the commit drew a warning, so a synchronous standby may lack it")
	errPrimaryChanged = errors.New("the primary restarted or changed before its synchronous standby had confirmed what was read")
)

// view is what a transaction could see at its end.
type view struct {
	// server is when the server started. Transaction ids mean nothing on another,
	// and a commit there confirms nothing that was read here.
	server time.Time
	// standbys says that commits wait for a standby. Otherwise the rest is not set.
	standbys bool
	ended    snapshot
	// own is the transaction's id, or zero if it needed none.
	own int64
}

// commitsWait is the SQL for whether this session's commits wait for a standby.
// A reload can change that at any time, so each call asks.
const commitsWait = `(current_setting('synchronous_standby_names') <> ''
	AND current_setting('synchronous_commit') NOT IN ('local', 'off'))`

const viewSQL = `SELECT pg_postmaster_start_time(),
	CASE WHEN ` + commitsWait + ` THEN pg_current_snapshot()::text END,
	pg_current_xact_id_if_assigned()::text::bigint`

// takeView reads the view. It is a transaction's last statement, and clears the mark
// of earlier warnings: any that comes after its row is then the commit's.
func takeView(conn *pgconn.PgConn, v *view) statement {
	return query(viewSQL).each(func(row pgx.Rows) error {
		delete(conn.CustomData(), warned)
		var ended string
		err := row.Scan(&v.server, (*zeronull.Text)(&ended), (*zeronull.Int8)(&v.own))
		v.standbys = ended != ""
		if v.standbys && err == nil {
			v.ended, err = parseSnapshot(ended)
		}
		return err
	})
}

// warned marks a connection that has got a warning.
const warned = "waybill.warned"

// noteWarning goes by the severity. The warning that a wait for the standby was
// cancelled has no code of its own, and its text is in the server's language.
func noteWarning(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.SeverityUnlocalized == "WARNING" {
		conn.CustomData()[warned] = true
	}
}

// writeSlot is the SQL that writes a row of the barriers' table if condition holds. A
// commit waits for the standby only if its transaction has written something.
func writeSlot(xid, condition string) string {
	return `INSERT INTO {schema}.` + barrierTable + ` (slot, xid)
		SELECT pg_current_xact_id()::text::bigint % ` + barrierSlots + `, ` + xid + ` WHERE ` + condition + `
		ON CONFLICT (slot) DO UPDATE SET xid = excluded.xid`
}

// makeCommitWait follows a write, to be sure that its commit waits. Having an id does not prove that a transaction
// wrote: an UPDATE takes one, and may then find that its row has gone.
var makeCommitWait = query(writeSlot(`NULL::bigint`, `pg_current_xact_id_if_assigned() IS NOT NULL`))

// barrierSQL writes if $1 is true, or one of the transactions $2 is not a barrier.
// Otherwise idle nodes would answer each other's barriers for ever. A restored
// dump brings another server's ids, which the test of xmin tells apart.
var barrierSQL = writeSlot(`pg_current_xact_id()::text::bigint`, `$1::boolean OR EXISTS (
	SELECT FROM unnest($2::bigint[]) AS ended (id) WHERE NOT EXISTS (
		SELECT FROM {schema}.`+barrierTable+` b
		WHERE b.slot = id % `+barrierSlots+` AND b.xid = id AND b.xmin = id::text::xid8::xid OFFSET 0))`)

// standbyState is what a node knows of the primary's synchronous standbys.
type standbyState struct {
	// named is whether commits waited for a standby at the latest call.
	named atomic.Bool
	// everNamed stays true, because a promoted standby may name none of its own.
	everNamed atomic.Bool
	// barrierLock lets one barrier run at a time. That one also serves the calls that
	// queued before it began. It is a channel so that a waiting call can give up.
	barrierLock chan struct{}

	mu     sync.Mutex
	server time.Time
	// confirmed holds transactions whose changes the standbys of server have.
	confirmed snapshot
}

// watchStandbys makes all further calls wait for the standbys, if the schema has
// the table for that. It is called before db is shared.
func (db *database) watchStandbys(ctx context.Context) error {
	if db.standby != nil {
		return nil
	}
	if found, err := db.hasTable(ctx, barrierTable); err != nil || !found {
		return err
	}
	db.standby = &standbyState{barrierLock: make(chan struct{}, 1)}
	used, err := valueOf[bool](store.AllowUnconfirmed(ctx), db.read, `SELECT EXISTS (SELECT FROM {schema}.`+barrierTable+`)`)
	if used { // a barrier's row shows that commits have waited for a standby before
		db.standby.everNamed.Store(true)
	}
	return err
}

func (s *standbyState) note(v view) {
	s.named.Store(v.standbys)
	if v.standbys {
		s.everNamed.Store(true)
	}
}

// confirm records that the standbys have all that v saw.
func (s *standbyState) confirm(v view) {
	if v.own == v.ended.next {
		// The view was taken before its own transaction ended. Counting that in spares
		// the next read a barrier.
		v.ended.next++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.server.Equal(v.server) {
		s.server, s.confirmed = v.server, snapshot{}
	}
	s.confirmed = s.confirmed.union(v.ended)
}

// unconfirmed lists up to limit transactions that v saw and the standbys may lack.
func (s *standbyState) unconfirmed(v view, limit int) []int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.server.Equal(v.server) {
		return v.ended.beyond(snapshot{}, limit)
	}
	return v.ended.beyond(s.confirmed, limit)
}

// awaitStandby returns nil once no failover can take back what a call has seen.
func (db *database) awaitStandby(ctx context.Context, seen view) error {
	s := db.standby
	if len(s.unconfirmed(seen, 1)) == 0 {
		return nil
	}
	select {
	case s.barrierLock <- struct{}{}:
		defer func() { <-s.barrierLock }()
	case <-ctx.Done():
		return unconfirmedFailure(db.failure(withCause(ctx, ctx.Err())))
	}
	// The barrier that this call has queued behind may have confirmed everything.
	pending := s.unconfirmed(seen, maxTestedIDs)
	if len(pending) == 0 {
		return nil
	}
	after, f := db.barrier(ctx, len(pending) == maxTestedIDs, pending)
	switch {
	case f != nil:
		return unconfirmedFailure(f)
	case !after.server.Equal(seen.server):
		f = db.failure(errPrimaryChanged)
		f.disconnected = true // so a read is run again, on the present primary
		return f
	case after.own == 0:
		// Nothing was written: all that was pending were barriers, which hold no data.
		seen.own = 0
		s.confirm(seen)
	}
	return nil
}

// barrier makes a commit that waits for the standby. Unless it is forced, it writes
// nothing if all the pending transactions are barriers themselves.
func (db *database) barrier(ctx context.Context, forced bool, pending []int64) (view, *failure) {
	after, f := db.transact(ctx, true, []statement{query(barrierSQL, forced, pending)})
	if f == nil && after.standbys && after.own != 0 {
		db.standby.confirm(after)
	}
	return after, f
}

// unconfirmedFailure is the error of a call whose barrier failed. The call's own
// transaction has committed, whatever became of the barrier's.
func unconfirmedFailure(barrier *failure) *failure {
	return &failure{
		text:  fmt.Sprintf("the synchronous standby has not confirmed the latest commits: %v", barrier),
		cause: barrier.cause, disconnected: barrier.disconnected,
	}
}
