package admin

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
)

// ExampleID stands for a message id in the commands' help.
const ExampleID = "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11"

var messageActions = []*Action{Rescan.Action, RescanSpan.Action, Release.Action, MarkSeen.Action, Erase.Action}

// Rescan asks the scanner about an inbound message again.
var Rescan = defineOnSubject(Action{
	Name: "rescan", Path: "/messages/{messageId}/rescan", On: OnMessage, Audit: audit.MessageRescan, Past: "had it scanned again",
	Approve: []config.ApprovalWord{config.ApproveRescan},
	Command: Command{
		Group: "messages", Use: "rescan (ID | --since D)", Short: "Ask the scanner again about an inbound message, or about all of a span of time",
		Long: `Ask the scanner again about an inbound message, or about all of a span of time that still have a payload.

A span is scanned from its oldest message on. The command counts the verdicts and names the threats.
It exits with 6 if some scan gave no verdict, and then says how to go on.`,
		Example: "  waybill messages rescan " + ExampleID + ` --reason "raised MaxFileSize"
  waybill messages rescan --since 3d --reason "new signatures"`,
	},
	Rows: []RowAction{{
		Title: "Rescan", LetsThrough: true, Label: "{verdict}", Done: "The scanner says {verdict}, and the message is {status}. {detail}",
		Effect: "The scanner is asked again. A clean verdict lets the message through; a threat blocks it for good.",
		fitsMessage: func(s *Service, m Message) bool {
			return s.Scanner().CanRescan && m.ScanStatus != exchange.ThreatsFound && !m.Waits()
		},
	}},
}, func(ctx context.Context, v invocation) (Rescanned, error) {
	m, verdict, err := v.Exchange.Rescan(ctx, v.messageID(), v.intent)
	return Rescanned{messageOf(&m, nil), verdict.Status, verdict.Reason}, err
})

// Release lets an inbound message through whose scan has failed, or accepts a file
// that waits as whole.
var Release = defineOnRows(Action{
	Name: "release", Path: "/messages/{messageId}/release", On: OnMessage, NeedsReason: true, Audit: audit.MessageRelease, Past: "released it",
	Approve: []config.ApprovalWord{config.ApproveRelease},
	Command: Command{
		Group: "messages", Use: "release ID --reason TEXT", Short: "Let a message without a verdict through unscanned, or accept a waiting file as whole",
		Long: `Let a message without a verdict through unscanned, as NOT_SCANNED.

A file that is WAITING is accepted as whole instead, and goes on like any upload: to the scanner, if scanning is on.`,
		Example: "  waybill messages release " + ExampleID + ` --reason "checked offline, ticket 4711"`, Done: "{subject} is released, as {status}.",
	},
	Rows: []RowAction{{
		Title: "Release unscanned", Final: true, OnlyHeld: true, LetsThrough: true, Label: "Released", Done: "The message is released.",
		Effect:      "The message becomes NOT_SCANNED. Applications and routes get it without a verdict, so it may hold malware.",
		fitsMessage: func(s *Service, m Message) bool { return !m.Waits() && s.Exchange.Releasable(m.ScanStatus) },
		apply:       releaseRow(releaseUnscanned),
	}, {
		Name: "release-waiting", Title: "Release as whole", Final: true, OnlyHeld: true, LetsThrough: true,
		Label: "Released", Done: "The file is released, and is now {status}.",
		Effect:      "The file counts as whole, and goes on like any upload: to the scanner, if scanning is on, and then to its route. If it was cut short, the backend gets only a part.",
		fitsMessage: func(_ *Service, m Message) bool { return m.Waits() },
		apply:       releaseRow(releaseWaiting),
	}},
}, func(request *WithReason, _ error) (*WithReason, error) {
	return request, nil
}, func(ctx context.Context, v invocation, _ *WithReason) (Message, error) {
	return v.release(ctx)
}, func(ctx context.Context, v invocation, _ *WithReason) (draft, error) {
	m, err := v.chosenMessage(ctx, RowAction{})
	if err != nil {
		return draft{}, err
	}
	return v.pinNamed(ctx, v.action.Rows[releaseFormOf(m)], []job.Row{v.Row}, nil)
})

// releaseForm is a place in the Rows of Release.
type releaseForm int

