package move

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

var auditEntry = audit.Entry{Actor: "on-call", Action: audit.TargetPause, Subject: "bank", Reason: "a test", Detail: "ü"}

func messageID(n int) exchange.MessageID {
	return exchange.MessageID(fmt.Sprintf("00000000-0000-4000-8000-%012d", n))
}

// putMessage stores a message with its claim and an event, and returns its row.
func putMessage(t *testing.T, db store.Store, n int, m exchange.Message) *exchange.Message {
	t.Helper()
	m.ID, m.Partner, m.Type, m.ContentType = messageID(n), "Müller/AG", "Order", "text/plain"
	claim := &exchange.Claim{Owner: m.Partner, Digest: exchange.Digest{byte(n)}, Size: 7, Stored: n%2 == 1, ETag: "etag", TraceParent: "trace", Version: 1 << 62}
	announced := &wire.Event{Type: wire.EventMessageSent, MessageID: m.ID, Partner: string(m.Partner), Time: time.Now().UTC()}
	check(t, db.MessageWrite(t.Context(), exchange.Write{Key: m.Key(), Claim: claim, Message: &m, Event: announced}))
	return must(db.MessageGet(t.Context(), m.Key()))(t).Message
}

func putEntry(t *testing.T, db store.Store, e relay.Entry, moves ...relay.Move) relay.Entry {
	t.Helper()
	e.Target, e.Caller, e.Fingerprint, e.Request.Method, e.Request.Path = "bank", "shop", relay.Fingerprint{1, 2}, "POST", "/transfers?a=%00"
	var window relay.Window
	if e.State == relay.Sent {
		e.Attempts, window = 1, relay.Window{Timeout: time.Minute, Processing: time.Hour}
	}
	stored, _, err := db.EntryInsert(t.Context(), e, window)
	check(t, err)
	for _, move := range moves {
		move.GUID, move.Seq, move.Attempt, move.From = e.GUID, stored.Seq, stored.Attempts, []relay.State{stored.State}
		check(t, db.EntryMove(t.Context(), move))
		stored = must(db.EntryGet(t.Context(), e.GUID))(t)
	}
	return stored
}

