package postgres

import (
	"bytes"
	"context"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// Many tests only wait for a server or a lease. The command line overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m, func() error { return goleak.Find() })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func newDatabaseURL(t testing.TB) string {
	t.Helper()
	return testenv.SharedPostgres(t).NewDatabase(t)
}

func open(t testing.TB, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// session is a connection beside the store's, as an administrator would have.
type session struct {
	t    testing.TB
	conn *pgx.Conn
}

func connect(t testing.TB, url string) session {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return session{t, conn}
}

func (s session) exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), sql, args...)
	check(s.t, err)
}

func (s session) number(sql string, args ...any) (n int) {
	s.t.Helper()
	check(s.t, s.conn.QueryRow(s.t.Context(), sql, args...).Scan(&n))
	return n
}

func (s session) database() string { return s.conn.Config().Database }

// awaitWaiters returns once n sessions of this database wait for a lock.
func (s session) awaitWaiters(n int) {
	s.t.Helper()
	testenv.Eventually(s.t, "sessions wait for a lock", func() bool {
		s.exec(`SELECT pg_stat_clear_snapshot()`)
		return s.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) >= n
	})
}

// background runs call, and returns a function that waits for its error.
func background(call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error { return <-done }
}

var (
	body   = bytes.Repeat([]byte("x"), 500)
	header = relay.Header{"Content-Type": {"application/json"}}
	window = relay.Window{Timeout: 3 * time.Second, Processing: 30 * time.Second}
)

func newGUID() relay.GUID       { return relay.GUID(uuid.NewString()) }
func newID() exchange.MessageID { return exchange.MessageID(uuid.NewString()) }

func sentEntry(guid relay.GUID) relay.Entry {
	return relay.Entry{
		GUID: guid, Target: "bank", Caller: "mobile", State: relay.Sent, Code: relay.CodeInProgress, Attempts: 1,
		Request: relay.Request{Method: "POST", Path: "/transfers", Header: header, Body: body},
	}
}

func finish(e relay.Entry) relay.Move {
	return relay.Move{
		GUID: e.GUID, Seq: e.Seq, Attempt: 1, From: []relay.State{relay.Sent},
		To: relay.Done, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200, Header: header, Body: body},
	}
}

// relayOnce makes the two writes of one relayed request.
func relayOnce(ctx context.Context, s *Store, guid relay.GUID) error {
	return relayIndexed(ctx, s, guid, nil)
}

func relayIndexed(ctx context.Context, s *Store, guid relay.GUID, fields relay.Fields) error {
	entry := sentEntry(guid)
	entry.Fields = fields
	entry, _, err := s.EntryInsert(ctx, entry, window)
	if err != nil {
		return err
	}
	return s.EntryMove(ctx, finish(entry))
}

func publication(partner exchange.PartnerID, id exchange.MessageID) exchange.Write {
	return exchange.Write{
		Key:     exchange.Key{Direction: exchange.Outbound, ID: id},
		Claim:   &exchange.Claim{Owner: partner, Size: 500, Stored: true, ETag: "etag", Version: 7},
		Message: &exchange.Message{Partner: partner, Type: "Invoice", ContentType: "application/xml", Topic: "invoices"},
		Event:   &wire.Event{Type: wire.EventMessageSent, IdempotenceID: string(id), MessageID: id, Partner: string(partner)},
	}
}

func upload(partner exchange.PartnerID, id exchange.MessageID) exchange.Write {
	return exchange.Write{
		Key:     exchange.Key{Direction: exchange.Inbound, ID: id},
		Claim:   &exchange.Claim{Owner: partner, Size: 500, Stored: true, ETag: "etag", Version: 7},
		Message: &exchange.Message{Partner: partner, Type: "Order", ContentType: "application/xml", Size: 500, Status: exchange.ScanPending},
	}
}

func publish(t testing.TB, s *Store, partner exchange.PartnerID) exchange.MessageID {
	t.Helper()
	id := newID()
	check(t, s.MessageWrite(t.Context(), publication(partner, id)))
	return id
}

func pollIDs(t testing.TB, s *Store, poll exchange.Poll) []exchange.MessageID {
	t.Helper()
	poll.Limit = 10_000
	page, err := s.MessagesPoll(t.Context(), poll)
	check(t, err)
	return mapped(page.Messages, func(m exchange.Message) exchange.MessageID { return m.ID })
}
