package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// These defects concern PENDING, reversals, expiry and word of the end.

// deafToReversals moves an entry whether or not its reversal has begun.
type deafToReversals struct{ store.Store }

func (s deafToReversals) EntryMove(ctx context.Context, move relay.Move) error {
	if err := s.Store.EntryMove(ctx, move); !errors.Is(err, relay.ErrStale) || move.Reversal != nil {
		return err
	}
	move.FromReversal, move.Reversal = relay.ReversalBegun, new(relay.ReversalOnCommand)
	return s.Store.EntryMove(ctx, move)
}

// hopefulBeginner lets a reversal go ahead whatever became of its writes.
type hopefulBeginner struct{ store.Store }

func (s hopefulBeginner) EntryMove(ctx context.Context, move relay.Move) error {
	if err := s.Store.EntryMove(ctx, move); move.Reversal == nil || *move.Reversal != relay.ReversalBegun {
		return err
	}
	return nil
}

func (s hopefulBeginner) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	if err := s.Store.EntryPostpone(ctx, p); p.Hold == 0 {
		return err
	}
	return nil
}

// credulous takes every reversal for confirmed.
type credulous struct{ relay.Backend }

func confirmEverything(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) { parts.Backends[bankName] = credulous{parts.Backends[bankName]} }
}

func (b credulous) Abilities() relay.Abilities {
	abilities := b.Backend.Abilities()
	abilities.Reverser = b
	return abilities
}

func (credulous) CheckReversal(relay.Subject) error { return nil }

func (b credulous) Reverse(ctx context.Context, subject relay.Subject, writeBy time.Time) relay.Outcome {
	b.Backend.Abilities().Reverser.Reverse(ctx, subject, writeBy)
	return relay.Outcome{Result: relay.Executed}
}

// neverRepeats overlooks the reversals that are not confirmed.
type neverRepeats struct{ store.Store }

func (s neverRepeats) EntriesDue(ctx context.Context, due relay.Due) ([]relay.Entry, error) {
	if due.Reversal == relay.ReversalBegun {
		return nil, nil
	}
	return s.Store.EntriesDue(ctx, due)
}

// neverHolds sends a reversal without noting how long it can land.
type neverHolds struct{ store.Store }

func (s neverHolds) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	p.Hold = 0
	return s.Store.EntryPostpone(ctx, p)
}

// anyResolveAfter takes a settlement once resolve_after has passed, be that a later reversal's.
type anyResolveAfter struct{ store.Store }

func (s anyResolveAfter) EntryMove(ctx context.Context, move relay.Move) error {
	move.ResolveAfter = time.Time{}
	return s.Store.EntryMove(ctx, move)
}

// believesDenials makes a PENDING entry FAILED when its lookup says absent.
type believesDenials struct{ store.Store }

func (s believesDenials) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	if !p.Denied {
		return s.Store.EntryPostpone(ctx, p)
	}
	return s.EntryMove(ctx, relay.Move{
		GUID: p.GUID, Seq: p.Seq, Attempt: p.Attempt, From: []relay.State{p.State}, To: relay.Failed, Code: relay.CodeNotExecuted, Reason: p.Reason,
	})
}

// blindExpiry also cancels the attempt that began since the entry was read.
type blindExpiry struct{ store.Store }

func (s blindExpiry) EntryMove(ctx context.Context, move relay.Move) error {
	err := s.Store.EntryMove(ctx, move)
	if err == nil || move.SettledBy != relay.ByExpiry {
		return err
	}
	move.Attempt, move.From = move.Attempt+1, append(slices.Clone(move.From), relay.Sent)
	return s.Store.EntryMove(ctx, move)
}

// eventSpoiler commits another event with a transaction's end, or none.
type eventSpoiler struct {
	store.Store
	spoil func(*wire.Event) *wire.Event
}

func spoilEvents(spoil func(*wire.Event) *wire.Event) defect {
	return spoilStore(func(s store.Store) store.Store { return eventSpoiler{s, spoil} })
}

func (s eventSpoiler) EntryMove(ctx context.Context, move relay.Move) error {
	if move.Event != nil {
		move.Event = s.spoil(move.Event)
	}
	return s.Store.EntryMove(ctx, move)
}

func callApproved(event *wire.Event) *wire.Event {
	event.Outcome = wire.OutcomeApproved
	return event
}
