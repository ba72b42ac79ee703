package sim

import (
	"time"

	"github.com/waybill/waybill/internal/relay"
)

var deniedPending = contest{
	site: site{reversals: byItself, expireFailed: time.Second}, prepare: leavePending, ends: relay.CodeInProgress,
	play: func(w *world, a, b *node) {
		w.bank.answerLookups(denying)
		for _, wait := range []time.Duration{window, time.Hour} {
			time.Sleep(wait)
			b.work("follow", "resolve", "reverse", "expire")
			wantState(a, "after a denial", relay.Pending, false)
		}
		expect(w, "the denial is shown", w.entry(rent).Denied, true)
	},
}

var pendingAgainstOperator = contest{
	site: reversing, prepare: leavePending, ends: relay.CodeOK,
	play: func(w *world, a, b *node) {
		time.Sleep(window + reverseAfter)
		expect(w, "settling as not executed is refused", refused(b.settle(rent, 1, nil)), true)
		expect(w, "reversing is refused", refused(b.reverse(rent)), true)
		b.cancel(rent)
		b.reprocess()
		restore(w, b)
		wantState(a, "after all that", relay.Pending, false)
		time.Sleep(decidesAfter)
		settleRent(b)
		expect(w, "who settled it", a.pay(rent).SettledBy, relay.ByOperator)
	},
}

func decisionsMeet(first relay.Settler) contest {
	return contest{prepare: leavePending, ends: relay.CodeOK, play: func(w *world, a, b *node) {
		time.Sleep(decidesAfter)
		winner, loser := holdMove(a, settleRent), holdWork(b, "EntryMove", "follow")
		if first == relay.ByLookup {
			winner, loser = loser, winner
		}
		winner.finish(passes)
		loser.finish(passes)
		expect(w, "who settled it", a.pay(rent).SettledBy, first)
	}}
}

var pendingTwice = contest{
	prepare: rival{manner: deferringSlowly}.prepare, ends: relay.CodeOK,
	play: func(_ *world, a, b *node) {
		late := holdMove(a, func(*node) {})
		time.Sleep(maxProcessing)
		lookUp(b)
		late.finish(passes)
		wantState(a, "after both", relay.Pending, false)
	},
}
