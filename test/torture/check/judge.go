package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Rule names one way to break a promise.
type Rule string

// The rules.
const (
	Lost          Rule = "lost message"
	Altered       Rule = "altered message"
	Invented      Rule = "message that nobody sent"
	LostEntry     Rule = "lost transaction"
	LostAck       Rule = "lost acknowledgement"
	WrongReply    Rule = "wrong reply"
	OddAnswer     Rule = "answer outside the contract"
	TwoContents   Rule = "two owners or contents"
	FalseConflict Rule = "identical retry refused"
	WrongOwner    Rule = "wrong owner"
	InfectedOut   Rule = "infected bytes let through"
	UnscannedOut  Rule = "bytes let through before the verdict"
	WrongVerdict  Rule = "wrong verdict"
	MissingEvent  Rule = "missing event"
	EarlyEvent    Rule = "event before its commit"
	FalseEvent    Rule = "event without a cause"
	Skipped       Rule = "skipped message"
	SkippedEvent  Rule = "skipped event"
	NotServed     Rule = "listed but not served"
	Twice         Rule = "executed twice"
	WrongRequest  Rule = "two requests under one GUID"
	FalseFailed   Rule = "executed but called not executed"
	FalseDone     Rule = "DONE without the bank's answer"
	DoneChanged   Rule = "DONE changed"
	FalseTaken    Rule = "PENDING without the bank's word"
	Reopened      Rule = "PENDING or a reversal taken back"
	Undone        Rule = "answered, then reversed"
	FalseReversed Rule = "called reversed but not undone"
	StrayReversal Rule = "reversal without a right"
	WrongConfig   Rule = "config not as the reload said"
	Unsettled     Rule = "not settled"
	NoReason      Rule = "no reason shown"
	NoReply       Rule = "route without an end"
	Unrouted      Rule = "route promised but not taken"
	Unpromised    Rule = "routed against its receipt"
	Disowned      Rule = "healthy store refused"
	HalfFile      Rule = "half a file let through"
	Unproven      Rule = "file let through without its proof"
	Doubled       Rule = "file that counts twice"
	Unread        Rule = "confirmed without a whole download"
	Unerased      Rule = "erasure that did not hold"
)

// Violation is a broken promise. Subject is what to search the history for.
type Violation struct {
	Rule            Rule
	Subject, Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Rule, v.Subject, v.Detail) }

// Judge returns every violation, one for each rule and subject.
func Judge(run Run) []Violation {
	j := index(run)
	j.answers()
	j.files()
	j.fetches()
	j.pickups()
	j.erasures()
	j.messages(j.inbound)
	j.messages(j.outbound)
	j.acknowledgements()
	j.gate()
	j.events()
	j.cursors()
	j.feedPages()
	j.ledger()
	j.endings()
	j.reloads()
	j.routes()
	j.settled()
	j.refusals()
	slices.SortStableFunc(j.found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
	})
	return slices.CompactFunc(j.found, func(a, b Violation) bool { return a.Rule == b.Rule && a.Subject == b.Subject })
}

type judge struct {
	Run
	inbound, outbound byID[message]
	guids             byID[guid]
	ops               map[int]*Op // by number
	// sent and offered hold the files that partners have sent, and those that waited for them.
	sent    map[place]*sentAs
	offered map[place]*offeredAs
	found   []Violation
}

// message is the evidence on one id in one direction.
type message struct {
	puts, reads, receipts, acks, erasures []*Op
	// removes are those of its name, any of which may have confirmed it.
	removes []*Op
	// accepted is the put that got the first 201.
	accepted *Op
	final    *Message
}

// guid is the evidence on one GUID.
type guid struct {
	// told holds the calls, and every other answer that gave a state.
	told               []*Op
	reprocessed        bool
	arrivals, executed []*Arrival
	reversals          []*Reversal
	final              *Transaction
}

type byID[T any] map[string]*T

// at makes the entry if it is absent.
func (m byID[T]) at(id string) *T {
	if m[id] == nil {
		m[id] = new(T)
	}
	return m[id]
}

// peek gives an empty entry for an absent one, and stores nothing.
func (m byID[T]) peek(id string) *T { return cmp.Or(m[id], new(T)) }

