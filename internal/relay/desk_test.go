package relay_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

const (
	processing   = 10 * time.Second
	resolveAfter = callTimeout + processing
	reverseAfter = time.Minute
)

var (
	approved = relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Class: relay.ClassApproved, Answer: &relay.Answer{Status: 200}}
	taken    = relay.Outcome{Result: relay.Taken, Answer: &relay.Answer{Status: 202, Body: []byte(`{"id":7}`)}}
	absent   = relay.Outcome{Result: relay.NotExecuted}
	unclear  = relay.Outcome{Reason: "unclear"}
	operator = relay.ActionRequest{Intent: audit.Intent{Actor: "ops", Reason: "test"}}
)

// desk is a ledger whose backend also reverses, and whose target can be paused.
type desk struct {
	*site
	neverPaused
	ledger *relay.Ledger
	paused atomic.Bool
	// reversal is how reversals end. During is called in each lookup and reversal.
	reversal   relay.Outcome
	during     func()
	unwritable error
	reversals  atomic.Int64
	asked      relay.Subject
}

func withDesk(t *testing.T, test func(*desk)) {
	withSite(t, func(t *testing.T, s *site) {
		s.outcome, s.found = unclear, unclear
		d := &desk{site: s, reversal: unclear}
		d.ledger = relay.New(relay.Options{
			Store: s, Audit: s, Pauses: d, Retention: time.Hour, Log: slog.New(slog.DiscardHandler), StatusCode: func(int) relay.Code { return relay.CodeOK },
		})
		t.Cleanup(func() { d.ledger.Close(context.Background()) })
		d.configure(func(*relay.Policy) {})
		test(d)
	})
}

func (d *desk) configure(change func(*relay.Policy)) {
	policy := *must(d.node(time.Hour).Policy("bank"))
	policy.Backend, policy.MaxConcurrent, policy.MaxAttempts, policy.KeepRequest = d, 100, 1, true
	policy.Window.Processing, policy.Reversal = processing, &relay.ReversalPolicy{Automatic: true, After: reverseAfter}
	change(&policy)
	d.ledger.SetTargets([]relay.Policy{policy})
}

func (d *desk) Paused(context.Context, string) (bool, error) { return d.paused.Load(), nil }

func (d *desk) Abilities() relay.Abilities {
	return relay.Abilities{Inquirer: d, Reverser: d, Recalls: true}
}

func (d *desk) interrupt() {
	if during := d.during; during != nil {
		d.during = nil
		during()
	}
}

func (d *desk) Lookup(_ context.Context, subject relay.Subject) relay.Outcome {
	found := d.found
	d.asked = subject
	d.interrupt()
	return found
}

func (d *desk) Reverse(context.Context, relay.Subject, time.Time) relay.Outcome {
	d.reversals.Add(1)
	d.interrupt()
	return d.reversal
}

func (d *desk) CheckReversal(relay.Subject) error { return d.unwritable }

func (d *desk) send() relay.Summary { return must(d.ledger.Submit(d.t.Context(), transfer("g"))) }

// after lets time pass, and then does a round of each chore.
func (d *desk) after(wait time.Duration, chores ...string) {
	time.Sleep(wait)
	for _, name := range chores {
		d.work(d.ledger, name+" bank")
	}
}

// is requires the entry's state, code, marks and outcome, and the numbers of calls and reversals.
func (d *desk) is(want string) {
	d.t.Helper()
	e := must(d.EntryGet(d.t.Context(), "g"))
	marks := map[bool]string{e.Reversal == relay.ReversalBegun: "reversing", e.Denied: "denied"}[true]
	got := strings.Join(strings.Fields(fmt.Sprintln(e.State, e.Code, marks, e.Class, d.calls.Load(), d.reversals.Load())), " ")
	if got != want {
		d.t.Fatalf("got %q (%s), want %q", got, e.Reason, want)
	}
}

func (d *desk) announced(want string) {
	d.t.Helper()
	var got []string
	for _, e := range must(d.EventsAfter(d.t.Context(), 0, 10)) {
		if e.Type == wire.EventTransactionDone {
			got = append(got, fmt.Sprint(e.GUID, " ", e.Target, " ", e.Caller, " ", e.Code, " ", e.Outcome))
		}
	}
	if strings.Join(got, ",") != want {
		d.t.Fatalf("the events are %q, want %q", got, want)
	}
}

func (d *desk) settle(answer *relay.Answer, askedAgo time.Duration) error {
	_, err := d.ledger.Settle(d.t.Context(), relay.Settlement{GUID: "g", Answer: answer, AskedAgo: askedAgo}, operator.Intent, false)
	return err
}

func (d *desk) reverse() error {
	_, err := d.ledger.Reverse(d.t.Context(), "g", operator)
	return err
}

func (d *desk) refused(err error, words string) {
	d.t.Helper()
	if _, is := errors.AsType[*relay.RefusedError](err); !is || !strings.Contains(err.Error(), words) {
		d.t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func (d *desk) ok(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
