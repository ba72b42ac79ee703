package problem

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/waybill/waybill/internal/lib/quota"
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
	case as[*quota.ExceededError](err), p.Status < http.StatusInternalServerError:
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

// advice says what a caller can do about each of the hub's own answers.
var advice = map[relay.Code]string{
	relay.CodeInProgress:  "the request is being processed; send it again with the same GUID to get its answer",
	relay.CodeUnknown:     "the backend may or may not have executed the request; send it again with the same GUID until the outcome is known, and never with a new one",
	relay.CodeNotExecuted: "the backend has not executed the request; it is safe to send it again with the same GUID",
	relay.CodeCancelled:   "the request was cancelled, and will never be executed under this GUID",
	relay.CodeReversed:    "the request was reversed: the backend has undone whatever it did, and will never execute it under this GUID; to try again, use a new GUID",
}

const (
	adviceIfReversing = "the backend may or may not have executed the request, and the hub is reversing it; " +
		"send it again with the same GUID until that is confirmed, and not with a new one before"
	adviceIfPending = "the backend has taken the request and will decide later; send it again with the same GUID to get its answer"
)

// Of returns the problem that tells of a transaction without an answer.
func Of(guid relay.GUID, summary relay.Summary) *Problem {
	detail := advice[summary.Code]
	switch {
	case summary.Reversing:
		detail = adviceIfReversing
	case summary.State == relay.Pending:
		detail = adviceIfPending
	}
	if summary.Reason != "" && summary.Code != relay.CodeInProgress {
		detail += " (" + summary.Reason + ")"
	}
	return New(Code(summary.Code), "%s", detail).About(guid, summary.State)
}

// Brief repeats a problem in the shape of Stripe's errors. Its client for Node takes
// any JSON without this member for a success, whatever the status.
type Brief struct {
	Type    BriefType `json:"type"`
	Code    Code      `json:"code"`
	Message string    `json:"message"`
}

// BriefType is one of Stripe's types of error. None is card_error, which a client would show as a decline.
type BriefType string

// The types.
const (
	TypeAPI            BriefType = "api_error"
	TypeIdempotency    BriefType = "idempotency_error"
	TypeInvalidRequest BriefType = "invalid_request_error"
)

// ForRelay adds what every problem of the relay has: its Brief, and the GUID if that is known.
func (p *Problem) ForRelay(guid relay.GUID) {
	p.GUID, p.Brief = cmp.Or(p.GUID, guid), &Brief{TypeAPI, p.Code, p.Detail}
	switch {
	case p.Code == Code(relay.CodeConflict):
		p.Brief.Type = TypeIdempotency
	case p.BlamesRequest():
		p.Brief.Type = TypeInvalidRequest
	}
}

// BlamesRequest reports whether the same request would only be refused again, through no fault of the hub.
func (p *Problem) BlamesRequest() bool {
	return !p.Retryable && p.Status < http.StatusInternalServerError
}
