package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// maxRaces bounds how often a submission reads again after losing a claim.
const maxRaces = 3

// Submission is a caller's request.
type Submission struct {
	GUID    GUID
	Caller  Caller
	Target  TargetName
	Request Request
	// Async stores the request for a worker to send.
	Async bool
	// Flaw, if set, is why the request must not be sent. An earlier release may
	// have taken it, so a resend still gets its answer. Submit returns the Flaw
	// for any other.
	Flaw error
}

// Standing is what the ledger has committed about a GUID.
type Standing struct {
	State  State
	Code   Code
	Class  Class
	Reason string
	// Answer is set for Done, unless the entry was cancelled.
	Answer    *Answer
	SettledBy Settler
	// Replayed marks a Done that an earlier request led to.
	Replayed bool
	// Accepted marks a Received that this request led to.
	Accepted bool
}

func (e *Entry) standing() Standing {
	return Standing{State: e.State, Code: e.Code, Class: e.Class, Reason: e.Reason, Answer: e.Answer, SettledBy: e.SettledBy, Replayed: e.State == Done}
}

func (m *Move) standing() Standing {
	return Standing{State: m.To, Code: m.Code, Class: m.Class, Reason: m.Reason, Answer: m.Answer, SettledBy: m.SettledBy}
}

// Submit sends a request unless its GUID may have been executed, and returns
// where the GUID stands. The error is ErrNoTarget, ErrConflict, ErrNoLedger or
// the submission's Flaw, and with each this call has sent nothing.
func (l *Ledger) Submit(ctx context.Context, s Submission) (Standing, error) {
	t, err := l.target(s.Target)
	if err != nil {
		return Standing{}, err
	}
	entry := Entry{GUID: s.GUID, Target: s.Target, Caller: s.Caller, Request: s.Request, Fingerprint: t.fingerprint(s.Caller, &s.Request)}
	incomplete, err := l.Pauses.Incomplete(ctx, string(s.Target))
	if err != nil {
		return Standing{}, noLedger(err)
	}
	if incomplete {
		l.recent.forget() // a restore may have taken those answers back
	}
	if standing, known := l.recent.replay(&entry); known {
		return standing, nil
	}
	if incomplete || s.Flaw != nil {
		standing, err := l.lookFor(&entry)
		switch {
		case errors.Is(err, ErrNotFound) && incomplete:
			return Standing{}, ErrIncomplete
		case errors.Is(err, ErrNoLedger), err == nil && standing.State != Failed:
			return standing, err
		case s.Flaw != nil || err != nil:
			return Standing{}, cmp.Or(s.Flaw, err)
		}
	}
	if s.Async {
		if t.queueFull() {
			return l.holdBack(entry, fmt.Sprintf("held back: %d requests wait for the target already", MaxQueued))
		}
		return l.receive(t, entry)
	}
	granted, heldBack, err := l.admit(ctx, t, forCaller)
	if err != nil {
		return Standing{}, err
	}
	if heldBack != "" {
		return l.holdBack(entry, heldBack)
	}
	claimed, standing, err := l.claim(granted, entry)
	if claimed == nil {
		granted.release()
		return standing, err
	}
	return l.await(claimed), nil
}

// lookFor tells where a request stands, and writes nothing. The error is
// ErrNotFound, ErrConflict or ErrNoLedger.
func (l *Ledger) lookFor(entry *Entry) (Standing, error) {
	stored, err := l.get(entry.GUID)
	if errors.Is(err, ErrNotFound) {
		return Standing{}, err
	} else if err != nil {
		return Standing{}, noLedger(err)
	}
	if _, err := l.resent(&stored, entry); err != nil {
		return Standing{}, err
	}
	return stored.standing(), nil
}

// claim returns an attempt if this request has won the right to send.
func (l *Ledger) claim(granted *slot, entry Entry) (*attempt, Standing, error) {
	entry.State, entry.Code, entry.Attempts = Sent, CodeInProgress, 1
	for range maxRaces {
		began := time.Now()
		stored, inserted, err := l.insert(entry, granted.target.Window)
		switch {
		case err != nil:
			return nil, Standing{}, err
		case inserted:
			return &attempt{slot: granted, entry: stored, began: began}, Standing{}, nil
		case stored.State != Failed:
			return nil, stored.standing(), nil
		}
		claimed, err := l.claimAgain(granted, stored, Move{Reason: "sent again by its caller", Request: &stored.Request})
		if !errors.Is(err, ErrStale) {
			return claimed, Standing{}, err
		}
	}
	return nil, Standing{State: Sent, Code: CodeInProgress}, nil
}

