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
	// A list has no headers or bodies, so the entry is read again, whole.
	switch a.entry, err = l.get(listed.GUID); {
	case errors.Is(err, ErrNotFound):
		return nil, ErrStale
	case errors.Is(err, ErrUnreadable):
		l.logOf(&listed).Error("a transaction is not sent", "error", err)
		return nil, PassOver(ctx, l.Store, &listed, err)
	case err != nil:
		return nil, noLedger(err)
	case a.entry.Seq != listed.Seq || a.entry.State != listed.State || a.entry.Attempts != listed.Attempts:
		return nil, ErrStale
	}
	// The gate comes before the claim, so a message that it holds costs no attempt.
	if a.entry.Routing != nil {
		stream, size, err := l.Payloads.Open(l.life, &a.entry, &granted.target.Policy)
		if err != nil {
			return nil, l.stopAtGate(ctx, &a.entry, err)
		}
		a.stream, a.streamSize = stream, size
	}
	d.window = granted.target.Window
	if err := l.renew(&a.claim, via, d); err != nil {
		return nil, err
	}
	return a, nil
}

// stopAtGate cancels or postpones a routed entry whose body cannot be had.
func (l *Ledger) stopAtGate(ctx context.Context, entry *Entry, cause error) error {
	barred, final := errors.AsType[*Barred](cause)
	if !final {
		return l.Store.EntryPostpone(ctx, entry.postponement(retryWait(entry.Postponed+1), cause.Error()))
	}
	_, err := l.move(cancelAtGate, entry, details{reason: barred.Reason})
	return err
}
