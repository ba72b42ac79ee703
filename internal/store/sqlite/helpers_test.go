package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func openFresh(t testing.TB) *Store {
	t.Helper()
	return openAt(t, freshPath(t))
}

func freshPath(t testing.TB) string { return filepath.Join(t.TempDir(), "waybill.db") }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	body   = bytes.Repeat([]byte("x"), 500)
	header = relay.Header{"Content-Type": {"application/json"}}
)

func newGUID() relay.GUID { return relay.GUID(uuid.NewString()) }

func claimGUID(t testing.TB, s *Store, guid relay.GUID) (relay.Entry, bool, error) {
	return claimIndexed(t, s, guid, nil)
}

func claimIndexed(t testing.TB, s *Store, guid relay.GUID, fields relay.Fields) (relay.Entry, bool, error) {
	return s.EntryInsert(t.Context(), relay.Entry{
		GUID: guid, Target: "bank", Caller: "mobile", State: relay.Sent, Code: relay.CodeInProgress, Attempts: 1, Fields: fields,
		Request: relay.Request{Method: "POST", Path: "/transfers", Header: header, Body: body},
	}, relay.Window{Timeout: 3 * time.Second, Processing: 30 * time.Second})
}

// relayOnce makes the two writes of one relayed request.
func relayOnce(t testing.TB, s *Store, guid relay.GUID) error { return relayIndexed(t, s, guid, nil) }

func relayIndexed(t testing.TB, s *Store, guid relay.GUID, fields relay.Fields) error {
	entry, _, err := claimIndexed(t, s, guid, fields)
	if err != nil {
		return err
	}
	return s.EntryMove(t.Context(), relay.Move{
		GUID: guid, Seq: entry.Seq, Attempt: 1, From: []relay.State{relay.Sent},
		To: relay.Done, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200, Header: header, Body: body},
	})
}

func publish(t testing.TB, s *Store) (exchange.MessageID, error) {
	id := exchange.MessageID(uuid.NewString())
	return id, s.MessageWrite(t.Context(), exchange.Write{
		Key:     exchange.Key{Direction: exchange.Outbound, ID: id},
		Claim:   &exchange.Claim{Owner: "acme", Size: 500, Stored: true, ETag: "etag", Version: 7},
		Message: &exchange.Message{Partner: "acme", Type: "Invoice", ContentType: "application/xml", Topic: "invoices"},
		Event:   &wire.Event{Type: wire.EventMessageSent, IdempotenceID: string(id), MessageID: id, Partner: "acme", Time: time.Now()},
	})
}

// must unwraps a result: must(s.EventsHead(ctx))(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// number runs a query on a reading connection.
func number(t testing.TB, s *Store, query string) int64 {
	t.Helper()
	return must(readResult(t.Context(), s, func(c *conn) int64 { return c.number(query) }))(t)
}

// tamper runs statements on a connection of its own.
func tamper(t testing.TB, path, statements string) {
	t.Helper()
	check(t, withDatabase(dataSource(path, readWrite), func(db *sql.DB) error {
		_, err := db.ExecContext(t.Context(), statements)
		return err
	}))
}

// repeat keeps n goroutines calling, until stop has waited for them.
func repeat(t testing.TB, n int, call func() error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			for ctx.Err() == nil && errs[i] == nil {
				errs[i] = call()
			}
		})
	}
	t.Cleanup(group.Wait)
	return func() {
		t.Helper()
		cancel()
		group.Wait()
		check(t, errors.Join(errs...))
	}
}
