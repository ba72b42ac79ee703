// Package keylock lets one goroutine at a time work on a key. Unlike a wait for
// a sync.Mutex, the wait ends with its context.
package keylock

import (
	"context"
	"sync"
)

// Locks has one lock for each key in use, so that slow work on one key delays
// no other. The zero value is ready.
type Locks[Key comparable] struct {
	mu    sync.Mutex
	inUse map[Key]*lock
}

// lock is one key's lock. A release wakes only the first who waits for it, so
// its cost does not grow with their number.
type lock struct {
	taken chan struct{} // full while the key is locked
	users int           // the goroutine that has the lock, and those that wait
}

// Lock waits for the key. Once ctx has ended it fails, even if the key is free.
func (l *Locks[Key]) Lock(ctx context.Context, key Key) (unlock func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	keyLock := l.addUser(key)
	select {
	case keyLock.taken <- struct{}{}:
		return func() {
			<-keyLock.taken
			l.removeUser(key, keyLock)
		}, nil
	case <-ctx.Done():
		l.removeUser(key, keyLock)
		return nil, ctx.Err()
	}
}

func (l *Locks[Key]) addUser(key Key) *lock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inUse == nil {
		l.inUse = map[Key]*lock{}
	}
	if l.inUse[key] == nil {
		l.inUse[key] = &lock{taken: make(chan struct{}, 1)}
	}
	l.inUse[key].users++
	return l.inUse[key]
}

// removeUser forgets the key with its last user, which bounds the map.
func (l *Locks[Key]) removeUser(key Key, keyLock *lock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	keyLock.users--
	if keyLock.users == 0 {
		delete(l.inUse, key)
	}
}
