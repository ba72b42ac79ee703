// Package quota bounds one kind of work, and each user's share of it, so that
// no one can starve the rest. It refuses at once, and never queues.
package quota

import (
	"fmt"
	"sync"
)

// User names whose share an amount counts against.
type User string

// ExceededError is the refusal of a Quota.
type ExceededError struct {
	What string
	// Share is true if the user's own share is used up, and false if the total is.
	Share bool
}

func (e *ExceededError) Error() string {
	if e.Share {
		return fmt.Sprintf("too many %s of yours are in progress; try again shortly", e.What)
	}
	return fmt.Sprintf("too many %s are in progress; try again shortly", e.What)
}

// Quota counts what its users have reserved.
type Quota struct {
	what         string
	total, share int64

	mu   sync.Mutex
	used int64
	by   map[User]int64
}

// New returns a quota. What names the work in refusals, in the plural.
func New(what string, total, share int64) *Quota {
	return &Quota{what: what, total: total, share: share, by: map[User]int64{}}
}

// Share returns the most that one user can reserve.
func (q *Quota) Share() int64 { return q.share }

// Used returns what all users have reserved.
func (q *Quota) Used() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used
}

// For returns an empty reservation, which its owner must free.
func (q *Quota) For(user User) Reservation { return Reservation{quota: q, user: user} }

// Reservation is what one request holds of a quota. It is for one goroutine.
type Reservation struct {
	quota *Quota
	user  User
	held  int64
}

// Held returns the reserved amount.
func (r *Reservation) Held() int64 { return r.held }

// Add reserves more, or returns an *ExceededError.
func (r *Reservation) Add(amount int64) error { return r.add(amount, amount) }

// AddUnlessExceeded reserves an amount that need not fit. It refuses only if the quota
// or the user's share is overdrawn already.
func (r *Reservation) AddUnlessExceeded(amount int64) error { return r.add(amount, 0) }

// AddUnchecked reserves an amount that cannot be refused, since it is in use already.
func (r *Reservation) AddUnchecked(amount int64) {
	r.quota.mu.Lock()
	defer r.quota.mu.Unlock()
	r.count(amount)
}

// Free gives all back. Calling it again does nothing.
func (r *Reservation) Free() {
	if r.held > 0 {
		r.AddUnchecked(-r.held)
	}
}

// add reserves amount if mustFit more would be within both the share and the total.
func (r *Reservation) add(amount, mustFit int64) error {
	q := r.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if overShare := q.by[r.user]+mustFit > q.share; overShare || q.used+mustFit > q.total {
		return &ExceededError{What: q.what, Share: overShare}
	}
	r.count(amount)
	return nil
}

func (r *Reservation) count(amount int64) {
	q := r.quota
	r.held += amount
	q.used += amount
	q.by[r.user] += amount
	if q.by[r.user] == 0 {
		delete(q.by, r.user)
	}
}
