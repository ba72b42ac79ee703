package relay

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/audit"
)

// resolve asks the backend about a Pending entry, or about an Unknown one that was
// read after its ResolveAfter. That order matters: an "absent" from before that
// time proves nothing. Intent is nil for background work.
func (l *Ledger) resolve(ctx context.Context, policy *Policy, entry Entry, intent *audit.Intent) (Change, error) {
	outcome, err := l.followUp(&entry, policy, func(subject Subject) Outcome {
		return policy.Backend.Abilities().Inquirer.Lookup(ctx, subject)
	})
	outcome.Answer = policy.withoutEcho(outcome.Answer, nil)
	var moved Summary
	if err == nil {
		t, reason := finding(entry.State, outcome)
		if t == nil {
			return l.leaveOpen(ctx, policy, &entry, outcome.Result, reason, intent)
		}
		moved, err = l.move(t, &entry, details{reason: reason, outcome: outcome, intent: intent, action: audit.LedgerResolve})
	}
	if errors.Is(err, ErrStale) {
		return entry.skipped(ErrStale.Error()), nil
	} else if err != nil {
		return Change{}, err
	}
	return entry.changed(moved), nil
}

// finding returns the transition that a lookup's outcome calls for, or nil if the entry stays as it is.
func finding(state State, outcome Outcome) (t *transition, reason string) {
	switch pending := state == Pending; {
	case outcome.Result == Executed && pending:
		return resolvePending, "the lookup found it decided"
	case outcome.Result == Executed:
		return resolveFound, "the lookup found it executed"
	case outcome.Result == Taken && pending:
		return nil, "the backend has yet to decide"
	case outcome.Result == Taken:
		return resolveTaken, "the lookup found that the backend has yet to decide"
	case outcome.Result == NotExecuted && pending:
		return nil, "the backend took it, yet its lookup finds no such request: ask the backend, then settle it"
	case outcome.Result == NotExecuted:
		return resolveAbsent, "the lookup found no execution"
	default:
		return nil, "the lookup left it open: " + outcome.Reason
	}
}

// followUp makes a lookup or a reversal, with as much of the entry as its templates
// need. If that is gone, the outcome is Undecided. The error is ErrStale or ErrNoLedger.
func (l *Ledger) followUp(listed *Entry, policy *Policy, call func(Subject) Outcome) (Outcome, error) {
	abilities := policy.Backend.Abilities()
	if !abilities.Recalls {
		return call(listed.subject()), nil
	}
	entry, err := l.readWhole(listed)
	switch {
	case errors.Is(err, ErrUnreadable):
		return Outcome{Reason: ErrUnreadable.Error()}, nil
	case err != nil:
		return Outcome{}, err
	case entry.Routing != nil && abilities.ReadsBody:
		if entry.Request.Body, err = l.readMessage(&entry, policy); err != nil {
			return Outcome{Reason: "it needs values of the message, which cannot be read"}, nil //nolint:nilerr // It must hold up no other entry.
		}
	}
	return call(entry.subject()), nil
}

// leaveOpen notes a lookup that decided nothing, and sets the time of the next.
func (l *Ledger) leaveOpen(ctx context.Context, policy *Policy, entry *Entry, result Result, reason string, intent *audit.Intent) (Change, error) {
	if intent != nil {
		if err := l.Audit.AuditAppend(ctx, *intent.Entry(audit.LedgerResolve, string(entry.GUID), reason)); err != nil {
			return Change{}, err
		}
	}
	switch {
	case result == NotExecuted && !entry.Denied:
		l.logOf(entry).Warn("the lookup finds no trace of a PENDING transaction")
	case entry.State == Unknown && entry.Postponed == 0:
		l.logOf(entry).Info("a lookup left a transaction UNKNOWN", "reason", reason)
	}
	// A lookup that fails takes nothing back.
	entry.Denied = result == NotExecuted || result == Undecided && entry.Denied
	// Not before the next round, or a long round would come back to it.
	wait := max(retryWait(entry.Postponed+1), min(policy.LookupEvery, maxRetryWait))
	return entry.unchanged(reason), Postpone(ctx, l.Store, entry, wait, reason)
}
