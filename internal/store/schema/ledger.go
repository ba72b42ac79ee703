package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
)

// Entry is a row of the ledger, without headers and bodies.
//
// To store a further field, add its column in a migration of each database and
// one line here. Both stores then insert and read it, and a move to PostgreSQL
// copies it. If a [relay.Move] sets it, add a line to [MoveSets] too. If it holds
// anything of a request or an answer, package sealed must encrypt it.
var Entry = slices.Concat(
	column.List[relay.Entry]{
		column.Int("seq", func(e *relay.Entry) *int64 { return &e.Seq }).Managed(),
		column.Name("guid", func(e *relay.Entry) *relay.GUID { return &e.GUID }),
		column.Name("target", func(e *relay.Entry) *relay.TargetName { return &e.Target }),
		column.Name("caller", func(e *relay.Entry) *relay.Caller { return &e.Caller }),
		column.Hash("fingerprint", func(e *relay.Entry) *relay.Fingerprint { return &e.Fingerprint }),
		column.Name("state", func(e *relay.Entry) *relay.State { return &e.State }),
		column.Prose("code", func(e *relay.Entry) *relay.Code { return &e.Code }),
		column.Name("outcome", func(e *relay.Entry) *relay.Class { return &e.Class }).Managed(),
		column.Prose("reason", func(e *relay.Entry) *string { return &e.Reason }),
		column.Int("attempts", func(e *relay.Entry) *int { return &e.Attempts }),
		column.Bool("async", func(e *relay.Entry) *bool { return &e.Async }),
		column.Bool("partial", func(e *relay.Entry) *bool { return &e.Partial }),
		column.Bool("was_unknown", func(e *relay.Entry) *bool { return &e.WasUnknown }).Managed(),
		column.Name("reversal", func(e *relay.Entry) *relay.Reversal { return &e.Reversal }),
		column.Bool("denied", func(e *relay.Entry) *bool { return &e.Denied }).Managed(),
		column.Name("method", func(e *relay.Entry) *string { return &e.Request.Method }),
		column.Name("path", func(e *relay.Entry) *string { return &e.Request.Path }),
		column.Int("postponed", func(e *relay.Entry) *int { return &e.Postponed }).Managed(),
		column.Name("settled_by", func(e *relay.Entry) *relay.Settler { return &e.SettledBy }).Managed(),
		column.Document("routing", func(e *relay.Entry) **relay.Routing { return &e.Routing }, func(e *relay.Entry) bool { return e.Routing == nil }),
		column.Bytes("sealed_head", func(e *relay.Entry) *[]byte { return &e.Sealed.Head }),
		column.Bool("request_sealed", func(e *relay.Entry) *bool { return &e.Sealed.Request }),
		column.Bool("answer_sealed", func(e *relay.Entry) *bool { return &e.Sealed.Answer }).Managed(),
		column.Clock(func(e *relay.Entry) *time.Time { return &e.Now }),
	},
	EntryTimes,
	entryFields,
	column.Optional(func(e *relay.Entry) **relay.Answer { return &e.Answer }, answerHead...),
	column.Within(func(e *relay.Entry) *relay.Routing { return e.Routing },
		column.Name("reply", func(r *relay.Routing) *relay.ReplyState { return &r.Reply }).Managed()),
)

// AsInserted returns an entry without what an insert does not keep. Its Routing is a copy.
func AsInserted(e relay.Entry) relay.Entry {
	e.Class, e.SettledBy, e.Answer, e.Sealed.Answer, e.Postponed = "", "", nil, false, 0
	e.WasUnknown, e.Denied = false, false
	if len(e.Fields) == 0 {
		e.Fields = nil
	}
	e.Routing = groupcommit.Clone(e.Routing)
	return e
}

