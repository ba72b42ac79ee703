package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// line is one thing that happened to an item.
type line struct {
	At            time.Time
	Tone          tone
	Title, Detail string
	// Quote is an operator's reason, and Link another item's page.
	Quote, Link string
	// causes are the operators' actions that can lead to such a line.
	causes []audit.Action
}

type timeline []line

// add leaves out what has not happened.
func (t *timeline) add(at time.Time, tone tone, title, detail string, causes ...audit.Action) {
	if !at.IsZero() {
		*t = append(*t, line{At: at, Tone: tone, Title: title, Detail: detail, causes: causes})
	}
}

// past says what an operator did, by the name that the audit trail has for it.
var past = func() map[audit.Action]string {
	words := map[audit.Action]string{audit.LedgerReadBody: "read the request and answer", audit.MessageReadBody: "read the message"}
	for _, action := range admin.Actions {
		words[action.Audit] = action.Past
	}
	return words
}()

// timelineOf tells what happened, oldest first. Of what shares an instant, the cause comes first.
func (c *console) timelineOf(item *admin.ItemDetail) []line {
	var t, ordered timeline
	if m := item.Inbound; m != nil {
		t.addInbound(m, item.Scans, item.Events)
	}
	if item.Transaction != nil {
		t.addTransaction(item.Transaction, item.Reply != nil)
	}
	if m := item.Outbound; m != nil {
		t.addOutbound(m, "Published", "")
	}
	if m := item.Reply; m != nil {
		t.addOutbound(m, "Reply published", c.itemLink(string(m.ID)))
	}
	for _, record := range item.Records {
		t.addRecord(&record)
	}
	t.addParked(item.ParkedSteps, item.Parked)
	for _, entry := range slices.Backward(item.Audit) {
		title := entry.Actor + " " + cmp.Or(past[entry.Action], string(entry.Action))
		ordered = append(ordered, line{At: t.timeOfCause(&entry), Tone: plain, Title: title, Detail: entry.Detail, Quote: entry.Reason})
	}
	ordered = append(ordered, t...)
	slices.SortStableFunc(ordered, func(a, b line) int { return a.At.Compare(b.At) })
	return ordered
}

// timeOfCause dates an operator's action no later than its effect. The two commit
// together, but PostgreSQL reads its clock for each, and may write the effect first.
func (t timeline) timeOfCause(entry *audit.Entry) time.Time {
	at, nearest := entry.At, time.Second
	for _, m := range t {
		if apart := entry.At.Sub(m.At); slices.Contains(m.causes, entry.Action) && apart.Abs() < nearest {
			at, nearest = entry.At.Add(-max(apart, 0)), apart.Abs()
		}
	}
	return at
}

// shortened reports whether a list of the item has reached its bound.
func shortened(item *admin.ItemDetail) bool {
	return len(item.Audit) >= admin.MaxItemList || len(item.Scans) >= exchange.MaxScanSteps ||
		item.Transaction != nil && len(item.Transaction.History) >= relay.MaxSteps
}

var verdicts = map[exchange.ScanStatus]string{
	exchange.NoThreatsFound: "Scanned: no threats found",
	exchange.ThreatsFound:   "Scanned: threat found",
	exchange.ScanFailed:     "Scan failed",
	exchange.NotScanned:     "Let through without a verdict",
}

func (t *timeline) addInbound(m *admin.Message, scans []exchange.ScanStep, events []wire.Event) {
	uploadedAt := m.StoredAt
	if len(scans) > 0 && scans[0].At.Before(uploadedAt) { // a later upload of the same bytes has renewed the row
		uploadedAt = scans[0].At
	}
	t.add(uploadedAt, busy, "Uploaded by "+string(m.Partner), describe(m))
	t.add(m.RepeatedAt, plain, "Sent again by "+string(m.Partner), "The same name and bytes, and so no new message")
	told := map[exchange.ScanStatus]int{}
	for _, step := range scans {
		t.addScan(step)
		if step.Applied {
			told[step.Status]++
		}
	}
	// A verdict that has no step is known by its event alone.
	for _, e := range slices.Backward(events) {
		status, at, reason := exchange.ScanStatus(e.ScanStatus), e.Time, ""
		if e.Type != wire.EventMessageReceived {
			continue
		}
		if told[status] > 0 {
			told[status]--
			continue
		}
		if at.Before(m.StoredAt) { // an event is dated by its node, before it commits
			at = m.StoredAt
		}
		if status == m.ScanStatus {
			reason = m.ScanReason
		}
		t.add(at, scanBadge(status).Tone, cmp.Or(verdicts[status], "Announced"), reason, audit.MessageRescan, audit.MessageRelease)
	}
	t.add(m.CollectedAt, good, "Collected by "+cmp.Or(m.CollectedBy, "an application"), "")
}

