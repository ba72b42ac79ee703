package sim

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/sqlite"
)

const (
	day       = 24 * time.Hour
	retention = day // of outbound rows and of the ledger
	rowLife   = retention + 2*day
	// A leap by pastObjects outlives payloads but not inbound rows.
	pastObjects = retention + day + time.Hour
	pastRows    = rowLife + time.Hour

	timeout       = 2 * time.Second
	maxProcessing = 6 * time.Second
	reverseAfter  = time.Second
	maxScanWait   = time.Minute

	bankName   = "bank"
	sinkName   = "hook"
	routedType = "Transfer"
)

// verdicts says where a site's verdicts come from.
type verdicts string

const (
	unscanned verdicts = ""
	byScanner verdicts = "scanner"
	byReport  verdicts = "reports"
)

// reversals says who begins a site's reversals.
type reversals string

const (
	onCommand reversals = "operators"
	byItself  reversals = "the hub too"
)

// site is what the nodes of a world have in common.
type site struct {
	verdicts       verdicts
	routed         bool
	tagged         bool // as where MES ran
	reprocessEvery time.Duration
	expireFailed   time.Duration
	reversals      reversals // optional
	irreversible   bool      // no reversal can be made of its requests
	defect         defect    // optional
}

// defect is called once for a world, and its result breaks each node's parts.
type defect func(*world) func(*node, *app.Parts)

func (s site) config() config.Config {
	cfg := config.Default()
	cfg.Database.URL = "shared" // never opened: it makes a hub act as one node of several
	cfg.Exchange.Retention, cfg.Relay.Retention = config.Duration(retention), config.Duration(retention)
	cfg.Exchange.Housekeeping, cfg.Exchange.LegacyTags = true, s.tagged
	if s.verdicts != unscanned {
		cfg.Scan.Enabled, cfg.Scan.MaxWait, cfg.Scan.Clamd = true, config.Duration(maxScanWait), &config.Clamd{}
	}
	target := config.NewTarget(bankName, "")
	target.Timeout, target.MaxProcessing = config.Duration(timeout), config.Duration(maxProcessing)
	target.ReprocessEvery, target.Lookup = config.Duration(s.reprocessEvery), &config.Lookup{Every: config.Duration(time.Second)}
	target.ExpireFailed = config.Duration(s.expireFailed)
	if s.reversals != "" {
		target.Reversal = &config.Reversal{Automatic: s.reversals == byItself, After: config.Duration(reverseAfter)}
	}
	cfg.Relay.Targets = map[string]config.Target{bankName: target}
	if s.routed {
		cfg.Routes = []config.Route{{
			Name: "transfers", MessageType: routedType, Partners: []string{config.AllPartners},
			Target: bankName, Path: "/transfers", ReplyType: "Result", ReplyTopic: "results",
		}}
	}
	return cfg
}

// world is all that outlives a node. It exists inside one synctest bubble.
type world struct {
	site
	t       *testing.T
	db      *sqlite.Store
	blobs   *memoryBlobs
	bank    *bank
	scanner *scanner
	history *history
	spoil   func(*node, *app.Parts)

	// turn lets one call take effect at a time, so that the history's order is the true one.
	turn    chan struct{}
	running sync.WaitGroup

	mu       sync.Mutex
	director director
	nodes    []*node
	cursors  map[exchange.PartnerID]exchange.MessageID
	// sinkRefuses makes the sink refuse every event for good.
	sinkRefuses bool
	// spared names a transaction that the hub must not reverse by itself, though it reverses others.
	spared relay.GUID
}

// simulate plays a script in a new world, lets that settle, and judges it.
func simulate(t *testing.T, s site, script func(*world)) (h *history) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waybill.db")
	if err := os.WriteFile(path, migrated, 0o600); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Remove(path) }() // a long search would keep thousands until it ends
	synctest.Test(t, func(t *testing.T) {
		db, err := sqlite.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		h = &history{scanning: s.verdicts != unscanned, tagged: s.tagged}
		w := &world{
			site: s, t: t, db: db, blobs: newMemoryBlobs(), bank: &bank{history: h}, scanner: &scanner{history: h}, history: h,
			turn: make(chan struct{}, 1), cursors: map[exchange.PartnerID]exchange.MessageID{},
		}
		defer w.end()
		if s.defect != nil {
			w.spoil = s.defect(w)
		}
		script(w)
		w.direct(nil)
		w.conclude()
		h.judge()
	})
	return h
}

func (w *world) end() {
	for _, n := range w.liveNodes() {
		n.stop()
	}
	w.running.Wait()
	if err := w.db.Close(); err != nil {
		w.t.Error(err)
	}
}

func (w *world) liveNodes() (live []*node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		if !n.stopped() {
			live = append(live, n)
		}
	}
	return live
}

// newest returns the live node that was started last, or starts one.
func (w *world) newest() *node {
	if live := w.liveNodes(); len(live) > 0 {
		return live[len(live)-1]
	}
	return w.start()
}

// leap moves the clock past a retention, which ends the promises made so far.
func (w *world) leap(by time.Duration) {
	time.Sleep(by)
	w.history.add(func(moment) { w.history.era++ })
}

// settle does the background work, with growing waits, until nothing is left.
// What is left when it gives up breaks P8.
func (w *world) settle() {
	n := w.newest()
	var left []string
	for round := range 14 {
		n.applyReports()
		n.work("")
		if left = w.unsettled(); len(left) == 0 {
			return
		}
		time.Sleep(time.Second << min(round+1, 6))
	}
	for _, what := range left {
		w.history.blame(settles, "%s", what)
	}
}

// conclude lets everything settle, and has the clients fetch all that they know of.
func (w *world) conclude() {
	w.settle()
	n := w.newest()
	inbound, partners := w.history.known()
	for _, id := range inbound {
		if n.download(id) == served {
			w.history.servedAtEnd++
		}
	}
	for _, partner := range partners {
		for n.poll(partner) > 0 {
			continue
		}
	}
	w.history.parked = must(w.db.ParkedList(context.Background(), parkedFilter))
}

// expect records that a script did not go the way that it was written for.
func expect[T comparable](w *world, what string, got, want T) {
	if got != want {
		w.history.blame(asScripted, "%s: got %v, want %v", what, got, want)
	}
}

// must is for the simulation's own reads, which no fault is injected into.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("the simulation's own read failed: %w", err))
	}
	return value
}
