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

	"github.com/waybill/waybill/internal/server/problem"
)

const maxProblem = 64 << 10

// InputError reports a request that cannot be made. Nothing was sent.
type InputError struct{ Cause string }

func (e *InputError) Error() string { return e.Cause }

// Refusal is an answer other than success. Its Code is blank if it came from
// something other than a hub, such as a proxy.
type Refusal struct {
	problem.Problem
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	if r.Status >= http.StatusInternalServerError && r.RequestID != "" {
		return fmt.Sprintf("%s (HTTP %d, request %s)", r.Detail, r.Status, r.RequestID)
	}
	return fmt.Sprintf("%s (HTTP %d)", r.Detail, r.Status)
}

func refusalOf(response *http.Response) *Refusal {
	var r Refusal
	if json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&r.Problem) != nil || r.Code == "" || r.Detail == "" {
		r.Problem = problem.Problem{
			Detail:    "the answer is not a hub's: check the URL, and any proxy on the way",
			Retryable: slices.Contains([]int{408, 429, 502, 503, 504}, response.StatusCode),
		}
	}
	r.Status = response.StatusCode
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		r.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &r
}

// LinkError reports that no whole answer came.
type LinkError struct {
	URL   string
	Cause error
	// InDoubt marks an operator's order that may have reached the hub.
	InDoubt bool
	// begun marks an answer that started well.
	begun bool
}

func (e *LinkError) Error() string {
	text := fmt.Sprintf("no answer from %s: %v", e.URL, e.Cause)
	if e.begun {
		text = fmt.Sprintf("the answer from %s broke off: %v", e.URL, e.Cause)
	}
	if e.InDoubt {
		text += "; the order may have taken effect, which `waybill audit` shows"
	}
	return text
}

func (e *LinkError) Unwrap() error { return e.Cause }

// linkError sets apart the faults that no repeat can mend.
func linkError(hub, method string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s is not trusted: %w; name a private authority with --ca-file", hub, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS: check the URL", hub)
	}
	op, isOp := errors.AsType[*net.OpError](err)
	return &LinkError{URL: hub, Cause: err, InDoubt: method == http.MethodPost && (!isOp || op.Op != "dial")}
}

// Passing reports whether err is a fault of the network or the hub that may be
// over soon. A message that waits for its scan is not a fault: see AwaitsScan.
func Passing(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Retryable && refusal.Code != problem.Blocked
	}
	_, lost := errors.AsType[*LinkError](err)
	return lost
}

// BrokenOff reports whether the hub began an answer and did not finish it, as
// it does with a large payload that turns out to be damaged.
func BrokenOff(err error) bool {
	link, ok := errors.AsType[*LinkError](err)
	return ok && link.begun
}

// AwaitsScan reports whether err is the gate holding a message that may yet be let through.
func AwaitsScan(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == problem.Blocked && refusal.Retryable
}
