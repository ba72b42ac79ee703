package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// Reprocess sends a page of Failed entries again, up to their target's MaxAttempts.
func (l *Ledger) Reprocess(ctx context.Context, pass Pass) (Report, error) {
	return l.step(ctx, pass, Failed, PageSize, func(entry Entry) (Change, error) {
		if t := l.targets[entry.Target]; t != nil && entry.Attempts >= t.MaxAttempts {
			return entry.unchanged(true, fmt.Sprintf("it has had %d attempts, which is max_attempts: name its GUID to send it once more", entry.Attempts)), nil
		}
		return l.reprocess(ctx, entry, pass)
	})
}

// ReprocessOne sends one Failed entry again, however many attempts it has had.
func (l *Ledger) ReprocessOne(ctx context.Context, guid GUID, pass Pass) (Change, error) {
	entry, err := l.named(ctx, guid, pass)
	switch {
	case err != nil:
		return Change{}, err
	case entry.State != Failed:
		return Change{}, refuse("it is %s, and only a FAILED transaction is sent again", entry.State)
	}
	return l.reprocess(ctx, entry, pass)
}

func (l *Ledger) reprocess(ctx context.Context, entry Entry, pass Pass) (Change, error) {
	t := l.targets[entry.Target]
	switch {
	case t == nil:
		return entry.unchanged(true, "its target is no longer configured"), nil
	case pass.DryRun:
		return entry.unchanged(false, "would be sent again"), nil
	}
	granted, err := l.awaitSlot(ctx, t)
	if held, ok := errors.AsType[*HeldBackError](err); ok {
		return entry.unchanged(true, held.Reason), nil
	} else if err != nil {
		return Change{}, err
	}
	claimed, err := l.claimStored(ctx, granted, entry, Move{
		Reason: "sent again by an operator",
		Audit:  pass.Intent.Entry(audit.LedgerReprocess, string(entry.GUID), describe(&entry, Sent)),
	})
	if claimed != nil {
		return entry.changed(l.await(claimed)), nil
	}
	if unlessStale(err) != nil {
		return Change{}, err
	}
	// The gate or another sender came first.
	now, err := l.Store.EntryGet(ctx, entry.GUID)
	change := entry.changed(now.standing())
	change.Skipped = true
	return change, err
}

// awaitSlot waits out a busy target or an open breaker, for a few seconds. An
// operator reprocesses just after an outage, when the breaker is still open.
func (l *Ledger) awaitSlot(ctx context.Context, t *target) (*slot, error) {
	giveUpAt := time.Now().Add(breakerMaxWait + time.Second)
	for {
		granted, err := l.admitBackground(ctx, t)
		held, ok := errors.AsType[*HeldBackError](err)
		if !ok || held.Reason == pausedReason || time.Now().After(giveUpAt) || !backoff.Sleep(ctx, 20*time.Millisecond) {
			return granted, err
		}
	}
}

func (l *Ledger) reprocessDue(ctx context.Context, t *target) error {
	due := Due{State: Failed, Target: t.Name, BelowAttempts: t.MaxAttempts, For: t.ReprocessEvery, Limit: PageSize}
	for {
		// An entry that was claimed or postponed is not on the next page. A locked one is.
		page, err := l.Store.EntriesDue(ctx, due)
		if err != nil {
			return err
		}
		if progress, err := l.startAll(ctx, t, page, "sent again on schedule"); err != nil || !progress || len(page) < PageSize {
			return unlessHeldBack(err)
		}
	}
}

// FailedForGood counts a target's Failed entries that the hub will not send again
// by itself, and lists the oldest.
func (l *Ledger) FailedForGood(ctx context.Context, name TargetName, limit int) (count int, oldest []Entry, err error) {
	minAttempts := 0
	if t := l.targets[name]; t != nil && t.ReprocessEvery > 0 {
		minAttempts = t.MaxAttempts
	}
	return l.Store.EntriesFailed(ctx, name, minAttempts, limit)
}

// WillRetry reports whether the hub sends an entry by itself.
func (l *Ledger) WillRetry(entry *Entry) bool {
	policy := l.policyOf(entry)
	return entry.State == Received && policy.Backend != nil ||
		entry.State == Failed && policy.ReprocessEvery > 0 && entry.Attempts < policy.MaxAttempts
}
