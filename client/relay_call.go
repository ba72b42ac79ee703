package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// relayCall is one call of Relay or Submit, with what its tries have shown.
type relayCall struct {
	client  *Client
	request Request
	async   bool

	// state and code are from the hub's latest answer that had them.
	state wire.State
	code  wire.Code
	// strayTry says that a try has left and the hub has not answered for it. It may
	// wait in a proxy and start an attempt at any time, so nothing clears this.
	strayTry bool
	// executed says that the hub has begun to give the backend's answer.
	executed bool
	answer   *Answer
}

// decision is what one try means for its call. The zero value claims nothing.
type decision int

const (
	giveUp      decision = iota // the outcome is open, and a resend would not change that
	resend                      // the outcome is open, and a resend may tell it
	succeeded                   // Relay has its answer, or Submit's request is in the ledger
	notExecuted                 // the hub says so, and that can be relied on
)

// run resends until a try decides the call, or its bounds are reached.
func (call *relayCall) run(ctx context.Context) error {
	r, err := call.prepare()
	if err != nil {
		return call.unknown(err)
	}
	deadline := time.Now().Add(call.client.options.ResendFor)
	for failures := 1; ; failures++ {
		decision, fault := call.try(ctx, r)
		switch decision {
		case succeeded:
			return nil
		case notExecuted:
			return &NotExecutedError{GUID: call.request.GUID, Cancelled: call.code == wire.CodeCancelled, Err: fault}
		}
		ended := ctx.Err()
		if ended == nil {
			pause := pauseAfter(failures, fault)
			if decision == giveUp || pause > time.Until(deadline) {
				return call.unknown(fault)
			}
			ended = call.client.sleep(ctx, fault, pause)
		}
		if ended != nil {
			return call.unknown(fmt.Errorf("%w, after: %w", ended, fault))
		}
	}
}

func (call *relayCall) unknown(err error) error {
	return &UnknownError{GUID: call.request.GUID, State: call.state, Code: call.code, Err: err}
}

func (call *relayCall) prepare() (request, error) {
	given := call.request
	// Without a GUID, a target with pass_reads would send a GET on, unrecorded.
	if err := given.GUID.Validate(); err != nil {
		return request{}, &InputError{err.Error()}
	}
	if given.Target == "" {
		return request{}, inputError("the request names no target")
	}
	if given.Path != "" && given.Path[0] != '/' && given.Path[0] != '?' {
		return request{}, inputError("the path %.200q does not begin with /", given.Path)
	}
	header := http.Header{}
	maps.Copy(header, given.Header)
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return strings.EqualFold(name, wire.HeaderGUID) || strings.EqualFold(name, "Prefer")
	})
	header.Set(wire.HeaderGUID, string(given.GUID))
	if call.async {
		header.Set("Prefer", "respond-async")
	}
	// net/http may still be writing a body when the call has returned. A caller that
	// has reused its slice by then would send other bytes under this GUID.
	body := sectionOf(bytes.Clone(given.Body))
	return request{
		method: cmp.Or(given.Method, http.MethodPost), path: "/relay/" + url.PathEscape(given.Target) + given.Path,
		header: header, body: body, want: anyStatus,
	}, nil
}

// try sends the request once. The error is set unless the decision is succeeded.
func (call *relayCall) try(ctx context.Context, r request) (decision, error) {
	// When a used connection breaks, net/http repeats a request that has an
	// Idempotency-Key and no body, and reports only the last of its tries. Each of
	// them takes a connection, so counting those shows the hidden ones.
	var connections atomic.Int32
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connections.Add(1) }})

	var result decision
	var answered bool
	r.read = func(response *http.Response, body io.Reader) (err error) {
		answered = true
		call.strayTry = call.strayTry || connections.Load() > 1
		result, err = call.decide(response, body)
		return err
	}
	err := call.client.try(ctx, r)
	if !answered && (connections.Load() > 0 || !failedToDial(err)) {
		call.strayTry = true
	}
	if _, lost := errors.AsType[*ConnectionError](err); lost {
		return resend, err
	}
	return result, err
}

