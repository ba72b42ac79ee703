package console

import (
	"strings"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// tone is a class of the style sheet. Words always say the same as the colour.
type tone string

const (
	good  tone = "good"
	busy  tone = "busy"
	warn  tone = "warn"
	bad   tone = "bad"
	plain tone = "plain"
	// These two are outcomes of DONE that are neither a success nor a fault.
	declined tone = "declined"
	unsure   tone = "unsure"
)

// lagLimit is how many seconds a sink or the scanner may be behind unremarked.
const lagLimit = 60

// badge is a state in a word or two, with its cause if there is one to tell.
type badge struct {
	Tone          tone
	Label, Detail string
}

func (b badge) troubled() bool { return b.Tone == warn || b.Tone == bad }

func stateBadge(t admin.Transaction) badge { return outcomeBadge(t.State, t.Outcome) }

// outcomeBadge says of DONE what the backend did, and keeps green for an approval.
func outcomeBadge(state relay.State, outcome relay.Class) badge {
	switch outcome {
	case relay.ClassApproved:
		return badge{Tone: good, Label: "DONE, approved"}
	case relay.ClassDeclined:
		return badge{Tone: declined, Label: "DONE, declined"}
	case relay.ClassCancelled:
		return badge{Tone: plain, Label: "DONE, never ran"}
	case relay.ClassExecuted:
		return badge{Tone: unsure, Label: "DONE, executed"}
	default:
		return badge{Tone: stateTone(state), Label: string(state)}
	}
}

func stateTone(state relay.State) tone {
	switch state {
	case relay.Done:
		return plain
	case relay.Unknown:
		return warn
	case relay.Failed:
		return bad
	default:
		return busy
	}
}

func scanBadge(status exchange.ScanStatus) badge {
	b := badge{Tone: plain, Label: string(status)}
	switch status {
	case exchange.NoThreatsFound:
		b.Tone = good
	case exchange.ScanPending:
		b.Tone = busy
	case exchange.ScanFailed:
		b.Tone = warn
	case exchange.ThreatsFound:
		b.Tone = bad
	case "":
		b.Label = "no status"
	}
	return b
}

func pausedBy(pause control.Pause) string {
	text := "by " + pause.Actor + ", " + age(pause.Since) + " ago"
	if pause.Reason != "" {
		text += ": " + pause.Reason
	}
	return text
}

func targetHealth(t admin.Target) badge {
	switch {
	case t.Pause != nil:
		var details []string
		for _, pause := range t.Pauses {
			details = append(details, pausedBy(pause))
		}
		return badge{warn, "Paused", strings.Join(details, "; and ")}
	case !t.Configured:
		return badge{warn, "Not configured", "it has left the config, but has unfinished transactions"}
	case t.BreakerOpen:
		return badge{bad, "Breaker open", t.Fault}
	case t.Fault != "":
		return badge{warn, "Last call failed", t.Fault}
	default:
		return badge{Tone: good, Label: "No faults"}
	}
}

func sinkHealth(s admin.Sink) badge {
	switch {
	case !s.Configured:
		return badge{warn, "Not configured", "it has left the config; events are kept for it until it is dropped"}
	case s.Fault != "":
		return badge{bad, "Stuck", s.Fault}
	case s.LagSeconds > lagLimit:
		return badge{warn, "Behind", "the oldest event has waited " + seconds(s.LagSeconds)}
	case s.Parked > 0:
		return badge{warn, "Parked events", number(s.Parked) + " to retry or drop"}
	default:
		return badge{Tone: good, Label: "Keeping up"}
	}
}

func scannerHealth(s admin.Scanner, pending admin.Waiting) badge {
	waiting := number(pending.Count) + " pending, the oldest for " + seconds(pending.OldestSeconds)
	switch {
	case !s.Scanning && pending.Count > 0:
		return badge{warn, "Off", waiting + ": no verdict will come, and they are not announced or routed until they are released"}
	case !s.Scanning:
		return badge{plain, "Off", "messages are served without a verdict"}
	case pending.Count == 0:
		return badge{Tone: good, Label: "Nothing pending"}
	case s.Fault != "":
		return badge{bad, "Failing", waiting + ": " + s.Fault}
	case pending.OldestSeconds > lagLimit:
		return badge{warn, "Behind", waiting}
	default:
		return badge{good, "Scanning", waiting}
	}
}