// EntryTimes are the columns of [Entry] that the database's clock sets.
var EntryTimes = column.List[relay.Entry]{
	column.Time("created_at", func(e *relay.Entry) *time.Time { return &e.CreatedAt }).Managed(),
	column.Time("updated_at", func(e *relay.Entry) *time.Time { return &e.UpdatedAt }).Managed(),
	column.Time("sent_at", func(e *relay.Entry) *time.Time { return &e.SentAt }).Managed().OrNull(),
	column.Time("deadline", func(e *relay.Entry) *time.Time { return &e.Deadline }).Managed().OrNull(),
	column.Time("resolve_after", func(e *relay.Entry) *time.Time { return &e.ResolveAfter }).Managed().OrNull(),
	column.Time("next_at", func(e *relay.Entry) *time.Time { return &e.NextAt }).Managed(),
}

// EntryRequest and EntryAnswer follow [Entry] where headers and bodies are wanted.
// SQLite keeps them in tables of their own, which a query must join.
var (
	EntryRequest = column.Within(func(e *relay.Entry) *relay.Request { return &e.Request }, requestContent...)
	EntryAnswer  = column.Within(func(e *relay.Entry) *relay.Answer { return e.Answer }, answerContent...)
)

var (
	answerHead = column.List[relay.Answer]{
		column.Int("status", func(a *relay.Answer) *int { return &a.Status }).InPostgres("answer_status").Managed(),
		column.Bool("too_large", func(a *relay.Answer) *bool { return &a.TooLarge }).InPostgres("answer_too_large").Managed(),
	}
	answerContent = column.List[relay.Answer]{
		header("entry_answer.header", func(a *relay.Answer) *relay.Header { return &a.Header }).InPostgres("answer_header"),
		column.Bytes("entry_answer.body", func(a *relay.Answer) *[]byte { return &a.Body }).InPostgres("answer_body"),
	}
	requestContent = column.List[relay.Request]{
		header("entry_request.header", func(r *relay.Request) *relay.Header { return &r.Header }).InPostgres("request_header"),
		column.Bytes("entry_request.body", func(r *relay.Request) *[]byte { return &r.Body }).InPostgres("request_body"),
	}
)

func header[R any](name string, at func(*R) *relay.Header) column.Column[R] {
	return column.Field(name, column.KindBytes, at,
		func(h *relay.Header) column.Value { return column.Value{Bytes: h.Encode()} },
		func(v column.Value) relay.Header { return relay.DecodeHeader(v.Bytes) })
}

// MoveSets are the columns of [Entry] that every move overwrites with a field of its own.
var MoveSets = column.List[relay.Move]{
	column.Name("state", func(m *relay.Move) *relay.State { return &m.To }),
	column.Prose("code", func(m *relay.Move) *relay.Code { return &m.Code }),
	column.Name("outcome", func(m *relay.Move) *relay.Class { return &m.Class }),
	column.Prose("reason", func(m *relay.Move) *string { return &m.Reason }),
	column.Name("settled_by", func(m *relay.Move) *relay.Settler { return &m.SettledBy }),
}

// Move is what both stores' statements take from a move: [MoveSets], the guard,
// and what each of them applies by SQL of its own.
var Move = slices.Concat(
	MoveSets,
	column.List[relay.Move]{
		column.Int("seq", func(m *relay.Move) *int64 { return &m.Seq }),
		column.Name("guid", func(m *relay.Move) *relay.GUID { return &m.GUID }),
		column.Int("attempt", func(m *relay.Move) *int { return &m.Attempt }),
		column.Param("from_states", column.KindProse, fromStates),
		column.Name("from_reversal", func(m *relay.Move) *relay.Reversal { return &m.FromReversal }),
		column.Param("to_reversal", column.KindName, toReversal),
		column.Bool("partial", func(m *relay.Move) *bool { return &m.Partial }),
		column.Bool("after_resolve", func(m *relay.Move) *bool { return &m.AfterResolve }),
		column.Time("unsent", func(m *relay.Move) *time.Time { return &m.Unsent }).OrNull(),
		column.Bool("make_async", func(m *relay.Move) *bool { return &m.MakeAsync }),
		column.Bool("sealed", func(m *relay.Move) *bool { return &m.Sealed }),
		column.Bool("drop_body", func(m *relay.Move) *bool { return &m.DropBody }),
	},
	column.Within(func(m *relay.Move) *relay.Answer { return m.Answer }, slices.Concat(answerHead, answerContent)...),
	column.Within(func(m *relay.Move) *relay.Request { return m.Request }, requestContent...),
)

