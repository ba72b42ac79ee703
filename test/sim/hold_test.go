package sim

import (
	"strings"
	"sync"
	"testing/synctest"
)

// held is a request that waits at the gate, so that a script can put others before it.
type held[T any] struct {
	world   *world
	waiting chan fate
	result  chan T

	mu sync.Mutex
	// at is the start of the description of the call to hold next.
	at     string
	caught bool
}

// hold starts a request, and returns once the node's first call that begins
// with at waits at the gate.
func hold[T any](n *node, at string, request func() T) *held[T] {
	w := n.world
	h := &held[T]{world: w, waiting: make(chan fate), result: make(chan T, 1), at: at}
	w.mu.Lock()
	earlier := w.director
	w.director = func(c call) fate {
		f := passes
		if c.node == n && h.catches(c) {
			f = <-h.waiting
		}
		if f == passes && earlier != nil {
			return earlier(c)
		}
		return f
	}
	w.mu.Unlock()
	w.running.Go(func() { h.result <- request() })
	synctest.Wait()
	return h
}

func (h *held[T]) catches(c call) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.caught || h.at == "" || !strings.HasPrefix(c.method+" "+c.about, h.at) {
		return false
	}
	h.caught = true
	return true
}

// advance gives the held call its fate, and holds the next one that begins with at.
func (h *held[T]) advance(f fate, at string) {
	h.mu.Lock()
	caught, missed := h.caught, h.at
	h.caught, h.at = false, at
	h.mu.Unlock()
	if caught {
		h.waiting <- f
	} else {
		h.world.history.blame(asScripted, "the request never came to %s", missed)
	}
	synctest.Wait()
}

// finish gives the held call its fate, and waits for the request's result.
func (h *held[T]) finish(f fate) T {
	h.advance(f, "")
	return <-h.result
}

// holdWork is hold for one round of a chore.
func holdWork(n *node, at, chore string) *held[bool] {
	return hold(n, at, func() bool { return n.startWork(chore, func() {}) })
}
