package sim

import (
	"context"
	"log/slog"
	"strings"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// node is one hub from its start until it stops.
type node struct {
	world *world
	name  string
	hub   *app.Hub
	life  context.Context
	stop  context.CancelFunc
}

func (w *world) start() *node {
	n := &node{world: w}
	n.life, n.stop = context.WithCancel(context.Background())
	w.mu.Lock()
	n.name = string(rune('A' + len(w.nodes)))
	w.nodes = append(w.nodes, n)
	w.mu.Unlock()

	parts := &app.Parts{
		Store: gatedStore{node: n}, Blobs: gatedBlobs{n},
		Backends: map[relay.TargetName]relay.Backend{bankName: gatedBank{n}},
		Sinks:    map[outbox.SinkName]outbox.Sink{sinkName: gatedSink{n}},
	}
	if w.verdicts == byScanner {
		parts.Scanner = gatedScanner{n}
	}
	if w.spoil != nil {
		w.spoil(n, parts)
	}
	n.hub = must(app.Assemble(n.life, w.config(), parts, unobserved{}, slog.New(alarms{slog.DiscardHandler, n})))
	w.running.Go(func() {
		<-n.life.Done()
		n.hub.Ledger.Close(n.life)
	})
	return n
}

func (n *node) stopped() bool { return n.life.Err() != nil }

// chores returns the node's background work, with one of each name.
func (n *node) chores() (distinct []chore.Chore) {
	seen := map[string]bool{}
	for _, c := range n.hub.Chores {
		if !seen[c.Name] {
			seen[c.Name], distinct = true, append(distinct, c)
		}
	}
	return distinct
}

// work does one round of the chores whose names begin with each prefix in turn.
func (n *node) work(prefixes ...string) {
	for _, prefix := range prefixes {
		if !n.startWork(prefix, synctest.Wait) {
			n.world.history.blame(asScripted, "no chore is named %q", prefix)
		}
	}
}

func (n *node) startWork(prefix string, after func()) (found bool) {
	for _, c := range n.chores() {
		if strings.HasPrefix(c.Name, prefix) {
			found = true
			_ = c.Do(n.life) // a chore that fails is done again
			after()
		}
	}
	return found
}

// announce delivers the committed events to the sink and the routes.
func (n *node) announce() { n.work("watch events", "deliver") }

type unobserved struct{}

func (unobserved) Duplicate(exchange.PartnerID)             {}
func (unobserved) Stored(exchange.Direction, exchange.Door) {}
func (unobserved) Judged(string, time.Duration)             {}

// alarms is a node's log. The hub logs an error when it finds that at-most-once
// may be broken, which nothing here gives it cause for.
type alarms struct {
	slog.Handler
	node *node
}

func (alarms) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (a alarms) Handle(_ context.Context, record slog.Record) error {
	if !a.node.stopped() {
		a.node.world.history.blame(noAlarm, "%s logged: %s", a.node.name, record.Message)
	}
	return nil
}
