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
	// Partner is set for a routed message.
	Partner string
	// Request is what to send. The backend does not change it.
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
	Taken                     // it has taken the request, and will decide later
)

// Blame says whose fault a call without a final answer is.
type Blame int

// Only the backend's faults count for its breaker.
const (
	BlameBackend Blame = iota // or the network on the way to it
	BlameRequest              // it cannot be written, its body cannot be read, or its user is refused
	BlameHub                  // nothing was sent, and the attempt is given back
)

// Outcome is what a call or a lookup found out.
type Outcome struct {
	Result Result
	// Answer, Code and Class are set if the result is Executed, and Answer if it is
	// Taken. Code is short printable ASCII.
	Answer *Answer
	Code   Code
	Class  Class
	// Reason explains any other result in short printable text, without
	// payloads or secrets.
	Reason string
	Blame  Blame
}

// answered reports that the backend has the request for certain, and so is healthy.
func (o *Outcome) answered() bool { return o.Result == Executed || o.Result == Taken }

// Backend is how a target is called. It never repeats a request.
type Backend interface {
	// Send makes one attempt. It gives up early only if ctx ends.
	Send(ctx context.Context, call Call) Outcome
	// Abilities tells what else the backend can do. It is a method, where a type
	// assertion would fail on a backend that has been wrapped. It must be cheap.
	Abilities() Abilities
}

// Abilities are what a backend may have beside Send. Each is nil where it has not.
type Abilities struct {
	Inquirer Inquirer
	Reverser Reverser
	Reader   Reader
	Checker  Checker
	// ReadsBody says that some template names the request's body or a field of it,
	// so that a Call cannot have a Stream.
	ReadsBody bool
	// Recalls says that lookups or reversals name a header or a body of the request or its answer.
	Recalls bool
}

// Inquirer asks a backend what became of a request. Policy.LookupEvery needs one.
type Inquirer interface {
	// Lookup gives Executed if the GUID was found, Taken if it is pending, and
	// NotExecuted if it is absent. Whatever is unclear, such as an answer that
	// cannot be parsed, is Undecided.
	Lookup(ctx context.Context, subject Subject) Outcome
}

// Reverser undoes whatever a request may have done. Policy.Reversal needs one.
type Reverser interface {
	// Reverse sends one reversal, of which no byte leaves after writeBy. It gives
	// Executed, without an Answer, if the backend confirms it, and else Undecided.
	Reverse(ctx context.Context, subject Subject, writeBy time.Time) Outcome
	// CheckReversal says why no reversal can be written for a transaction. It does no I/O.
	CheckReversal(subject Subject) error
}

// Reader makes read-throughs: requests that change nothing, and that the ledger
// does not record.
type Reader interface {
	// IsRead reports whether the protocol promises that a request changes nothing.
	IsRead(request Request) bool
	// ReadThrough returns any answer as it is.
	ReadThrough(ctx context.Context, call Call) (Answer, error)
}

// Checker refuses, in words for its caller, a request that cannot be sent. It does no I/O.
type Checker interface {
	// CheckRequest looks at the envelope, before the body is read.
	// It returns a new header with what may be stored and sent on, which is never
	// a credential. Without a Checker nothing of a caller's header is kept.
	CheckRequest(request Request) (Header, error)
	// CheckValues refuses a request that lacks a value which its call, its lookup or
	// its reversal would need, or that has one which they could not carry.
	CheckValues(subject Subject) error
}

// Rules know what a target's requests and answers mean. They do no I/O.
type Rules interface {
	Wrapping
	// Settled reads the answer that an operator gives. Code is the operator's,
	// and may be empty.
	Settled(answer *Answer, code Code) (Code, Class)
}

// Wrapping knows how a protocol's header describes a body.
type Wrapping interface {
	// Unpack undoes what was done to a body for its transport. If that gives more
	// than limit bytes, the error is field.ErrTooLarge.
	Unpack(header Header, body []byte, limit int64) ([]byte, error)
	// MediaType returns the body's MIME type with its parameters, or "".
	MediaType(header Header) string
}
