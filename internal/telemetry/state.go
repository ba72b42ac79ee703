package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

const (
	readTimeout = 3 * time.Second
	// After a reading the database rests for minRest, or for restFactor times as
	// long as the reading took. So no number of scrapes can keep it busy.
	minRest    = time.Second
	restFactor = 10
)

// Store is what the gauges read of the database.
type Store interface {
	EntriesBacklog(ctx context.Context) ([]relay.Backlog, error)
	EntriesCount(ctx context.Context) (int, error)
	MessagesBacklog(ctx context.Context) ([]exchange.Backlog, error)
	WaitingCount(ctx context.Context) (standing.WaitingFiles, error)
	SinksList(ctx context.Context) ([]outbox.Progress, error)
	SwitchesGet(ctx context.Context) (control.Switches, error)
}

// Watch adds the gauges of the database's content and of this node's targets.
// It is called once.
func (t *Telemetry) Watch(store Store, health func() []relay.TargetHealth) {
	database := &state{store: store, log: t.log}
	t.registry.MustRegister(collector(func() (g gauges) {
		targets := health()
		for _, target := range targets {
			g.add(breakerOpen, oneIf(target.BreakerOpen), string(target.Name))
			g.add(callsInFlight, float64(target.InFlight), string(target.Name))
			g.add(hasLookup, oneIf(target.HasLookup), string(target.Name))
			g.addAs(prometheus.CounterValue, reversedTotal, float64(target.Reversed), string(target.Name))
			g.addAs(prometheus.CounterValue, expiredTotal, float64(target.Expired), string(target.Name))
		}
		return append(g, database.reading(targets)...)
	}))
}

var (
	databaseUp     = describe("waybill_database_up", "1 if the latest reading of the database succeeded.")
	ledgerRows     = describe("waybill_ledger_rows", "All transactions, DONE included. Above 100,000 it may be an estimate.")
	unfinished     = describe("waybill_ledger_unfinished", "Transactions that are not DONE.", "target", "state")
	oldestRow      = describe("waybill_ledger_oldest_seconds", "The age of the oldest transaction in a state, or 0.", "target", "state")
	reversing      = describe("waybill_ledger_reversing", "UNKNOWN transactions whose reversal is not confirmed yet.", "target")
	denied         = describe("waybill_ledger_denied", "PENDING transactions that the lookup calls absent.", "target")
	reversedTotal  = describe("waybill_relay_reversed_total", "Transactions that this node has ended as reversed.", "target")
	expiredTotal   = describe("waybill_relay_expired_total", "FAILED transactions that this node has cancelled by expire_failed.", "target")
	hasLookup      = describe("waybill_target_has_lookup", "1 if this node's config gives the target a lookup.", "target")
	pendingReplies = describe("waybill_route_replies_pending", "Routed transactions that are DONE and whose reply is not published yet.", "target")
	heldMessages   = describe("waybill_messages_held", "Inbound messages without a clean verdict.", "status")
	oldestMessage  = describe("waybill_messages_oldest_seconds", "The age of the oldest inbound message of a status, or 0.", "status")
	waitingFiles   = describe("waybill_files_waiting", "Uploads that are not known to be whole.")
	oldestWaiting  = describe("waybill_files_waiting_oldest_seconds", "The age of the oldest of them, or 0.")
	outboxWaiting  = describe("waybill_outbox_waiting", "Events that a sink has yet to take.", "sink")
	outboxLag      = describe("waybill_outbox_lag_seconds", "The age of the oldest event that a sink has yet to take, or 0.", "sink")
	outboxParked   = describe("waybill_outbox_parked", "Events that a sink has refused for good.", "sink")
	targetPaused   = describe("waybill_target_paused", "1 while an operator holds back the target's new work.", "target")
	breakerOpen    = describe("waybill_target_breaker_open", "1 while this node's breaker for the target is open.", "target")
	callsInFlight  = describe("waybill_target_calls_in_flight", "This node's calls to the target that are under way.", "target")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// gauges is the result of a reading.
type gauges []prometheus.Metric

func (g *gauges) add(desc *prometheus.Desc, value float64, labels ...string) {
	g.addAs(prometheus.GaugeValue, desc, value, labels...)
}

func (g *gauges) addAs(kind prometheus.ValueType, desc *prometheus.Desc, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	*g = append(*g, metric)
}

// collector reads gauges at each scrape.
type collector func() gauges

// Describe names nothing, which spares the parts a reading at registration.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(out chan<- prometheus.Metric) {
	for _, metric := range read() {
		out <- metric
	}
}

