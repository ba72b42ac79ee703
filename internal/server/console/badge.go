package console

import (
	"cmp"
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
	// These are outcomes of DONE that are neither a success nor a fault.
	declined tone = "declined"
	unsure   tone = "unsure"
	undone   tone = "undone"
)

// lagLimit is how many seconds a sink or the scanner may be behind unremarked.
const lagLimit = 60

// badge is a state in a word or two, with its cause if there is one to tell.
type badge struct {
	Tone          tone
	Label, Detail string
}

func (b badge) troubled() bool { return b.Tone == warn || b.Tone == bad }

func stateBadge(t admin.Transaction) badge {
	b := outcomeBadge(t.State, t.Outcome)
	if t.State != relay.Done {
		b.Label = t.StateInWords()
	}
	if t.Stuck() {
		b.Tone = warn
	}
	return b
}

// outcomeBadges say of DONE what the backend did, and keep green for an approval.
var outcomeBadges = map[relay.Class]badge{
	relay.ClassApproved:  {Tone: good, Label: "DONE, approved"},
	relay.ClassDeclined:  {Tone: declined, Label: "DONE, declined"},
	relay.ClassCancelled: {Tone: plain, Label: "DONE, never ran"},
	relay.ClassReversed:  {Tone: undone, Label: "DONE, reversed"},
	relay.ClassExecuted:  {Tone: unsure, Label: "DONE, executed"},
}

func outcomeBadge(state relay.State, outcome relay.Class) badge {
	return cmp.Or(outcomeBadges[outcome], badge{Tone: stateTone(state), Label: string(state)})
}

var (
	stateTones = map[relay.State]tone{relay.Done: plain, relay.Unknown: warn, relay.Failed: bad}
	scanTones  = map[exchange.ScanStatus]tone{
		exchange.NoThreatsFound: good, exchange.Waiting: busy, exchange.ScanPending: busy, exchange.ScanFailed: warn, exchange.ThreatsFound: bad,
	}
)

func stateTone(state relay.State) tone { return cmp.Or(stateTones[state], busy) }

func scanBadge(status exchange.ScanStatus) badge {
	return badge{Tone: cmp.Or(scanTones[status], plain), Label: cmp.Or(string(status), "no status")}
}

// messageBadge says where a message stands. One that is gone needs nobody, and has no colour.
func messageBadge(m admin.Message) badge {
	b := badge{Tone: busy, Label: "Published"}
	switch {
	case m.Direction == exchange.Inbound:
		b = scanBadge(m.ScanStatus)
	case !m.AcknowledgedAt.IsZero():
		b = badge{Tone: good, Label: "Confirmed"}
	case !m.CollectedAt.IsZero():
		b = badge{Tone: good, Label: "Downloaded"}
	case m.Erased():
		b.Label = "Erased"
	}
	if !m.HasPayload() {
		b.Tone = plain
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
	case t.Pending.Count > 0 && !t.HasLookup:
		return badge{warn, "No lookup", "the hub cannot learn what became of " + count(t.Pending.Count, "PENDING transaction")}
	case t.Reversing > 0 && !t.HasReversal:
		return badge{warn, "No reversal", "the hub cannot go on with " + count(t.Reversing, "unconfirmed reversal")}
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
