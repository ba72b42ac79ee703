package relay

import (
	"context"
	"io"
	"time"
)

// Call is one attempt at a backend.
type Call struct {
	GUID   GUID
	Caller Caller
	// Request is what to send. Its header is free of credentials and of
	// hop-by-hop fields, and the backend does not change it.
	Request Request
	// Stream, if set, is the body in place of Request.Body, StreamSize bytes
	// long. If it fails, the request must not be completed.
	Stream     io.Reader
	StreamSize int64
	// WriteBy is the time after which no byte may leave. A request that is not
	// fully written by then has its connection reset.
	WriteBy time.Time
	// AnswerBy is how long the answer is awaited.
	AnswerBy time.Time
}

// Result classifies an Outcome.
type Result int

// The results. The zero value is the cautious one.
const (
	Undecided   Result = iota // the backend may have executed the request
	Executed                  // it gave a final answer, good or bad
	NotExecuted               // it surely has not executed the request
)

// Blame says whose fault a call without a final answer is.
type Blame int

// Only the backend's faults count for its breaker.
const (
	BlameBackend Blame = iota // or the network on the way to it
	BlameRequest              // it cannot be written, or its body cannot be read
	BlameHub                  // nothing was sent, and the attempt is given back
)

// Outcome is what a call or a lookup found out.
type Outcome struct {
	Result Result
	// Answer, Code and Class are set if the result is Executed. Code is short
	// printable ASCII.
	Answer *Answer
	Code   Code
	Class  Class
	// Reason explains any other result in short printable text, without
	// payloads or secrets.
	Reason string
	Blame  Blame
}

// Backend is how a target is called and asked. It never repeats a request.
type Backend interface {
	// Send makes one attempt. It gives up early only if ctx ends.
	Send(ctx context.Context, call Call) Outcome
	// Lookup asks what became of a GUID: Executed if it was found, NotExecuted
	// if it is absent. Whatever is unclear, such as an answer that cannot be
	// parsed, is Undecided.
	Lookup(ctx context.Context, guid GUID, caller Caller) Outcome
	// CheckGUID refuses a GUID that Lookup could not ask for.
	CheckGUID(guid GUID) error
	// Pass makes a read that is not recorded, and returns any answer as it is.
	Pass(ctx context.Context, call Call) (Answer, error)
}
