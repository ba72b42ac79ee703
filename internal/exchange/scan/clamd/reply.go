package clamd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/ascii"
)

const maxName = 120

var errRefused = errors.New("it could not scan")

// finding is the kind of a reply. The zero value is none, and counts as a failed scan.
type finding int

const (
	clean finding = iota + 1
	threat
	limitAlert    // a limit such as MaxFileSize cut the scan short
	encrypted     // the daemon cannot look inside, and is set to say so
	streamTooLong // the payload is above StreamMaxLength
)

// reply is the daemon's answer to INSTREAM.
type reply struct {
	finding finding
	name    string // of the signature or heuristic, printable
}

// parseReply reads one reply, without its terminator.
func parseReply(line string) (reply, error) {
	result, ofStream := strings.CutPrefix(line, "stream: ")
	name, found := strings.CutSuffix(result, " FOUND")
	switch {
	case ofStream && result == "OK":
		return reply{finding: clean}, nil
	case ofStream && found && strings.TrimSpace(name) != "":
		return reply{finding: findingOf(name), name: printable(name)}, nil
	case strings.HasPrefix(line, "INSTREAM size limit exceeded"):
		return reply{finding: streamTooLong}, nil
	case strings.HasSuffix(line, " ERROR"):
		return reply{}, fmt.Errorf("%w: %s", errRefused, printable(result))
	default:
		return reply{}, fmt.Errorf("the reply %q is not a verdict: check scan.clamd.address", printable(line))
	}
}

func findingOf(name string) finding {
	switch {
	case strings.HasPrefix(name, "Heuristics.Limits.Exceeded"):
		return limitAlert
	case strings.HasPrefix(name, "Heuristics.Encrypted."):
		return encrypted
	default:
		return threat
	}
}

func (r reply) verdict() exchange.Verdict {
	failed := func(reason string) exchange.Verdict {
		return exchange.Verdict{Status: exchange.ScanFailed, Reason: reason}
	}
	switch r.finding {
	case clean:
		return exchange.Verdict{Status: exchange.NoThreatsFound}
	case threat:
		return exchange.Verdict{Status: exchange.ThreatsFound, Reason: r.name}
	case limitAlert:
		return failed("a limit in clamd.conf cut the scan short: " + r.name)
	case encrypted:
		return failed("clamd cannot look into encrypted content: " + r.name)
	case streamTooLong:
		return failed("size limit exceeded: the payload is above StreamMaxLength in clamd.conf")
	default:
		return failed("clamd gave no verdict")
	}
}

// printable makes the daemon's words short, and safe to keep and to show.
func printable(text string) string { return ascii.Mask(text[:min(len(text), maxName)]) }