// decide goes by the hub's headers alone. The status and the body may be a
// backend's, which can look exactly like one of the hub's problems.
func (call *relayCall) decide(response *http.Response, body io.Reader) (decision, error) {
	state, code := wire.State(response.Header.Get(wire.HeaderState)), wire.Code(response.Header.Get(wire.HeaderCode))
	if code == "" {
		// This is a refusal, or a proxy's answer, behind which the request may live on.
		call.strayTry = true
		fault := responseError(response)
		if fault.Retryable || fault.Status >= http.StatusInternalServerError {
			return resend, fault
		}
		return giveUp, fault
	}
	call.state, call.code = state, code
	fromBackend := state == wire.StateDone && !isHubsEnding(response, code)
	switch {
	case call.async && (fromBackend || state == wire.StateReceived || state == wire.StateSent):
		return succeeded, nil
	case fromBackend:
		return call.readAnswer(response, body)
	}

	fault := responseError(response)
	if fault.Code == "" {
		fault.Code, fault.Detail = wire.ProblemCode(code), fmt.Sprintf("the hub says %s", strings.TrimSpace(string(state)+" "+string(code)))
	}
	switch {
	case fault.GUID != "" && fault.GUID != call.request.GUID:
		return call.disbelieve(giveUp, fmt.Sprintf("the hub has answered for the GUID %.255q", fault.GUID))
	case state == wire.StateFailed && code == wire.CodeNotExecuted, state == wire.StateDone && code == wire.CodeCancelled:
		return call.decideNotExecuted(fault)
	case code == wire.CodeNoLedger:
		// The hub sent nothing, but a write that it gave up on may yet queue the request.
		call.strayTry = call.strayTry || call.async
		return resend, fault
	case code == wire.CodeUnknown, code == wire.CodeInProgress:
		return resend, fault
	}
	return giveUp, fault
}

// isHubsEnding reports whether a DONE is the hub's own statement and not a
// backend's answer. The hub words those as problems with the status 410 and a
// code from E900 on, so one that a later hub adds is not taken for an answer.
func isHubsEnding(response *http.Response, code wire.Code) bool {
	return code == wire.CodeCancelled ||
		response.StatusCode == http.StatusGone && strings.HasPrefix(string(code), "E9") && response.Header.Get("Content-Type") == wire.ProblemMediaType
}

// decideNotExecuted decides whether the hub's E902 or E906 can be passed on.
func (call *relayCall) decideNotExecuted(fault *ResponseError) (decision, error) {
	switch {
	case call.executed:
		// DONE never changes, so the ledger has lost commits. A resend could run the request twice.
		return call.disbelieve(giveUp, "the hub has said both that the request was executed and that it was not")
	case call.strayTry && call.state == wire.StateFailed:
		// A stray try makes a fresh attempt at a FAILED request, but not at a cancelled one.
		return call.disbelieve(resend, "the hub has not executed the request so far, but an earlier try may still arrive")
	}
	return notExecuted, fault
}

// disbelieve drops the hub's latest word, so that no caller finds it in the error and acts on it.
func (call *relayCall) disbelieve(next decision, why string) (decision, error) {
	call.state, call.code = "", ""
	return next, errors.New(why)
}

func (call *relayCall) readAnswer(response *http.Response, body io.Reader) (decision, error) {
	call.executed = true
	content, err := io.ReadAll(io.LimitReader(body, maxAnswer+1))
	if err != nil {
		return resend, err
	}
	if len(content) > maxAnswer {
		return giveUp, fmt.Errorf("the answer is larger than %d MiB", maxAnswer>>20)
	}
	header := response.Header
	call.answer = &Answer{
		Status: response.StatusCode, Header: header, Body: content, Code: call.code,
		Replayed:    header.Get(wire.HeaderReplayed) == "true",
		SettledBy:   wire.SettledBy(header.Get(wire.HeaderSettledBy)),
		BodyOmitted: header.Get(wire.HeaderBodyOmitted) != "",
	}
	return succeeded, nil
}
