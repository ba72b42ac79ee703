package relay_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func TestAReversalBeginsOnTimeAndIsRepeatedUntilItIsConfirmed(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.send()
		d.refused(d.reverse(), "resolve_after")
		d.after(resolveAfter+reverseAfter-time.Millisecond, "reverse")
		d.is("UNKNOWN E901 1 0")
		d.during = func() { d.during = func() { d.is("UNKNOWN E901 reversing 1 1") } } // it has committed by the send
		d.after(time.Millisecond, "reverse", "reverse")
		d.is("UNKNOWN E901 reversing 1 1")
		if got := d.send(); got.Code != relay.CodeUnknown || !got.Reversing {
			d.t.Errorf("a resend is told %+v", got)
		}
		d.found, d.reversal = approved, relay.Outcome{Result: relay.Executed}
		d.after(time.Hour, "resolve")
		if change := must(d.ledger.ResolveOne(d.t.Context(), "g", operator, 0)); !change.Skipped {
			d.t.Errorf("an operator's lookup gave %+v", change)
		}
		d.after(0, "reverse")
		d.is("DONE E907 reversed 1 2")
		d.announced("g bank mobile E907 reversed")
	})
}

func TestALookupThatAReversalOvertakesSettlesNothing(t *testing.T) {
	for _, found := range []relay.Outcome{approved, absent, taken} {
		withDesk(t, func(d *desk) {
			d.send()
			d.found, d.during = found, func() { d.ok(d.reverse()) }
			d.after(resolveAfter, "resolve")
			d.is("UNKNOWN E901 reversing 1 1")
		})
	}
}

// slowBank answers when it is told to.
type slowBank struct {
	*desk
	answer chan relay.Outcome
}

func (b slowBank) Send(context.Context, relay.Call) relay.Outcome {
	b.calls.Add(1)
	return <-b.answer
}

func TestALateAnswerCountsUntilAReversalBegins(t *testing.T) {
	for _, c := range []struct {
		late     relay.Outcome
		reversed bool
		want     string
	}{
		{approved, false, "DONE 0000 approved 1 0"}, {taken, false, "PENDING E903 1 0"},
		{approved, true, "UNKNOWN E901 reversing 1 1"}, {taken, true, "UNKNOWN E901 reversing 1 1"}, {absent, true, "UNKNOWN E901 reversing 1 1"},
	} {
		withDesk(t, func(d *desk) {
			bank := slowBank{d, make(chan relay.Outcome)}
			d.configure(func(p *relay.Policy) { p.Backend = bank })
			d.send()
			if c.reversed {
				d.after(resolveAfter)
				d.ok(d.reverse())
			}
			bank.answer <- c.late
			d.ledger.Close(d.t.Context())
			d.is(c.want)
			d.announced(map[bool]string{true: "g bank mobile 0000 approved"}[strings.HasPrefix(c.want, "DONE")])
		})
	}
}

func TestAnOperatorSettlesAReversalOnlyOnceNoneCanLand(t *testing.T) {
	for want, answer := range map[string]*relay.Answer{"DONE 0000 approved 1 2": approved.Answer, "DONE E907 reversed 1 2": nil} {
		withDesk(t, func(d *desk) {
			d.send()
			d.after(resolveAfter)
			d.ok(d.reverse())
			d.after(time.Hour)
			d.refused(d.settle(answer, 0), "pause the target")
			d.paused.Store(true)
			d.during = func() { d.refused(d.settle(answer, 0), "can still land") }
			d.ok(d.reverse())
			d.after(resolveAfter-time.Millisecond, "reverse")
			d.refused(d.settle(answer, 0), "can still land")
			d.after(time.Minute, "reverse")
			d.refused(d.settle(answer, 2*time.Minute), "since this was asked for")
			d.ok(d.settle(answer, time.Second))
			d.is(want)
		})
	}
}

func TestOnlyAnOperatorReversesWhatTheRuleDidNotCover(t *testing.T) {
	for name, send := range map[string]func(*desk){
		"the reversal was added later": func(d *desk) {
			d.configure(func(p *relay.Policy) { p.Reversal = nil })
			d.send()
			d.refused(d.reverse(), "no reversal")
			d.configure(func(*relay.Policy) {})
		},
		"it has no after": func(d *desk) {
			d.configure(func(p *relay.Policy) { p.Reversal.Automatic = false })
			d.send()
		},
		"a restore": func(d *desk) {
			d.send()
			d.ok(relay.MarkUnknownAfterRestore(d.t.Context(), d, must(d.EntryGet(d.t.Context(), "g")), relay.Window{Timeout: time.Second}))
		},
		"a pause": func(d *desk) {
			d.send()
			d.paused.Store(true)
		},
		"a pause during the last lookup": func(d *desk) {
			d.send()
			d.during = func() { d.paused.Store(true) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				send(d)
				d.after(time.Hour, "reverse")
				d.is("UNKNOWN E901 1 0")
				d.ok(d.reverse())
				d.ok(relay.MarkUnknownAfterRestore(d.t.Context(), d, must(d.EntryGet(d.t.Context(), "g")), relay.Window{Timeout: time.Second}))
				d.is("UNKNOWN E901 reversing 1 1")
			})
		})
	}
}

func TestAReversalThatCannotBeMadeDoesNotBegin(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.send()
		d.unwritable = errors.New("{request.amount} is missing")
		d.after(time.Hour, "reverse")
		d.refused(d.reverse(), "{request.amount} is missing")
		d.unwritable = nil
		d.after(time.Hour, "reverse")
		d.is("UNKNOWN E901 1 0")
		d.found = approved
		d.after(time.Hour, "resolve")
		d.is("DONE 0000 approved 1 0")
	})
}
