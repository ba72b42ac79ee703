package sim

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// flow is one thing that the hub does. Faults are injected into act, and then
// act is done again, as its client or its timer would.
type flow struct {
	name    string
	site    site
	prepare func(*world, *node)
	act     func(*node)
	// The flow has reached its end when so many inbound messages are served and so
	// many requests are booked. Without this, doing nothing would keep most promises.
	served, booked int
	// ends, if set, is the last code of the flow's one transaction.
	ends relay.Code
}

func uploadClean(n *node) { n.upload(acme, first, clean) }
func route(n *node)       { n.work("watch events", "deliver to transfers", "send", "publish replies") }
func payRent(n *node)     { n.pay(rent) }

// leaveOrphan stores an object and stops its node before the row.
func leaveOrphan(w *world, kind content) {
	doomed := w.start()
	upload := hold(doomed, "Create", func() answer { return doomed.upload(acme, first, kind) })
	expect(w, "the upload that stops", upload.finish(stopsNode), unanswered)
}

// expireObject leaves a settled message's row without its object.
func expireObject(w *world, n *node) {
	w.settle()
	w.leap(pastObjects)
	n.work("housekeeping")
}

// leaveUnknown makes the rent UNKNOWN, and waits until it can be looked up.
func leaveUnknown(m manner) func(*world, *node) {
	return func(w *world, n *node) {
		w.bank.will(m)
		n.pay(rent)
		time.Sleep(timeout + maxProcessing)
	}
}

// leaveUnclear is leaveUnknown at a bank that cannot say, and waits until the hub would reverse it.
func leaveUnclear(m manner, reversals ...manner) func(*world, *node) {
	return func(w *world, n *node) {
		w.bank.answerLookups(unclear)
		w.bank.willReverse(reversals...)
		leaveUnknown(m)(w, n)
		time.Sleep(reverseAfter)
	}
}

func leavePending(w *world, n *node) {
	w.bank.will(deferring)
	expect(w, "the first answer", n.pay(rent).State, relay.Pending)
}

// awaitDecision looks the rent up before the bank has decided, and after.
func awaitDecision(n *node) {
	for _, wait := range []time.Duration{timeout + maxProcessing, decidesAfter} {
		payRent(n)
		time.Sleep(wait)
		n.work("recover", "resolve", "follow")
	}
}

// reverseTwice does a round of reversals, and another when a repeat would be due.
func reverseTwice(n *node) {
	n.work("reverse")
	payRent(n)
	time.Sleep(2 * timeout)
	n.work("reverse")
}

func leaveFailed(w *world, n *node) {
	w.bank.will(refusing)
	n.pay(rent)
}

var reversing = site{reversals: byItself}

