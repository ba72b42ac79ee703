package problem

import (
	"errors"
	"net/http"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

// FromRelay is [From] for a call to the relay. Every fault becomes E905, which never
// claims that the request has not run. StateAt says where a caller can ask about the GUID.
func FromRelay(err error, guid relay.GUID, stateAt string) *Problem {
	const sentNothing = "this call sent nothing, but an earlier one may have"
	noLedger := Code(relay.CodeNoLedger)
	switch p := From(err); {
	case errors.Is(err, relay.ErrBusy):
		return New(noLedger, "%v: %s; send it again shortly, with the same GUID", err, sentNothing)
	case errors.Is(err, relay.ErrAnswerBusy):
		return New(noLedger, "the request was executed earlier and its answer is stored, but %v; send it again shortly, with the same GUID", err).About(guid, "")
	case errors.Is(err, relay.ErrConflict):
		return New(Code(relay.CodeConflict), "%v; this call sent nothing, but the first request may have been executed: ask for its state at %s "+
			"before anything else, and use a new GUID only for a request that is meant to run as well", err, stateAt).About(guid, "")
	case p.Status < http.StatusInternalServerError:
		return p
	case errors.Is(err, relay.ErrIncomplete):
		return New(noLedger, "the target is paused after a restore, and the ledger may lack this GUID: %s; send it again later with the same GUID", sentNothing)
	}
	p := New(noLedger, "the ledger cannot be reached: %s; send it again with the same GUID", sentNothing)
	if stop, stopped := errors.AsType[*identity.Stop](err); stopped {
		p.Detail += " (" + stop.Public() + ")"
	}
	return p.Because(err)
}

// About notes the transaction that the problem concerns.
func (p *Problem) About(guid relay.GUID, state relay.State) *Problem {
	p.GUID, p.State = guid, state
	return p
}
