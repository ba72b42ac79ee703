package relay

import (
	"cmp"
	"context"
	"errors"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/quota"
)

// This file tells callers what became of their GUIDs. Nothing in it sends or writes.

// Entry returns an entry to its owner. To anyone else it is ErrNotFound. While the
// ledger may lack GUIDs, a missing one is ErrIncomplete, since ErrNotFound would be
// read as "never sent". Text is the GUID as the caller wrote it.
//
// An application that is limited to the exchange still reads its own, and is refused all else.
func (l *Ledger) Entry(ctx context.Context, principal *auth.Principal, text string) (Entry, error) {
	entry, err := l.entry(ctx, principal, text)
	if errors.Is(err, ErrNotFound) && principal.BarredFrom(auth.OnlyRelay) {
		err = errBarred
	}
	return entry, err
}

func (l *Ledger) entry(ctx context.Context, principal *auth.Principal, text string) (Entry, error) {
	guid, err := ParseGUID(text)
	if err = cmp.Or(CheckRole(principal), err); err != nil {
		return Entry{}, err
	}
	switch entry, err := l.Store.EntryGet(ctx, guid); {
	case err == nil && entry.Caller != Caller(principal.Subject):
		return Entry{}, ErrNotFound
	case !errors.Is(err, ErrNotFound):
		return entry, err
	}
	switch incomplete, err := l.Pauses.Incomplete(ctx, ""); {
	case err != nil:
		return Entry{}, noLedger(err)
	case incomplete:
		return Entry{}, ErrIncomplete
	}
	return Entry{}, ErrNotFound
}

// AwaitEntry is Entry once the entry is Done, or the wait is over. It also ends when
// the entry becomes Failed and the hub will not send it again, since the next step is
// then the caller's. One that is so from the start is waited for like any other, or a
// caller that asks until Done would spin. A further error is a *quota.ExceededError.
func (l *Ledger) AwaitEntry(ctx context.Context, principal *auth.Principal, text string, wait Wait) (Entry, error) {
	entry, err := l.Entry(ctx, principal, text)
	if err != nil || entry.State == Done || wait.For <= 0 {
		return entry, err
	}
	stalled := func() bool { return entry.State == Failed && !l.WillRetry(&entry) }
	wasStalled, attempts := stalled(), entry.Attempts
	err = l.waitFor(ctx, entry.GUID, entry.Caller, 1, wait, func(principal *auth.Principal) (_ State, over bool, err error) {
		if entry, err = l.Entry(ctx, principal, text); entry.State != Done {
			entry.Request.Header, entry.Request.Body, entry.Answer = nil, nil, nil // no quota counts them while they wait
		}
		return entry.State, entry.State == Done || stalled() && (!wasStalled || entry.Attempts != attempts), err
	})
	if err == nil && entry.State == Pending { // for its answer
		return l.Entry(ctx, principal, text)
	}
	return entry, err
}

// Stored is what a resend would be told of a GUID without a new attempt. Its door calls
// Free when the answer has been written.
type Stored struct {
	Summary
	GUID   GUID
	memory quota.Reservation
}

// Free gives back the memory of the answer.
func (s *Stored) Free() { s.memory.Free() }

// AwaitAnswer is AwaitEntry for the entry's answer, which counts against the caller's
// memory as a replay does. A further error is ErrAnswerBusy.
func (l *Ledger) AwaitAnswer(ctx context.Context, principal *auth.Principal, text string, wait Wait) (Stored, error) {
	entry, err := l.AwaitEntry(ctx, principal, text, wait)
	if err != nil {
		return Stored{}, err
	}
	stored := Stored{Summary: entry.summary(), GUID: entry.GUID, memory: l.memory.For(shareOf(entry.Target, entry.Caller))}
	if entry.Answer != nil && stored.memory.AddUnlessExceeded(max(int64(len(entry.Answer.Body)), minWeight)) != nil {
		return Stored{GUID: entry.GUID}, ErrAnswerBusy
	}
	return stored, nil
}
