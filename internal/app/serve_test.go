package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// idleListener has no clients, and waits on a synctest bubble's clock.
type idleListener chan struct{}

func (l idleListener) Accept() (net.Conn, error) { <-l; return nil, net.ErrClosed }
func (l idleListener) Close() error              { close(l); return nil }
func (l idleListener) Addr() net.Addr            { return &net.TCPAddr{} }

// slowClaims commits a claim at once, and acknowledges it when told to.
type slowClaims struct {
	relay.Store
	acknowledge chan struct{}
	claims      atomic.Int64
}

func (s *slowClaims) EntryMove(ctx context.Context, move relay.Move) error {
	err := s.Store.EntryMove(ctx, move)
	if move.To == relay.Sent {
		s.claims.Add(1)
		<-s.acknowledge
	}
	return err
}

// slowBank executes each call after a second.
type slowBank struct {
	relay.Backend
	executed sync.Map
}

func (b *slowBank) Send(ctx context.Context, call relay.Call) relay.Outcome {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return relay.Outcome{Reason: "cut off"}
	}
	b.executed.Store(call.GUID, true)
	return relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200}}
}

// An entry that is left SENT becomes UNKNOWN, and may then need an operator.
func TestAShutdownSendsWhatIsClaimedAndClaimsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const backlog = 24
		db, log := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db"))), slog.New(slog.DiscardHandler)
		defer db.Close()
		store, bank := &slowClaims{Store: db, acknowledge: make(chan struct{})}, &slowBank{}
		ledger := relay.New(relay.Options{
			Store: store, Pauses: control.New(db, false), Retention: time.Hour, Log: log,
			Targets: []relay.Policy{{Name: "bank", Backend: bank, MaxConcurrent: 2 * backlog, Window: relay.Window{Timeout: 3 * time.Second}}},
		})
		for i := range backlog {
			must(ledger.Submit(t.Context(), relay.Submission{GUID: relay.GUID(fmt.Sprint(i)), Target: "bank", Async: true}))
		}

		hub := &Hub{Service: &admin.Service{Ledger: ledger, Accounts: account.New(db, false)}, Chores: ledger.Chores()}
		ctx, shutDown := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			ended <- hub.run(ctx, []address{{server: &http.Server{}, listener: make(idleListener)}}, lifecycle{func(*chore.Crew) {}, func() {}, &shutdownTimes{drain: time.Minute}}, log)
		}()
		synctest.Wait()
		claimed := int(store.claims.Load())
		shutDown()
		synctest.Wait()
		close(store.acknowledge)
		if err := <-ended; err != nil || claimed == 0 || claimed == backlog {
			t.Fatalf("got %v, with %d of %d claimed at the shutdown", err, claimed, backlog)
		}

		states := map[relay.State]int{}
		for _, entry := range must(db.EntriesList(t.Context(), relay.Filter{Limit: backlog})) {
			states[entry.State]++
			if _, executed := bank.executed.Load(entry.GUID); executed != (entry.State == relay.Done) {
				t.Errorf("%s is %s; executed: %t", entry.GUID, entry.State, executed)
			}
		}
		if states[relay.Done] != claimed || states[relay.Received] != backlog-claimed {
			t.Errorf("%d of %d were claimed at the shutdown, and the ledger holds %v", claimed, backlog, states)
		}
	})
}
