package relay

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

// recoverOverdue makes Sent entries Unknown once their deadline has passed:
// their sender may have died, and only a lookup can tell what it did.
func (l *Ledger) recoverOverdue(ctx context.Context) error {
	return l.eachPage(ctx, Filter{State: Sent, Due: true}, func(page []Entry) error {
		return chore.Each(page, pageWidth, func(_ int, entry Entry) error {
			move := entry.guard(Sent)
			move.To, move.Code, move.Reason = Unknown, CodeUnknown, "no outcome was committed by the deadline"
			move.SkipLocked = true
			return unlessStale(l.move(&entry, move))
		})
	})
}

func (l *Ledger) countQueues(ctx context.Context) error {
	if len(l.targets) == 0 {
		return nil
	}
	backlog, err := l.Store.EntriesBacklog(ctx)
	if err != nil {
		return err
	}
	queued := map[TargetName]int{}
	for _, b := range backlog {
		if b.State == Received {
			queued[b.Target] = b.Count
		}
	}
	for name, t := range l.targets {
		t.setQueued(queued[name])
	}
	return nil
}

// sendReceived starts the Received entries that are due, while there are slots.
func (l *Ledger) sendReceived(ctx context.Context, t *target) error {
	return l.eachPage(ctx, Filter{State: Received, Target: t.Name, Due: true}, func(page []Entry) error {
		_, err := l.startAll(ctx, t, page, "sent by the hub")
		return err
	})
}

// startAll claims entries and starts their attempts, without waiting for those.
// It tells whether any entry was claimed or put aside.
func (l *Ledger) startAll(ctx context.Context, t *target, entries []Entry, reason string) (progress bool, err error) {
	type admitted struct {
		slot  *slot
		entry Entry
	}
	var batch []admitted
	var stop error
	for _, entry := range entries {
		var granted *slot
		if granted, stop = l.admitBackground(ctx, t); stop != nil {
			break
		}
		batch = append(batch, admitted{granted, entry})
	}
	var stale atomic.Int64
	err = chore.Each(batch, pageWidth, func(_ int, b admitted) error {
		claimed, err := l.claimStored(ctx, b.slot, b.entry, Move{Reason: reason, SkipLocked: true})
		if claimed != nil {
			l.start(claimed)
		}
		if errors.Is(err, ErrStale) {
			stale.Add(1)
		}
		return unlessStale(err)
	})
	return int(stale.Load()) < len(batch), cmp.Or(err, stop)
}

// admitBackground returns a slot or an error, which may be a *HeldBackError.
func (l *Ledger) admitBackground(ctx context.Context, t *target) (*slot, error) {
	granted, heldBack, err := l.admit(ctx, t, forBackground)
	if heldBack != "" {
		return nil, &HeldBackError{heldBack}
	}
	return granted, err
}

func unlessHeldBack(err error) error {
	if _, held := errors.AsType[*HeldBackError](err); held {
		return nil
	}
	return err
}

// claimStored claims a listed entry with its stored request. Without an attempt
// it gives the slot back; the error is then nil if the gate stood in the way.
func (l *Ledger) claimStored(ctx context.Context, granted *slot, listed Entry, why Move) (claimed *attempt, err error) {
	pending := attempt{slot: granted}
	defer func() {
		if claimed == nil {
			pending.release()
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entry, err := l.get(listed.GUID)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, ErrStale
	case err != nil:
		return nil, noLedger(err)
	case entry.Seq != listed.Seq || entry.State != listed.State || entry.Attempts != listed.Attempts:
		return nil, ErrStale
	}
	if entry.Routing != nil {
		stream, size, err := l.Payloads.Open(l.life, &entry, &granted.target.Policy)
		if err != nil {
			return nil, l.stopAtGate(ctx, &entry, err)
		}
		pending.stream, pending.streamSize = stream, size
	}
	if claimed, err = l.claimAgain(granted, entry, why); err != nil {
		return nil, err
	}
	claimed.stream, claimed.streamSize = pending.stream, pending.streamSize
	return claimed, nil
}

// stopAtGate cancels or postpones a routed entry whose body cannot be had.
func (l *Ledger) stopAtGate(ctx context.Context, entry *Entry, cause error) error {
	barred, final := errors.AsType[*Barred](cause)
	if !final {
		return l.Store.EntryPostpone(ctx, entry.postponement(backoff.Delay(entry.Postponed+1, time.Second, maxRetryWait), cause.Error()))
	}
	move := l.policyOf(entry).cancelled(entry.guard(Received, Failed))
	move.Reason, move.SettledBy, move.SkipLocked = barred.Reason, ByGate, true
	return l.move(entry, move)
}
