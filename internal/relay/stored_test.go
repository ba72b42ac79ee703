package relay_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/backend/http1"
	"github.com/waybill/waybill/internal/store/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a real store and a backend that counts, on a synctest bubble's clock.
type site struct {
	*sqlite.Store
	relay.Inquirer
	t *testing.T
	// outcome is how calls end, and found how lookups do.
	outcome, found relay.Outcome
	calls, inserts atomic.Int64
}

func withSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		db := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db")))
		t.Cleanup(func() { db.Close() })
		test(t, &site{Store: db, t: t, outcome: relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Answer: &relay.Answer{Status: 201}}})
	})
}

func (s *site) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	s.inserts.Add(1)
	return s.Store.EntryInsert(ctx, entry, window)
}

func (s *site) Send(context.Context, relay.Call) relay.Outcome {
	s.calls.Add(1)
	return s.outcome
}

func (s *site) Abilities() relay.Abilities { return relay.Abilities{Inquirer: s} }

func (s *site) Lookup(context.Context, relay.Subject) relay.Outcome { return s.found }

// node returns a ledger that remembers nothing yet. Its targets are bank and other.
func (s *site) node(retention time.Duration) *relay.Ledger {
	bank := relay.Policy{
		Name: "bank", Backend: s, Rules: must(backend.NewRules(http1.Protocol{}, config.Target{}, 1<<20)),
		MaxConcurrent: 1, LookupEvery: time.Second, LookupRate: 200, Window: relay.Window{Timeout: callTimeout},
	}
	other := bank
	other.Name = "other"
	ledger := relay.New(relay.Options{
		Store: s, Audit: s, Pauses: neverPaused{}, Targets: []relay.Policy{bank, other}, Retention: retention, Log: slog.New(slog.DiscardHandler),
	})
	s.t.Cleanup(func() { ledger.Close(context.Background()) })
	return ledger
}

func transfer(guid relay.GUID) relay.Submission {
	return relay.Submission{GUID: guid, Caller: "mobile", Target: "bank", Request: relay.Request{Method: "POST", Path: "/transfers", Body: []byte("100")}}
}

// submit sends a transfer, and tells whether the answer came without the store.
func (s *site) submit(ledger *relay.Ledger, guid relay.GUID) (summary relay.Summary, fromMemory bool) {
	before := s.inserts.Load()
	summary = must(ledger.Submit(s.t.Context(), transfer(guid)))
	return summary, s.inserts.Load() == before
}

// work does one round of a chore.
func (s *site) work(ledger *relay.Ledger, name string) {
	s.t.Helper()
	for _, c := range ledger.Chores() {
		if c.Name == name {
			if err := c.Do(s.t.Context()); err != nil {
				s.t.Fatal(err)
			}
			return
		}
	}
	s.t.Fatalf("no chore is named %q", name)
}