var doors = map[exchange.Door]string{
	exchange.DoorHTTP: "by HTTP", exchange.DoorSFTP: "by SFTP", exchange.DoorPortal: "through the portal", exchange.DoorRoute: "from a route",
}

// describe leaves out what a message of an earlier release lacks.
func describe(m *admin.Message) string {
	parts := []string{m.FileName, m.Type, size(m.Size), doors[m.Door]}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func (t *timeline) addRecord(m *admin.Message) {
	if m.Direction == exchange.Inbound {
		t.addInbound(m, nil, nil)
	} else {
		t.addOutbound(m, "Published", "")
	}
	t.add(m.ExpiredAt, plain, "Expired", "Only its record is kept")
}

func (t *timeline) addScan(step exchange.ScanStep) {
	title, tone := cmp.Or(verdicts[step.Status], string(step.Status)), scanBadge(step.Status).Tone
	switch {
	case step.Kind == exchange.StepVoid:
		title, tone = "A verdict was void", warn
	case step.Kind == exchange.StepWhole:
		title = "Known to be whole, and now " + string(step.Status)
	case step.Kind == exchange.StepRelease && step.Status == exchange.ScanPending:
		title = "Handed to the scanner"
	case step.Status == "":
		title, tone = "The rescan got no verdict", warn
	case !step.Applied:
		title += " (the status stays)"
	}
	causes := map[exchange.StepKind][]audit.Action{exchange.StepRescan: {audit.MessageRescan}, exchange.StepRelease: {audit.MessageRelease}}
	t.add(step.At, tone, title, step.Reason, causes[step.Kind]...)
}

func (t *timeline) addParked(steps []outbox.ParkedStep, parked []outbox.Parked) {
	for _, step := range steps {
		switch step.Outcome {
		case outbox.StepDelivered:
			t.add(step.At, good, fmt.Sprintf("%s delivered to %s by a retry", step.Type, step.Sink), step.Reason)
		case outbox.StepDropped:
			t.add(step.At, plain, fmt.Sprintf("%s dropped at %s", step.Type, step.Sink), step.Reason)
		default:
			t.add(step.At, warn, fmt.Sprintf("%s parked at %s", step.Type, step.Sink), step.Reason)
		}
	}
	for _, p := range parked { // an earlier release parks without a step
		if !slices.ContainsFunc(steps, func(s outbox.ParkedStep) bool { return s.Sink == p.Sink && s.Cursor == p.Event.Cursor }) {
			t.add(p.At, warn, fmt.Sprintf("%s parked at %s", p.Event.Type, p.Sink), p.Reason)
		}
	}
}

func (t *timeline) addOutbound(m *admin.Message, title, link string) {
	*t = append(*t, line{At: m.StoredAt, Tone: busy, Title: title + " to " + string(m.Partner), Detail: describe(m), Link: link})
	t.add(m.CollectedAt, good, "Downloaded by "+string(m.Partner), "")
	t.add(m.AcknowledgedAt, good, "Confirmed by "+string(m.Partner), "")
}

func (t *timeline) addTransaction(tx *admin.TransactionDetail, replyShown bool) {
	t.add(tx.CreatedAt, busy, "Request from "+string(tx.Caller), strings.TrimSpace(tx.Method+" "+tx.Path))
	for i, step := range tx.Steps {
		switch replied := tx.Reply == relay.ReplySent && i == len(tx.Steps)-1; {
		case replied && replyShown:
		case replied:
			t.add(step.At, busy, "Reply published to "+tx.Partner, step.Reason)
		case step.Note:
			t.add(step.At, plain, "Still "+string(step.State), step.Reason, audit.LedgerResolve, audit.LedgerReverse)
		default:
			t.addStep(tx, step)
		}
	}
}

func (t *timeline) addStep(tx *admin.TransactionDetail, step relay.Step) {
	var title string
	tone, causes := stateTone(step.State), []audit.Action{audit.LedgerSettle, audit.LedgerCancel, audit.LedgerResolve}
	switch step.State {
	case relay.Sent:
		title, causes = fmt.Sprintf("Attempt %d at %s", step.Attempt, tx.Target), []audit.Action{audit.LedgerReprocess}
	case relay.Unknown:
		title, causes = fmt.Sprintf("UNKNOWN: attempt %d may have been executed", step.Attempt), nil
	case relay.Pending:
		title = "PENDING: the backend has taken it, and will decide later"
	case relay.Failed:
		title = "FAILED: not executed"
		if step.Attempt > 0 {
			title = fmt.Sprintf("FAILED: attempt %d was not executed", step.Attempt)
		}
	case relay.Received:
		title = "RECEIVED: waiting to be sent"
	default:
		title, tone = "DONE: "+admin.OutcomeInWords(tx.Outcome), stateBadge(tx.Transaction).Tone
		if tx.Status != 0 {
			title += fmt.Sprintf(" (HTTP %d, code %s)", tx.Status, tx.Code)
		}
	}
	t.add(step.At, tone, title, step.Reason, causes...)
}
