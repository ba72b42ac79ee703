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

// relayCall is one call of Relay, Submit or AwaitAnswer, with what its tries have shown.
type relayCall struct {
	client  *Client
	request Request
	async   bool

	// guid is the request's, until the hub tells the one that it has built.
	guid     wire.GUID
	toldGUID bool
	// state and code are from the hub's latest answer that had them.
	state wire.State
	code  wire.Code
	// strayTry says that a try has left and the hub has not answered for it. It may
	// wait in a proxy and start an attempt at any time, so nothing clears this.
	strayTry bool
	// executed says that the hub has said PENDING, or has begun to give the backend's answer.
	executed bool
	// answer is the latest that was read whole. It is final only if the state is DONE.
	answer *Answer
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
			return call.notExecuted(fault)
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
	open := &UnknownError{GUID: call.guid, State: call.state, Code: call.code, Err: err}
	if call.state == wire.StatePending {
		open.Interim = call.answer
	}
	return open
}

func (call *relayCall) notExecuted(err error) error {
	return &NotExecutedError{GUID: call.guid, Cancelled: call.state == wire.StateDone, Reversed: call.code == wire.CodeReversed, Err: err}
}

func (call *relayCall) prepare() (request, error) {
	given := call.request
	// Without a GUID, a target with pass_reads would send a GET on, unrecorded.
	if err := given.GUID.Validate(); err != nil && (given.GUID != "" || !given.HubBuildsGUID) {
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
		header: header, body: body, want: anyStatus, signInByKey: given.PassAuthorization,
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
