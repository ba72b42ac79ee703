package storetest

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// many is a limit that no check reaches.
const many = 10_000

func id(n int) exchange.MessageID {
	return exchange.MessageID(fmt.Sprintf("00000000-0000-4000-8000-%012d", n))
}

func ids(numbers ...int) []exchange.MessageID { return pluck(numbers, id) }

func idsOf(messages []exchange.Message) []exchange.MessageID {
	return pluck(messages, func(m exchange.Message) exchange.MessageID { return m.ID })
}

type messageOption func(*exchange.Message)

func ofPartner(partner exchange.PartnerID) messageOption {
	return func(m *exchange.Message) { m.Partner = partner }
}

func withStatus(status exchange.ScanStatus) messageOption {
	return func(m *exchange.Message) { m.Status = status }
}

func storedAt(at time.Time) messageOption { return func(m *exchange.Message) { m.StoredAt = at } }

// longAgo is older than long, on a fake clock too.
var longAgo = time.Date(1999, 2, 3, 4, 5, 6, 789_012_000, time.UTC)

func sample(m exchange.Message, options []messageOption) *exchange.Message {
	m.Partner, m.Type, m.ContentType = "acme", "Invoice", "application/xml"
	for _, option := range options {
		option(&m)
	}
	return &m
}

func inbound(n int, options ...messageOption) *exchange.Message {
	return sample(exchange.Message{Direction: exchange.Inbound, ID: id(n), Size: 12, Status: exchange.NotScanned}, options)
}

func outbound(n int, options ...messageOption) *exchange.Message {
	return sample(exchange.Message{Direction: exchange.Outbound, ID: id(n), Topic: "invoices"}, options)
}

// directions makes a sample message of each direction.
var directions = []func(int, ...messageOption) *exchange.Message{inbound, outbound}

func claim(version exchange.Version) *exchange.Claim {
	return &exchange.Claim{Owner: "acme", Digest: exchange.Digest{1, 0, 255}, Size: 12, Stored: true, ETag: "tag", TraceParent: "00-1-2-01", Version: version}
}

// firstVersion is the version of the claim that creation writes.
const firstVersion exchange.Version = 1

func creation(m *exchange.Message) exchange.Write {
	owned := claim(firstVersion)
	owned.Owner = m.Partner
	return exchange.Write{Key: m.Key(), Claim: owned, Message: m}
}

// put stores a message with its claim, and returns its row.
func (f *fixture) put(m *exchange.Message) *exchange.Message {
	f.Helper()
	f.write(creation(m))
	return f.record(m.Key()).Message
}

func (f *fixture) write(write exchange.Write) {
	f.Helper()
	f.ok(f.store.MessageWrite(f.ctx, write))
}

func (f *fixture) record(key exchange.Key) exchange.Record {
	f.Helper()
	return must(f.store.MessageGet(f.ctx, key))(f)
}

func announcement(kind wire.EventType, n int) *wire.Event {
	return &wire.Event{Type: kind, IdempotenceID: fmt.Sprint(kind, n), Time: longAgo, MessageID: id(n), Partner: "acme"}
}

func publication(n int) exchange.Write {
	write := creation(outbound(n))
	write.Event = announcement(wire.EventMessageSent, n)
	return write
}

// events numbers and returns all events.
func (f *fixture) events() []wire.Event {
	f.Helper()
	must(f.store.EventsHead(f.ctx))(f)
	return must(f.store.EventsAfter(f.ctx, 0, many))(f)
}

// announce commits one event for each number, and returns all events.
func (f *fixture) announce(numbers ...int) []wire.Event {
	f.Helper()
	for _, n := range numbers {
		f.write(publication(n))
	}
	return f.events()
}

func auditEntry(subject string) audit.Entry {
	return audit.Entry{Actor: "ops", Action: audit.TargetPause, Subject: subject, Reason: "maintenance"}
}

// audited returns the subjects on the trail, newest first.
func (f *fixture) audited() []string {
	f.Helper()
	return subjectsOf(must(f.store.AuditList(f.ctx, audit.Filter{Limit: many}))(f))
}

func subjectsOf(trail []audit.Entry) []string {
	return pluck(trail, func(e audit.Entry) string { return e.Subject })
}

var window = relay.Window{Timeout: long, Processing: 2 * long}

type entryOption func(*relay.Entry)

func inState(state relay.State) entryOption { return func(e *relay.Entry) { e.State = state } }

func toTarget(target relay.TargetName) entryOption { return func(e *relay.Entry) { e.Target = target } }

func routed(e *relay.Entry) {
	e.Routing = &relay.Routing{Route: "transfers", Partner: "acme", ReplyType: "Result", ReplyTopic: "results"}
}

func entry(guid relay.GUID, options ...entryOption) relay.Entry {
	e := relay.Entry{
		GUID: guid, Target: "bank", Caller: "mobile", Fingerprint: relay.Fingerprint{9, 0, 255},
		State: relay.Sent, Code: relay.CodeInProgress, Attempts: 1,
		Request: relay.Request{Method: "POST", Path: "/pay?a=%20", Header: relay.Header{"Accept": {"*/*"}}, Body: []byte("pay")},
	}
	for _, option := range options {
		option(&e)
	}
	return e
}

func answer(status int) *relay.Answer {
	return &relay.Answer{Status: status, Header: relay.Header{"Set-Cookie": {"b", "a", "\xff"}}, Body: []byte("paid\x00\xff")}
}

// insert stores a new entry, and returns it as it is read.
func (f *fixture) insert(e relay.Entry, window relay.Window) relay.Entry {
	f.Helper()
	_, inserted, err := f.store.EntryInsert(f.ctx, e, window)
	f.ok(err)
	f.holds("the entry is inserted", inserted)
	return f.entry(e.GUID)
}

// entry reads an entry, less the clock, so that two reads compare.
func (f *fixture) entry(guid relay.GUID) relay.Entry {
	f.Helper()
	e := must(f.store.EntryGet(f.ctx, guid))(f)
	e.Now = time.Time{}
	return e
}

// moveOf returns a move whose guard holds for e.
func moveOf(e relay.Entry, to relay.State) relay.Move {
	return relay.Move{GUID: e.GUID, Seq: e.Seq, Attempt: e.Attempts, From: []relay.State{e.State}, To: to}
}

func postponementOf(e relay.Entry) relay.Postponement {
	return relay.Postponement{GUID: e.GUID, Seq: e.Seq, State: e.State, Attempt: e.Attempts, For: long, Reason: "later"}
}

func (f *fixture) move(move relay.Move) relay.Entry {
	f.Helper()
	f.ok(f.store.EntryMove(f.ctx, move))
	return f.entry(move.GUID)
}

// finish inserts an entry and moves it to Done.
func (f *fixture) finish(e relay.Entry, answer *relay.Answer) relay.Entry {
	f.Helper()
	move := moveOf(f.insert(e, window), relay.Done)
	move.Code, move.Answer = relay.CodeOK, answer
	return f.move(move)
}

func (f *fixture) steps(e relay.Entry) []relay.Step {
	f.Helper()
	return must(f.store.EntrySteps(f.ctx, e.Seq))(f)
}

func (f *fixture) guids(filter relay.Filter) []relay.GUID {
	f.Helper()
	if filter.Limit == 0 {
		filter.Limit = many
	}
	return pluck(must(f.store.EntriesList(f.ctx, filter))(f), func(e relay.Entry) relay.GUID { return e.GUID })
}
