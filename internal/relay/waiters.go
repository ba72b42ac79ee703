package relay

import (
	"sync"
	"sync/atomic"

	"github.com/waybill/waybill/internal/lib/quota"
)

const (
	// maxWaiting bounds the requests that wait on a node, and waitShare those of one
	// caller. A resend counts once for each minWeight that it holds, so those that
	// wait leave half of the memory, and half of their caller's share, to new requests.
	maxWaiting = minMemory / minWeight / 2
	waitShare  = maxWaiting / memoryShares
	// pollWidth is how many of their reads of the store may be under way.
	pollWidth = 4
)

// waiters are the requests on this node that wait for an entry to change.
type waiters struct {
	places *quota.Quota
	// polls holds a token for each read that is under way, or has just ended.
	polls chan struct{}
	// count spares a move the lock while nobody waits.
	count  atomic.Int64
	mu     sync.Mutex
	byGUID map[GUID]*awaited
}

// awaited is what the waiters for one GUID share.
type awaited struct {
	guid GUID
	// poller holds a token while one of them reads the store for all.
	poller chan struct{}

	// The lock of the waiters guards these.
	waiting int
	changed chan struct{}
}

func newWaiters() *waiters {
	return &waiters{places: quota.New("waiting requests", maxWaiting, waitShare), polls: make(chan struct{}, pollWidth), byGUID: map[GUID]*awaited{}}
}

// join must be followed by leave.
func (w *waiters) join(guid GUID) *awaited {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.byGUID[guid]
	if entry == nil {
		entry = &awaited{guid: guid, poller: make(chan struct{}, 1), changed: make(chan struct{})}
		w.byGUID[guid] = entry
	}
	entry.waiting++
	w.count.Add(1)
	return entry
}

func (w *waiters) leave(entry *awaited) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count.Add(-1)
	entry.waiting--
	if entry.waiting == 0 {
		delete(w.byGUID, entry.guid)
	}
}

// nextChange returns a channel that closes at the next wake.
func (w *waiters) nextChange(entry *awaited) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return entry.changed
}

// wake tells those who wait for a GUID that a change of it has committed.
func (w *waiters) wake(guid GUID) {
	if w.count.Load() == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if entry := w.byGUID[guid]; entry != nil {
		close(entry.changed)
		entry.changed = make(chan struct{})
	}
}
