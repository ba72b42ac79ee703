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

// growth lets calls share the connections that exist when no more can be had, as
// at the server's max_connections. The pool itself would fail every call that
// finds none idle.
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

func newGrowth(log *slog.Logger) *growth { return &growth{log: log, released: make(chan struct{}, 1)} }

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

func (db *database) connected() bool {
	stat := db.pool.Stat()
	return stat.AcquiredConns()+stat.IdleConns() > 0
}

// beforeConnect spares a full server the process that it starts for each refusal.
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

func (db *database) release(conn *pgxpool.Conn) {
	conn.Release()
	select {
	case db.growth.released <- struct{}{}:
	default:
	}
}
