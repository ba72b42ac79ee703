// Package problem turns errors into RFC 9457 problems, the hub's one form of refusal.
package problem

import (
	"fmt"
	"net/http"

	"github.com/waybill/waybill/internal/relay"
)

// MediaType is the Content-Type of a problem.
const MediaType = "application/problem+json"

// Code names a kind of problem for programs. The relay's are its own E9xx codes.
type Code string

// The codes outside the relay's. They are public: none may change its meaning.
const (
	InvalidRequest   Code = "invalid_request"
	InvalidXML       Code = "invalid_xml"
	Unauthenticated  Code = "unauthenticated"
	Forbidden        Code = "forbidden"
	Blocked          Code = "blocked"
	NotFound         Code = "not_found"
	NothingNew       Code = "nothing_new"
	UnknownCursor    Code = "unknown_cursor"
	MethodNotAllowed Code = "method_not_allowed"
	NotAcceptable    Code = "not_acceptable"
	TooSlow          Code = "too_slow"
	Conflict         Code = "conflict"
	Refused          Code = "refused"
	TooLarge         Code = "too_large"
	UnsupportedType  Code = "unsupported_media_type"
	TooMany          Code = "too_many_requests"
	Altered          Code = "payload_altered"
	BadGateway       Code = "bad_gateway"
	Overloaded       Code = "overloaded"
	Unavailable      Code = "unavailable"
)

var statuses = map[Code]int{
	InvalidRequest: 400, InvalidXML: 400, Unauthenticated: 401, Forbidden: 403, Blocked: 403,
	NotFound: 404, NothingNew: 404, UnknownCursor: 404, MethodNotAllowed: 405, NotAcceptable: 406,
	TooSlow: 408, Conflict: 409, Refused: 409, TooLarge: 413, UnsupportedType: 415, TooMany: 429,
	Altered: 500, BadGateway: 502, Overloaded: 503, Unavailable: 503,

	Code(relay.CodeUnknown): 504, Code(relay.CodeNotExecuted): 503, Code(relay.CodeInProgress): 409,
	Code(relay.CodeConflict): 422, Code(relay.CodeNoLedger): 503, Code(relay.CodeCancelled): 410,
}

// Problem is the body of a refusal, and an error.
type Problem struct {
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail"`
	Instance string `json:"instance,omitempty"`
	Code     Code   `json:"code"`
	// Retryable says whether the same request, sent again later, is safe and may
	// get another answer.
	Retryable bool `json:"retryable"`
	// GUID and State are set by the relay.
	GUID      relay.GUID  `json:"guid,omitempty"`
	State     relay.State `json:"state,omitempty"`
	RequestID string      `json:"requestId,omitempty"`
	// Cause is a fault of the hub or its parts. It is logged, and never sent.
	Cause error `json:"-"`
}

// New returns the problem of a code, with that code's status.
func New(code Code, format string, args ...any) *Problem {
	status := statuses[code]
	return &Problem{
		Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...),
		Retryable: status > 500 || code == TooMany || code == TooSlow || code == NothingNew || code == Code(relay.CodeInProgress),
	}
}

func (p *Problem) Error() string { return p.Detail }

// Because notes the fault behind the problem.
func (p *Problem) Because(cause error) *Problem {
	p.Cause = cause
	return p
}
