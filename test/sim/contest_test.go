package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// contest is a race for the rent that is also played with a mishap at each of its writes.
type contest struct {
	site    site
	prepare func(*world, *node)
	play    func(w *world, a, b *node)
	// ends is the rent's last code if nothing goes wrong. After a mishap the other side may win.
	ends relay.Code
}

func (c contest) run(t *testing.T, point int, m mishap) (points []string, h *history) {
	t.Helper()
	faults := &injector{point: point, fate: m.fate}
	h = simulate(t, c.site, func(w *world) {
		a, b := w.start(), w.start()
		c.prepare(w, a)
		faults.arm()
		w.direct(faults.direct)
		c.play(w, a, b)
		time.Sleep(maxProcessing) // for what the nodes do after they have answered
		w.direct(nil)

		n := w.newest()
		if m.abandoned {
			w.settle()
		}
		payRent(n)
		w.settle()
		payRent(n)
	})
	if h.wantEnd(c.ends); point != undisturbed {
		h.findings = slices.DeleteFunc(h.findings, func(f finding) bool { return f.promise == asScripted })
	}
	return faults.writes, h
}

// quickMishaps leave out the late retry: a contest's caller comes back twice anyway.
var quickMishaps = mishaps[:3]

func TestContests(t *testing.T) {
	t.Parallel()
	contests := map[string]contest{
		"no reversal overtakes its request":               earlyReversal,
		"a reversal that can still land bars settling":    settlementAfterLateReversal,
		"a lost reversal leaves it to an operator":        settlementAfterLostReversal,
		"a settlement lands after another reversal":       settlementLandsLate,
		"a settlement is read after another reversal":     settlementReadsLate,
		"two nodes repeat a reversal":                     twoRepeats,
		"a pause holds a reversal's beginning":            pauseBeforeReversal,
		"a pause holds a repeat that waits for its turn":  pauseBeforeRepeat,
		"a reversal that is added spares what is UNKNOWN": reversalAdded,
		"a reversal that cannot be made bars no lookup":   impossibleReversal,
		"a restore begins no reversal":                    restoredUnknown,
		"a restore keeps a reversal":                      restoredReversal,
		"PENDING is not believed absent":                  deniedPending,
		"PENDING is not an operator's to undo":            pendingAgainstOperator,
		"an operator's decision beats the lookup's":       decisionsMeet(relay.ByOperator),
		"the lookup's decision beats an operator's":       decisionsMeet(relay.ByLookup),
		"a lookup's PENDING beats the late answer":        pendingTwice,
		"a resend beats the expiry":                       resendBeatsExpiry,
		"the expiry beats a resend":                       expiryBeatsResend,
		"a pause holds the expiry":                        pauseBeforeExpiry,
	}
	for _, r := range rivals {
		contests["a reversal beats "+r.name] = reversalFirst(r, theHub)
		contests[r.name+" beats a reversal"] = rivalFirst(r, theHub)
		contests["an operator's reversal beats "+r.name] = reversalFirst(r, anOperator)
		contests[r.name+" beats an operator's reversal"] = rivalFirst(r, anOperator)
	}
	for name, c := range contests {
		t.Run(name, func(t *testing.T) { tryEveryWrite(t, c.run, quickMishaps) })
	}
}

// holdMove starts a request, and returns once it is about to commit a move.
func holdMove(n *node, request func(*node)) *held[bool] {
	return hold(n, "EntryMove", func() bool { request(n); return true })
}

// wantState looks at the ledger as a caller does.
func wantState(n *node, when string, state relay.State, reversing bool) {
	told := n.pay(rent)
	expect(n.world, "the state "+when, told.State, state)
	expect(n.world, "a reversal is shown "+when, told.Reversing, reversing)
}

func (w *world) wantReversals(when string, want int) {
	var sent int
	w.history.add(func(moment) { sent = len(w.history.reversals) })
	expect(w, "the reversals "+when, sent, want)
}
