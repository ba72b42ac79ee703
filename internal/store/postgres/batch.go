package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/store/groupcommit"
)

var (
	// With two workers, a batch that waits for a partner's lock does not stop all others.
	messageQueueLimits = groupcommit.Limits{Workers: 2, Batch: 128, Waiting: 8192}
	// The ledger's statements cost much to set up, and one worker makes larger batches.
	ledgerQueueLimits = groupcommit.Limits{Workers: 1, Batch: 128, Waiting: 8192}
)

const (
	// queueTimeout bounds a write's wait for its turn and for its batch.
	queueTimeout = callTimeout + 5*time.Second
	// singlesAtOnce bounds the connections that the writes of a failed batch take.
	singlesAtOnce = 4
)

// giveUpOnLocks lets a batch outwait another node's commit, but not a session
// that keeps a row locked. [writeQueue] then finds the write that needs the row.
var giveUpOnLocks = query(`SELECT set_config('lock_timeout', '25ms', true)`)

// submit puts a read or a write into a queue, and bounds the wait for it.
func submit[W any](ctx context.Context, db *database, enqueue func(context.Context, W) error, write W) error {
	ctx, cancel := context.WithTimeoutCause(ctx, queueTimeout, errNoAnswer)
	defer cancel()
	err := enqueue(ctx, write)
	if errors.Is(err, context.DeadlineExceeded) {
		return db.failure(withCause(ctx, err))
	}
	return err
}

// commitBatch runs writes as one transaction. If the server refuses one of them,
// each write gets a transaction of its own, so that a bad one fails alone. A lock
// fails them all, to be tried again where no other batch waits. After any other
// error the batch may have committed, and is not run again.
func commitBatch[W any](db *database, writes []W, errs []error, build func([]W) []statement) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), callTimeout, errNoAnswer)
	defer cancel()
	commit := func(writes []W) error {
		statements, at := build(writes), 0
		if statements[0].waitsForLocks {
			at = 1
		}
		return db.send(ctx, true, slices.Insert(statements, at, giveUpOnLocks))
	}
	err := commit(writes)
	if f, ok := errors.AsType[*failure](err); !ok || !f.rolledBack || f.locked || len(writes) == 1 {
		groupcommit.Fill(errs, err)
		return
	}
	_ = chore.Each(writes, singlesAtOnce, func(i int, _ W) error {
		errs[i] = commit(writes[i : i+1])
		return nil // so that the others are still tried
	})
}

var readQueueLimits = groupcommit.Limits{Workers: 2, Batch: 128, Waiting: 16384}

// newReadQueue lets concurrent lookups share one statement, whose round trip
// and set-up cost far more than a lookup. Nothing is cached: the statement
// starts after each of its calls, so it sees all that was committed before them.
func newReadQueue[R any](db *database, timeout time.Duration, build func([]R) statement) *groupcommit.Queue[R] {
	return groupcommit.New(readQueueLimits, func(reads []R, errs []error) {
		ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, errNoAnswer)
		defer cancel()
		err := db.read(ctx, build(reads))
		groupcommit.Fill(errs, err)
	})
}
