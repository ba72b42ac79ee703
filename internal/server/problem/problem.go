// Package problem turns errors into RFC 9457 problems, the hub's one form of refusal.
package problem

import (
	"fmt"
	"net/http"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/relay"
)

// Code names a kind of problem for programs. The relay's are its own E9xx codes.
type Code = wire.ProblemCode

// The codes outside the relay's. Package wire explains them.
const (
	InvalidRequest      = wire.ProblemInvalidRequest
	InvalidXML          = wire.ProblemInvalidXML
	Unauthenticated     = wire.ProblemUnauthenticated
	Forbidden           = wire.ProblemForbidden
	Blocked             = wire.ProblemBlocked
	NotFound            = wire.ProblemNotFound
	Gone                = wire.ProblemGone
	NothingNew          = wire.ProblemNothingNew
	UnknownCursor       = wire.ProblemUnknownCursor
	MethodNotAllowed    = wire.ProblemMethodNotAllowed
	NotAcceptable       = wire.ProblemNotAcceptable
	TooSlow             = wire.ProblemTooSlow
	Conflict            = wire.ProblemConflict
	Refused             = wire.ProblemRefused
	TooLarge            = wire.ProblemTooLarge
	UnsupportedType     = wire.ProblemUnsupportedMediaType
	RangeNotSatisfiable = wire.ProblemRangeNotSatisfiable
	TooMany             = wire.ProblemTooManyRequests
	Altered             = wire.ProblemPayloadAltered
	BadGateway          = wire.ProblemBadGateway
	Overloaded          = wire.ProblemOverloaded
	Unavailable         = wire.ProblemUnavailable
)

var statuses = map[Code]int{
	InvalidRequest: 400, InvalidXML: 400, Unauthenticated: 401, Forbidden: 403, Blocked: 403,
	NotFound: 404, NothingNew: 404, UnknownCursor: 404, MethodNotAllowed: 405, NotAcceptable: 406,
	TooSlow: 408, Conflict: 409, Refused: 409, Gone: 410, TooLarge: 413, UnsupportedType: 415, RangeNotSatisfiable: 416, TooMany: 429,
	Altered: 500, BadGateway: 502, Overloaded: 503, Unavailable: 503,

	Code(relay.CodeUnknown): 504, Code(relay.CodeNotExecuted): 503, Code(relay.CodeInProgress): 409,
	Code(relay.CodeConflict): 422, Code(relay.CodeNoLedger): 503, Code(relay.CodeCancelled): 410, Code(relay.CodeReversed): 410,
}

// Problem is the body of a refusal, and an error.
type Problem struct {
	wire.Problem
	// Brief is set on the relay.
	Brief *Brief `json:"error,omitempty"`
	// Cause is a fault of the hub or its parts. It is logged, and never sent.
	Cause error `json:"-"`
	// Denied is set for the 401 that is the same for every cause. It too is only logged.
	Denied *account.DeniedError `json:"-"`
	// RetryAfter is how long a retry should wait, where that is known.
	RetryAfter time.Duration `json:"-"`
}

// New returns the problem of a code, with that code's status.
func New(code Code, format string, args ...any) *Problem {
	status := statuses[code]
	return &Problem{Problem: wire.Problem{
		Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...),
		Retryable: status > 500 || code == TooMany || code == TooSlow || code == NothingNew || code == Code(relay.CodeInProgress),
	}}
}

func (p *Problem) Error() string { return p.Detail }

// Because notes the fault behind the problem.
func (p *Problem) Because(cause error) *Problem {
	p.Cause = cause
	return p
}
