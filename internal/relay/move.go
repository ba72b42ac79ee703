package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// This file applies the rows of transition.go. Nothing else may call a Store's
// EntryInsert or EntryMove.

const (
	maxRetryWait = time.Minute
	// firstLookupWait gives a backend's inquiry time to learn of what it has just taken.
	firstLookupWait = time.Second
	restoredReason  = "restored from a backup: it may have been executed since"
)

// details are what differs between two moves by the same transition.
type details struct {
	reason string
	// outcome gives a move to Done its answer, and the code and class that the row lacks.
	outcome Outcome
	// window is the time of the attempt that begins.
	window Window
	// request, if set, replaces the stored header and body.
	request *Request
	// sentAt is for the guard sameSentAt.
	sentAt time.Time
	// policy, if set, is the one under which the attempt began.
	policy *Policy
	// announce asks for an event at the end, whatever the entry's states were.
	announce bool
	// intent is set if an operator asked for the move, which is then audited as action.
	intent *audit.Intent
	action audit.Action
}

// insert stores a new entry unless its GUID is taken, as Store.EntryInsert does.
func (t *transition) insert(ctx context.Context, store Store, entry Entry, d details) (stored Entry, inserted bool, err error) {
	entry.State, entry.Code, entry.Reason = t.to, t.code, d.reason
	entry.Async = t.to == Received || entry.Routing != nil
	if t.to == Sent {
		entry.Attempts, entry.Reversal = 1, d.window.reversal()
	}
	return store.EntryInsert(ctx, entry, d.window)
}

// move returns the write that takes an entry, as it was read, through the transition.
func (t *transition) move(entry *Entry, policy *Policy, d details) Move {
	m := Move{
		GUID: entry.GUID, Seq: entry.Seq, Attempt: entry.Attempts, From: t.from,
		AfterResolve: t.guard == afterResolve, Unsent: d.sentAt, SkipLocked: t.by.background && d.intent == nil,
		To: t.to, Code: t.code, Reason: d.reason, SettledBy: t.by.settler, Window: d.window, Request: d.request,
		Partial: d.request != nil && entry.Partial,
	}
	t.markReversal(&m)
	if m.AfterResolve && m.FromReversal == ReversalBegun {
		m.ResolveAfter = entry.ResolveAfter
	}
	if t.guard == sameState && slices.Contains(t.from, entry.State) {
		m.From = states{entry.State}
	}
	attempt := entry.Attempts
	switch t.to {
	case Sent:
		m.SettledBy = "" // an attempt begins, and has no outcome yet
		m.Reversal, m.Fields = new(d.window.reversal()), policy.changedFields(entry, d.request)
		attempt++
	case Received:
		m.MakeAsync, m.Fields = true, policy.changedFields(entry, d.request)
	case Pending:
		m.Answer, m.NextIn = d.outcome.Answer, firstLookupWait
	case Failed:
		m.NextIn = policy.ReprocessEvery
	case Done:
		m.Code, m.Class = cmp.Or(t.code, d.outcome.Code), cmp.Or(t.class, d.outcome.Class, ClassExecuted)
		m.Answer, m.DropBody = d.outcome.Answer, !policy.KeepRequest
		if d.announce || entry.Async || entry.WasUnknown || t.endsWait() {
			m.Event = doneEvent(entry, &m)
		}
	}
	if wait, again := t.nextAttempt(entry, policy); again {
		m.To, m.Code, m.NextIn = Received, CodeInProgress, wait
	}
	if d.intent != nil {
		m.Audit = d.intent.Entry(d.action, string(entry.GUID), fmt.Sprintf("%s to %s at attempt %d, target %s", entry.State, m.To, attempt, entry.Target))
	}
	return m
}

// markReversal spells the table's state reversing as the stores know it.
func (t *transition) markReversal(m *Move) {
	switch {
	case slices.Contains(t.from, reversing):
		m.From, m.FromReversal, m.Reversal = states{Unknown}, ReversalBegun, new(ReversalOnCommand)
	case t.automatic:
		m.FromReversal, m.Reversal = ReversalAutomatic, new(ReversalOnCommand)
	case t.by == aRestore: // the lost hub may have settled it, and told its caller
		m.Reversal = new(ReversalOnCommand)
	}
	if t.to == reversing {
		m.To, m.SettledBy, m.Reversal = Unknown, "", new(ReversalBegun)
	}
}

