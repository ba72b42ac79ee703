package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/waybill/waybill/client/wire"
)

// Request is what a backend is to execute at most once. Every call under its
// GUID must have the same Target, Method, Path and Body.
type Request struct {
	// GUID names the request; see [NewGUID]. On a target with a guid_field, it must
	// be the one in Body.
	GUID wire.GUID
	// Target is the backend's name in the hub's config.
	Target string
	// Method is POST if it is blank.
	Method string
	// Path is the path and query below the target's URL, percent-encoded, such as "/transfers".
	Path string
	// Header goes to the backend, but for credentials and what speaks to the hub.
	Header http.Header
	Body   []byte
}

// Answer is the backend's final answer to a request, which every later call
// under the GUID gets too. It may be a decline: go by Status and Code.
type Answer struct {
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

// NotExecutedError reports the hub's word that the backend has not executed the GUID.
//
// Unless Cancelled is set, it can still be executed later: by another call under
// the GUID, or when the hub or an operator reprocesses it. Have it cancelled
// before you do the same thing another way. A call knows only its own tries: if an
// earlier one ended in an [*UnknownError], a try of that one may still arrive.
type NotExecutedError struct {
	GUID wire.GUID
	// Cancelled says that the GUID will never be executed.
	Cancelled bool
	// Err is the hub's answer, with its reason.
	Err error
}

func (e *NotExecutedError) Error() string {
	return fmt.Sprintf("request %s was not executed: %v", e.GUID, e.Err)
}

func (e *NotExecutedError) Unwrap() error { return e.Err }

// UnknownError reports that the backend may have executed the GUID, or may yet.
// Call again later with the same request, and never with another GUID.
//
// A refusal, such as for a bad token, is an UnknownError too: it says nothing of
// earlier tries and calls. Its cause must be mended before the next call.
type UnknownError struct {
	GUID wire.GUID
	// State and Code are from the hub's latest answer that had them. They are blank
	// if there was none, or if it was a FAILED that cannot be relied on. With
	// [wire.CodeConflict] the GUID belongs to another request, which may have run.
	State wire.State
	Code  wire.Code
	// Err is why the call ended: the last try's error, and the context's if it has ended.
	Err error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("the outcome of request %s is unknown: %v", e.GUID, e.Err)
}

func (e *UnknownError) Unwrap() error { return e.Err }

// Relay has a backend execute the request at most once, and returns its answer.
// The error is always a [*NotExecutedError] or an [*UnknownError].
//
// It resends under the same GUID while the outcome is open: after a timeout, a
// broken connection or a proxy's fault, and while the hub says E901, E903 or
// E905. It begins no try after [Options.ResendFor], and stops at once when the
// context ends. Ending the context does not cancel the request.
//
// Once a try has gone unanswered, it could still reach the hub and be executed.
// From then on Relay does not believe E902, and resends for an answer instead.
func (c *Client) Relay(ctx context.Context, request Request) (*Answer, error) {
	call := relayCall{client: c, request: request}
	if err := call.run(ctx); err != nil {
		return nil, err
	}
	return call.answer, nil
}

// Submit hands the request to the hub, which sends it in the background. It
// resends as [Client.Relay] does, and has the same errors.
//
// Success says only that the ledger holds the request, from this call or an
// earlier one. [Client.Transaction] tells what became of it, and once that is
// DONE, Relay returns the answer.
func (c *Client) Submit(ctx context.Context, request Request) error {
	call := relayCall{client: c, request: request, async: true}
	return call.run(ctx)
}

// Transaction tells where one of the caller's own GUIDs stands, and sends nothing
// to a backend. A [*ResponseError] with [wire.ProblemNotFound] does not prove
// that the GUID was never executed: a try may be on its way, or the GUID may
// have been purged.
func (c *Client) Transaction(ctx context.Context, guid wire.GUID) (wire.Transaction, error) {
	if err := guid.Validate(); err != nil {
		return wire.Transaction{}, &InputError{err.Error()}
	}
	return Get[wire.Transaction](ctx, c, "/api/relay/v1/transactions/"+url.PathEscape(string(guid)), nil)
}