// fillSample stores something of every kind. The newest message, transaction and
// events are purged again, and the event cursors have a gap.
func (d databases) fillSample(t *testing.T) {
	ctx, db := t.Context(), d.source
	check(t, db.SinkRegister(ctx, "hook"))
	check(t, db.SinkRegister(ctx, "slow"))
	clean := putMessage(t, db, 1, exchange.Message{Direction: exchange.Inbound, Size: 7, Status: exchange.NoThreatsFound, PartnerTopic: "t", PartnerReference: "r",
		TypeParameters: "charset=latin1", Route: &exchange.Route{Name: "Order", Target: "bank", Path: "/orders"}, RouteClosed: true})
	check(t, db.ScanNote(ctx, clean.Seq, exchange.ScanStep{Kind: exchange.StepRescan, Status: exchange.ScanFailed, Reason: "too large"}))
	check(t, db.MessageCollected(ctx, exchange.Inbound, clean.Seq, "erp"))
	putMessage(t, db, 2, exchange.Message{Direction: exchange.Inbound, Size: 7, Status: exchange.ScanPending})
	putMessage(t, db, 3, exchange.Message{Direction: exchange.Inbound, Size: 7, Status: exchange.ThreatsFound, ScanReason: "Eicar"})
	check(t, db.EventsSkip(ctx, 1<<40))
	acked := putMessage(t, db, 4, exchange.Message{Direction: exchange.Outbound, Topic: "invoices", Group: "g", Metadata: map[string]string{"zz": `\u0000`, "a": "é<"}})
	check(t, db.MessageAck(ctx, acked.Seq, wire.Event{Type: wire.EventMessageAcknowledged, MessageID: acked.ID}))
	putMessage(t, db, 5, exchange.Message{Direction: exchange.Outbound, Topic: "invoices"})
	var expiries []exchange.Expiry
	for n, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		old := putMessage(t, db, 6+n, exchange.Message{Direction: direction, Topic: "invoices", FileName: "Ü.csv", Status: exchange.NotScanned, StoredAt: time.Now().Add(-48 * time.Hour)})
		expiries = append(expiries, exchange.Expiry{Message: *old, Expect: 1 << 62, KeepRecord: true})
	}
	if deleted := must(db.MessagesDelete(ctx, time.Hour, expiries))(t); deleted != 2 {
		t.Fatalf("%d messages expired", deleted)
	}

	events := must(db.EventsAfter(ctx, 0, 100))(t)
	check(t, db.SinkAdvance(ctx, "hook", events[3].Cursor, &outbox.Parked{Event: events[3], Reason: "410"}))
	must(db.ParkedRetry(ctx, "hook", auditEntry))(t)
	check(t, db.SinkFault(ctx, "slow", "refused"))
	must(db.SinkLease(ctx, "slow", "embedded", time.Hour))(t)
	check(t, db.EventsSkip(ctx, 5))

	request := relay.Request{Header: relay.Header{"Content-Type": {"text/plain"}}, Body: []byte("a\x00\xff")}
	answer := &relay.Answer{Status: 201, Header: relay.Header{"Location": {"/1"}}, Body: []byte("\x00done")}
	putEntry(t, db, relay.Entry{GUID: "done", State: relay.Sent, Request: request},
		relay.Move{To: relay.Unknown, Code: relay.CodeUnknown, Reason: "no answer"},
		relay.Move{To: relay.Done, Code: relay.CodeOK, Reason: `found "it"`, Answer: answer, SettledBy: relay.ByLookup, DropBody: true,
			Event: &wire.Event{Type: wire.EventTransactionDone, GUID: "done", Code: relay.CodeOK, Time: time.Now().UTC()}})
	putEntry(t, db, relay.Entry{GUID: "pending", State: relay.Sent, Request: request},
		relay.Move{To: relay.Pending, Code: relay.CodeInProgress, Answer: &relay.Answer{Status: 202, Body: []byte("later")}, NextIn: time.Hour})
	putEntry(t, db, relay.Entry{GUID: "reversing", State: relay.Sent, Request: request, Reversal: relay.ReversalAutomatic},
		relay.Move{To: relay.Unknown, Code: relay.CodeUnknown},
		relay.Move{To: relay.Unknown, Code: relay.CodeUnknown, Reason: "being reversed", Reversal: new(relay.ReversalBegun)})
	putEntry(t, db, relay.Entry{GUID: "sent", State: relay.Sent, Request: request})
	putEntry(t, db, relay.Entry{GUID: "unknown", State: relay.Sent}, relay.Move{To: relay.Unknown, Code: relay.CodeUnknown})
	queued := putEntry(t, db, relay.Entry{GUID: "queued", State: relay.Received, Async: true, Reason: "paused", Request: relay.Request{Body: []byte{}}})
	check(t, db.EntryPostpone(ctx, relay.Postponement{GUID: queued.GUID, Seq: queued.Seq, State: queued.State, For: time.Hour, Reason: "later"}))
	putEntry(t, db, relay.Entry{GUID: relay.GUID(clean.ID), State: relay.Sent, Routing: &relay.Routing{Route: "Order", Partner: "Müller/AG", ReplyType: "Result", ReplyTopic: "results"}},
		relay.Move{To: relay.Done, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200, TooLarge: true}})
	putEntry(t, db, relay.Entry{GUID: "purged", State: relay.Sent}, relay.Move{To: relay.Done, Code: relay.CodeOK, Answer: answer})
	d.execute(t, `UPDATE entry SET created_at = 1, updated_at = 1 WHERE guid = 'purged'`)
	if purged := must(db.EntriesPurge(ctx, relay.Purge{Age: time.Hour, Limit: 10}))(t); purged != 1 {
		t.Fatalf("%d entries were purged", purged)
	}

	check(t, db.PausePut(ctx, auditEntry))
	check(t, db.RevocationPut(ctx, control.Revocation{Kind: "partner", Name: "acme", At: time.Now()}, auditEntry))
}

func (d databases) execute(t *testing.T, statement string) {
	t.Helper()
	db := must(sql.Open("sqlite", string(d.file)))(t)
	defer db.Close()
	must(db.ExecContext(t.Context(), statement))(t)
}

// contents is all that a store tells of the sample, without its clock.
func contents(t *testing.T, db store.Store) []string {
	ctx := t.Context()
	var lines []string
	note := func(what string, value any) { lines = append(lines, what+" "+string(must(json.Marshal(value))(t))) }
	for n := 1; n <= 7; n++ {
		for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
			record := must(db.MessageGet(ctx, exchange.Key{Direction: direction, ID: messageID(n)}))(t)
			record.Now = time.Time{}
			note("message", record)
		}
		page := must(db.MessagesPoll(ctx, exchange.Poll{Partner: "Müller/AG", After: messageID(n), Limit: 10}))(t)
		note(fmt.Sprint("poll with a known cursor: ", page.CursorKnown), append([]exchange.Message{}, page.Messages...))
		note("scan steps", must(db.ScanSteps(ctx, int64(n)))(t))
		note("parked steps", must(db.ParkedSteps(ctx, messageID(n)))(t))
		note("events of", must(db.EventsOf(ctx, messageID(n), 10))(t))
	}
	for _, listed := range must(db.EntriesList(ctx, relay.Filter{Limit: 10}))(t) {
		entry := must(db.EntryGet(ctx, listed.GUID))(t)
		entry.Now = time.Time{}
		note("entry", entry)
		note("reply is pending", entry.Routing != nil && entry.Routing.Reply == relay.ReplyPending)
		note("steps", must(db.EntrySteps(ctx, entry.Seq))(t))
	}
	for _, backlog := range must(db.EntriesBacklog(ctx))(t) {
		note("backlog", fmt.Sprint(backlog.Target, backlog.State, backlog.Count, backlog.Reversing))
	}
	for _, sink := range must(db.SinksList(ctx))(t) {
		sink.Lag = 0
		note("sink", sink)
	}
	note("head", must(db.EventsHead(ctx))(t))
	note("events", must(db.EventsAfter(ctx, 0, 100))(t))
	note("parked", must(db.ParkedList(ctx, outbox.ParkedFilter{Limit: 10}))(t))
	note("switches", must(db.SwitchesGet(ctx))(t))
	note("audit", must(db.AuditList(ctx, audit.Filter{Limit: 100}))(t))
	return lines
}

