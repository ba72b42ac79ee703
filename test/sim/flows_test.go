package sim

import "time"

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

func leaveFailed(w *world, n *node) {
	w.bank.will(refusing)
	n.pay(rent)
}

var flows = []flow{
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
}
