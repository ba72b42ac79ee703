package sim

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// mishap is what happens at a write, and what the client does about it.
type mishap struct {
	fate fate
	// abandoned lets the hub settle by itself before the client comes back.
	abandoned bool
}

// Stopping before a write leaves what stopping after the one before it does.
var mishaps = []mishap{{fate: failsFirst}, {fate: failsAfter}, {fate: stopsNode}, {fate: stopsNode, abandoned: true}}

// otherMishaps join them in a long run. SQLite under the race detector is too slow for all.
var otherMishaps = []mishap{{fate: failsFirst, abandoned: true}, {fate: failsAfter, abandoned: true}}

func (m mishap) String() string {
	if m.abandoned {
		return string(m.fate) + ", and the retry is late"
	}
	return string(m.fate)
}

// undisturbed is a write point that no flow reaches.
const undisturbed = -1

// injector is a director that lets a mishap strike at one write.
type injector struct {
	point int
	fate  fate

	mu sync.Mutex
	// writes is nil until the injector is armed.
	writes []string
}

func (i *injector) arm() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.writes = []string{}
}

func (i *injector) direct(c call) fate {
	i.mu.Lock()
	defer i.mu.Unlock()
	if c.effect == reads || i.writes == nil {
		return passes
	}
	if i.writes = append(i.writes, c.method); len(i.writes)-1 == i.point {
		return i.fate
	}
	return passes
}

// faulted plays something with a mishap at one write, and returns the writes that it came to.
type faulted func(t *testing.T, point int, m mishap) (points []string, h *history)

func (f flow) run(t *testing.T, point int, m mishap) (points []string, h *history) {
	t.Helper()
	faults := &injector{point: point, fate: m.fate}
	h = simulate(t, f.site, func(w *world) {
		n := w.start()
		if f.prepare != nil {
			f.prepare(w, n)
		}
		faults.arm()
		w.direct(faults.direct)
		f.act(n)
		time.Sleep(maxProcessing) // for what the node does after it has answered
		w.direct(nil)

		n = w.start()
		if m.abandoned {
			w.settle()
		}
		// The first retry may find the outcome still open.
		f.act(n)
		w.settle()
		f.act(n)
	})
	if h.servedAtEnd != f.served || len(h.bookings) != f.booked {
		h.blame(asScripted, "%d messages are served and %d requests booked, want %d and %d", h.servedAtEnd, len(h.bookings), f.served, f.booked)
	}
	if f.ends != "" {
		h.wantEnd(f.ends)
	}
	return faults.writes, h
}

// wantEnd is for a history with one transaction.
func (h *history) wantEnd(code relay.Code) {
	if got := h.moves[len(h.moves)-1].end.code; got != code {
		h.blame(asScripted, "the transaction's last code is %s, want %s", got, code)
	}
}

func TestAFaultAtEveryWrite(t *testing.T) {
	t.Parallel()
	for _, f := range flows {
		t.Run(f.name, func(t *testing.T) { tryEveryWrite(t, f.run, mishaps) })
	}
}

func tryEveryWrite(t *testing.T, run faulted, tried []mishap) {
	t.Parallel()
	if searchTime(t) > 0 {
		tried = slices.Concat(mishaps, otherMishaps)
	}
	points, h := run(t, undisturbed, mishap{})
	if h.wantSound(t); len(points) == 0 {
		t.Fatal("it writes nothing")
	}
	t.Logf("%d write points: %v", len(points), points)
	for point, method := range points {
		for _, m := range tried {
			t.Run(fmt.Sprintf("write %d %s %s", point+1, method, m), func(t *testing.T) {
				reached, h := run(t, point, m)
				if h.wantSound(t); len(reached) <= point || reached[point] != method {
					t.Errorf("it took another way than before: %v", reached)
				}
			})
		}
	}
}