var flows = slices.Concat(fileFlows, []flow{
	{name: "upload", served: 1, act: func(n *node) { uploadClean(n); n.announce() }},
	{
		name: "upload over an orphan", served: 1, act: uploadClean,
		prepare: func(w *world, _ *node) { leaveOrphan(w, other) },
	},
	{
		name: "re-store", site: site{verdicts: byScanner}, served: 1, act: uploadClean,
		prepare: func(w *world, n *node) { uploadClean(n); expireObject(w, n) },
	},
	{
		name: "verdict by scanner", site: site{verdicts: byScanner}, served: 1,
		prepare: func(_ *world, n *node) { uploadClean(n) },
		act:     func(n *node) { n.work("scan") },
	},
	{
		name: "verdict by report", site: site{verdicts: byReport, tagged: true}, served: 1,
		act: func(n *node) { uploadClean(n); n.applyReports() },
	},
	{
		name: "revocation", site: site{verdicts: byScanner},
		prepare: func(w *world, n *node) { n.upload(acme, first, novel); n.work("scan"); w.scanner.learn() },
		act:     func(n *node) { n.rescan(first) },
	},
	{
		name: "release", site: site{verdicts: byScanner}, served: 1,
		prepare: func(_ *world, n *node) { n.upload(acme, first, encrypted); n.work("scan") },
		act:     func(n *node) { n.release(first) },
	},
	{name: "publish", act: func(n *node) { n.publish(acme, first, clean); n.poll(acme); n.acknowledge(acme, first) }},
	{
		name: "parked event", served: 1,
		prepare: func(w *world, n *node) {
			uploadClean(n)
			w.sinkRefuses = true
			n.announce()
			w.sinkRefuses = false
		},
		act: func(n *node) { n.retryParked(); n.announce() },
	},
	{name: "relay", booked: 1, act: payRent},
	{name: "relay to a slow bank", booked: 1, act: payRent, prepare: func(w *world, _ *node) { w.bank.will(slow) }},
	{name: "resend", booked: 1, act: payRent, prepare: leaveFailed},
	{name: "async", booked: 1, act: func(n *node) { n.payLater(rent); n.work("send") }},
	{
		name: "resolve as executed", booked: 1,
		prepare: func(w *world, _ *node) { w.bank.will(lateAndSilent) },
		act: func(n *node) {
			payRent(n)
			for range 2 { // once while the bank can still execute, and once after
				time.Sleep((timeout + maxProcessing) / 2)
				n.work("resolve")
			}
		},
	},
	{name: "resolve as absent", booked: 1, prepare: leaveUnknown(losing), act: func(n *node) { n.resolve(); payRent(n) }},
	{name: "reprocess", booked: 1, prepare: leaveFailed, act: (*node).reprocess},
	{name: "settle as executed", booked: 1, prepare: leaveUnknown(silent), act: func(n *node) { n.settleByHand(rent) }},
	{name: "settle as absent", prepare: leaveUnknown(losing), act: func(n *node) { n.settleByHand(rent) }},
	{name: "cancel", prepare: leaveFailed, act: func(n *node) { n.cancel(rent) }},
	{
		name: "expiry", site: expiring, ends: relay.CodeCancelled, prepare: leaveFailed,
		act: func(n *node) { time.Sleep(expiring.expireFailed); n.work("expire") },
	},
	{name: "pending", booked: 1, ends: relay.CodeOK, act: awaitDecision, prepare: func(w *world, _ *node) { w.bank.will(deferring) }},
	{name: "pending by lookup", booked: 1, ends: relay.CodeOK, act: awaitDecision, prepare: leaveUnknown(deferringSilently)},
	{
		name: "async, pending and declined", booked: 1, ends: relay.CodeDeclined,
		prepare: func(w *world, n *node) { w.bank.will(deferringToDecline); n.payLater(rent) },
		act:     func(n *node) { n.work("send"); time.Sleep(decidesAfter); n.work("follow"); n.announce() },
	},
	{name: "reversal", site: reversing, booked: 1, ends: relay.CodeReversed, prepare: leaveUnclear(silent), act: reverseTwice},
	{name: "reversal of nothing", site: reversing, ends: relay.CodeReversed, prepare: leaveUnclear(losing, refusing), act: reverseTwice},
	{name: "lost reversal", site: reversing, booked: 1, ends: relay.CodeReversed, prepare: leaveUnclear(lateAndSilent, losing), act: reverseTwice},
	{name: "unconfirmed reversal", site: reversing, booked: 1, ends: relay.CodeReversed, prepare: leaveUnclear(deferringSilently, silent), act: reverseTwice},
	{name: "late reversal", site: reversing, booked: 1, ends: relay.CodeReversed, prepare: leaveUnclear(silent, lateAndSilent, slow), act: reverseTwice},
	{
		name: "reversal on command", site: site{reversals: onCommand}, booked: 1, ends: relay.CodeReversed, prepare: leaveUnclear(silent, losing),
		act: func(n *node) { _ = n.reverse(rent); payRent(n); _ = n.reverse(rent) },
	},
	{
		name: "reversal of a routed message", site: site{routed: true, reversals: byItself}, served: 1, booked: 1, ends: relay.CodeReversed,
		prepare: func(w *world, n *node) {
			w.bank.will(silent)
			w.bank.answerLookups(unclear)
			uploadClean(n)
			route(n)
			time.Sleep(timeout + maxProcessing + reverseAfter)
		},
		act: func(n *node) { n.work("reverse", "publish replies") },
	},
	{
		name: "route", site: site{routed: true}, served: 1, booked: 1,
		prepare: func(_ *world, n *node) { uploadClean(n) },
		act:     route,
	},
	{name: "routed upload with tags", site: site{routed: true, tagged: true}, served: 1, booked: 1, act: uploadClean},
	{
		name: "route of a revoked message", site: site{verdicts: byScanner, routed: true}, act: route,
		prepare: func(w *world, n *node) {
			n.upload(acme, first, novel)
			n.work("scan")
			w.scanner.learn()
			n.rescan(first)
		},
	},
	{
		name: "housekeeping", served: 1, booked: 1,
		prepare: func(w *world, n *node) {
			uploadClean(n)
			n.publish(acme, first, clean)
			payRent(n)
			n.announce()
			w.leap(pastRows)
			n.upload(acme, second, clean)
			n.publish(acme, second, clean)
		},
		act: func(n *node) { n.work("housekeeping", "purge") },
	},
})
