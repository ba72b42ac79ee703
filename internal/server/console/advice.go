package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// advice says where an item stands, and what can be done about it.
type advice struct {
	Tone            tone
	Heading, Detail string
	Buttons         []button
}

type button struct{ Label, Link string }

func (v *visit) offer(action job.Action, subject string, more ...string) button {
	return button{actions[action].Title, v.actionLink(string(action), subject, more...)}
}

func (v *visit) adviseOnScan(m *admin.Message) []advice {
	var a advice
	switch {
	case m.ScanStatus == exchange.ThreatsFound:
		a = advice{bad, "The scanner found a threat", "The message is never served again, not to operators either. Tell the partner, and whoever collected it before the verdict.", nil}
	case m.ScanStatus == exchange.ScanFailed:
		a = advice{warn, "The scan gave no verdict", "The gate holds the message while scanning is on. Remove the cause and scan it again, or release it if you know it to be safe.", nil}
	case m.ScanStatus == exchange.ScanPending && !v.Hub.Scanner().Scanning:
		a = advice{warn, "Scanning is off, so no verdict will come", "The message is not announced or routed until it is released. After scan.max_wait it becomes SCAN_FAILED.", nil}
	case m.ScanStatus == exchange.ScanPending:
		a = advice{busy, "Waiting for the scanner", "The gate holds the message while scanning is on. Without a verdict within scan.max_wait it becomes SCAN_FAILED.", nil}
	default:
		return nil
	}
	if m.Seen {
		a.Tone, a.Heading = plain, a.Heading+" (marked as seen)"
	}
	for _, action := range []job.Action{admin.Rescan, admin.Release, admin.MarkSeen} {
		if v.Hub.FitsMessage(action, m) {
			a.Buttons = append(a.Buttons, v.offer(action, string(m.ID), "scan", string(m.ScanStatus)))
		}
	}
	return []advice{a}
}

func (v *visit) adviseOnTransaction(t *admin.Transaction) ([]advice, error) {
	offer := func(action job.Action) button { return v.offerAtAttempt(action, t) }
	switch t.State {
	case relay.Unknown:
		return v.adviseOnUnknown(t)
	case relay.Failed:
		detail := "No retry is scheduled. Its caller may have paid another way: check before you send it again."
		if t.WillRetry {
			detail = "The hub will send it again on the target's schedule."
		}
		return []advice{{bad, "The backend has not executed this request", detail, []button{offer(admin.Reprocess), offer(admin.Cancel)}}}, nil
	case relay.Received:
		return []advice{{busy, "Waiting to be sent", "The hub sends it by itself while the target is neither paused nor failing.", []button{offer(admin.Cancel)}}}, nil
	case relay.Sent:
		return []advice{{busy, "The backend has the request", "Without an answer by the target's timeout it becomes UNKNOWN.", nil}}, nil
	}
	if t.Reply == relay.ReplyPending {
		return []advice{{warn, "The reply is not published yet", "The transaction is done. The hub keeps trying to answer the partner.", nil}}, nil
	}
	return nil, nil
}

// offerAtAttempt names the attempt in its link: a decision is about the attempt
// that the operator saw, perhaps long before, and not about a later one.
func (v *visit) offerAtAttempt(action job.Action, t *admin.Transaction) button {
	return v.offer(action, string(t.GUID), "attempt", strconv.Itoa(t.Attempts))
}

func (v *visit) adviseOnUnknown(t *admin.Transaction) ([]advice, error) {
	a := advice{warn, "The backend may have executed this request", "", []button{v.offerAtAttempt(admin.SettleDone, t)}}
	if time.Now().Before(t.ResolveAfter) {
		a.Detail = "It can still do so until " + stamp(t.ResolveAfter) + " UTC. Until then, “not executed” proves nothing: ask the backend after that time."
		return []advice{a}, nil
	}
	a.Detail = "Ask the backend what became of this GUID, then record what it says. The hub does not send it again meanwhile."
	a.Buttons = append(a.Buttons, v.offerAtAttempt(admin.SettleFailed, t))
	targets, err := v.Hub.Targets(v.context())
	if slices.ContainsFunc(targets, func(target admin.Target) bool { return target.Name == t.Target && target.HasLookup }) {
		a.Detail = "The hub keeps looking it up. If the lookup cannot tell, ask the backend yourself and record what it says."
		a.Buttons = slices.Insert(a.Buttons, 0, v.offerAtAttempt(admin.Resolve, t))
	}
	return []advice{a}, err
}
