// Package groupcommit lets concurrent writes share a commit. No timer is
// involved: a batch is whatever queued up while the last one was committing.
package groupcommit

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// Errors of Submit after which the write has surely not run.
var (
	ErrClosed = errors.New("the store is closed")
	ErrFull   = errors.New("too many calls are waiting for the database")
)

// Limits bound a Queue.
type Limits struct {
	Workers int // batches committed at the same time
	Batch   int // writes in a batch
	Waiting int // writes in the queue
}

// Commit runs one batch and puts each write's error in errs, which has the
// same length and starts as all nil. It must not keep either slice.
type Commit[W any] func(writes []W, errs []error)

// Fill gives every write of a batch the same result.
func Fill(errs []error, err error) {
	for i := range errs {
		errs[i] = err
	}
}

// Queue gathers writes of type W into batches.
type Queue[W any] struct {
	jobs    chan job[W]
	closing sync.RWMutex
	closed  bool
	workers sync.WaitGroup
}

type job[W any] struct {
	ctx   context.Context
	write W
	done  chan error
}

// New starts a queue. Close stops it.
func New[W any](limits Limits, commit Commit[W]) *Queue[W] {
	q := &Queue[W]{jobs: make(chan job[W], limits.Waiting)}
	for range limits.Workers {
		q.workers.Go(func() { q.work(limits.Batch, commit) })
	}
	return q
}

// Submit returns once the write's batch has ended. If ctx ends first, the write
// may still commit, and its batch may still be using it: the caller must not
// read results from it.
func (q *Queue[W]) Submit(ctx context.Context, write W) error {
	j := job[W]{ctx: ctx, write: write, done: make(chan error, 1)}
	if err := q.enqueue(j); err != nil {
		return err
	}
	select {
	case err := <-j.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *Queue[W]) enqueue(j job[W]) error {
	q.closing.RLock()
	defer q.closing.RUnlock()
	if q.closed {
		return ErrClosed
	}
	select {
	case q.jobs <- j:
		return nil
	default:
		return ErrFull
	}
}

// Close commits what is queued and waits for the workers.
func (q *Queue[W]) Close() {
	q.closing.Lock()
	if !q.closed {
		q.closed = true
		close(q.jobs)
	}
	q.closing.Unlock()
	q.workers.Wait()
}

func (q *Queue[W]) work(limit int, commit Commit[W]) {
	batch := make([]job[W], 0, limit)
	writes := make([]W, limit)
	errs := make([]error, limit)
	for first := range q.jobs {
		// Callers whom the last batch woke are about to write again. Without a
		// yield the first of them would get a commit all to itself.
		for range min(len(batch)-1, 2) {
			runtime.Gosched()
		}
		batch = q.gather(batch[:0], first)
		if len(batch) == 0 {
			continue
		}
		for i, j := range batch {
			writes[i] = j.write
		}
		commit(writes[:len(batch)], errs[:len(batch)])
		for i, j := range batch {
			j.done <- errs[i]
		}
		clear(writes[:len(batch)])
		clear(errs[:len(batch)])
		clear(batch)
	}
}

// gather fills batch with next and whatever else is waiting, less the writes
// whose callers have given up.
func (q *Queue[W]) gather(batch []job[W], next job[W]) []job[W] {
	for {
		if next.ctx.Err() == nil {
			batch = append(batch, next)
		}
		if len(batch) == cap(batch) {
			return batch
		}
		var open bool
		select {
		case next, open = <-q.jobs:
		default:
		}
		if !open {
			return batch
		}
	}
}

// Clone copies what a queued write reads, because a caller who gives up waiting
// may go on to use the original.
func Clone[T any](original *T) *T {
	if original == nil {
		return nil
	}
	return new(*original)
}
