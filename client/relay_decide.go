package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/waybill/waybill/client/wire"
)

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
	if built := wire.GUID(response.Header.Get(wire.HeaderBuiltGUID)); built != "" && !call.toldGUID {
		call.guid, call.toldGUID = built, true
	} else if built != "" && built != call.guid {
		return call.disbelieveGUID(built) // the target's guid_from has changed, so the ledger has two requests
	}
	call.state, call.code = state, code
	call.executed = call.executed || state == wire.StatePending
	fromBackend := state == wire.StateDone && !isHubsEnding(response, code)
	switch {
	case call.async && (fromBackend || state == wire.StateReceived || state == wire.StateSent || state == wire.StatePending):
		return succeeded, nil
	case fromBackend:
		return call.readAnswer(response, body)
	case state == wire.StatePending && !isHubsPending(response):
		return call.readInterim(response, body)
	}

	fault := responseError(response)
	if fault.Code == "" {
		fault.Code, fault.Detail = wire.ProblemCode(code), fmt.Sprintf("the hub says %s", strings.TrimSpace(string(state)+" "+string(code)))
	}
	switch {
	case fault.GUID != "" && fault.GUID != call.guid:
		return call.disbelieveGUID(fault.GUID)
	case state == wire.StateFailed && code == wire.CodeNotExecuted,
		state == wire.StateDone && (code == wire.CodeCancelled || code == wire.CodeReversed):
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
	if response.StatusCode == http.StatusGone && response.Header.Get("Content-Type") == wire.ProblemMediaType {
		return strings.HasPrefix(string(code), "E9")
	}
	// It may also be a SOAP fault. But release d6c9b8e took E907 for a backend's code, and its answers are still replayed.
	by := wire.SettledBy(response.Header.Get(wire.HeaderSettledBy))
	return code == wire.CodeCancelled || code == wire.CodeReversed &&
		response.StatusCode == http.StatusInternalServerError && (by == wire.SettledByReversal || by == wire.SettledByOperator)
}

// isHubsPending reports a PENDING for which the hub has no answer of the backend.
// It words that as a problem, or as a SOAP fault.
func isHubsPending(response *http.Response) bool {
	return response.StatusCode == http.StatusInternalServerError ||
		response.StatusCode == http.StatusConflict && response.Header.Get("Content-Type") == wire.ProblemMediaType
}

// decideNotExecuted decides whether the hub's E902, E906 or E907 can be passed on.
func (call *relayCall) decideNotExecuted(fault *ResponseError) (decision, error) {
	switch {
	case call.executed:
		// Neither DONE nor PENDING leads here, so the ledger has lost commits. A resend could run the request twice.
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

func (call *relayCall) disbelieveGUID(other wire.GUID) (decision, error) {
	return call.disbelieve(giveUp, fmt.Sprintf("the hub has answered for the GUID %.255q", other))
}

// readInterim keeps what the backend said when it took the request.
func (call *relayCall) readInterim(response *http.Response, body io.Reader) (decision, error) {
	if next, err := call.readAnswer(response, body); err != nil {
		return next, err
	}
	return resend, &ResponseError{RetryAfter: retryAfter(response), Problem: wire.Problem{
		Status: response.StatusCode, Code: wire.ProblemCode(call.code), Retryable: true, GUID: call.guid, State: call.state,
		Detail: "the backend has taken the request, and will decide later",
	}}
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
		GUID: call.guid, Status: response.StatusCode, Header: header, Body: content, Code: call.code,
		Replayed:    header.Get(wire.HeaderReplayed) == "true",
		SettledBy:   wire.SettledBy(header.Get(wire.HeaderSettledBy)),
		BodyOmitted: header.Get(wire.HeaderBodyOmitted) != "",
	}
	return succeeded, nil
}
