package backend

import "github.com/waybill/waybill/internal/relay"

// Protocol tells the rules what the envelope of an answer means.
type Protocol interface {
	relay.Wrapping
	// Signal says what a status says by itself. A protocol without statuses calls
	// every answer a final success, and leaves the rest to the target's codes.
	Signal(status int) Signal
	// SuccessStatus is the status of a plain success.
	SuccessStatus() int
	// PendingStatus is the status of an answer that promises a decision for later.
	PendingStatus() int
	// HeaderFor returns the header of a body of that media type, of which no more is known.
	HeaderFor(mediaType string) relay.Header
}

// Signal is what an answer says apart from its body.
type Signal struct {
	// One of these holds at most: the backend took the request, refused it, or failed at it.
	Success, Refusal, Fault bool
	// Final is false for an answer that does not say whether the request was executed.
	Final bool
	// NotFound marks the refusal of an address that the backend does not know.
	NotFound bool
	// Denied marks the refusal of a credential.
	Denied bool
}

// HubCode returns the hub's code for a final answer.
func (s Signal) HubCode() relay.Code {
	switch {
	case s.Fault:
		return relay.CodeBackendError
	case s.Refusal:
		return relay.CodeDeclined
	default:
		return relay.CodeOK
	}
}
