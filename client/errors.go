package client

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/client/wire"
)

const maxProblem = 64 << 10

// InputError reports a request that cannot be made as it is. Nothing was sent.
type InputError struct{ reason string }

func (e *InputError) Error() string { return e.reason }

func inputError(format string, args ...any) error {
	return &InputError{fmt.Sprintf(format, args...)}
}

// ResponseError is an answer other than success. Its Code is blank if it came
// from something other than a hub, such as a proxy.
type ResponseError struct {
	wire.Problem
	// RetryAfter is the pause that the answer asks for, or zero.
	RetryAfter time.Duration

	// partner is set if a partner's account was refused.
	partner string
}

func (e *ResponseError) Error() string {
	if e.Status >= http.StatusInternalServerError && e.RequestID != "" {
		return fmt.Sprintf("%s (HTTP %d, request %s)", e.Detail, e.Status, e.RequestID)
	}
	return fmt.Sprintf("%s (HTTP %d)", e.Detail, e.Status)
}

// transientStatuses are those with which a proxy says "try again".
var transientStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func responseError(response *http.Response) *ResponseError {
	var e ResponseError
	err := json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&e.Problem)
	if err != nil || e.Code == "" || e.Detail == "" {
		e.Problem = wire.Problem{
			Detail:    "the answer is not a hub's: check the URL, and any proxy on the way",
			Retryable: slices.Contains(transientStatuses, response.StatusCode),
		}
	}
	e.Status, e.RetryAfter, e.partner = response.StatusCode, retryAfter(response), response.Header.Get(wire.HeaderPartner)
	return &e
}

func retryAfter(response *http.Response) time.Duration {
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	if err != nil {
		return 0
	}
	return time.Duration(seconds) * time.Second
}

// ConnectionError reports that no whole answer came. The request may have reached the hub.
type ConnectionError struct {
	// URL is the hub's.
	URL string
	// Partial says that the answer began well and then broke off. That is also
	// how the hub ends the download of a large payload that turns out to be damaged.
	Partial bool
	Err     error
}

func (e *ConnectionError) Error() string {
	if e.Partial {
		return fmt.Sprintf("the answer from %s broke off: %v", e.URL, e.Err)
	}
	return fmt.Sprintf("no answer from %s: %v", e.URL, e.Err)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// connectionError returns a *ConnectionError, but for the faults that no retry can mend.
func connectionError(hub string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s is not trusted: %w", hub, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS: check the URL", hub)
	}
	return &ConnectionError{URL: hub, Err: err}
}

// failedToDial reports whether err says that a connection could not be opened.
func failedToDial(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// IsTransient reports whether err is a fault of the network or the hub that may
// be over soon. A message that waits for its scan is no fault: see [AwaitsScan].
func IsTransient(err error) bool {
	if response, ok := errors.AsType[*ResponseError](err); ok {
		return response.Retryable && response.Code != wire.ProblemBlocked && response.Code != wire.ProblemNothingNew
	}
	_, lost := errors.AsType[*ConnectionError](err)
	return lost
}

// AwaitsScan reports whether err is the malware gate holding a message that may yet be let through.
func AwaitsScan(err error) bool {
	response, ok := errors.AsType[*ResponseError](err)
	return ok && response.Code == wire.ProblemBlocked && response.Retryable
}

// IsGone reports whether err says that an operator has erased the message. It will never be served again.
func IsGone(err error) bool {
	response, ok := errors.AsType[*ResponseError](err)
	return ok && response.Code == wire.ProblemGone
}
