package http1

import (
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/waybill/waybill/internal/relay"
)

var (
	// errUnwritable marks a request that HTTP cannot carry.
	errUnwritable = errors.New("the request cannot be written")
	// errTooLate and errGivenUp mark a call that never began.
	errTooLate = errors.New("the timeout had passed before the call began")
	errGivenUp = errors.New("the hub gave the call up before it began")
)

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
