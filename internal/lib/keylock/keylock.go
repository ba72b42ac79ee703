// Package keylock lines up the goroutines that work on the same key.
package keylock

import (
	"context"
	"sync"
)

// Locks has one lock for each key in use, so that slow work on one key holds up
// no other. The zero value is ready.
type Locks[Key comparable] struct {
	mu   sync.Mutex
	held map[Key]*line
}

// line is the holder of a key and those who wait for it. A release wakes only
// the first of them, so a long line costs no more for each than a short one.
type line struct {
	turn  chan struct{} // full while the key is held
	users int
}

// Lock waits for the key. Once ctx has ended it fails, even if the key is free.
func (l *Locks[Key]) Lock(ctx context.Context, key Key) (unlock func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	joined := l.join(key)
	select {
	case joined.turn <- struct{}{}:
		return func() {
			<-joined.turn
			l.leave(key, joined)
		}, nil
	case <-ctx.Done():
		l.leave(key, joined)
		return nil, ctx.Err()
	}
}

func (l *Locks[Key]) join(key Key) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[Key]*line{}
	}
	if l.held[key] == nil {
		l.held[key] = &line{turn: make(chan struct{}, 1)}
	}
	l.held[key].users++
	return l.held[key]
}

func (l *Locks[Key]) leave(key Key, left *line) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left.users--; left.users == 0 {
		delete(l.held, key)
	}
}
