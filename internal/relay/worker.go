package relay

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/waybill/waybill/internal/lib/chore"
)

// Every node runs this work, and none leads: the guard of each move picks one
// winner, and the others get ErrStale.

// markOverdue makes Sent entries Unknown once their deadline has passed: their
// sender may have died, and only a lookup can tell what it did.
func (l *Ledger) markOverdue(ctx context.Context) error {
	return EachPage(ctx, l.Store, Filter{State: Sent, Due: true, Limit: PageSize}, func(page []Entry) error {
		return chore.Each(page, pageWidth, func(_ int, entry Entry) error {
			_, err := l.move(recoverOverdue, &entry, details{reason: "no outcome was committed by the deadline"})
			return unlessStale(err)
		})
	})
}

// countQueues corrects this node's count of each target's Received entries, to
// which other nodes add and from which all take.
func (l *Ledger) countQueues(ctx context.Context) error {
	if len(l.allTargets()) == 0 {
		return nil
	}
	backlog, err := l.Store.EntriesBacklog(ctx)
	if err != nil {
		return err
	}
	queued := map[TargetName]int64{}
	for _, b := range backlog {
		if b.State == Received {
			queued[b.Target] = int64(b.Count)
		}
	}
	for _, t := range l.allTargets() {
		t.queued.Store(queued[t.Name])
	}
	return nil
}

// sendReceived starts the Received entries that are due, while there are slots.
func (l *Ledger) sendReceived(ctx context.Context, t *target) error {
	return unlessHeldBack(EachPage(ctx, l.Store, Filter{State: Received, Target: t.Name, Due: true, Limit: PageSize}, func(page []Entry) error {
		_, err := l.startAll(ctx, t, page, claimQueued, "sent by the hub")
		return err
	}))
}

// startAll claims as many entries as there are slots and starts their attempts,
// without waiting for those. Progress tells whether any entry was claimed,
// cancelled or postponed. The error is a *HeldBackError if slots ran out.
func (l *Ledger) startAll(ctx context.Context, t *target, entries []Entry, via *transition, reason string) (progress bool, err error) {
	var slots []*slot
	var noSlot error
	for range entries {
		var granted *slot
		if granted, noSlot = l.takeSlot(ctx, t, forBackground); noSlot != nil {
			break
		}
		slots = append(slots, granted)
	}
	var stale atomic.Int64
	err = chore.Each(slots, pageWidth, func(i int, granted *slot) error {
		claimed, err := l.claimStored(ctx, granted, entries[i], via, details{reason: reason})
		if claimed != nil {
			l.start(claimed)
		}
		if errors.Is(err, ErrStale) {
			stale.Add(1)
		}
		return unlessStale(err)
	})
	return int(stale.Load()) < len(slots), cmp.Or(err, noSlot)
}

// claimStored claims a listed entry with its stored request. Without an attempt
// it gives the slot back; the error is then nil if the entry was cancelled or postponed.
func (l *Ledger) claimStored(ctx context.Context, granted *slot, listed Entry, via *transition, d details) (claimed *attempt, err error) {
	a := &attempt{slot: granted}
	defer func() {
		if claimed == nil {
			a.release()
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if a.entry, err = l.readWhole(&listed); errors.Is(err, ErrUnreadable) {
		l.logOf(&listed).Error("a transaction is not sent", "error", err)
		return nil, PassOver(ctx, l.Store, &listed, err)
	} else if err != nil {
		return nil, err
	}
	policy := &granted.target.Policy
	if policy.needsCaller(&a.entry) {
		return nil, l.leaveToCaller(ctx, &a.entry)
	}
	// The gate comes before the claim, so a message that it holds costs no attempt.
	if a.entry.Routing != nil {
		if err := l.openMessage(a, policy); err != nil {
			return nil, l.stopAtGate(ctx, &a.entry, err)
		}
	}
	d.window = granted.target.Window
	if err := l.renew(&a.claim, via, d); err != nil {
		return nil, err
	}
	return a, nil
}

// readWhole reads a listed entry again, with its headers and bodies. The error is
// ErrStale if it has moved on, ErrUnreadable or ErrNoLedger.
func (l *Ledger) readWhole(listed *Entry) (Entry, error) {
	switch entry, err := l.get(listed.GUID); {
	case errors.Is(err, ErrNotFound):
		return Entry{}, ErrStale
	case err != nil:
		return Entry{}, noLedgerUnless(ErrUnreadable, err)
	case entry.Seq != listed.Seq || entry.State != listed.State || entry.Attempts != listed.Attempts || entry.Reversal != listed.Reversal:
		return Entry{}, ErrStale
	default:
		return entry, nil
	}
}

const needsCallerReason = "only its caller can send it: the ledger does not keep its passed headers or its never_store fields"

// needsCaller reports a stored request that must not be sent as it is. One from
// before the target had PassHeaders lacks them too.
func (p *Policy) needsCaller(entry *Entry) bool { return entry.Partial || len(p.PassHeaders) > 0 }

// leaveToCaller takes such an entry out of the workers' way.
func (l *Ledger) leaveToCaller(ctx context.Context, entry *Entry) error {
	if entry.State == Failed {
		return l.Store.EntryPostpone(ctx, entry.postponement(maxRetryWait, needsCallerReason))
	}
	_, err := l.move(leaveToCaller, entry, details{reason: needsCallerReason})
	return err
}

// whileDue works through the entries that are due, unless their target is paused.
// Work must leave an entry no longer due, or else return ErrStale.
func (l *Ledger) whileDue(ctx context.Context, t *target, due Due, work func(Entry) error) error {
	for {
		page, err := l.Store.EntriesDue(ctx, due)
		if err != nil || len(page) == 0 {
			return err
		}
		var done atomic.Int64
		err = chore.Each(page, pageWidth, func(_ int, entry Entry) error {
			err := l.staleIfPaused(ctx, t)
			if err == nil {
				err = work(entry)
			}
			if err == nil {
				done.Add(1)
			}
			return unlessStale(err)
		})
		if err != nil || done.Load() == 0 || len(page) < due.Limit {
			return err
		}
	}
}

// staleIfPaused stops background work on an entry. Work asks again after each of its waits.
func (l *Ledger) staleIfPaused(ctx context.Context, t *target) error {
	if paused, err := l.Pauses.Paused(ctx, string(t.Name)); err != nil || !paused {
		return err
	}
	return ErrStale
}
