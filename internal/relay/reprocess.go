package relay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// Reprocess sends a page of Failed entries again, up to their target's MaxAttempts.
func (l *Ledger) Reprocess(ctx context.Context, request ActionRequest) (Report, error) {
	return l.onPage(ctx, request, Failed, PageSize, func(entry Entry) (Change, error) {
		if t := l.findTarget(entry.Target); t != nil && entry.Attempts >= t.MaxAttempts {
			return entry.skipped(fmt.Sprintf("it has had %d attempts, which is max_attempts: name its GUID to send it once more", entry.Attempts)), nil
		}
		return l.sendAgain(ctx, entry, request)
	})
}

// ReprocessOne sends one Failed entry again, however many attempts it has had.
func (l *Ledger) ReprocessOne(ctx context.Context, guid GUID, request ActionRequest) (Change, error) {
	entry, err := l.named(ctx, guid, request)
	switch {
	case err != nil:
		return Change{}, err
	case entry.State != Failed:
		return Change{}, refuse("it is %s, and only a FAILED transaction is sent again", entry.State)
	case l.policyOf(&entry).needsCaller(&entry):
		return Change{}, refuse(needsCallerReason)
	}
	return l.sendAgain(ctx, entry, request)
}

func (l *Ledger) sendAgain(ctx context.Context, entry Entry, request ActionRequest) (Change, error) {
	t := l.findTarget(entry.Target)
	switch {
	case t == nil:
		return entry.skipped("its target is no longer configured"), nil
	case t.needsCaller(&entry):
		return entry.skipped(needsCallerReason), nil
	case request.DryRun:
		return entry.unchanged("would be sent again"), nil
	}
	granted, err := l.awaitSlot(ctx, t)
	if held, ok := errors.AsType[*HeldBackError](err); ok {
		return entry.skipped(held.Reason), nil
	} else if err != nil {
		return Change{}, err
	}
	claimed, err := l.claimStored(ctx, granted, entry, reprocess, details{reason: "sent again by an operator", intent: &request.Intent, action: audit.LedgerReprocess})
	if claimed != nil {
		return entry.changed(l.await(claimed)), nil
	}
	if unlessStale(err) != nil {
		return Change{}, err
	}
	// The gate or another sender came first.
	now, err := l.Store.EntryGet(ctx, entry.GUID)
	if errors.Is(err, ErrUnreadable) {
		return entry.skipped(err.Error()), nil
	}
	change := entry.changed(now.summary())
	change.Skipped = true
	return change, err
}

// awaitSlot waits out a busy target or an open breaker, for a few seconds. An
// operator reprocesses just after an outage, when the breaker is still open.
func (l *Ledger) awaitSlot(ctx context.Context, t *target) (*slot, error) {
	giveUpAt := time.Now().Add(breakerMaxWait + time.Second)
	for {
		granted, err := l.takeSlot(ctx, t, forBackground)
		_, heldBack := errors.AsType[*HeldBackError](err)
		if !heldBack || errors.Is(err, errPaused) || time.Now().After(giveUpAt) || !backoff.Sleep(ctx, 20*time.Millisecond) {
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
		if progress, err := l.startAll(ctx, t, page, claimFailed, "sent again on schedule"); err != nil || !progress || len(page) < PageSize {
			return unlessHeldBack(err)
		}
	}
}

// FailedForGood counts a target's Failed entries that the hub will not send again
// by itself, and lists the oldest.
func (l *Ledger) FailedForGood(ctx context.Context, name TargetName, limit int) (count int, oldest []Entry, err error) {
	minAttempts := 0
	if t := l.findTarget(name); t != nil && t.ReprocessEvery > 0 {
		minAttempts = t.MaxAttempts
	}
	return l.Store.EntriesFailed(ctx, name, minAttempts, limit)
}

// NeedsCaller reports whether only its caller can send an entry, since the hub stores too little of it.
func (l *Ledger) NeedsCaller(entry *Entry) bool { return l.policyOf(entry).needsCaller(entry) }

// WillRetry reports whether the hub sends an entry by itself.
func (l *Ledger) WillRetry(entry *Entry) bool {
	policy := l.policyOf(entry)
	return entry.State == Received && policy.Backend != nil ||
		entry.State == Failed && policy.ReprocessEvery > 0 && entry.Attempts < policy.MaxAttempts && !policy.needsCaller(entry)
}

// expireFailed cancels the Failed entries that their callers have not sent again in
// time. A resend and this move have the same guard, so one of them wins. During a
// pause no resend can succeed, so nothing expires until it ends.
func (l *Ledger) expireFailed(ctx context.Context, t *target) error {
	due := Due{State: Failed, Target: t.Name, BelowAttempts: math.MaxInt32, Unrouted: true, For: t.ExpireFailed, Limit: PageSize}
	d := details{reason: fmt.Sprintf("cancelled: it was not sent again within %s", t.ExpireFailed)}
	return l.whileDue(ctx, t, due, func(entry Entry) error {
		_, err := l.move(cancelOnExpiry, &entry, d)
		return err
	})
}
