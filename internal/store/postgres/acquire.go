package postgres

import (
	"context"
	"errors"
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
	refusedAt atomic.Pointer[time.Time]
	// released wakes one call that waits for a connection.
	released chan struct{}
}

func newGrowth() *growth { return &growth{released: make(chan struct{}, 1)} }

func (db *database) connected() bool {
	stat := db.pool.Stat()
	return stat.AcquiredConns()+stat.IdleConns() > 0
}

// beforeConnect spares a full server the process that it starts for each refusal.
func (db *database) beforeConnect(context.Context, *pgx.ConnConfig) error {
	if at := db.growth.refusedAt.Load(); at != nil && time.Since(*at) < growthPause && db.connected() {
		return errGrowthPaused
	}
	return nil
}

// acquire fails only if ctx ends, or the pool has no connection and can open none.
func (db *database) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	for {
		conn, err := db.pool.Acquire(ctx)
		if _, refused := errors.AsType[*pgconn.ConnectError](err); refused && ctx.Err() == nil && db.connected() {
			db.growth.refusedAt.Store(new(time.Now()))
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
