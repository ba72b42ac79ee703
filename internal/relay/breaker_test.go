package relay_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

const callTimeout = 3 * time.Second

// forgetfulStore takes every GUID for new, except "busy", which is slow to read
// and always in progress.
type forgetfulStore struct{ relay.Store }

func (forgetfulStore) EntryInsert(_ context.Context, entry relay.Entry, _ relay.Window) (relay.Entry, bool, error) {
	if entry.GUID == "busy" {
		time.Sleep(50 * time.Millisecond)
		entry.State, entry.Code = relay.Sent, relay.CodeInProgress
	}
	return entry, entry.GUID != "busy", nil
}

func (forgetfulStore) EntryMove(context.Context, relay.Move) error { return nil }

type neverPaused struct{}

func (neverPaused) Paused(context.Context, string) (bool, error) { return false, nil }

func (neverPaused) Incomplete(context.Context, string) (bool, error) { return false, nil }

// namedBackend does what a call's GUID says.
type namedBackend struct{ relay.Backend }

func (namedBackend) Send(_ context.Context, call relay.Call) relay.Outcome {
	switch call.GUID {
	case "hangs":
		time.Sleep(time.Until(call.AnswerBy))
		return relay.Outcome{Reason: "hung"}
	case "breaks":
		return relay.Outcome{Reason: "broke"}
	case "refused":
		return relay.Outcome{Result: relay.NotExecuted, Reason: "refused"}
	}
	return relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200}}
}

type caller struct {
	t      *testing.T
	ledger *relay.Ledger
}

func withLedger(t *testing.T, maxConcurrent int, test func(caller)) {
	synctest.Test(t, func(t *testing.T) {
		ledger := relay.New(relay.Options{
			Store: forgetfulStore{}, Pauses: neverPaused{}, Log: slog.New(slog.DiscardHandler),
			Targets: []relay.Policy{{
				Name: "bank", Backend: namedBackend{}, MaxConcurrent: maxConcurrent,
				Window: relay.Window{Timeout: callTimeout, Processing: time.Hour},
			}},
		})
		defer ledger.Close(context.Background())
		test(caller{t, ledger})
	})
}

// want submits each GUID, and checks whether it was held back.
func (c caller) want(heldBack bool, guids ...relay.GUID) {
	c.t.Helper()
	for _, guid := range guids {
		summary, err := c.ledger.Submit(c.t.Context(), relay.Submission{GUID: guid, Target: "bank"})
		if err != nil || strings.HasPrefix(summary.Reason, "held back") != heldBack {
			c.t.Errorf("%s: got %+v, %v; want held back: %t", guid, summary, err, heldBack)
		}
	}
}

func (c caller) sent(guids ...relay.GUID) { c.t.Helper(); c.want(false, guids...) }
func (c caller) held()                    { c.t.Helper(); c.want(true, "works") }

func TestOnlyFiveFailuresInARowOpenTheBreaker(t *testing.T) {
	withLedger(t, 10, func(c caller) {
		c.sent("breaks", "refused", "breaks", "refused", "works")
		c.sent("breaks", "refused", "breaks", "refused", "hangs")
		c.held()
		if health := c.ledger.Health()[0]; !health.BreakerOpen || health.Fault == "" || health.InFlight != 1 {
			c.t.Errorf("got %+v", health)
		}
	})
}

func TestTheBreakerProbesWithinSecondsHoweverLongTheOutage(t *testing.T) {
	withLedger(t, 10, func(c caller) {
		c.sent("breaks", "breaks", "breaks", "breaks", "breaks")
		for _, seconds := range []int{1, 2, 4, 4, 4, 4, 4} {
			wait := time.Duration(seconds) * time.Second
			time.Sleep(wait * 3 / 4)
			c.held()
			time.Sleep(wait / 4)
			c.sent("breaks")
		}
		time.Sleep(4 * time.Second)
		c.sent("works", "breaks", "works")
	})
}

func TestOneProbeGoesAtATimeAndEndsAtTheTimeout(t *testing.T) {
	withLedger(t, 10, func(c caller) {
		c.sent("breaks", "breaks", "breaks", "breaks", "breaks")
		time.Sleep(time.Second)
		c.sent("busy") // a resend reaches no backend, so it does not use the probe up
		go c.sent("hangs")
		time.Sleep(callTimeout - time.Millisecond)
		c.held()
		time.Sleep(2*time.Second + time.Millisecond)
		c.sent("works")
	})
}

func TestResendsDoNotCrowdOutNewRequests(t *testing.T) {
	withLedger(t, 2, func(c caller) {
		var resends sync.WaitGroup
		for range 10 {
			resends.Go(func() { c.sent("busy") })
		}
		synctest.Wait()
		c.sent("works")
		resends.Wait()

		c.sent("hangs", "hangs") // their answers are still awaited, so they keep their slots
		c.held()
	})
}
