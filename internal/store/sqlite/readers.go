package sqlite

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/keylock"
	"github.com/waybill/waybill/internal/store/groupcommit"
)

const readerCount = 4

// readers is the pool of reading connections. A connection never leaves a call
// with a transaction open, so no caller can hold the log back.
type readers struct {
	idle   chan *conn
	opened int
	// gate is held for writing while the log is reset.
	gate sync.RWMutex
	// pollers lets each partner's polls take one connection at a time.
	pollers keylock.Locks[exchange.PartnerID]
}

func openReaders(ctx context.Context, path string) (*readers, error) {
	pool := &readers{idle: make(chan *conn, readerCount)}
	for range readerCount {
		c, err := connect(ctx, dataSource(path, readWrite, "query_only = ON", "cache_size = -4096"))
		if err != nil {
			return nil, errors.Join(err, pool.close())
		}
		pool.idle <- c
		pool.opened++
	}
	return pool, nil
}

// read runs queries on a reading connection, each in a snapshot of its own.
func (s *Store) read(ctx context.Context, queries func(*conn)) error {
	p := s.readers
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case c, open := <-p.idle:
		if !open {
			return groupcommit.ErrClosed
		}
		defer func() { p.idle <- c }()
		p.gate.RLock()
		defer p.gate.RUnlock()
		c.now = instantOf(time.Now())
		queries(c)
		return c.takeFault()
	}
}

// close waits for the reads under way.
func (p *readers) close() error {
	var errs []error
	for range p.opened {
		errs = append(errs, (<-p.idle).close())
	}
	close(p.idle)
	return errors.Join(errs...)
}
