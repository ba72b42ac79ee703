package outbox_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
)

// receiver takes each event that judge does not object to.
type receiver struct {
	mu    sync.Mutex
	slow  time.Duration
	judge func(wire.Cursor) error
	taken []wire.Cursor
}

func (r *receiver) Deliver(ctx context.Context, events []wire.Event) (int, error) {
	if !backoff.Sleep(ctx, r.slow) {
		return 0, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, e := range events {
		if r.judge != nil {
			if err := r.judge(e.Cursor); err != nil {
				return i, err
			}
		}
		r.taken = append(r.taken, e.Cursor)
	}
	return len(events), nil
}

// firsts returns the events in the order in which they first came, and counts the repeats.
func (r *receiver) firsts() (firsts []wire.Cursor, repeats int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[wire.Cursor]bool{}
	for _, cursor := range r.taken {
		if !seen[cursor] {
			seen[cursor], firsts = true, append(firsts, cursor)
		}
	}
	return firsts, len(r.taken) - len(firsts)
}

func startNode(t *testing.T, name string, store *memory, sink outbox.Sink) (node *outbox.Outbox, stop func()) {
	log := slog.New(slog.DiscardHandler)
	node, err := outbox.Open(t.Context(), outbox.Options{
		Store: store, Watcher: outbox.NewWatcher(store), Sinks: map[outbox.SinkName]outbox.Sink{"hook": sink}, Node: name, Log: log,
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { chore.Run(ctx, log, node.Chores()...) })
	return node, func() { cancel(); running.Wait() }
}

func TestEveryEventIsTakenInOrderOrParkedDespiteFaults(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const events, refusedEvery = 450, 50
				store, random, mended := &memory{faults: rand.New(rand.NewPCG(seed, 1))}, rand.New(rand.NewPCG(seed, 2)), false
				sink := &receiver{judge: func(cursor wire.Cursor) error {
					switch {
					case random.IntN(100) == 0:
						return errFault
					case cursor%refusedEvery == 0 && !mended:
						return &outbox.Refusal{Reason: "no"}
					}
					return nil
				}}
				node, stop := startNode(t, "one", store, sink)
				defer stop()
				_, stopOther := startNode(t, "other", store, sink)
				defer stopOther()
				for range 2 {
					store.commit(events/2, wire.Event{})
					time.Sleep(time.Second)
				}
				time.Sleep(3 * time.Minute)
				if got, _ := sink.firsts(); len(got) != events-events/refusedEvery || !slices.IsSorted(got) {
					t.Fatalf("the sink took %v", got)
				}

				sink.mu.Lock()
				mended = true
				sink.mu.Unlock()
				if parked, err := node.Retry(t.Context(), "hook", audit.Intent{}); parked != events/refusedEvery || err != nil {
					t.Fatalf("%d were parked, %v", parked, err)
				}
				time.Sleep(time.Minute)
				if got, _ := sink.firsts(); len(got) != events {
					t.Errorf("after the retry the sink has %d events", len(got))
				}
			})
		})
	}
}

func TestASlowSinkIsFedByOneNodeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, sink := &memory{}, &receiver{slow: 30 * time.Second}
		store.commit(1, wire.Event{})
		_, stop := startNode(t, "one", store, sink)
		time.Sleep(time.Second)
		_, stopOther := startNode(t, "other", store, sink)
		defer stopOther()
		time.Sleep(time.Minute)
		stop()
		store.commit(1, wire.Event{})
		time.Sleep(time.Minute)
		if got, repeats := sink.firsts(); len(got) != 2 || repeats != 0 {
			t.Errorf("the sink took %v, with %d repeats", got, repeats)
		}
	})
}

func TestTheWatcherWakesThoseWhomAnEventConcerns(t *testing.T) {
	for _, c := range []struct {
		name           string
		count          int
		event          wire.Event
		anyone, forOne bool
	}{
		{"nothing", 0, wire.Event{}, false, false},
		{"an upload", 1, wire.Event{Type: wire.EventMessageReceived, Partner: "acme"}, true, false},
		{"a message for the partner", 1, wire.Event{Type: wire.EventMessageSent, Partner: "acme"}, true, true},
		{"more than the watcher reads", 5000, wire.Event{Type: wire.EventMessageSent, Partner: "acme"}, true, true},
	} {
		store := &memory{}
		watcher := outbox.NewWatcher(store)
		anyone, partner := watcher.Any(), watcher.SentTo("acme")
		store.commit(c.count, c.event)
		if err := watcher.Chore().Do(t.Context()); err != nil {
			t.Fatal(err)
		}
		if woken(anyone) != c.anyone || woken(partner) != c.forOne || watcher.Head() != wire.Cursor(c.count) || woken(watcher.Any()) {
			t.Errorf("%s: woke anyone %t and the partner %t, at %d", c.name, woken(anyone), woken(partner), watcher.Head())
		}
	}
}

func woken(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
