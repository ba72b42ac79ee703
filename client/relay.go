package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/waybill/waybill/client/wire"
)

// Request is what a backend is to execute at most once. Every call under its
// GUID must have the same Target, Method, Path and Body.
type Request struct {
	// GUID names the request; see [NewGUID]. On a target with a guid_field, it must
	// be the one in Body.
	GUID wire.GUID
	// HubBuildsGUID lets GUID be blank, for a target with guid_from. What the hub builds
	// the GUID from, in Header or Body, must then be the same in every call.
	HubBuildsGUID bool
	// Target is the backend's name in the hub's config.
	Target string
	// Method is POST if it is blank.
	Method string
	// Path is the path and query below the target's URL, percent-encoded, such as "/transfers".
	Path string
	// Header goes to the backend, but for credentials and what speaks to the hub.
	Header http.Header
	// PassAuthorization is for a target that has Authorization among its pass_headers. That
	// header of Header then goes to the backend, and the client signs in with X-Api-Key.
	PassAuthorization bool
	Body              []byte
}

// Answer is the backend's final answer to a request, which every later call
// under the GUID gets too. It may be a decline: go by Status and Code.
type Answer struct {
	// GUID is the request's, or the one that the hub has built for it.
	GUID wire.GUID
	// Status, Header and Body are the backend's. Header has the hub's headers too.
	Status int
	Header http.Header
	Body   []byte
	// Code is the backend's own code, or else follows from Status.
	Code wire.Code
	// Replayed says that the answer was stored before the try that got it.
	Replayed bool
	// SettledBy is set if a lookup or an operator gave the answer. Status and Body
	// may then differ from what the backend usually answers.
	SettledBy wire.SettledBy
	// BodyOmitted says that Body is empty because it was too large for the hub to keep.
	BodyOmitted bool
}

// NotExecutedError reports the hub's word that the backend has not executed the GUID,
// or has undone whatever it did.
//
// Unless Cancelled is set, it can still be executed later: by another call under
// the GUID, or when the hub or an operator reprocesses it. Have it cancelled
// before you do the same thing another way. A call knows only its own tries: if an
// earlier one ended in an [*UnknownError], a try of that one may still arrive.
type NotExecutedError struct {
	GUID wire.GUID
	// Cancelled says that the GUID will never be executed.
	Cancelled bool
	// Reversed says that it may have been, but the backend has confirmed its reversal.
	// Cancelled is then set too.
	Reversed bool
	// Err is the hub's answer, with its reason.
	Err error
}

func (e *NotExecutedError) Error() string {
	if e.Reversed {
		return fmt.Sprintf("%s was reversed: %v", named(e.GUID), e.Err)
	}
	return fmt.Sprintf("%s was not executed: %v", named(e.GUID), e.Err)
}

func (e *NotExecutedError) Unwrap() error { return e.Err }

// UnknownError reports that the backend may have executed the GUID, or may yet.
// Call again later with the same request, and never with another GUID.
//
// A refusal, such as for a bad token, is an UnknownError too: it says nothing of
// earlier tries and calls. Its cause must be mended before the next call.
type UnknownError struct {
	// GUID is blank if the hub builds it, and has not told it yet.
	GUID wire.GUID
	// State and Code are from the hub's latest answer that had them. They are blank
	// if there was none, or if it was a FAILED that cannot be relied on. With
	// [wire.CodeConflict] the GUID belongs to another request, which may have run.
	State wire.State
	Code  wire.Code
	// Interim is what the backend said when it took the request, if State is
	// [wire.StatePending] and the hub has that. It is not final, whatever its Status.
	Interim *Answer
	// Err is why the call ended: the last try's error, and the context's if it has ended.
	Err error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("the outcome of %s is unknown: %v", named(e.GUID), e.Err)
}

func (e *UnknownError) Unwrap() error { return e.Err }

func named(guid wire.GUID) string {
	if guid == "" {
		return "the request"
	}
	return "request " + string(guid)
}

// Relay has a backend execute the request at most once, and returns its answer.
// The error is always a [*NotExecutedError] or an [*UnknownError].
//
// It resends under the same GUID while the outcome is open: after a timeout, a
// broken connection or a proxy's fault, and while the hub says E901, E903 or
// E905, as it does for a request that is PENDING or being reversed. It begins no try
// after [Options.ResendFor], and stops at once when the context ends. Ending the
// context does not cancel the request.
//
// Once a try has gone unanswered, it could still reach the hub and be executed.
// From then on Relay does not believe E902, and resends for an answer instead.
func (c *Client) Relay(ctx context.Context, request Request) (*Answer, error) {
	call := relayCall{client: c, request: request, guid: request.GUID}
	if err := call.run(ctx); err != nil {
		return nil, err
	}
	return call.answer, nil
}

// Submit hands the request to the hub, which sends it in the background. It
// resends as [Client.Relay] does, and has the same errors.
//
// Success says only that the ledger holds the request, from this call or an
// earlier one. [Client.AwaitAnswer] tells what became of it.
func (c *Client) Submit(ctx context.Context, request Request) error {
	_, err := c.SubmitForGUID(ctx, request)
	return err
}

// SubmitForGUID is [Client.Submit] for a caller that needs to learn the GUID, because the hub builds it.
func (c *Client) SubmitForGUID(ctx context.Context, request Request) (wire.GUID, error) {
	call := relayCall{client: c, request: request, guid: request.GUID, async: true}
	if err := call.run(ctx); err != nil {
		return "", err
	}
	return call.guid, nil
}
