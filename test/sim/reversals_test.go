package sim

import (
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// window is how long a request or a reversal can still land.
const window = timeout + maxProcessing

// rival would settle an UNKNOWN transaction just as its reversal begins.
type rival struct {
	name string
	// manner is how the bank treated the request.
	manner manner
	// act is nil for the request's own sender.
	act func(*node)
	// ends is the last code if it wins, and the caller sends again.
	ends relay.Code
	// meets is the reversal's call before which it commits. Noting a reversal puts
	// resolve_after off, which would stop some rivals without the reversal's own guard.
	meets string
}

const (
	noting  = "EntryPostpone"
	sending = "Reverse"
)

func settleRent(n *node) { n.settleByHand(rent) }
func theHub(n *node)     { n.startWork("reverse", func() {}) }
func anOperator(n *node) { _ = n.reverse(rent) }
func lookUp(n *node)     { n.startWork("resolve", func() {}) }

var (
	lateAnswer   = rival{"a late answer", slow, nil, relay.CodeOK, sending}
	foundLookup  = rival{"a lookup that finds it", silent, lookUp, relay.CodeOK, noting}
	absentLookup = rival{"a lookup that says absent", losing, lookUp, relay.CodeOK, noting}

	rivals = []rival{
		lateAnswer, foundLookup, absentLookup,
		{"a late answer that defers", deferringSlowly, nil, relay.CodeOK, sending},
		{"a lookup that says pending", deferringSilently, lookUp, relay.CodeOK, noting},
		{"an operator who finds it", silent, settleRent, relay.CodeOK, sending},
		{"an operator who finds nothing", losing, settleRent, relay.CodeOK, noting},
		{"an operator who reverses", silent, anOperator, relay.CodeReversed, noting},
	}
)

func (r rival) prepare(w *world, n *node) {
	w.bank.will(r.manner)
	expect(w, "the first answer", n.pay(rent).State, relay.Unknown)
}

// approach lets the time for a reversal come, and returns with the rival about to commit.
// From then on the bank cannot say, or the hub's last lookup would be one more rival.
func (r rival) approach(w *world, n *node) (move *held[bool]) {
	if r.act == nil {
		move = holdMove(n, func(*node) {})
	}
	time.Sleep(time.Until(w.entry(rent).ResolveAfter) + reverseAfter)
	if r.act != nil {
		move = holdMove(n, r.act)
		time.Sleep(time.Second / 10) // for the next lookup's turn
	}
	w.bank.answerLookups(unclear)
	return move
}

// reversalFirst commits the rival between the beginning and the first reversal's arrival at the bank.
func reversalFirst(r rival, reverse func(*node)) contest {
	return contest{site: reversing, prepare: r.prepare, ends: relay.CodeReversed, play: func(w *world, a, b *node) {
		rival := r.approach(w, a)
		reversal := holdMove(b, reverse)
		reversal.advance(passes, r.meets)
		rival.finish(passes)
		wantState(a, "during the reversal", relay.Unknown, true)
		reversal.finish(passes)
		w.bank.answerLookups(informed)
	}}
}

// rivalFirst commits the rival between the decision to reverse and its commit.
func rivalFirst(r rival, reverse func(*node)) contest {
	return contest{site: reversing, prepare: r.prepare, ends: r.ends, play: func(w *world, a, b *node) {
		rival := r.approach(w, a)
		beginning := holdMove(b, reverse)
		rival.finish(passes)
		beginning.finish(passes)
		if r.ends != relay.CodeReversed {
			w.wantReversals("after the rival has won", 0)
		}
		w.bank.answerLookups(informed)
	}}
}

var earlyReversal = contest{
	site: reversing, ends: relay.CodeReversed,
	prepare: func(w *world, n *node) {
		w.bank.answerLookups(unclear)
		w.bank.will(lateAndSilent)
		payRent(n)
	},
	play: func(w *world, a, b *node) {
		time.Sleep(window - time.Second)
		expect(w, "reversing early is refused", refused(a.reverse(rent)), true)
		theHub(b)
		time.Sleep(time.Second + reverseAfter/2)
		theHub(b)
		w.wantReversals("before reversal.after", 0)
		anOperator(a)
	},
}

// leaveReversing sends one reversal, which the bank treats in the first of these manners.
func leaveReversing(reversals ...manner) func(*world, *node) {
	return func(w *world, n *node) {
		leaveUnclear(silent, reversals...)(w, n)
		theHub(n)
		wantState(n, "after the first reversal", relay.Unknown, true)
	}
}

// leaveToOperator pauses the target, and waits until no reversal can land.
func leaveToOperator(reversals ...manner) func(*world, *node) {
	return func(w *world, n *node) {
		leaveReversing(reversals...)(w, n)
		n.pause()
		time.Sleep(window)
	}
}

var settlementAfterLateReversal = contest{
	site: reversing, prepare: leaveReversing(lateAndSilent), ends: relay.CodeReversed,
	play: func(w *world, a, b *node) {
		lands := lastMoment(time.Now().Add(timeout))
		a.pause()
		time.Sleep(time.Until(lands) - time.Millisecond)
		settleRent(b) // the booking still stands
		wantState(a, "while the reversal can land", relay.Unknown, true)
		time.Sleep(window)
		settleRent(b)
		expect(w, "who settled it", a.pay(rent).SettledBy, relay.ByOperator)
	},
}

var settlementAfterLostReversal = contest{
	site: reversing, prepare: leaveReversing(losing), ends: relay.CodeOK,
	play: func(w *world, a, b *node) {
		time.Sleep(window)
		settleRent(b)
		wantState(a, "while repeats go on", relay.Unknown, true)
		a.pause()
		theHub(a)
		settleRent(b)
		a.resume()
		theHub(a)
		w.wantReversals("after the settlement", 1)
	},
}

var settlementLandsLate = contest{
	site: reversing, prepare: leaveToOperator(losing, silent), ends: relay.CodeReversed,
	play: func(_ *world, a, b *node) {
		settlement := holdMove(a, settleRent)
		settlement.advance(landsLate, landingOf+"EntryMove")
		anOperator(b)
		time.Sleep(window)
		settlement.finish(passes)
		wantState(b, "after the stale settlement", relay.Unknown, true)
		b.resume()
	},
}

var settlementReadsLate = contest{
	site: reversing, prepare: leaveToOperator(losing, silent), ends: relay.CodeReversed,
	play: func(w *world, a, b *node) {
		found := w.bank.standing(rent)
		settlement := hold(a, "EntryGet", func() error { return a.settle(rent, 1, found.Answer) })
		anOperator(b)
		time.Sleep(window)
		expect(w, "the stale settlement is refused", refused(settlement.finish(passes)), true)
		b.resume()
	},
}

var twoRepeats = contest{
	site: reversing, prepare: leaveReversing(silent, losing), ends: relay.CodeReversed,
	play: func(w *world, a, b *node) {
		time.Sleep(window)
		slower := holdWork(a, "EntryPostpone", "reverse")
		theHub(b)
		slower.finish(passes)
		w.wantReversals("after one round", 2)
	},
}

var pauseBeforeReversal = contest{
	site: reversing, prepare: leaveUnclear(silent), ends: relay.CodeReversed,
	play: func(w *world, a, b *node) {
		beginning := holdWork(a, "Lookup rent", "reverse")
		b.pause()
		beginning.finish(passes)
		time.Sleep(time.Hour)
		theHub(b)
		wantState(b, "during the pause", relay.Unknown, false)
		anOperator(b)
		w.wantReversals("at an operator's word", 1)
	},
}

var pauseBeforeRepeat = contest{
	site: reversing, prepare: leaveReversing(losing), ends: relay.CodeUnknown,
	play: func(w *world, a, b *node) {
		time.Sleep(window)
		repeat := holdWork(a, "LookupsReserve", "reverse")
		b.pause()
		repeat.finish(passes)
		w.wantReversals("during the pause", 1)
	},
}

// spare wants the rent left UNKNOWN, however long the hub works.
func spare(w *world, n *node) {
	w.spared = rent
	time.Sleep(time.Hour)
	theHub(n)
	lookUp(n)
	wantState(n, "an hour later", relay.Unknown, false)
}

var reversalAdded = contest{
	prepare: leaveUnclear(silent), ends: relay.CodeUnknown,
	play: func(w *world, a, b *node) {
		a.stop()
		b.stop()
		w.reversals = byItself
		spare(w, w.start())
	},
}

var impossibleReversal = contest{
	site: site{reversals: byItself, irreversible: true}, prepare: leaveUnclear(silent), ends: relay.CodeOK,
	play: func(w *world, a, b *node) {
		spare(w, a)
		expect(w, "an operator's reversal is refused", refused(b.reverse(rent)), true)
		w.bank.answerLookups(informed)
	},
}

// restore does to the rent what a restore does to each open entry.
func restore(w *world, n *node) {
	_ = relay.MarkUnknownAfterRestore(n.life, n.hub.Store, w.entry(rent), relay.Window{Timeout: timeout, Processing: maxProcessing})
}

var restoredUnknown = contest{
	site: reversing, prepare: leaveUnclear(silent), ends: relay.CodeUnknown,
	play: func(w *world, a, b *node) { restore(w, a); spare(w, b) },
}

var restoredReversal = contest{
	site: reversing, prepare: leaveReversing(lateAndSilent), ends: relay.CodeReversed,
	play: func(w *world, a, b *node) {
		restore(w, a)
		w.bank.answerLookups(informed)
		time.Sleep(window)
		lookUp(b)
		b.resolve()
		wantState(b, "after the restore", relay.Unknown, true)
	},
}