func TestPostgresAnswersAsSQLiteDid(t *testing.T) {
	d := newDatabases(t)
	d.fillSample(t)
	ctx := t.Context()
	check(t, d.schema.checkTakes(ctx, d.file))
	first := must(d.schema.fill(ctx, d.file, nil))(t)
	if first.Messages != 5 || first.Transactions != 7 || first.Earlier != 0 || first.Replaced != 0 {
		t.Errorf("the first run reports %+v", first)
	}
	if again := must(d.schema.fill(ctx, d.file, nil))(t); again.Earlier != first.Total {
		t.Errorf("the second run reports %+v, and the first %+v", again, first)
	}
	want, got := contents(t, d.source), contents(t, d.target)
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) {
			t.Fatalf("got %d answers, want %d", len(got), len(want))
		} else if got[i] != want[i] {
			t.Errorf("\n got %s\nwant %s", got[i], want[i])
		}
	}
	must(d.target.SinkLease(ctx, "slow", "a node", time.Minute))(t)

	// What comes next gets the same numbers on both, so none that was purged.
	next := func(db store.Store) []int64 {
		check(t, db.AuditAppend(ctx, auditEntry))
		return []int64{
			putMessage(t, db, 8, exchange.Message{Direction: exchange.Inbound, Status: exchange.NotScanned}).Seq,
			putMessage(t, db, 9, exchange.Message{Direction: exchange.Outbound, Topic: "invoices"}).Seq,
			putEntry(t, db, relay.Entry{GUID: "next", State: relay.Sent}).Seq,
			int64(must(db.EventsHead(ctx))(t)),
			must(db.AuditList(ctx, audit.Filter{Limit: 1}))(t)[0].Seq,
		}
	}
	if got, want := fmt.Sprint(next(d.target)), fmt.Sprint(next(d.source)); got != want {
		t.Errorf("the next numbers are %s, want %s", got, want)
	}
}

func TestWhatPostgresCannotHoldIsReplacedInProseAndRefusedInNames(t *testing.T) {
	d := newDatabases(t)
	ctx := t.Context()
	entry := putEntry(t, d.source, relay.Entry{GUID: "odd", State: relay.Sent}, relay.Move{To: relay.Unknown, Code: "\x00", Reason: "a\x00b\xffc"})
	if rows := must(d.schema.fill(ctx, d.file, nil))(t); rows.Replaced != 3 {
		t.Errorf("the code, the reason and its step were replaced, but the report is %+v", rows)
	}
	const want = "a\uFFFDb\uFFFDc"
	if got := must(d.target.EntryGet(ctx, "odd"))(t); got.Reason != want || got.Code != "\uFFFD" {
		t.Errorf("got %+v", got)
	}
	if steps := must(d.target.EntrySteps(ctx, entry.Seq))(t); steps[0].Reason != want {
		t.Errorf("got %+v", steps)
	}

	d.execute(t, `UPDATE entry SET caller = 'sh' || char(0) || 'op'`)
	source := must(d.file.bulk(ctx))(t)
	defer source.Close()
	wantError(t, checkRows(ctx, source), `guid "odd"`, "caller", "NUL")
}

func TestRowsThatDifferFailTheCheck(t *testing.T) {
	d := newDatabases(t)
	d.fillSample(t)
	ctx := t.Context()
	must(d.schema.fill(ctx, d.file, nil))(t)
	conn := must(pgx.Connect(ctx, d.schema.URL))(t)
	defer conn.Close(ctx)
	// Each is in a table that is checked before the one of the step before.
	for _, c := range []struct{ change, table, cause string }{
		{`INSERT INTO "Moved Hub".waybill_pauses (target, actor, reason) VALUES ('x', '', '')`, "waybill_pauses", "it has 2 rows, and SQLite has 1"},
		{`UPDATE "Moved Hub".waybill_ledger SET answer_body = 'other' WHERE guid = 'done'`, "waybill_ledger", "digest"},
		{`UPDATE "Moved Hub".inbound_message SET "scanStatus" = 'NO_THREATS_FOUND'`, "inbound_message", "digest"},
	} {
		must(conn.Exec(ctx, c.change))(t)
		_, err := d.schema.fill(ctx, d.file, nil)
		wantError(t, err, c.table, c.cause)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
