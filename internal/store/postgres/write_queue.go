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

// lockPatience is how long a write is tried again while its row is locked.
const lockPatience = 4 * time.Second

// subject is equal for writes that need the same rows.
type subject struct {
	guid      relay.GUID
	direction exchange.Direction
	seq       int64
	message   lockID
}

func (w ledgerWrite) subject() subject {
	if w.insert != nil {
		return subject{guid: w.insert.entry.GUID}
	}
	return subject{guid: w.move.GUID}
}

func (w *messageWrite) subject() subject {
	if len(w.locks) > 0 {
		return subject{message: w.locks[0]}
	}
	return subject{direction: w.direction, seq: w.seq}
}

// writeQueue commits writes in batches, and keeps a row that another session has
// locked from holding up any write but its own. The writes of a batch that met a
// lock are run singly, beside the batches. The one that still meets it is tried
// again at intervals, and holds no connection and no lock in between.
type writeQueue[W any] struct {
	batches, singles *groupcommit.Queue[W]
	subject          func(W) subject
	// locked holds the subjects that have lately met a lock. Further writes on
	// them would each spoil a batch.
	locked sync.Map
}

func newWriteQueue[W any](limits groupcommit.Limits, commit groupcommit.Commit[W], subject func(W) subject) *writeQueue[W] {
	return &writeQueue[W]{
		batches: groupcommit.New(limits, commit),
		singles: groupcommit.New(groupcommit.Limits{Workers: singlesAtOnce, Batch: 1, Waiting: limits.Waiting}, commit),
		subject: subject,
	}
}

// Submit is [groupcommit.Queue.Submit].
func (q *writeQueue[W]) Submit(ctx context.Context, write W) error {
	return whileLocked(ctx, func() error { return q.try(ctx, write) })
}

// whileLocked repeats a write that gives up on locks, for lockPatience.
func whileLocked(ctx context.Context, try func() error) error {
	began := time.Now()
	for failures := 1; ; failures++ {
		err := try()
		if !metLock(err) || time.Since(began) >= lockPatience ||
			!backoff.Sleep(ctx, backoff.Delay(failures, 25*time.Millisecond, time.Second/2)) {
			return err
		}
	}
}

// try fails with a lock only if the write has met it alone.
func (q *writeQueue[W]) try(ctx context.Context, write W) error {
	subject := q.subject(write)
	if _, locked := q.locked.Load(subject); !locked {
		if err := q.batches.Submit(ctx, write); !metLock(err) {
			return err
		}
	}
	err := q.singles.Submit(ctx, write)
	if metLock(err) {
		if _, known := q.locked.Swap(subject, true); !known {
			time.AfterFunc(lockPatience, func() { q.locked.Delete(subject) })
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
