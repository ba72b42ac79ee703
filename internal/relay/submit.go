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
	// Flaw, if set, is why the request must not be sent. An earlier release or config
	// may have taken it, so a resend is still told what became of it. Submit returns
	// the Flaw for any other, and for a Failed one unless it is an *InvalidError: a
	// door's own flaws say that the bytes were damaged, which a resend mends.
	Flaw error
}

// Submit sends a request unless its GUID may have been executed, and tells what
// became of the GUID. The error is ErrNoTarget, ErrConflict, ErrNoLedger or the
// submission's Flaw, and with each this call has sent nothing.
//
// It does not ask who the caller is: a door goes through Admit.
func (l *Ledger) Submit(ctx context.Context, s Submission) (Summary, error) {
	t, err := l.target(s.Target)
	if err != nil {
		return Summary{}, err
	}
	return l.submit(ctx, t, s)
}

// submit keeps to the target as it is given, whatever a reload has done since.
func (l *Ledger) submit(ctx context.Context, t *target, s Submission) (Summary, error) {
	entry, flaw := t.receive(&s)
	incomplete, err := l.Pauses.Incomplete(ctx, string(s.Target))
	if err != nil {
		return Summary{}, noLedger(err)
	}
	if incomplete {
		l.recent.forget() // a restore may have taken those answers back
	}
	if summary, known := l.recent.replay(&entry.Entry); known {
		return summary, nil
	}
	// In these two cases no new entry may be written, but an existing one still answers.
	if incomplete || flaw != nil {
		summary, err := l.lookFor(&entry)
		_, byRule := errors.AsType[*InvalidError](flaw)
		switch {
		case errors.Is(err, ErrNotFound) && incomplete:
			return Summary{}, ErrIncomplete
		case errors.Is(err, ErrNoLedger), err == nil && summary.State != Failed:
			return summary, err
		case err == nil && byRule:
			// A refusal would say that nothing is stored, and an operator may still send this.
			summary.Reason = "held back: " + flaw.Error()
			return summary, nil
		case flaw != nil || err != nil:
			return Summary{}, cmp.Or(flaw, err)
		}
	}
	entry.Fields = t.fieldsOf(&entry.Request)
	if s.Async {
		return l.queue(t, &entry)
	}
	return l.sendNow(ctx, t, &entry)
}

// lookFor tells what became of a request, and writes nothing. The error is
// ErrNotFound, ErrConflict or ErrNoLedger.
func (l *Ledger) lookFor(entry *arrival) (Summary, error) {
	stored, err := l.get(entry.GUID)
	if err != nil {
		return Summary{}, noLedgerUnless(ErrNotFound, err)
	}
	if _, err := l.resent(&stored, entry); err != nil {
		return Summary{}, err
	}
	return stored.summary(), nil
}

// sendNow takes the slot before the claim, so that nothing has to wait once the
// attempt's time is running.
func (l *Ledger) sendNow(ctx context.Context, t *target, entry *arrival) (Summary, error) {
	granted, err := l.takeSlot(ctx, t, forCaller)
	if held, ok := errors.AsType[*HeldBackError](err); ok {
		return l.holdBack(entry, held.Reason)
	} else if err != nil {
		return Summary{}, err
	}
	a := &attempt{slot: granted}
	won, summary, err := l.enter(&a.claim, entry, claimNew, claimAgain, details{reason: "sent again by its caller", window: t.Window})
	if !won {
		a.release()
		return summary, err
	}
	a.entry.Request = entry.withheld.restore(a.entry.Request)
	return l.await(a), nil
}

// queue stores a request for the workers.
func (l *Ledger) queue(t *target, entry *arrival) (Summary, error) {
	if t.queued.Load() >= MaxQueued {
		return l.holdBack(entry, fmt.Sprintf("held back: %d requests wait for the target already", MaxQueued))
	}
	won, summary, err := l.enter(&claim{}, entry, queueNew, queueAgain, details{reason: "queued again by its caller"})
	if !won {
		return summary, err
	}
	t.queued.Add(1)
	t.work.Fire()
	return Summary{State: Received, Code: CodeInProgress, Accepted: true}, nil
}

// enter writes a caller's request to the ledger: by the transition first if its
// GUID is new, and by again, with d's reason, if that has Failed. If this call
// won the write, c is its claim. Otherwise the summary tells of the one that did.
func (l *Ledger) enter(c *claim, entry *arrival, first, again *transition, d details) (won bool, _ Summary, err error) {
	for range maxRaces {
		c.began = time.Now()
		c.entry, won, err = l.insert(first, entry, details{window: d.window})
		if won || err != nil {
			return won, Summary{}, err
		}
		if c.entry.State != Failed {
			return false, c.entry.summary(), nil
		}
		d.request, c.entry.Partial = new(c.entry.Request), entry.Partial
		if err := l.renew(c, again, d); !errors.Is(err, ErrStale) {
			return err == nil, Summary{}, err
		}
	}
	// Others keep winning the entry, so one of them is sending it.
	return false, Summary{State: Sent, Code: CodeInProgress}, nil
}

// renew claims the stored entry in c once more. The error is ErrStale or ErrNoLedger.
func (l *Ledger) renew(c *claim, t *transition, d details) error {
	c.began = time.Now()
	moved, err := l.move(t, &c.entry, d)
	if err != nil {
		return noLedgerUnless(ErrStale, err)
	}
	c.entry.State = moved.State
	if moved.State == Sent {
		c.entry.Attempts++
	}
	return nil
}

// holdBack answers without sending. It still goes through the ledger, since
// "not executed" would be a lie about a GUID that was sent before.
func (l *Ledger) holdBack(entry *arrival, reason string) (Summary, error) {
	stored, inserted, err := l.insert(holdBackNew, entry, details{reason: reason})
	if err != nil {
		return Summary{}, err
	}
	if inserted {
		l.logState(&stored, stored.summary())
	}
	if stored.State == Failed {
		stored.Reason = reason
	}
	return stored.summary(), nil
}

// Enqueue commits a routed entry as Received, unless it is there already. The
// entry brings GUID, Target, Caller, Request and Routing, and its message's
// digest as Fingerprint. The error is ErrConflict or ErrNoLedger. While the
// config changes, the target may be known only to other nodes.
func (l *Ledger) Enqueue(entry Entry) error {
	if _, _, err := l.insert(handOver, &arrival{Entry: entry}, details{}); err != nil {
		return err
	}
	l.wakeSender(entry.Target)
	return nil
}

// insert returns the entry that holds the GUID, if it is the same request. Its
// Request is what a new attempt would store.
func (l *Ledger) insert(t *transition, entry *arrival, d details) (stored Entry, inserted bool, err error) {
	ctx, cancel := context.WithTimeout(l.life, storeTimeout)
	defer cancel()
	if stored, inserted, err = t.insert(ctx, l.Store, entry.Entry, d); err != nil {
		return Entry{}, false, noLedger(err)
	}
	if !inserted {
		if stored.Request, err = l.resent(&stored, entry); err != nil {
			return Entry{}, false, err
		}
	}
	l.recent.put(&stored, stored.summary(), l.Retention-stored.Now.Sub(stored.UpdatedAt))
	return stored, inserted, nil
}
