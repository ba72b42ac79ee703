package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/groupcommit"
)

// lockRetryTime is how long a write is tried again while its row is locked.
const lockRetryTime = 4 * time.Second

// rowKey is equal for writes that need the same rows.
type rowKey struct {
	guid      relay.GUID
	direction exchange.Direction
	seq       int64
	message   lockID
}

func (w ledgerWrite) rowKey() rowKey {
	if w.insert != nil {
		return rowKey{guid: w.insert.entry.GUID}
	}
	return rowKey{guid: w.move.GUID}
}

func (w *messageWrite) rowKey() rowKey {
	if len(w.locks) > 0 {
		return rowKey{message: w.locks[0]}
	}
	return rowKey{direction: w.direction, seq: w.seq}
}

// writeQueue commits writes in batches, and keeps a row that another session has
// locked from holding up any write but its own. The writes of a batch that met a
// lock are run singly, beside the batches. The one that still meets it is tried
// again at intervals, and holds no connection and no lock in between.
type writeQueue[W any] struct {
	batches, singles *groupcommit.Queue[W]
	keyOf            func(W) rowKey
	// locked holds the keys that have lately met a lock. Further writes on
	// them would each spoil a batch.
	locked sync.Map
}

func newWriteQueue[W any](limits groupcommit.Limits, commit groupcommit.Commit[W], keyOf func(W) rowKey) *writeQueue[W] {
	return &writeQueue[W]{
		batches: groupcommit.New(limits, commit),
		singles: groupcommit.New(groupcommit.Limits{Workers: singlesAtOnce, Batch: 1, Waiting: limits.Waiting}, commit),
		keyOf:   keyOf,
	}
}

// Submit is [groupcommit.Queue.Submit], and tries again while the write's row is locked.
func (q *writeQueue[W]) Submit(ctx context.Context, write W) error {
	return whileLocked(ctx, func() error { return q.try(ctx, write) })
}

// whileLocked repeats a write that gives up on locks, for lockRetryTime.
func whileLocked(ctx context.Context, try func() error) error {
	began := time.Now()
	for failures := 1; ; failures++ {
		err := try()
		if !metLock(err) || time.Since(began) >= lockRetryTime ||
			!backoff.Sleep(ctx, backoff.Delay(failures, 25*time.Millisecond, time.Second/2)) {
			return err
		}
	}
}

// try makes one attempt: in a batch, and alone if that met a lock. So it fails for a
// lock only if that is on this write's own rows. A batch that met a lock was rolled
// back, which makes it safe to run its writes again.
func (q *writeQueue[W]) try(ctx context.Context, write W) error {
	key := q.keyOf(write)
	if _, locked := q.locked.Load(key); !locked {
		if err := q.batches.Submit(ctx, write); !metLock(err) {
			return err
		}
	}
	err := q.singles.Submit(ctx, write)
	if metLock(err) {
		if _, known := q.locked.Swap(key, true); !known {
			time.AfterFunc(lockRetryTime, func() { q.locked.Delete(key) })
		}
	}
	return err
}

// Close commits what is queued.
func (q *writeQueue[W]) Close() {
	q.batches.Close()
	q.singles.Close()
}

// metLock reports a write that was rolled back for want of a lock.
func metLock(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.locked
}