func (w Window) reversal() Reversal {
	if w.Reversible {
		return ReversalAutomatic
	}
	return ReversalOnCommand
}

// nextAttempt tells whether the hub sends an entry again by itself, and how soon.
func (t *transition) nextAttempt(entry *Entry, policy *Policy) (wait time.Duration, again bool) {
	switch {
	case !t.requeues || !entry.Async || entry.Partial:
		return 0, false
	case t == giveBack:
		// This attempt is not counted, so the wait grows with the entry's age.
		return min(max(entry.Now.Sub(entry.CreatedAt)/4, time.Second), maxRetryWait), entry.Attempts-1 < policy.MaxAttempts
	default:
		return retryWait(entry.Attempts), entry.Attempts < policy.MaxAttempts
	}
}

func retryWait(failures int) time.Duration { return backoff.Delay(failures, time.Second, maxRetryWait) }

func (m Move) summary() Summary {
	return Summary{State: m.To, Code: m.Code, Class: m.Class, Reason: m.Reason, Answer: m.Answer, SettledBy: m.SettledBy, Reversing: m.Reversal != nil && *m.Reversal == ReversalBegun}
}

// preview tells where a transition would take an entry, and writes nothing.
func (l *Ledger) preview(t *transition, entry *Entry, d details) Summary {
	return t.move(entry, cmp.Or(d.policy, l.policyOf(entry)), d).summary()
}

// move commits a transition within the store's time, whatever becomes of the
// caller. It returns where that takes the entry, also with an error.
func (l *Ledger) move(t *transition, entry *Entry, d details) (Summary, error) {
	ctx, cancel := context.WithTimeout(l.life, storeTimeout)
	defer cancel()
	move, began := t.move(entry, cmp.Or(d.policy, l.policyOf(entry)), d), time.Now()
	moved := move.summary()
	if err := l.Store.EntryMove(ctx, move); err != nil {
		return moved, err
	}
	l.logState(entry, moved)
	if moved.SettledBy != "" {
		if t := l.findTarget(entry.Target); t != nil {
			t.countEnd(moved)
		}
	}
	switch {
	case moved.State == Done && entry.Routing != nil:
		l.Replies.Fire()
	case moved.State == Done:
		l.recent.put(entry, moved, l.Retention-time.Since(began))
	case moved.State == Received:
		l.wakeSender(entry.Target)
	}
	l.waiters.wake(entry.GUID)
	return moved, nil
}

// SurvivesRestore reports an entry whose state stays true whatever a lost hub went on to do.
func (e *Entry) SurvivesRestore() bool { return e.State == Done || e.State == Pending }

// MarkUnknownAfterRestore makes an entry of a restored ledger Unknown, unless a
// restore leaves it as it is. Window is the wait for a call or a reversal that the
// lost hub may have sent a moment ago; the entry's own counts if it is longer.
func MarkUnknownAfterRestore(ctx context.Context, store Store, entry Entry, window Window) error {
	for !entry.SurvivesRestore() {
		t, reason, processing := restoreUnfinished, restoredReason, entry.ResolveAfter.Sub(entry.Deadline)
		if entry.Reversal == ReversalBegun { // its ResolveAfter is the latest reversal's
			t, reason, processing = restoreReversing, "restored from a backup: its reversal goes on", entry.ResolveAfter.Sub(entry.Now)
		}
		longer := Window{Timeout: window.Timeout, Processing: max(window.Processing, processing)}
		err := store.EntryMove(ctx, t.move(&entry, &Policy{}, details{reason: reason, window: longer}))
		if !errors.Is(err, ErrStale) {
			return err
		}
		// A running node has recorded the end of a call meanwhile.
		if entry, err = store.EntryGet(ctx, entry.GUID); err != nil {
			return err
		}
	}
	return nil
}

// InsertUnknownAfterRestore gives a restored ledger the Unknown entry of a message
// that a route had yet to take. A GUID that the ledger has stays as it is.
func InsertUnknownAfterRestore(ctx context.Context, store Store, entry Entry, window Window) (inserted bool, err error) {
	_, inserted, err = restoreUnrouted.insert(ctx, store, entry, details{reason: restoredReason, window: window})
	return inserted, err
}
