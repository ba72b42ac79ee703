// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Delay returns the wait after the given number of failures in a row: about
// first after one, doubling up to limit. A fifth of it is left to chance, so
// that nodes which failed together do not return together.
func Delay(failures int, first, limit time.Duration) time.Duration {
	delay := first
	for n := 1; n < failures && delay < limit; n++ {
		delay *= 2
	}
	delay = min(delay, limit)
	return delay - rand.N(delay/5+1)
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
