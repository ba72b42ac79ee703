package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// Kind is what an action works on.
type Kind string

// The kinds of subject. An event is named by its sink and a cursor.
const (
	OnTransaction Kind = "transaction"
	OnMessage     Kind = "message"
	OnTarget      Kind = "target"
	OnSink        Kind = "sink"
	OnEvent       Kind = "event"
)

// Parse returns a subject of this kind as the stores spell it.
func (k Kind) Parse(text string) (string, error) {
	switch {
	case k == OnTransaction:
		guid, err := relay.ParseGUID(text)
		return string(guid), err
	case k == OnMessage:
		id, err := wire.ParseMessageID(text)
		if err != nil {
			return "", invalid("the message id is %v", err)
		}
		return string(id), nil
	case k == "" && text != "":
		return "", invalid("this action takes no subject")
	}
	return strings.TrimSpace(text), nil
}

// RowAction is an action as a job applies it to one row, and as the console offers it.
type RowAction struct {
	// Name and On are the action's, unless they are set.
	Name job.Action
	On   Kind
	// Effect is what the operator agrees to, and Final marks what cannot be taken back.
	Title, Effect string
	Final         bool
	// Label and Done tell the result, unless that is a change of a transaction.
	// Later marks a result that only begins the work.
	Label, Done Words
	Later       bool

	// States are those of the transactions that it fits, and reversal narrows that.
	States   []relay.State
	reversal reversalRule
	// afterWait marks one that waits until the backend can no longer execute an UNKNOWN
	// request. The others mark one that asks the lookup, sends a reversal or begins an attempt.
	afterWait, needsLookup, reverses, sends bool
	// alsoApprove has words of operators.approve beside its action's.
	alsoApprove []config.ApprovalWord
	// wordsFor, if set, gives all its words, where they depend on the rows.
	wordsFor func(*Reader, context.Context, []job.Row) ([]config.ApprovalWord, error)
	// NeedsAttempt and NeedsAnswer refuse a job that lacks them.
	NeedsAttempt, NeedsAnswer bool

	// OnlyHeld marks one that fits only messages which the gate holds, and no
	// longer afterwards. LetsThrough marks one that can end that hold.
	OnlyHeld, LetsThrough bool
	// EitherDirection marks one that works on outbound messages too.
	EitherDirection bool

	// At most one of these says which items it fits. An action on events without
	// fitsSink is for parked events.
	fitsMessage func(*Service, Message) bool
	fitsTarget  func(Target) bool
	fitsSink    func(Sink) bool

	// apply does the work on one row, and commits the row's own audit entry with it.
	apply func(context.Context, invocation) (job.Result, error)
	of    *Action
}

// RowActions lists the forms of all actions for jobs and the console.
var RowActions = func() (all []RowAction) {
	for _, action := range subjectActions {
		all = append(all, action.Rows...)
	}
	return all
}()

// RowActionNamed returns the zero RowAction for a name that it does not know,
// such as that of a job which a later release has started.
func RowActionNamed(name job.Action) RowAction {
	if i := slices.IndexFunc(RowActions, func(a RowAction) bool { return a.Name == name }); i >= 0 {
		return RowActions[i]
	}
	return RowAction{}
}

// Offer is an action that fits an item, with the row that names the item as it is now.
type Offer struct {
	RowAction
	Row job.Row
}

// Item is what a row can stand for: a Transaction, Message, Target, Sink or Parked.
type Item interface {
	// fit reports whether an action suits the item. The row names the item, with
	// what must not have changed when the action runs.
	fit(*Service, RowAction) (row job.Row, fits bool)
}

// Parked is a parked event as an Item.
type Parked outbox.Parked

// Offers returns what can be done with an item.
func (s *Service) Offers(item Item) (offers []Offer) {
	for _, action := range RowActions {
		if row, fits := item.fit(s, action); fits {
			offers = append(offers, Offer{action, row})
		}
	}
	return offers
}

// Fits foresees whether an action will work on an item. The work itself has the last word.
func (s *Service) Fits(a RowAction, item Item) bool {
	_, fits := item.fit(s, a)
	return fits
}

func (m Message) fit(s *Service, a RowAction) (job.Row, bool) {
	row := job.Row{Subject: string(m.ID), ScanStatus: m.ScanStatus}
	if a.EitherDirection {
		row.Direction = m.Direction
	}
	return row, m.HasPayload() && (a.EitherDirection || m.Direction == exchange.Inbound) && a.fitsMessage != nil && a.fitsMessage(s, m)
}

