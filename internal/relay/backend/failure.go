package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/waybill/waybill/internal/relay"
)

var (
	// errNothingSent marks the only errors after which a request surely has not run.
	errNothingSent = errors.New("nothing was sent")
	// errUnwritable marks a request that the protocol cannot carry.
	errUnwritable = errors.New("the request cannot be written")
	// errTooLate and errGivenUp mark a call that never began.
	errTooLate = errors.New("the timeout had passed before the call began")
	errGivenUp = errors.New("the hub gave the call up before it began")
)

// PlainError quotes nothing that the backend sent, so its text may be stored and
// logged. Any other error from reading an answer is replaced by a description.
type PlainError string

func (e PlainError) Error() string { return string(e) }

const (
	errBodySource   PlainError = "the request's body could not be read"
	errNotDelivered PlainError = "the backend had not taken the whole request by the timeout"
	errUnanswered   PlainError = "the backend closed the connection without an answer"
)

func nothingSent(cause error) error { return fmt.Errorf("%w: %w", errNothingSent, cause) }

// Unwritable is the error for a request that is refused before any connection is taken.
func Unwritable(cause error) error { return nothingSent(fmt.Errorf("%w: %w", errUnwritable, cause)) }

// Unready is the error for a request that had to wait for something, such as
// its credentials, and did not get it.
func Unready(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return nothingSent(errGivenUp)
	}
	return nothingSent(cause)
}

// Failure returns the outcome of a call that ended with an error. The request may
// have been executed, unless the error proves that no byte of it was read.
func Failure(err error) relay.Outcome {
	outcome := Undecided("%v", err)
	if errors.Is(err, errNothingSent) {
		outcome.Result = relay.NotExecuted
	}
	outcome.Blame = blameFor(err)
	return outcome
}

// shortages are what a dial fails with when this machine has no descriptor,
// memory or local port left.
var shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE}

// blameFor says whose fault a failed call is.
func blameFor(err error) relay.Blame {
	switch {
	case errors.Is(err, errUnwritable), errors.Is(err, errBodySource):
		return relay.BlameRequest
	case errors.Is(err, errNothingSent) && (errors.Is(err, errTooLate) || errors.Is(err, errGivenUp) || isShortage(err)):
		return relay.BlameHub
	default:
		return relay.BlameBackend
	}
}

func isShortage(err error) bool {
	resolving, ofResolver := errors.AsType[*net.DNSError](err)
	return slices.ContainsFunc(shortages, func(shortage error) bool {
		// The resolver keeps only the text of its socket's error.
		return errors.Is(err, shortage) || ofResolver && strings.HasSuffix(resolving.Err, shortage.Error())
	})
}

// explain turns the failure of a call into its error. It hides a parser's own
// errors, which quote what the backend sent.
func (c *Conn) explain(err error, interrupted bool, protocol string) error {
	_, plain := errors.AsType[PlainError](err)
	op, ofNetwork := errors.AsType[*net.OpError](err)
	switch {
	case !c.socket.touched.Load():
		return nothingSent(err)
	case c.refusedCertificate(err):
		return nothingSent(certificateRefusal(err))
	case interrupted:
		return errors.New("the hub stopped waiting for the answer")
	case plain:
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("no complete answer came in time")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the backend's answer was cut short")
	case ofNetwork:
		return fmt.Errorf("the connection broke before the answer was complete: %w", op.Err)
	default:
		return errors.New("the backend's answer is not valid " + protocol)
	}
}