func index(run Run) *judge {
	j := &judge{Run: run, inbound: byID[message]{}, outbound: byID[message]{}, guids: byID[guid]{}, ops: map[int]*Op{}}
	for i := range run.Ops {
		j.file(&run.Ops[i])
	}
	for i := range run.Book {
		arrival := &run.Book[i]
		g := j.guids.at(arrival.GUID)
		if g.arrivals = append(g.arrivals, arrival); !arrival.ExecutedAt.IsZero() {
			g.executed = append(g.executed, arrival)
		}
	}
	for i, reversal := range run.Reversals {
		g := j.guids.at(reversal.GUID)
		g.reversals = append(g.reversals, &run.Reversals[i])
	}
	for i, m := range run.Final.Inbound {
		j.inbound.at(m.ID).final = &run.Final.Inbound[i]
	}
	for i, m := range run.Final.Outbound {
		j.outbound.at(m.ID).final = &run.Final.Outbound[i]
	}
	for i, t := range run.Final.Transactions {
		j.guids.at(t.GUID).final = &run.Final.Transactions[i]
	}
	j.indexSent()
	j.indexOffered()
	return j
}

func (j *judge) file(op *Op) {
	add := func(ops *[]*Op) { *ops = append(*ops, op) }
	j.ops[op.Number] = op
	switch op.Kind {
	case Upload, Watched:
		if op.ID != "" {
			j.inbound.at(op.ID).put(op)
		}
	case Erase:
		add(&j.inbound.at(op.ID).erasures)
	case Publish:
		j.outbound.at(op.ID).put(op)
	case Collect:
		add(&j.inbound.at(op.ID).reads)
	case Download, Next:
		if op.ID != "" {
			add(&j.outbound.at(op.ID).reads)
		}
	case Ack:
		add(&j.outbound.at(op.ID).acks)
	case Receipt:
		if add(&j.inbound.at(op.ID).receipts); op.State != "" {
			add(&j.guids.at(op.ID).told)
		}
	case Relay, Async, Inquire:
		add(&j.guids.at(op.ID).told)
	case Reprocess:
		j.guids.at(op.ID).reprocessed = true
	}
}

func (m *message) put(op *Op) {
	m.puts = append(m.puts, op)
	if op.Status == 201 && (m.accepted == nil || op.End.Before(m.accepted.End)) {
		m.accepted = op
	}
}

// acceptedBefore reports whether the sender had its 201 by then.
func (m *message) acceptedBefore(t time.Time) bool {
	return m.accepted != nil && m.accepted.End.Before(t)
}

func (j *judge) report(rule Rule, subject, format string, args ...any) {
	j.found = append(j.found, Violation{rule, subject, fmt.Sprintf(format, args...)})
}

func (o *Op) String() string {
	return fmt.Sprintf("%s #%d (%d %s)", o.Kind, o.Number, o.Status, cmp.Or(o.Code, string(o.Scan), "-"))
}

// contract holds the statuses that well-formed requests may get, beside 429 and 503.
var contract = map[Kind][]int{
	Upload: {201, 409}, Publish: {201, 409}, Collect: {200, 403, 404, 410}, Receipt: {200, 404},
	List: {200}, Next: {200, 404}, Download: {200, 404}, Ack: {204}, Feed: {200}, Webhook: {204},
	Relay: {200, 202, 402, 409, 410, 422, 504}, Async: {200, 202, 402, 409, 410, 422, 504}, Inquire: {200, 404},
	Reprocess: {200, 409}, Cancel: {200, 409}, Reverse: {200, 409}, Erase: {200},
	SignIn: {200}, Put: {201}, Draft: {201}, Rename: {201, 404}, Checksum: {201},
	Receipts: {200}, Browse: {200}, Fetch: {200, 404}, Remove: {204, 404, 409}, Watched: {201}, Pickup: {200},
}

func (j *judge) answers() {
	for i := range j.Ops {
		op := &j.Ops[i]
		if !slices.Contains([]int{0, 429, 503}, op.Status) && !slices.Contains(contract[op.Kind], op.Status) {
			j.report(OddAnswer, cmp.Or(op.ID, op.After, op.Name), "%v", op)
		}
	}
}
