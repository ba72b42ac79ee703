package api

import (
	"sync"

	"github.com/waybill/waybill/internal/problem"
)

// quota bounds one kind of work on this node, and each holder's share of it, so
// that no one can starve the rest.
type quota struct {
	what         string
	total, share int64

	mu   sync.Mutex
	used int64
	by   map[string]int64
}

func newQuota(what string, total, share int64) *quota {
	return &quota{what: what, total: total, share: share, by: map[string]int64{}}
}

// take refuses at once rather than queue. After nil, the caller gives back.
func (q *quota) take(holder string, amount int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.by[holder]+amount > q.share:
		return problem.New(problem.TooMany, "too many %s of yours are in progress; try again shortly", q.what)
	case q.used+amount > q.total:
		return problem.New(problem.Overloaded, "too many %s are in progress; try again shortly", q.what)
	}
	q.used += amount
	q.by[holder] += amount
	return nil
}

// overdraw takes an amount that need not fit, since it is in use already. With
// once, it refuses if the quota or the holder's share is overdrawn.
func (q *quota) overdraw(holder string, amount int64, once bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if once && (q.by[holder] > q.share || q.used > q.total) {
		return false
	}
	q.used += amount
	q.by[holder] += amount
	return true
}

func (q *quota) give(holder string, amount int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used -= amount
	if q.by[holder] -= amount; q.by[holder] == 0 {
		delete(q.by, holder)
	}
}

// tab is what one request has taken of a quota, bit by bit.
type tab struct {
	quota  *quota
	holder string
	held   int64
}

func (t *tab) charge(amount int64) error {
	err := t.quota.take(t.holder, amount)
	if err == nil {
		t.held += amount
	}
	return err
}

func (t *tab) settle() {
	if t.held > 0 {
		t.quota.give(t.holder, t.held)
	}
}

// appHolder keeps applications apart from partners of the same name.
func appHolder(c *call) string { return "\n" + c.principal.Subject }
