package admin

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

// Transaction is a ledger entry without its bodies, as operators see it. Its caller
// sees only the embedded part.
type Transaction struct {
	wire.Transaction
	// Denied marks a PENDING one that the target's lookup calls absent.
	Denied bool `json:"denied,omitempty"`
	// NeedsCaller marks an unfinished one that the hub cannot send again, since it
	// has not stored all of the request.
	NeedsCaller bool `json:"needsCaller,omitempty"`
	// Fields are the values of its index fields. Only a Reader who can act is given them.
	Fields relay.Fields `json:"fields,omitempty"`
	// Seq names the entry in a few bytes, where a GUID may take hundreds.
	Seq int64 `json:"-"`
	// readAt is the database's clock at the read.
	readAt time.Time
	stuck  bool
}

// TransactionOf describes an entry, without its fields.
func (s *Service) TransactionOf(e *relay.Entry) Transaction {
	t := Transaction{Denied: e.Denied, Seq: e.Seq, readAt: e.Now, Transaction: wire.Transaction{
		GUID: e.GUID, State: e.State, Code: e.Code, Outcome: e.Class, Attempts: e.Attempts, Target: e.Target, Caller: e.Caller,
		Method: e.Request.Method, Path: e.Request.Path, Reason: e.Reason, SettledBy: e.SettledBy,
		WillRetry: s.Ledger.WillRetry(e), Reversing: e.Reversal == relay.ReversalBegun,
		CreatedAt: e.CreatedAt, UpdatedAt: e.UpdatedAt, SentAt: e.SentAt, ResolveAfter: e.ResolveAfter,
	}}
	t.NeedsCaller = e.State != relay.Done && e.State != relay.Pending && s.Ledger.NeedsCaller(e)
	s.explainWait(&t)
	if e.Answer != nil {
		t.Status = e.Answer.Status
	}
	if r := e.Routing; r != nil {
		t.Route, t.Partner, t.Reply = r.Route, r.Partner, r.Reply
	}
	return t
}

// StateInWords is the state, with the mark that changes what it means.
func (t Transaction) StateInWords() string {
	return string(t.State) + onlyIf(t.Reversing, ", reversing") + onlyIf(t.Denied, ", denied")
}

// View is a place where people read about a transaction.
type View int

// The views. A fact that names none is in both.
const (
	InCommand View = iota + 1
	InConsole
)

// Fact is one line about a transaction or an approval. Its Text is blank if there is nothing to tell.
type Fact struct {
	Name string `json:"name"`
	Text string `json:"text"`
	only View
}

// Facts returns what `ledger show` or the console's page says of a transaction, in
// that order. The page has less, since its heading and timeline tell the rest.
func (t Transaction) Facts(view View) []Fact {
	resolveAfter := onlyIf(t.State == relay.Unknown, TimeText(t.ResolveAfter))
	facts := slices.DeleteFunc([]Fact{
		{"GUID", string(t.GUID), InCommand},
		{"State", t.StateInWords(), InCommand},
		{Name: "Outcome", Text: OutcomeInWords(t.Outcome)},
		{Name: "Code", Text: string(t.Code)},
		{"Reason", t.Reason, InCommand},
		{"Latest", t.Reason, InConsole},
		{"Next", onlyIf(t.WillRetry, "the hub will send it by itself"), InCommand},
		{"Next", onlyIf(t.NeedsCaller && t.State == relay.Failed, "only its caller can send it again"), InCommand},
		{Name: "Target", Text: string(t.Target)},
		{Name: "Caller", Text: string(t.Caller)},
		{Name: "Request", Text: t.Method + " " + t.Path},
		{Name: "Attempts", Text: strconv.Itoa(t.Attempts)},
		{"Answer", onlyIf(t.Status != 0, strconv.Itoa(t.Status)), InCommand},
		{"Last sent", TimeText(t.SentAt), InConsole},
		{"Resolve after", resolveAfter, InConsole},
		{Name: "Settled by", Text: string(t.SettledBy)},
		{"Route", t.Route, InCommand},
		{"Partner", t.Partner, InCommand},
		{Name: "Reply", Text: string(t.Reply)},
		{"Created", TimeText(t.CreatedAt), InCommand},
		{"Sent", TimeText(t.SentAt), InCommand},
		{"Updated", TimeText(t.UpdatedAt), InCommand},
		{"Resolve after", resolveAfter, InCommand},
	}, func(f Fact) bool { return f.only != 0 && f.only != view })
	if view == InCommand {
		for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
			facts = append(facts, Fact{Name: "Field " + name, Text: t.Fields[name]})
		}
	}
	return facts
}

// TimeText is how the commands print a time. It is blank for the zero time.
func TimeText(t time.Time) string { return onlyIf(!t.IsZero(), t.UTC().Format(time.RFC3339)) }

func onlyIf(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}

var outcomeWords = map[relay.Class]string{
	relay.ClassApproved:  "the backend approved it",
	relay.ClassDeclined:  "the backend declined it",
	relay.ClassCancelled: "cancelled, the backend never ran it",
	relay.ClassReversed:  "reversed, whatever the backend did is undone",
	relay.ClassExecuted:  "the backend ran it, and the hub cannot tell whether it approved",
}

// OutcomeInWords says what the backend did with a DONE transaction.
func OutcomeInWords(outcome relay.Class) string { return outcomeWords[outcome] }

// Wire is the header and body of a request or an answer.
type Wire struct {
	Header relay.Header `json:"header,omitempty"`
	Content
	// TooLarge marks an answer whose body was not kept.
	TooLarge bool `json:"tooLarge,omitempty"`
}

// TransactionDetail is a transaction with its history.
type TransactionDetail struct {
	Transaction
	// History holds the moves that had a reason, oldest first. A request that
	// went well at once has none.
	History []relay.Step `json:"history"`
	// Steps holds all moves: those of History, and those that went well.
	Steps []relay.Step `json:"steps"`
	// Request and Answer are shown only on request, which is audited.
	Request *Wire `json:"request,omitempty"`
	Answer  *Wire `json:"answer,omitempty"`
}

// Transaction returns one transaction, or relay.ErrNotFound.
func (r *Reader) Transaction(ctx context.Context, guid relay.GUID, withBodies bool) (TransactionDetail, error) {
	if err := CheckOperator(r.principal); err != nil && withBodies {
		return TransactionDetail{}, err
	}
	entry, err := r.Store.EntryGet(ctx, guid)
	if err != nil {
		return TransactionDetail{}, err
	}
	steps, err := r.Store.EntrySteps(ctx, entry.Seq)
	detail := TransactionDetail{Transaction: r.TransactionOf(&entry), History: append([]relay.Step{}, steps...), Steps: entry.History(steps)}
	if err != nil || !withBodies {
		return detail, err
	}
	if err := r.Store.AuditAppend(ctx, audit.Entry{Actor: r.principal.Subject, Action: audit.LedgerReadBody, Subject: string(guid)}); err != nil {
		return TransactionDetail{}, err
	}
	detail.Request = &Wire{Header: entry.Request.Header, Content: ContentOf(entry.Request.Body)}
	if answer := entry.Answer; answer != nil {
		detail.Answer = &Wire{answer.Header, ContentOf(answer.Body), answer.TooLarge}
	}
	return detail, nil
}