// claimAgain moves a Failed or Received entry to Sent. It takes Reason, Request,
// Audit and SkipLocked from why. The error is ErrStale or ErrNoLedger.
func (l *Ledger) claimAgain(granted *slot, entry Entry, why Move) (*attempt, error) {
	move := entry.guard(entry.State)
	move.To, move.Code, move.Window = Sent, CodeInProgress, granted.target.Window
	move.Reason, move.Request, move.Audit, move.SkipLocked = why.Reason, why.Request, why.Audit, why.SkipLocked
	began := time.Now()
	if err := l.move(&entry, move); errors.Is(err, ErrStale) {
		return nil, err
	} else if err != nil {
		return nil, noLedger(err)
	}
	entry.State = Sent
	entry.Attempts++
	return &attempt{slot: granted, entry: entry, began: began}, nil
}

// holdBack answers without sending. It still goes through the ledger, since
// "not executed" would be a lie about a GUID that was sent before.
func (l *Ledger) holdBack(entry Entry, reason string) (Standing, error) {
	entry.State, entry.Code, entry.Reason = Failed, CodeNotExecuted, reason
	stored, inserted, err := l.insert(entry, Window{})
	if err != nil {
		return Standing{}, err
	}
	if inserted {
		l.logState(&stored, stored.standing())
	}
	if stored.State == Failed {
		stored.Reason = reason
	}
	return stored.standing(), nil
}

// receive stores a request for the workers.
func (l *Ledger) receive(t *target, entry Entry) (Standing, error) {
	accepted := Standing{State: Received, Code: CodeInProgress, Accepted: true}
	entry.State, entry.Code, entry.Async = Received, CodeInProgress, true
	for range maxRaces {
		stored, inserted, err := l.insert(entry, Window{})
		switch {
		case err != nil:
			return Standing{}, err
		case inserted:
			t.noteQueued()
			return accepted, nil
		case stored.State != Failed:
			return stored.standing(), nil
		}
		move := stored.guard(Failed)
		move.To, move.Code, move.Reason = Received, CodeInProgress, "queued again by its caller"
		move.MakeAsync, move.Request = true, &stored.Request
		if err := l.move(&stored, move); err == nil {
			t.noteQueued()
			return accepted, nil
		} else if !errors.Is(err, ErrStale) {
			return Standing{}, noLedger(err)
		}
	}
	return Standing{State: Sent, Code: CodeInProgress}, nil
}

// Enqueue commits a routed entry as Received, unless it is there already. The
// entry brings GUID, Target, Caller, Request and Routing, and its message's
// digest as Fingerprint. The error is ErrConflict or ErrNoLedger. While the
// config changes, the target may be known only to other nodes.
func (l *Ledger) Enqueue(entry Entry) error {
	entry.State, entry.Code, entry.Async = Received, CodeInProgress, true
	if _, _, err := l.insert(entry, Window{}); err != nil {
		return err
	}
	if t := l.targets[entry.Target]; t != nil {
		t.work.Ring()
	}
	return nil
}

// insert returns the entry that holds the GUID, if it is the same request. Its
// Request is what a new attempt would send.
func (l *Ledger) insert(entry Entry, window Window) (stored Entry, inserted bool, err error) {
	ctx, cancel := context.WithTimeout(l.life, storeTimeout)
	defer cancel()
	if stored, inserted, err = l.Store.EntryInsert(ctx, entry, window); err != nil {
		return Entry{}, false, noLedger(err)
	}
	if !inserted {
		if stored.Request, err = l.resent(&stored, &entry); err != nil {
			return Entry{}, false, err
		}
	}
	if stored.State == Done {
		l.recent.put(&stored, stored.standing(), l.Retention-stored.Now.Sub(stored.UpdatedAt))
	}
	return stored, inserted, nil
}
