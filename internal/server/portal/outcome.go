package portal

import (
	"github.com/waybill/waybill/client/wire"
)

// outcome is what became of a file, in a clerk's words.
type outcome struct {
	Tone  tone
	Label string
	Text  string
}

const (
	doNotResend = " Do not send it again."
	askFirst    = " Ask your contact before you send another in its place."
)

// outcomeOf does no I/O, so a table test reaches every branch. What a backend may have
// done with the file comes first, since neither a virus nor an erasure takes that back.
func outcomeOf(r *wire.Receipt) outcome {
	infected, erased := r.ScanStatus == wire.ScanThreatsFound, !r.ErasedAt.IsZero()
	if r.Route == nil || r.Route.Code == wire.CodeCancelled && (infected || erased) {
		return outcomeInMailbox(r)
	}
	o := outcomeAtBackend(r.Route)
	if infected {
		o.Tone = bad
		o.Text += " A virus was found in it later: please tell your contact."
	} else if erased {
		o.Text += " The file itself has been erased since."
	}
	return o
}

func outcomeInMailbox(r *wire.Receipt) outcome {
	infected, erased := r.ScanStatus == wire.ScanThreatsFound, !r.ErasedAt.IsZero()
	switch {
	case infected && r.Collected:
		return outcome{bad, "Virus found later", "The recipient had already collected it." + askFirst}
	case infected:
		return outcome{bad, "Rejected as infected", "A virus was found in it, so it was not passed on. Do not open it, and have your computer checked."}
	case erased && r.Collected:
		return outcome{plain, "Erased", "The recipient had collected it before it was erased." + askFirst}
	case erased:
		return outcome{warn, "Erased", "It was erased before it was collected." + askFirst}
	case r.Waiting:
		return outcome{warn, "Waiting for its checksum", "It came by SFTP, and may not be complete. It goes on when its .sha256 file has come by SFTP too." + askFirst}
	case r.Collected:
		return outcome{good, "Collected", "The recipient has picked it up."}
	}
	switch r.ScanStatus {
	case wire.ScanPending:
		return outcome{busy, "Being checked for viruses", "It has arrived, and goes on once it has passed the check."}
	case wire.ScanFailed:
		return outcome{warn, "Could not be checked", "The virus check could not finish, as happens with a file that has a password. It is held, and may still be let through." + askFirst}
	case wire.ScanNoThreatsFound, wire.ScanNotScanned, "":
		if r.RoutedAs != "" {
			return outcome{warn, "Received, but not processed", "Only files of the kind “" + r.RoutedAs + "”, spelt just so, are processed automatically." + askFirst}
		}
		return outcome{good, "Received", "It has arrived, and waits for the recipient to collect it."}
	default:
		return outcome{warn, "Held", "It has arrived, but has not been passed on." + askFirst}
	}
}

// outcomeAtBackend calls no answer a success: only the answer itself says whether it is one.
func outcomeAtBackend(route *wire.RouteProgress) outcome {
	switch route.State {
	case wire.StateDone:
		return outcomeWhenDone(route)
	case wire.StateReceived, wire.StateSent:
		if route.Detail == "" {
			return outcome{busy, "Being processed", "The answer will appear here." + doNotResend}
		}
		fallthrough
	case wire.StateFailed:
		return outcome{warn, "Delayed", "It has not been processed yet, but still can be." + doNotResend}
	case wire.StatePending:
		return outcome{busy, "Being processed", "The recipient has taken it, and will decide later." + doNotResend}
	default:
		return outcome{warn, "Outcome not known yet", "It may have been carried out." + doNotResend + " If this stays so, ask your contact."}
	}
}

func outcomeWhenDone(route *wire.RouteProgress) outcome {
	switch {
	case route.Code == wire.CodeCancelled:
		return outcome{bad, "Cancelled", "It was not carried out, and never will be." + reason(route)}
	case route.Code == wire.CodeReversed:
		return outcome{warn, "Reversed", "Whatever was done with it has been undone."}
	case route.ReplyMessageID == "":
		return outcome{busy, "Being processed", "The answer is on its way." + doNotResend}
	case route.Code == wire.CodeDeclined:
		return outcome{bad, "Declined", "The recipient has turned it down. The answer says why."}
	case route.Code == wire.CodeBackendError:
		return outcome{warn, "Answered with an error", "It may have been carried out all the same." + askFirst}
	default:
		return outcome{busy, "Answered", "The answer says whether it was accepted."}
	}
}

func reason(route *wire.RouteProgress) string {
	if route.Detail == "" || route.ReplyMessageID == "" {
		return ""
	}
	return " The reason: " + route.Detail + "."
}
