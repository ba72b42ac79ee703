package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
)

// Settlement is an operator's finding about an Unknown or Pending entry.
type Settlement struct {
	GUID GUID
	// Attempt is the one that the finding is about. Nil stands for the only
	// attempt that was ever Unknown.
	Attempt *int
	// Answer is what the backend would have answered, or nil if it has not
	// executed the request.
	Answer *Answer
	// Code defaults to that in the answer's body, or else to that of its status.
	Code Code
	// AskedAgo is how long the finding has waited for approval.
	AskedAgo time.Duration
}

// Settle gives an open entry the outcome that an operator found. A repeat is
// skipped, so that a file of settlements can be run again.
func (l *Ledger) Settle(ctx context.Context, s Settlement, intent audit.Intent, dryRun bool) (Change, error) {
	began := time.Now()
	entry, err := l.Store.EntryGet(ctx, s.GUID)
	if err != nil {
		return Change{}, err
	}
	s.AskedAgo += time.Since(began) // the finding is older than the read
	outcome := l.settled(&entry, s)
	switch {
	case s.Attempt != nil && *s.Attempt != entry.Attempts:
		return Change{}, refuse("the finding is about attempt %d, but the latest is attempt %d: ask the backend again", *s.Attempt, entry.Attempts)
	case l.isSettled(&entry, s, outcome.Code):
		return entry.skipped("it is settled that way already"), nil
	}
	t, err := l.settlement(ctx, &entry, s)
	if err != nil {
		return Change{}, err
	}
	d := details{reason: "settled by an operator", outcome: outcome, intent: &intent, action: audit.LedgerSettle}
	if dryRun {
		return entry.changed(l.preview(t, &entry, d)), nil
	}
	return l.decide(t, &entry, d)
}

// settlement returns the transition for a finding, unless the entry's state refuses it.
func (l *Ledger) settlement(ctx context.Context, entry *Entry, s Settlement) (*transition, error) {
	switch executed := s.Answer != nil; {
	case entry.State == Pending && executed:
		return settlePending, nil
	case entry.State == Pending:
		return nil, refuse("it is PENDING: the backend has taken it, so it cannot be settled as not executed. Settle it with the backend's answer, be that a refusal")
	case entry.State != Unknown:
		return nil, refuse("it is %s, and only an UNKNOWN or PENDING transaction can be settled", entry.State)
	case entry.Reversal == ReversalBegun && executed:
		return settleNotReversed, l.checkReversalsEnded(ctx, entry, s.AskedAgo)
	case entry.Reversal == ReversalBegun:
		return settleReversed, l.checkReversalsEnded(ctx, entry, s.AskedAgo)
	case executed:
		return settleExecuted, nil
	default:
		return settleNotExecuted, l.checkAbsence(ctx, entry, s)
	}
}

// settled returns the outcome that a settlement stands for.
func (l *Ledger) settled(entry *Entry, s Settlement) Outcome {
	if s.Answer == nil {
		return Outcome{Result: NotExecuted}
	}
	outcome := Outcome{Result: Executed, Answer: s.Answer, Code: l.plainCode(s), Class: ClassExecuted}
	if rules := l.policyOf(entry).Rules; rules != nil {
		outcome.Code, outcome.Class = rules.Settled(s.Answer, s.Code)
	}
	return outcome
}

// isSettled reports an entry that agrees with the settlement. It also takes the
// plain code, which an earlier release stored without reading the body.
func (l *Ledger) isSettled(entry *Entry, s Settlement, code Code) bool {
	if s.Answer == nil {
		return (entry.State == Failed || entry.State == Received) && entry.SettledBy != "" || entry.Class == ClassReversed
	}
	return entry.State == Done && entry.SettledBy != "" && entry.Answer != nil && entry.Answer.Status == s.Answer.Status &&
		(entry.Code == code || entry.Code == l.plainCode(s)) && (len(s.Answer.Body) == 0 || bytes.Equal(entry.Answer.Body, s.Answer.Body))
}

func (l *Ledger) plainCode(s Settlement) Code { return cmp.Or(s.Code, l.StatusCode(s.Answer.Status)) }

// checkAbsence refuses a "not executed" that may have been true when it was
// given, and false since.
func (l *Ledger) checkAbsence(ctx context.Context, entry *Entry, s Settlement) error {
	if wait := entry.ResolveAfter.Sub(entry.Now); wait > 0 {
		return refuse("the backend can still execute it for %s (until resolve_after): ask the backend after that", roundUp(wait))
	}
	if s.Attempt != nil || entry.Attempts <= 1 {
		return nil
	}
	steps, err := l.Store.EntrySteps(ctx, entry.Seq)
	if err != nil {
		return err
	}
	if len(steps) >= MaxSteps || slices.ContainsFunc(steps, func(step Step) bool { return step.State == Unknown && step.Attempt < entry.Attempts }) {
		return refuse("an earlier attempt was UNKNOWN too: name attempt %d if the backend was asked about that one", entry.Attempts)
	}
	return nil
}

// Cancel ends an entry that was not executed, so that it never will be.
func (l *Ledger) Cancel(ctx context.Context, guid GUID, intent audit.Intent) (Change, error) {
	entry, err := l.Store.EntryGet(ctx, guid)
	switch {
	case err != nil:
		return Change{}, err
	case entry.Class == ClassCancelled:
		return entry.skipped("it is cancelled already"), nil
	case entry.State != Failed && entry.State != Received:
		return Change{}, refuse("it is %s, and only a FAILED or RECEIVED transaction can be cancelled", entry.State)
	}
	return l.decide(cancelOnCommand, &entry, details{reason: "cancelled by an operator", intent: &intent, action: audit.LedgerCancel})
}

// decide commits an operator's decision, which is void if the entry has moved on.
func (l *Ledger) decide(t *transition, entry *Entry, d details) (Change, error) {
	moved, err := l.move(t, entry, d)
	if errors.Is(err, ErrStale) {
		return Change{}, errChanged
	} else if err != nil {
		return Change{}, err
	}
	return entry.changed(moved), nil
}
