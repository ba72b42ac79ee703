package app

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

// guardedBackend asks once more after the claim, which may have waited through a
// failover and been committed by a database that has forgotten the GUID.
type guardedBackend struct {
	relay.Backend
	guard *identity.Guard
}

func (b guardedBackend) Send(ctx context.Context, call relay.Call) relay.Outcome {
	if err := b.guard.AwaitSend(ctx, call.WriteBy); err != nil {
		return relay.Outcome{Result: relay.Undecided, Blame: relay.BlameHub, Reason: "this attempt was not sent, but an earlier one may have been: " + whyBarred(err)}
	}
	b.guard.Sent()
	defer b.guard.Sent() // the outcome's commit follows
	return b.Backend.Send(ctx, call)
}

// Abilities guards reversals too: such a database may have forgotten that the transaction was approved.
func (b guardedBackend) Abilities() relay.Abilities {
	abilities := b.Backend.Abilities()
	if abilities.Reverser != nil {
		abilities.Reverser = guardedReverser{abilities.Reverser, b.guard}
	}
	return abilities
}

type guardedReverser struct {
	relay.Reverser
	guard *identity.Guard
}

func (r guardedReverser) Reverse(ctx context.Context, subject relay.Subject, writeBy time.Time) relay.Outcome {
	if err := r.guard.AwaitSend(ctx, writeBy); err != nil {
		return relay.Outcome{Result: relay.Undecided, Blame: relay.BlameHub, Reason: "this reversal was not sent: " + whyBarred(err)}
	}
	r.guard.Sent()
	defer r.guard.Sent() // the outcome's commit follows
	return r.Reverser.Reverse(ctx, subject, writeBy)
}

func whyBarred(err error) string {
	if stop, barred := errors.AsType[*identity.Stop](err); barred {
		return stop.Summary()
	}
	return "the database could not be checked in time"
}