// fromStates lists the guard's states with a space after each.
func fromStates(m *relay.Move) column.Value {
	var names strings.Builder
	names.Grow(len(m.From) * len(relay.Received+" ")) // the longest name
	for _, state := range m.From {
		names.WriteString(string(state))
		names.WriteByte(' ')
	}
	return column.Value{Text: names.String()}
}

// toReversal gives "keep" for a move that leaves the entry's as it is.
func toReversal(m *relay.Move) column.Value {
	if m.Reversal == nil {
		return column.Value{Text: "keep"}
	}
	return column.Value{Text: string(*m.Reversal)}
}

// EntryStep is one step of an entry's history.
var EntryStep = column.List[relay.Step]{
	column.Time("at", func(s *relay.Step) *time.Time { return &s.At }).Managed(),
	column.Name("state", func(s *relay.Step) *relay.State { return &s.State }),
	column.Int("attempt", func(s *relay.Step) *int { return &s.Attempt }),
	column.Prose("reason", func(s *relay.Step) *string { return &s.Reason }),
}

// EntryBacklog is a row of the query that counts unfinished entries.
var EntryBacklog = column.List[relay.Backlog]{
	column.Name("target", func(b *relay.Backlog) *relay.TargetName { return &b.Target }),
	column.Name("state", func(b *relay.Backlog) *relay.State { return &b.State }),
	column.Int("total", func(b *relay.Backlog) *int { return &b.Count }),
	column.Int("total_reversing", func(b *relay.Backlog) *int { return &b.Reversing }),
	column.Int("total_denied", func(b *relay.Backlog) *int { return &b.Denied }),
	column.Age("oldest", func(b *relay.Backlog) *time.Duration { return &b.Oldest }),
}

// Traffic is a row of the query that counts entries over time. That must
// select from rows which have the columns state, class and status, the answer's.
var Traffic = column.List[relay.Traffic]{
	column.Time("start", func(t *relay.Traffic) *time.Time { return &t.Start }),
	column.Name("state", func(t *relay.Traffic) *relay.State { return &t.State }),
	column.Name("class", func(t *relay.Traffic) *relay.Class { return &t.Class }),
	column.Bool("declined", func(t *relay.Traffic) *bool { return &t.Declined }),
	column.Int("total", func(t *relay.Traffic) *int { return &t.Count }),
}.Computing(column.SQL{
	"declined": `class IN ('declined', 'cancelled', 'reversed') OR class = 'executed' AND coalesce(status >= 400, false)`,
	"total":    `count(*)`,
})

// EntryClass returns the SQL for [relay.Entry.Class], given the name of the column
// with the answer's status. A row of an earlier release has no outcome.
func EntryClass(status string) string {
	return `CASE WHEN state <> 'DONE' OR outcome <> '' THEN outcome
		WHEN ` + status + ` IS NULL THEN 'cancelled' WHEN code = 'B200' THEN 'declined' ELSE 'executed' END`
}

// EntryPending and EntryReversible are the conditions of two indexes in both
// databases, and ReversalDue is the last column of the second.
const (
	EntryPending    = `state = 'PENDING'`
	EntryReversible = `state = 'UNKNOWN' AND reversal <> ''`
	ReversalDue     = `(CASE reversal WHEN 'begun' THEN next_at ELSE resolve_after END)`
)
