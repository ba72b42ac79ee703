package sim

import (
	"time"

	"github.com/waybill/waybill/internal/relay"
)

var expiring = site{expireFailed: time.Minute}

func leaveExpired(w *world, n *node) {
	leaveFailed(w, n)
	time.Sleep(expiring.expireFailed - time.Second)
	n.work("expire")
	expect(w, "the state just before its time", w.entry(rent).State, relay.Failed)
	time.Sleep(time.Second)
}

var resendBeatsExpiry = contest{
	site: expiring, prepare: leaveExpired, ends: relay.CodeOK,
	play: func(w *world, a, b *node) {
		expiry, resend := holdWork(a, "EntryMove", "expire"), holdPayment(b, "Send")
		expiry.finish(passes)
		expect(w, "the resend's code", resend.finish(passes).Code, relay.CodeOK)
	},
}

var expiryBeatsResend = contest{
	site: expiring, prepare: leaveExpired, ends: relay.CodeCancelled,
	play: func(w *world, a, b *node) {
		resend := holdPayment(b, "EntryMove")
		a.work("expire")
		expect(w, "the resend's code", resend.finish(passes).Code, relay.CodeCancelled)
	},
}

var pauseBeforeExpiry = contest{
	site: expiring, prepare: leaveExpired, ends: relay.CodeOK,
	play: func(_ *world, a, b *node) {
		a.pause()
		b.work("expire")
		wantState(b, "during the pause", relay.Failed, false)
		a.resume()
	},
}
