package sftp

import (
	"sync"
	"time"
)

// activity is what a connection's sessions are doing. It is safe for concurrent use.
type activity struct {
	mu sync.Mutex
	// working counts the requests that wait for the hub, and transfers the files that are open.
	working, transfers int
	last, lastTransfer time.Time
}

func (a *activity) touch() { a.addWork(0) }

func (a *activity) addWork(change int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.working += change
	a.last = time.Now()
}

func (a *activity) addTransfer(change int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transfers += change
	a.lastTransfer = time.Now()
}

func (a *activity) idleFor(span time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.working == 0 && time.Since(a.last) >= span
}

func (a *activity) noTransferFor(span time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.working == 0 && a.transfers == 0 && time.Since(a.lastTransfer) >= span
}
