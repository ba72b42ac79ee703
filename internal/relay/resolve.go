package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

// Pass is one step of an operator's command over many entries.
type Pass struct {
	Target TargetName // empty for all
	// PastSeq continues after an earlier step's Report.Next.
	PastSeq int64
	// Attempt, if set, is the one at which a named entry was chosen.
	Attempt *int
	DryRun  bool
	Intent  audit.Intent
}

// Change says what a command did to one entry, or would do.
type Change struct {
	GUID   GUID       `json:"guid"`
	Target TargetName `json:"target"`
	From   State      `json:"from"`
	// State is where the entry is now. In a dry run of Settle it is where it would be.
	State State `json:"state"`
	Code  Code  `json:"code"`
	// Class is set for Done.
	Class Class `json:"outcome,omitempty"`
	// Skipped marks an entry that the command could not, or need not, work on.
	Skipped bool   `json:"skipped"`
	Reason  string `json:"reason,omitempty"`
}

// Report answers one Pass.
type Report struct {
	Changes []Change
	// Next is zero after the last step.
	Next int64
}

func (e *Entry) unchanged(skipped bool, reason string) Change {
	return Change{e.GUID, e.Target, e.State, e.State, e.Code, e.Class, skipped, reason}
}

func (e *Entry) changed(to Standing) Change {
	return Change{e.GUID, e.Target, e.State, to.State, to.Code, to.Class, false, to.Reason}
}

// step works on the next page of entries in one state.
func (l *Ledger) step(ctx context.Context, pass Pass, state State, size int, do func(Entry) (Change, error)) (Report, error) {
	if pass.Target != "" {
		if _, err := l.target(pass.Target); err != nil {
			return Report{}, err
		}
	}
	page, err := l.Store.EntriesList(ctx, Filter{State: state, Target: pass.Target, OldestFirst: true, PastSeq: pass.PastSeq, Limit: size})
	if err != nil {
		return Report{}, err
	}
	report := Report{Changes: make([]Change, len(page))}
	if len(page) == size {
		report.Next = page[size-1].Seq
	}
	err = chore.Each(page, pageWidth, func(i int, entry Entry) (err error) {
		report.Changes[i], err = do(entry)
		return err
	})
	return report, err
}

// named returns the one entry that a command is about.
func (l *Ledger) named(ctx context.Context, guid GUID, pass Pass) (Entry, error) {
	entry, err := l.Store.EntryGet(ctx, guid)
	switch {
	case err != nil:
	case pass.Target != "" && pass.Target != entry.Target:
		err = refuse("its target is %s", entry.Target)
	case pass.Attempt != nil && *pass.Attempt != entry.Attempts:
		err = refuse("it was chosen at attempt %d, but the latest is attempt %d: look at it again", *pass.Attempt, entry.Attempts)
	}
	return entry, err
}

// Resolve looks up a page of Unknown entries. minAge can only lengthen the wait
// since an entry was sent.
func (l *Ledger) Resolve(ctx context.Context, pass Pass, minAge time.Duration) (Report, error) {
	return l.step(ctx, pass, Unknown, l.resolveStepSize(pass.Target), func(entry Entry) (Change, error) {
		return l.resolveOnCommand(ctx, entry, pass, minAge)
	})
}

// ResolveOne looks up one Unknown entry.
func (l *Ledger) ResolveOne(ctx context.Context, guid GUID, pass Pass, minAge time.Duration) (Change, error) {
	entry, err := l.named(ctx, guid, pass)
	if err != nil {
		return Change{}, err
	}
	if entry.State != Unknown {
		return entry.unchanged(true, "only an UNKNOWN transaction is looked up"), nil
	}
	return l.resolveOnCommand(ctx, entry, pass, minAge)
}

func (l *Ledger) resolveOnCommand(ctx context.Context, entry Entry, pass Pass, minAge time.Duration) (Change, error) {
	policy := l.policyOf(&entry)
	wait := max(entry.ResolveAfter.Sub(entry.Now), entry.SentAt.Add(minAge).Sub(entry.Now))
	switch {
	case policy.LookupEvery == 0:
		return entry.unchanged(true, "the target has no lookup: ask the backend, then settle it"), nil
	case wait > 0:
		return entry.unchanged(true, fmt.Sprintf("too young: it can be looked up in %s", roundUp(wait))), nil
	case pass.DryRun:
		return entry.unchanged(false, "would be looked up"), nil
	}
	if _, err := l.awaitTurn(ctx, policy, 1); err != nil {
		return Change{}, err
	}
	return l.resolve(ctx, policy, entry, &pass.Intent)
}

func roundUp(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// resolve asks the backend about an entry that was read after its ResolveAfter.
// That order matters: an "absent" from before that time proves nothing.
func (l *Ledger) resolve(ctx context.Context, policy *Policy, entry Entry, intent *audit.Intent) (Change, error) {
	outcome := policy.Backend.Lookup(ctx, entry.GUID, entry.Caller)
	if outcome.Result == Undecided {
		reason := "the lookup left it open: " + outcome.Reason
		if intent != nil {
			if err := l.Audit.AuditAppend(ctx, *intent.Entry(audit.LedgerResolve, string(entry.GUID), reason)); err != nil {
				return Change{}, err
			}
		}
		// Not before the next round, or a long round would come back to it.
		wait := max(backoff.Delay(entry.Postponed+1, time.Second, maxRetryWait), min(policy.LookupEvery, maxRetryWait))
		if entry.Postponed == 0 {
			l.logOf(&entry).Info("a lookup left a transaction UNKNOWN", "reason", outcome.Reason)
		}
		return entry.unchanged(false, reason), l.postpone(ctx, &entry, wait, reason)
	}
	move := policy.conclude(&entry, entry.guard(Unknown), outcome)
	move.AfterResolve, move.SettledBy, move.Reason = true, ByLookup, "the lookup found no execution"
	move.SkipLocked = intent == nil
	if outcome.Result == Executed {
		move.Reason = "the lookup found it executed"
	}
	if intent != nil {
		move.Audit = intent.Entry(audit.LedgerResolve, string(entry.GUID), describe(&entry, move.To))
	}
	if err := l.move(&entry, move); errors.Is(err, ErrStale) {
		return entry.unchanged(true, ErrStale.Error()), nil
	} else if err != nil {
		return Change{}, err
	}
	return entry.changed(move.standing()), nil
}

// describe words a move for the audit trail. A move to Sent is about the attempt that it begins.
func describe(entry *Entry, to State) string {
	attempt := entry.Attempts
	if to == Sent {
		attempt++
	}
	return fmt.Sprintf("%s to %s at attempt %d, target %s", entry.State, to, attempt, entry.Target)
}
