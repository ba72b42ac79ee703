package postgres

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// growthPause is how long a pool makes do with its connections after it could not open another.
const growthPause = 250 * time.Millisecond

var errGrowthPaused = errors.New("a further connection was refused a moment ago")

// growth is the state of a pool that the server has refused a connection. It lets
// calls share the connections that exist, as at the server's max_connections, where
// the pool itself would fail every call that finds none idle.
type growth struct {
	// refused is the last refusal, or nil once a connection was opened after it.
	refused atomic.Pointer[refusal]
	log     *slog.Logger
	// released wakes one call that waits for a connection.
	released chan struct{}
}

type refusal struct {
	at    time.Time
	cause error
}

// noteRefusal warns, since the cause may be a password or a certificate that
// fails every call once the present connections have ended.
func (g *growth) noteRefusal(cause error) {
	if g.refused.Swap(&refusal{time.Now(), cause}) == nil {
		g.log.Warn("no further connection to the database can be opened; calls share those that exist", "error", cause)
	}
}

func (db *database) afterConnect(ctx context.Context, conn *pgx.Conn) error {
	if db.growth.refused.Swap(nil) != nil {
		db.growth.log.Info("connections to the database can be opened again")
	}
	return setUpConnection(ctx, conn)
}

// connected reports whether the pool has any connection that a call could wait for.
func (db *database) connected() bool {
	stat := db.pool.Stat()
	return stat.AcquiredConns()+stat.IdleConns() > 0
}

// beforeConnect stops the pool from connecting for a moment after a refusal. A full
// server starts a process for each attempt, only to refuse it.
func (db *database) beforeConnect(context.Context, *pgx.ConnConfig) error {
	if last := db.growth.refused.Load(); last != nil && time.Since(last.at) < growthPause && db.connected() {
		return errGrowthPaused
	}
	return nil
}

// acquire fails only if ctx ends, or the pool has no connection and can open none.
func (db *database) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	for {
		conn, err := db.pool.Acquire(ctx)
		if _, refused := errors.AsType[*pgconn.ConnectError](err); refused && ctx.Err() == nil && db.connected() {
			db.growth.noteRefusal(db.failure(err))
		} else if !errors.Is(err, errGrowthPaused) {
			return conn, err
		}
		// No further connection can be had, so this call waits for one that exists. The
		// timer covers a wake-up that went to another call, and a server that has room again.
		if db.pool.Stat().IdleConns() > 0 {
			continue
		}
		select {
		case <-db.growth.released:
		case <-time.After(growthPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// release gives a connection back, and wakes a call that waits in acquire.
func (db *database) release(conn *pgxpool.Conn) {
	conn.Release()
	select {
	case db.growth.released <- struct{}{}:
	default:
	}
}
