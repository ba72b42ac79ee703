package relay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/audit"
)

// A reversal undoes whatever an Unknown request may have done. Once one may have
// been sent, "approved" could become false and "not executed" could let the request
// run into it. So its beginning commits first, and from then on the entry ends only
// by the backend's confirmation, or by an operator once no reversal can still land.

// Reverse begins the reversal of an Unknown entry, and sends one at once. It does so
// during a pause too, and again for an entry whose reversal has begun.
func (l *Ledger) Reverse(ctx context.Context, guid GUID, request ActionRequest) (Change, error) {
	entry, err := l.named(ctx, guid, request)
	if err != nil {
		return Change{}, err
	}
	if entry.Class == ClassReversed {
		return entry.skipped("it is reversed already"), nil
	}
	policy := l.policyOf(&entry)
	switch err = l.checkReversible(policy, &entry); {
	case err != nil:
	case request.DryRun:
		return entry.unchanged("would be reversed"), nil
	case entry.Reversal == ReversalBegun:
		err = l.Audit.AuditAppend(ctx, *request.Intent.Entry(audit.LedgerReverse, string(guid), "the reversal is sent again, target "+string(entry.Target)))
	default:
		err = l.beginReversal(reverseOnCommand, &entry, details{reason: "an operator began its reversal", intent: &request.Intent, action: audit.LedgerReverse})
	}
	if errors.Is(err, ErrStale) {
		return Change{}, errChanged
	} else if err != nil {
		return Change{}, err
	}
	change, err := l.sendReversal(ctx, policy, &entry, false)
	if errors.Is(err, ErrStale) { // a worker's reversal was confirmed first
		now, err := l.Store.EntryGet(ctx, guid)
		return entry.changed(now.summary()), err
	}
	return change, err
}

// checkReversible also refuses a reversal that could never be sent, whose beginning
// would shut the lookups out for nothing. The error is a *RefusedError, ErrStale or ErrNoLedger.
func (l *Ledger) checkReversible(policy *Policy, entry *Entry) error {
	switch wait := entry.ResolveAfter.Sub(entry.Now); {
	case entry.State != Unknown:
		return refuse("it is %s, and only an UNKNOWN transaction can be reversed", entry.State)
	case policy.Reversal == nil:
		return refuse("its target has no reversal")
	case wait > 0 && entry.Reversal != ReversalBegun:
		return refuse("the backend can still execute it for %s (until resolve_after), and a reversal could overtake it", roundUp(wait))
	}
	checked, err := l.followUp(entry, policy, func(subject Subject) Outcome {
		if err := policy.Backend.Abilities().Reverser.CheckReversal(subject); err != nil {
			return Outcome{Reason: err.Error()}
		}
		return Outcome{}
	})
	if err == nil && checked.Reason != "" {
		return refuse("no reversal can be made for it: %s", checked.Reason)
	}
	return err
}

// beginReversal commits the beginning, and leaves entry as it is then stored.
func (l *Ledger) beginReversal(t *transition, entry *Entry, d details) error {
	if _, err := l.move(t, entry, d); err != nil {
		return err
	}
	entry.Reversal, entry.Reason, entry.Postponed = ReversalBegun, d.reason, 0
	return nil
}

// sendReversal sends one reversal of an entry whose reversal has begun. With ifDue, it
// leaves one to another node that has taken it. The error is ErrStale or the store's.
func (l *Ledger) sendReversal(ctx context.Context, policy *Policy, entry *Entry, ifDue bool) (Change, error) {
	// Each round postpones the entry twice.
	wait := retryWait(entry.Postponed/2 + 1)
	// As with a claim, the time in which it can land commits before any byte leaves.
	turn, began := entry.postponement(policy.Window.Timeout+wait, entry.Reason), time.Now()
	turn.Due, turn.Hold = ifDue, policy.Window.Timeout+policy.Window.Processing
	if err := l.Store.EntryPostpone(ctx, turn); err != nil {
		return Change{}, err
	}
	outcome, err := l.followUp(entry, policy, func(subject Subject) Outcome {
		return policy.Backend.Abilities().Reverser.Reverse(ctx, subject, began.Add(policy.Window.Timeout))
	})
	if err != nil {
		return Change{}, err
	}
	if outcome.Result == Executed {
		moved, err := l.move(confirmReversal, entry, details{reason: "the backend confirmed the reversal"})
		return entry.changed(moved), err
	}
	if entry.Postponed == 0 {
		l.logOf(entry).Warn("a reversal was not confirmed, and will be sent again", "reason", outcome.Reason)
	}
	reason := "its reversal is not confirmed yet: " + outcome.Reason
	return entry.unchanged(reason), Postpone(ctx, l.Store, entry, wait, reason)
}

// reverseDue repeats the reversals that are not confirmed, and begins those whose time has come.
func (l *Ledger) reverseDue(ctx context.Context, t *target) error {
	var beginning error
	if t.Reversal.Automatic {
		due := Due{State: Unknown, Target: t.Name, Reversal: ReversalAutomatic, For: t.Reversal.After, Limit: pageWidth}
		beginning = l.whileDue(ctx, t, due, func(entry Entry) error { return l.reverseOnTime(ctx, t, entry) })
	}
	due := Due{State: Unknown, Target: t.Name, Reversal: ReversalBegun, Limit: pageWidth}
	return errors.Join(beginning, l.whileDue(ctx, t, due, func(entry Entry) error {
		if _, err := l.awaitTurn(ctx, &t.Policy, 1); err != nil {
			return err
		}
		if err := l.staleIfPaused(ctx, t); err != nil {
			return err
		}
		_, err := l.sendReversal(ctx, &t.Policy, &entry, true)
		return err
	}))
}

// reverseOnTime asks the lookup once more first: the hub may have been down since
// the entry became Unknown, and what can be settled need not be undone.
func (l *Ledger) reverseOnTime(ctx context.Context, t *target, entry Entry) error {
	if _, err := l.awaitTurn(ctx, &t.Policy, 1); err != nil {
		return err
	}
	if t.LookupEvery > 0 {
		if change, err := l.resolve(ctx, &t.Policy, entry, nil); err != nil || change.State != Unknown {
			return err
		} else if change.Skipped {
			return ErrStale
		}
	}
	err := l.checkReversible(&t.Policy, &entry)
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		_, err := l.move(leaveToOperator, &entry, details{reason: refused.Reason})
		return err
	}
	if err := cmp.Or(err, l.staleIfPaused(ctx, t)); err != nil {
		return err
	}
	if err := l.beginReversal(reverseOnTime, &entry, details{reason: "its reversal has begun"}); err != nil {
		return err
	}
	_, err = l.sendReversal(ctx, &t.Policy, &entry, true)
	return err
}

// checkReversalsEnded refuses to settle a reversing entry on a finding that a reversal could still make false.
func (l *Ledger) checkReversalsEnded(ctx context.Context, entry *Entry, askedAgo time.Duration) error {
	if l.policyOf(entry).Reversal != nil {
		if paused, err := l.Pauses.Paused(ctx, string(entry.Target)); err != nil {
			return err
		} else if !paused {
			return refuse("its reversal has begun, and is repeated until the backend confirms it. To settle it instead, " +
				"pause the target, and ask the backend after resolve_after")
		}
	}
	switch wait := entry.ResolveAfter.Sub(entry.Now); {
	case wait > 0:
		return refuse("a reversal can still land for %s (until resolve_after): ask the backend after that", roundUp(wait))
	case wait+askedAgo > 0:
		return refuse("a reversal may have landed since this was asked for: ask the backend again")
	}
	return nil
}
