package outbox

import (
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	watchEvery = 100 * time.Millisecond
	// After each read of the outbox the watcher pauses for pauseFactor times as long
	// as the read took. Otherwise a busy hub, which asks for a read at every commit,
	// would spend its database on them.
	pauseFactor = 20
	// maxTail is the most events that are read to learn whom to wake; past it, everyone is.
	maxTail = 1000
	// partnerSignals is how many signals the partners share. A shared one only
	// costs a needless poll.
	partnerSignals = 4096
)

// signal wakes everyone who waits at the time.
type signal struct{ waiting atomic.Pointer[chan struct{}] }

func (s *signal) next() <-chan struct{} {
	for {
		if waiting := s.waiting.Load(); waiting != nil {
			return *waiting
		}
		if fresh := make(chan struct{}); s.waiting.CompareAndSwap(nil, &fresh) {
			return fresh
		}
	}
}

func (s *signal) fire() {
	if waiting := s.waiting.Swap(nil); waiting != nil {
		close(*waiting)
	}
}

// Watcher follows the outbox for one node and wakes those who wait for events,
// whichever node committed them. Take the channel first and then read, so that
// nothing falls in between.
type Watcher struct {
	store Store
	// Trigger makes the watcher read at once.
	Trigger chore.Trigger

	head     atomic.Int64
	anyone   signal
	seed     maphash.Seed
	partners [partnerSignals]signal
}

// NewWatcher returns a watcher. Its owner runs its Chore.
func NewWatcher(store Store) *Watcher {
	return &Watcher{store: store, Trigger: chore.NewTrigger(), seed: maphash.MakeSeed()}
}

// Chore numbers committed events and wakes the waiters.
func (w *Watcher) Chore() chore.Chore {
	return chore.Chore{Name: "watch events", Every: watchEvery, Trigger: w.Trigger, Do: w.readNews}
}

// Head returns the highest cursor that the watcher has seen.
func (w *Watcher) Head() wire.Cursor { return wire.Cursor(w.head.Load()) }

// Any returns a channel that closes when there is a new event.
func (w *Watcher) Any() <-chan struct{} { return w.anyone.next() }

// SentTo returns a channel that closes when a message was published to the
// partner, and sometimes without that.
func (w *Watcher) SentTo(partner string) <-chan struct{} { return w.signalOf(partner).next() }

func (w *Watcher) signalOf(partner string) *signal {
	return &w.partners[maphash.String(w.seed, partner)%partnerSignals]
}

func (w *Watcher) partnersWait() bool {
	for i := range w.partners {
		if w.partners[i].waiting.Load() != nil {
			return true
		}
	}
	return false
}

// readNews wakes those whom the new events concern. If it has not read the events,
// because they are too many or nobody waited, it wakes all partners.
func (w *Watcher) readNews(ctx context.Context) error {
	seen, began := w.Head(), time.Now()
	head, err := w.store.EventsHead(ctx)
	if err != nil || head == seen {
		return err
	}
	var events []wire.Event
	if head > seen && head-seen <= maxTail && w.partnersWait() {
		if events, err = w.store.EventsAfter(ctx, seen, int(head-seen)); err != nil {
			return err
		}
	}
	w.head.Store(int64(head))
	w.anyone.fire()
	for _, e := range events {
		if e.Type == wire.EventMessageSent {
			w.signalOf(e.Partner).fire()
		}
	}
	if len(events) == 0 {
		for i := range w.partners {
			w.partners[i].fire()
		}
	}
	backoff.Sleep(ctx, min(pauseFactor*time.Since(began), watchEvery))
	return nil
}