const (
	releaseUnscanned releaseForm = iota
	releaseWaiting
)

func releaseFormOf(m *Message) releaseForm {
	if m.Waits() {
		return releaseWaiting
	}
	return releaseUnscanned
}

// releaseRow refuses a row of the other form, since the operator has agreed to another effect.
func releaseRow(form releaseForm) func(context.Context, invocation) (job.Result, error) {
	return func(ctx context.Context, v invocation) (job.Result, error) {
		action := v.action.Rows[form]
		m, err := v.chosenMessage(ctx, action)
		if err != nil {
			return job.Result{}, err
		}
		if releaseFormOf(m) != form {
			return job.Result{}, refused("%s, and %s does not apply to it", m.stateInWords(), action.Name)
		}
		released, err := v.release(ctx)
		return ResultOf(released), err
	}
}

func (v invocation) release(ctx context.Context) (Message, error) {
	m, err := v.Exchange.Release(ctx, v.messageID(), v.intent)
	return messageOf(&m, nil), err
}

// MarkSeen takes a threat or a failed scan off the overview, until its status
// changes. The gate goes on holding it.
var MarkSeen = defineOnSubject(Action{
	Name: "seen", Path: "/messages/{messageId}/seen", On: OnMessage, Audit: audit.MessageSeen, Past: "marked it as seen",
	Approve: []config.ApprovalWord{config.ApproveSeen},
	Command: Command{
		Group: "messages", Use: "seen ID", Short: "Take a threat or a failed scan off the overview; the gate goes on holding it",
		Example: "  waybill messages seen " + ExampleID + ` --reason "told the partner"`, Done: "{subject} is marked as seen, and stays {status}.",
	},
	Rows: []RowAction{{
		Title: "Mark as seen", OnlyHeld: true, Label: "Seen", Done: "The message is marked as seen, and stays {status}.",
		Effect:      "The message leaves the overview, unless its scan status changes. The gate goes on holding it, and it stays in the list of messages.",
		fitsMessage: func(_ *Service, m Message) bool { return canBeSeen(m.ScanStatus) && !m.Seen },
	}},
}, func(ctx context.Context, v invocation) (Message, error) {
	m, err := v.chosenMessage(ctx, v.action.Rows[0])
	if err != nil {
		return Message{}, err
	}
	if !canBeSeen(m.ScanStatus) {
		return Message{}, refused("it is %s, and only a threat or a failed scan is marked as seen", cmp.Or(m.ScanStatus, "without a status"))
	}
	m.Seen = true
	return *m, v.Store.AuditAppend(ctx, *v.intent.Entry(v.action.Audit, v.Subject, string(m.ScanStatus)))
})

// canBeSeen reports whether a message of this status can be marked as seen. These
// are the items of the overview that may rightly stay as they are until they expire.
func canBeSeen(status exchange.ScanStatus) bool {
	return status == exchange.ThreatsFound || status == exchange.ScanFailed
}

// Rescanned answers a rescan. The verdict may have left the message as it was.
type Rescanned struct {
	Message
	Verdict       exchange.ScanStatus `json:"verdict"`
	VerdictReason string              `json:"verdictReason,omitempty"`
}

func (v invocation) messageID() exchange.MessageID { return exchange.MessageID(v.Subject) }

// chosenMessage returns the subject, unless its scan status has changed since it was chosen.
func (v invocation) chosenMessage(ctx context.Context, action RowAction) (*Message, error) {
	if v.checked != nil {
		return v.checked, nil
	}
	m, err := v.message(ctx, cmp.Or(v.Direction, exchange.Inbound), v.messageID())
	if err == nil && action.EitherDirection && v.Direction == "" {
		var outbound *Message
		if outbound, err = v.message(ctx, exchange.Outbound, v.messageID()); outbound != nil && m != nil {
			return nil, refused("an inbound and an outbound message have this id: name the direction")
		}
		m = cmp.Or(m, outbound)
	}
	if err != nil || m == nil {
		return nil, cmp.Or(err, exchange.ErrNotFound)
	}
	if v.ScanStatus != "" && v.ScanStatus != m.ScanStatus && !m.Erased() {
		return nil, refused("it was chosen as %.32s, but has become %s: look at it again", v.ScanStatus, m.ScanStatus)
	}
	return m, nil
}
