package relay

import (
	"fmt"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	breakerFailures = 5
	breakerMaxWait  = 4 * time.Second
	// hubRest is how long background work waits after the hub could not make a call.
	hubRest = time.Second
	// maxSlotWait bounds the wait for slots whose holders are still at the ledger.
	maxSlotWait = time.Second
)

// TargetHealth is how a target looks from this node.
type TargetHealth struct {
	Name        TargetName
	BreakerOpen bool
	InFlight    int
	HasLookup   bool
	// Fault is why the latest attempt failed, until one succeeds.
	Fault string
}

// target is a Policy with this node's slots and breaker.
type target struct {
	Policy
	work chore.Bell

	mu         sync.Mutex
	taken      int // slots
	calling    int // those of them that have reached the backend
	background int
	changed    chan struct{} // closes when taken or calling does; nil while nobody waits
	failures   int
	fault      string
	probes     int // failed probes since the breaker opened
	probing    bool
	probeAt    time.Time
	restUntil  time.Time
	queued     int // Received entries, as last counted
}

// purpose is what a slot is for.
type purpose int

const (
	forCaller purpose = iota
	// forBackground takes half of the slots at most, so that a backlog does not shut callers out.
	forBackground
	// forRead does without the breaker, which is there to keep writes from becoming Unknown.
	forRead
)

// slot is the right to make one call. It is released exactly once.
type slot struct {
	target  *target
	purpose purpose
	// The target's lock guards these.
	probe, calling bool
}

// admit returns a slot, or why there is none. A slot is taken before the claim,
// and a resend gives its own back unused. So a caller waits for those that have
// not reached the backend, or resends would hold new requests back.
func (t *target) admit(purpose purpose) (granted *slot, heldBack string) {
	var patience <-chan time.Time
	for {
		granted, heldBack, changed := t.tryAdmit(purpose)
		if changed == nil {
			return granted, heldBack
		}
		if patience == nil {
			patience = time.After(maxSlotWait)
		}
		select {
		case <-changed:
		case <-patience:
			return nil, heldBack
		}
	}
}

func (t *target) tryAdmit(purpose purpose) (granted *slot, heldBack string, worthWaiting <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := t.failures >= breakerFailures && purpose != forRead
	if open && (t.probing || time.Now().Before(t.probeAt)) {
		return nil, "held back: the target's breaker is open after repeated failures", nil
	}
	if purpose == forBackground && time.Now().Before(t.restUntil) {
		return nil, "held back: the hub could not open a connection just now", nil
	}
	if t.taken >= t.MaxConcurrent || purpose == forBackground && t.background >= (t.MaxConcurrent+1)/2 {
		if purpose != forBackground && t.calling < t.taken {
			if t.changed == nil {
				t.changed = make(chan struct{})
			}
			worthWaiting = t.changed
		}
		return nil, fmt.Sprintf("held back: the target is busy (max_concurrent is %d)", t.MaxConcurrent), worthWaiting
	}
	t.taken++
	if purpose == forBackground {
		t.background++
	}
	t.probing = t.probing || open
	return &slot{target: t, purpose: purpose, probe: open}, "", nil
}

func (t *target) wakeWaiters() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// call notes that the slot's request goes to the backend.
func (s *slot) call() {
	t := s.target
	t.mu.Lock()
	defer t.mu.Unlock()
	s.calling = true
	t.calling++
	t.wakeWaiters()
}

// judge tells the breaker how the call went.
func (s *slot) judge(outcome Outcome) (wasOpen, isOpen bool) {
	t := s.target
	t.mu.Lock()
	defer t.mu.Unlock()
	wasOpen = t.failures >= breakerFailures
	switch {
	case outcome.Result == Executed:
		t.failures, t.probes, t.fault = 0, 0, ""
	case outcome.Blame == BlameHub:
		t.fault, t.restUntil = outcome.Reason, time.Now().Add(hubRest)
	case outcome.Blame == BlameBackend:
		t.failures++
		t.fault = outcome.Reason
		if s.probe || t.failures == breakerFailures {
			t.probes++
			t.probeAt = time.Now().Add(backoff.Delay(t.probes, time.Second, breakerMaxWait))
		}
	}
	s.endProbe()
	return wasOpen, t.failures >= breakerFailures
}

func (s *slot) endProbe() {
	if s.probe {
		s.probe, s.target.probing = false, false
	}
}

func (s *slot) release() {
	t := s.target
	t.mu.Lock()
	defer t.mu.Unlock()
	s.endProbe()
	t.taken--
	if s.calling {
		t.calling--
	}
	if s.purpose == forBackground {
		t.background--
		if s.calling {
			t.work.Ring()
		}
	}
	t.wakeWaiters()
}

func (t *target) health() TargetHealth {
	t.mu.Lock()
	defer t.mu.Unlock()
	return TargetHealth{t.Name, t.failures >= breakerFailures, t.calling, t.LookupEvery > 0, t.fault}
}

func (t *target) queueFull() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queued >= MaxQueued
}

// noteQueued counts one more Received entry, until the next count of all.
func (t *target) noteQueued() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queued++
	t.work.Ring()
}

func (t *target) setQueued(count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queued = count
}