func (t Target) fit(_ *Service, a RowAction) (job.Row, bool) {
	return job.Row{Subject: string(t.Name)}, a.fitsTarget != nil && a.fitsTarget(t)
}

func (s Sink) fit(_ *Service, a RowAction) (job.Row, bool) {
	row := job.Row{Subject: string(s.Name)}
	if a.On == OnEvent && s.HeldBy != nil {
		row.Cursor = s.HeldBy.Cursor
	}
	return row, a.fitsSink != nil && a.fitsSink(s)
}

func (p Parked) fit(_ *Service, a RowAction) (job.Row, bool) {
	return job.Row{Subject: string(p.Sink), Cursor: p.Event.Cursor}, a.OnParked()
}

// OnParked reports whether the action's rows are parked events.
func (a RowAction) OnParked() bool { return a.On == OnEvent && a.fitsSink == nil }

// checkMembers refuses a row that lacks what the action needs, or has what it would ignore.
func (a RowAction) checkMembers(row job.Row) error {
	switch {
	case strings.TrimSpace(row.Subject) == "":
		return errors.New("subject is missing")
	case row.Attempt == nil && a.NeedsAttempt:
		return errors.New("attempt is missing: name the one that the backend was asked about")
	case row.Cursor == 0 && a.On == OnEvent:
		return errors.New("cursor is missing")
	case row.Attempt != nil && a.On != OnTransaction, row.ScanStatus != "" && a.On != OnMessage, row.Cursor != 0 && a.On != OnEvent,
		row.Direction != "" && !a.EitherDirection:
		return fmt.Errorf("it has a member that does not apply to the action %s", a.Name)
	case row.Direction != "" && row.Direction != exchange.Inbound && row.Direction != exchange.Outbound:
		return errors.New("direction must be inbound or outbound")
	}
	return nil
}

// applyTo works on the invocation's row. A transaction that the ledger skips counts as refused.
func (a RowAction) applyTo(ctx context.Context, v invocation) (result job.Result, err error) {
	if a.On == OnTransaction || a.On == OnMessage {
		if v.Subject, err = a.On.Parse(v.Subject); err != nil {
			return result, err
		}
	}
	result, err = a.apply(ctx, v)
	if change := result.Change; err == nil && change != nil && change.Skipped {
		err = refused("it is %s, and this did nothing: %s", change.State, change.Reason)
	}
	return result, err
}

// checkRow refuses a row that has moved on since the operator chose it.
//
// A transaction's attempt is checked a moment before the ledger reads the entry.
// An attempt that begins and fails in between was not executed either.
func (v *invocation) checkRow(ctx context.Context, action RowAction) (err error) {
	switch v.action.On {
	case OnMessage:
		v.checked, err = v.chosenMessage(ctx, action)
		return err
	case OnTransaction:
		entry, err := v.Store.EntryGet(ctx, v.guid())
		return cmp.Or(err, v.checkAttempt(&entry))
	}
	return nil
}

func (v *invocation) checkAttempt(entry *relay.Entry) error {
	if v.Attempt != nil && *v.Attempt != entry.Attempts {
		return refused("it was chosen at attempt %d, but the latest is attempt %d: look at it again", *v.Attempt, entry.Attempts)
	}
	return nil
}

// ResultOf returns what a job keeps of the result of an action on a subject.
func ResultOf(out any) job.Result {
	switch out := out.(type) {
	case relay.Change:
		return job.Result{Change: &out}
	case Message:
		return job.Result{ScanStatus: out.ScanStatus}
	case Rescanned:
		return job.Result{ScanStatus: out.ScanStatus, Verdict: out.Verdict, Detail: out.VerdictReason}
	case Paused:
		if len(out.Pauses) > 1 {
			return job.Result{Detail: "it was paused already, by " + out.Pauses[0].Actor + ", and a resume ends all its pauses"}
		}
	}
	return job.Result{}
}

// changed makes a row's result of what the ledger returns.
func changed(change relay.Change, err error) (job.Result, error) {
	return job.Result{Change: &change}, err
}

// Words tell people of a result. They may hold {subject}, {status}, {verdict} and {detail}.
type Words string

// For fills in the words.
func (w Words) For(subject string, r job.Result) string {
	return strings.NewReplacer("{subject}", subject, "{status}", string(r.ScanStatus), "{verdict}", string(r.Verdict), "{detail}", r.Detail).Replace(string(w))
}

// logged returns a subject as a log may show it. A sink's name can be a URL with a secret.
func (k Kind) logged(subject string) string {
	if k == OnSink || k == OnEvent {
		return outbox.SinkName(subject).Label()
	}
	return subject
}