// state reads the database for scrapes, and keeps the latest reading.
type state struct {
	store Store
	log   *slog.Logger

	mu        sync.Mutex
	latest    gauges
	failed    bool
	restUntil time.Time
}

func (s *state) reading(targets []relay.TargetHealth) gauges {
	s.mu.Lock()
	defer s.mu.Unlock()
	began := time.Now()
	if began.Before(s.restUntil) {
		return s.latest
	}
	// Gauges promise nothing, and are needed most while a standby is away.
	ctx, cancel := context.WithTimeout(store.AllowUnconfirmed(context.Background()), readTimeout)
	defer cancel()
	read, err := s.read(ctx, targets)
	if err != nil && !s.failed {
		s.log.Warn("the metrics cannot read the database", "error", err)
	}
	read.add(databaseUp, oneIf(err == nil))
	s.latest, s.failed = read, err != nil
	s.restUntil = time.Now().Add(max(minRest, restFactor*time.Since(began)))
	return read
}

// read returns nothing after an error: a zero would say that all is well.
func (s *state) read(ctx context.Context, targets []relay.TargetHealth) (gauges, error) {
	var g gauges
	for _, add := range []func(context.Context, Store, []relay.TargetHealth) error{g.addLedger, g.addPauses, g.addMessages, g.addWaitingFiles, g.addSinks} {
		if err := add(ctx, s.store, targets); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *gauges) addLedger(ctx context.Context, store Store, targets []relay.TargetHealth) error {
	backlog, err := store.EntriesBacklog(ctx)
	if err != nil {
		return err
	}
	// Each target has its gauges, also without entries or after it has left the config.
	byTarget := map[relay.TargetName]map[relay.State]relay.Backlog{}
	for _, target := range targets {
		byTarget[target.Name] = nil
	}
	for _, b := range backlog {
		if byTarget[b.Target] == nil {
			byTarget[b.Target] = map[relay.State]relay.Backlog{}
		}
		byTarget[b.Target][b.State] = b
	}
	for target, byState := range byTarget {
		for _, state := range []relay.State{relay.Received, relay.Sent, relay.Pending, relay.Unknown, relay.Failed} {
			g.add(unfinished, float64(byState[state].Count), string(target), string(state))
			g.add(oldestRow, byState[state].Oldest.Seconds(), string(target), string(state))
		}
		g.add(reversing, float64(byState[relay.Unknown].Reversing), string(target))
		g.add(denied, float64(byState[relay.Pending].Denied), string(target))
		g.add(pendingReplies, float64(byState[relay.Done].Count), string(target))
	}
	rows, err := store.EntriesCount(ctx)
	g.add(ledgerRows, float64(rows))
	return err
}

func (g *gauges) addPauses(ctx context.Context, store Store, targets []relay.TargetHealth) error {
	switches, err := store.SwitchesGet(ctx)
	for _, target := range targets {
		paused := slices.ContainsFunc(switches.Pauses, func(pause control.Pause) bool { return pause.Target == string(target.Name) })
		g.add(targetPaused, oneIf(paused), string(target.Name))
	}
	return err
}

func (g *gauges) addMessages(ctx context.Context, store Store, _ []relay.TargetHealth) error {
	backlog, err := store.MessagesBacklog(ctx)
	byStatus := map[exchange.ScanStatus]exchange.Backlog{exchange.ScanPending: {}, exchange.ScanFailed: {}, exchange.ThreatsFound: {}}
	for _, b := range backlog {
		byStatus[b.Status] = b
	}
	for status, b := range byStatus {
		g.add(heldMessages, float64(b.Count), string(status))
		g.add(oldestMessage, b.Oldest.Seconds(), string(status))
	}
	return err
}

func (g *gauges) addWaitingFiles(ctx context.Context, store Store, _ []relay.TargetHealth) error {
	files, err := store.WaitingCount(ctx)
	g.add(waitingFiles, float64(files.Count))
	g.add(oldestWaiting, files.Oldest.Seconds())
	return err
}

func (g *gauges) addSinks(ctx context.Context, store Store, _ []relay.TargetHealth) error {
	sinks, err := store.SinksList(ctx)
	for _, sink := range sinks {
		label := sink.Name.Label()
		g.add(outboxWaiting, float64(sink.Waiting), label)
		g.add(outboxLag, sink.Lag.Seconds(), label)
		g.add(outboxParked, float64(sink.Parked), label)
	}
	return err
}
