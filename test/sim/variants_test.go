package sim

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/store"
)

// variant is a hub with one defect, and the promise that the checker must find broken.
type variant struct {
	name   string
	defect defect
	breaks promise
	// trial is one that the sound hub passes.
	trial func(*testing.T, variant) (finding, bool)
}

var variants = slices.Concat(fileVariants, []variant{
	{"send before claim", sendBeforeClaim, atMostOnce, faultsIn("relay")},
	{"resend on UNKNOWN", spoilStore(func(s store.Store) store.Store { return unknownIsFailed{s} }), atMostOnce, faultsIn("relay")},
	{"lookup without the wait", spoilStore(func(s store.Store) store.Store { return impatient{s} }), truthful, faultsIn("resolve as executed")},
	{"a resending HTTP client", resendingClient, atMostOnce, in(twoPayments)},
	{"no recovery of SENT", spoilStore(func(s store.Store) store.Store { return neverRecovers{s} }), settles, faultsIn("relay")},
	{"an event before its commit", eventBeforeCommit, announced, faultsIn("upload")},
	{"a sink that forgets failures", deliverAndForget, announced, faultsIn("upload")},
	{"an answer without a commit", spoilStore(func(s store.Store) store.Store { return hopefulWriter{s} }), durable, faultsIn("upload")},
	{"a claim without its version", spoilStore(func(s store.Store) store.Store { return lastWriterWins{s} }), oneContent, in(lateRival)},
	{"a cursor without its lock", cursorWithoutLock, neverSkips, in(pollBetweenCommits)},
	{"an overwriting put", overwritingPut, durable, in(lateRival)},
	{"a verdict not bound to its bytes", verdictOnAKey, gated, in(verdictOnReplacedBytes)},
	{"approved, then reversed", spoilStore(func(s store.Store) store.Store { return deafToReversals{s} }), truthful, approvesThenReverses},
	{"FAILED during a reversal", spoilStore(func(s store.Store) store.Store { return deafToReversals{s} }), atMostOnce, among(reversalFirst(absentLookup, theHub))},
	{"a reversal before its commit", spoilStore(func(s store.Store) store.Store { return hopefulBeginner{s} }), durable, among(rivalFirst(foundLookup, theHub))},
	{"a reversal without the wait", spoilStore(func(s store.Store) store.Store { return impatient{s} }), truthful, among(earlyReversal)},
	{"a reversal that needs no confirmation", confirmEverything, truthful, faultsIn("lost reversal")},
	{"a reversal that is not repeated", spoilStore(func(s store.Store) store.Store { return neverRepeats{s} }), settles, faultsIn("lost reversal")},
	{"a settlement while a reversal can land", spoilStore(func(s store.Store) store.Store { return neverHolds{s} }), truthful, among(settlementAfterLateReversal)},
	{"a settlement that outlasts a reversal", spoilStore(func(s store.Store) store.Store { return anyResolveAfter{s} }), truthful, among(settlementLandsLate)},
	{"PENDING that turns FAILED", spoilStore(func(s store.Store) store.Store { return believesDenials{s} }), truthful, among(deniedPending)},
	{"an expiry without its guard", spoilStore(func(s store.Store) store.Store { return blindExpiry{s} }), truthful, among(resendBeatsExpiry)},
	{"an end without its event", spoilEvents(func(*wire.Event) *wire.Event { return nil }), announced, faultsIn("pending")},
	{"an event with the wrong outcome", spoilEvents(callApproved), announced, faultsIn("reversal")},
})

var twoPayments = race{site{}, func(w *world, a, _ *node) {
	a.pay(rent)
	synctest.Wait() // until the connection is idle
	expect(w, "the second payment's bookings", string(a.pay(wage).Answer.Body), "booking 2")
}}

func in(r race) func(*testing.T, variant) (finding, bool) {
	return func(t *testing.T, v variant) (finding, bool) {
		r.site.defect = v.defect
		return r.run(t).broke(v.breaks)
	}
}

func among(c contest) func(*testing.T, variant) (finding, bool) {
	return func(t *testing.T, v variant) (finding, bool) {
		c.site.defect = v.defect
		_, h := c.run(t, undisturbed, mishap{})
		return h.broke(v.breaks)
	}
}

// approvesThenReverses wants the very finding that a caller was misled.
func approvesThenReverses(t *testing.T, v variant) (finding, bool) {
	c := reversalFirst(lateAnswer, theHub)
	c.site.defect = v.defect
	_, h := c.run(t, undisturbed, mishap{})
	misled := finding{v.breaks, "the caller of rent was told DONE approved, and the bank undid it"}
	return misled, slices.Contains(h.findings, misled)
}

// faultsIn tries each mishap at each write of a flow, until the promise breaks.
func faultsIn(name string) func(*testing.T, variant) (finding, bool) {
	return func(t *testing.T, v variant) (finding, bool) {
		f, known := find(flows, func(f flow) bool { return f.name == name })
		if !known {
			t.Fatalf("no flow is named %q", name)
		}
		f.site.defect = v.defect
		points, h := f.run(t, undisturbed, mishap{})
		for i := range len(points) * len(mishaps) {
			if _, caught := h.broke(v.breaks); caught {
				break
			}
			_, h = f.run(t, i/len(mishaps), mishaps[i%len(mishaps)])
		}
		return h.broke(v.breaks)
	}
}

func TestTheCheckerCatchesBrokenHubs(t *testing.T) {
	t.Parallel()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			found, caught := v.trial(t, v)
			if !caught {
				t.Fatalf("no finding against %s", v.breaks)
			}
			t.Log(found)
		})
	}
}

// The search is told nothing about a defect, so this measures what it can find.
func TestTheSearchFindsBrokenHubs(t *testing.T) {
	long := searchTime(t)
	if long == 0 {
		t.Skip("it is part of the long search: set WAYBILL_TEST_SEARCH")
	}
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			for seed, end := uint64(0), time.Now().Add(long); time.Now().Before(end); seed++ {
				_, h := search(t, seed, v.defect)
				if found, caught := h.broke(v.breaks); caught {
					t.Logf("seed %d: %s", seed, found)
					return
				}
			}
			t.Errorf("no finding against %s within %s", v.breaks, long)
		})
	}
}
