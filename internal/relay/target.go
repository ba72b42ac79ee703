package relay

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	breakerFailures = 5
	breakerMaxWait  = 4 * time.Second
	// hubFaultWait is how long background work waits after the hub could not make a call.
	hubFaultWait = time.Second
	// maxSlotWait bounds the wait for slots whose claims are still being committed.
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
	// Reversed and Expired count the entries that this node has ended so.
	Reversed, Expired uint64
}

// target is a Policy with this node's slots and breaker.
type target struct {
	Policy
	*usage
}

// usage is what a target keeps when its policy is replaced.
type usage struct {
	work chore.Trigger

	// queued is the Received entries at the last count, and those that this node has added since.
	queued atomic.Int64
	// These are for TargetHealth.
	reversed, expired atomic.Uint64

	mu sync.Mutex

	// The slots bound the calls under way.
	taken      int
	calling    int           // those that have reached the backend
	background int           // those that are forBackground
	changed    chan struct{} // closes when taken or calling changes; nil while nobody waits

	// The breaker keeps requests from a failing backend. Held back they are Failed
	// and safe to send again, where a call would leave them Unknown.
	failures      int    // in a row
	fault         string // the reason of the latest
	probes        int    // failed probes since the breaker opened
	probing       bool
	probeAt       time.Time
	hubFaultUntil time.Time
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

// takeSlot returns a slot, or a *HeldBackError. A slot is taken before the claim,
// and a resend gives its own back unused. So a caller waits for the slots that
// have not reached the backend, or resends would hold new requests back.
func (t *target) takeSlot(purpose purpose) (*slot, error) {
	var timeout <-chan time.Time
	for {
		granted, changed, err := t.trySlot(purpose)
		if changed == nil {
			return granted, err
		}
		if timeout == nil {
			timeout = time.After(maxSlotWait)
		}
		select {
		case <-changed:
		case <-timeout:
			return nil, err
		}
	}
}

// trySlot does not wait. With an error, changed is set if a wait is worthwhile.
func (t *target) trySlot(purpose purpose) (granted *slot, changed <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	background := purpose == forBackground
	// An open breaker lets one call through at a time, as a probe.
	probe := t.breakerOpen() && purpose != forRead
	switch {
	case probe && (t.probing || time.Now().Before(t.probeAt)):
		return nil, nil, &HeldBackError{"held back: the target's breaker is open after repeated failures"}
	case background && time.Now().Before(t.hubFaultUntil):
		return nil, nil, &HeldBackError{"held back: the hub could not open a connection just now"}
	case t.taken >= t.MaxConcurrent || background && t.background >= (t.MaxConcurrent+1)/2:
		if !background && t.calling < t.taken {
			if t.changed == nil {
				t.changed = make(chan struct{})
			}
			changed = t.changed
		}
		return nil, changed, &HeldBackError{fmt.Sprintf("held back: the target is busy (max_concurrent is %d)", t.MaxConcurrent)}
	}
	t.taken++
	if background {
		t.background++
	}
	t.probing = t.probing || probe
	return &slot{target: t, purpose: purpose, probe: probe}, nil, nil
}

func (t *target) breakerOpen() bool { return t.failures >= breakerFailures }

func (t *target) wakeWaiters() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// beginCall notes that the slot's request goes to the backend.
func (s *slot) beginCall() {
	t := s.target
	t.mu.Lock()
	defer t.mu.Unlock()
	s.calling = true
	t.calling++
	t.wakeWaiters()
}

// report tells the breaker how the call went. A request that could not be
// written says nothing about the backend, and is not counted.
func (s *slot) report(outcome Outcome) (wasOpen, isOpen bool) {
	t := s.target
	t.mu.Lock()
	defer t.mu.Unlock()
	wasOpen = t.breakerOpen()
	switch {
	case outcome.answered():
		t.failures, t.probes, t.fault = 0, 0, ""
	case outcome.Blame == BlameHub:
		t.fault, t.hubFaultUntil = outcome.Reason, time.Now().Add(hubFaultWait)
	case outcome.Blame == BlameBackend:
		t.failures++
		t.fault = outcome.Reason
		if s.probe || t.failures == breakerFailures {
			t.probes++
			t.probeAt = time.Now().Add(backoff.Delay(t.probes, time.Second, breakerMaxWait))
		}
	}
	s.endProbe()
	return wasOpen, t.breakerOpen()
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
			t.work.Fire() // a Received entry may be waiting for this slot
		}
	}
	t.wakeWaiters()
}

// countEnd notes an entry that was reversed or has expired.
func (t *target) countEnd(moved Summary) {
	switch {
	case moved.Class == ClassReversed:
		t.reversed.Add(1)
	case moved.SettledBy == ByExpiry:
		t.expired.Add(1)
	}
}

func (t *target) health() TargetHealth {
	t.mu.Lock()
	defer t.mu.Unlock()
	return TargetHealth{t.Name, t.breakerOpen(), t.calling, t.LookupEvery > 0, t.fault, t.reversed.Load(), t.expired.Load()}
}
