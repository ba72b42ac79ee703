package relay_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
)

// pendingBackend leaves every lookup open, and counts them.
type pendingBackend struct {
	relay.Backend
	relay.Inquirer
	mu    sync.Mutex
	asked map[relay.GUID]int
	total int
}

func (b *pendingBackend) Abilities() relay.Abilities { return relay.Abilities{Inquirer: b} }

func (b *pendingBackend) Lookup(_ context.Context, subject relay.Subject) relay.Outcome {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asked[subject.GUID]++
	b.total++
	return relay.Outcome{Reason: "pending"}
}

func TestLookupsKeepToTheirRateAndStarveNone(t *testing.T) {
	const rate, backlog, seconds = 20, 150, 5
	withSite(t, func(t *testing.T, s *site) {
		unknown := func(guid relay.GUID) {
			entry := relay.Entry{GUID: guid, Target: "bank", State: relay.Unknown, Attempts: 1}
			if _, _, err := s.EntryInsert(t.Context(), entry, relay.Window{Timeout: time.Microsecond}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Millisecond)
		}
		for i := range backlog {
			unknown(relay.GUID(fmt.Sprint(i)))
		}
		bank, log := &pendingBackend{asked: map[relay.GUID]int{}}, slog.New(slog.DiscardHandler)
		ctx, stop := context.WithTimeout(t.Context(), seconds*time.Second)
		defer stop()
		var running sync.WaitGroup
		for node := range 3 {
			ledger := relay.New(relay.Options{
				Store: s, Audit: s, Pauses: neverPaused{}, Log: log, Retention: time.Hour,
				Targets: []relay.Policy{{Name: "bank", Backend: bank, LookupEvery: time.Second, LookupRate: rate}},
			})
			defer ledger.Close(context.Background())
			if node > 0 {
				running.Go(func() { chore.Run(ctx, log, ledger.Chores()...) })
			} else {
				running.Go(func() { _, _ = ledger.Resolve(ctx, relay.ActionRequest{PastSeq: backlog / 2}, 0) }) // it may be cut short
			}
		}
		time.Sleep(time.Second)
		unknown("new")
		running.Wait()

		if most := rate*seconds + rate/2; bank.total > most || bank.total < most/2 {
			t.Errorf("%d lookups were made in %d seconds", bank.total, seconds)
		}
		if bank.asked["new"] < 2 || bank.asked["0"] == 0 {
			t.Errorf("the newest was looked up %d times, and the oldest %d", bank.asked["new"], bank.asked["0"])
		}
	})
}

func TestOnlyTheBackendsFaultsOpenItsBreaker(t *testing.T) {
	for blame, attempts := range map[relay.Blame]int{relay.BlameHub: 0, relay.BlameRequest: 8} {
		withSite(t, func(t *testing.T, s *site) {
			s.outcome = relay.Outcome{Result: relay.NotExecuted, Blame: blame, Reason: "nothing was sent"}
			ledger := s.node(time.Hour)
			for range 8 {
				s.submit(ledger, "g")
			}
			entry := must(s.EntryGet(t.Context(), "g"))
			if s.calls.Load() != 8 || entry.State != relay.Failed || entry.Attempts != attempts {
				t.Errorf("blame %d: %d calls left it %s after %d attempts", blame, s.calls.Load(), entry.State, entry.Attempts)
			}
		})
	}
}
