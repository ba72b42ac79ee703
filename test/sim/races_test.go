package sim

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// race is one order of events on two nodes, each of which broke a simpler design.
type race struct {
	site site
	play func(w *world, a, b *node)
}

func (r race) run(t *testing.T) *history {
	t.Helper()
	return simulate(t, r.site, func(w *world) { r.play(w, w.start(), w.start()) })
}

func TestRaces(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]race{
		"a late twin cannot reset an accepted upload":         lateTwin,
		"a late rival cannot overwrite an accepted upload":    lateRival,
		"a verdict on replaced bytes is refused":              verdictOnReplacedBytes,
		"a verdict cannot commit over a newer claim":          verdictOverNewerClaim,
		"a threat outlives its object":                        threatOutlivesObject,
		"a sweep spares an orphan that a retry adopted":       sweepAfterAdoption,
		"a slow download gets none of a successor's bytes":    downloadAcrossExpiry,
		"a poll between two commits skips neither":            pollBetweenCommits,
		"a late answer that commits first beats the lookup":   firstOutcomeStands(false),
		"a lookup that commits first beats the late answer":   firstOutcomeStands(true),
		"absent is not believed early or of an older attempt": earlySettlement,
		"the wait for a lookup counts from the send":          waitCountsFromSend,
		"a claim that is acknowledged late sends nothing":     lateClaim,
		"a failed claim does not take another node's":         failedClaim,
		"a routed message that is stored again runs once":     routedAgain,
		"a new route sends no old message":                    newRoute,
		"a report is not lost to the checksum that it meets":  verdictMeetsChecksum,
		"the wait for a verdict counts from the checksum":     lateChecksum,
		"a threat in a file that waits stands":                threatInWaitingFile,
		"a late twin does not bring back what was erased":     twinAfterErasure,
		"an old erasure spares a successor's payload":         successorOfErased,
		"an old event leaves a successor waiting":             oldEventMeetsWaitingFile,
		"a download that meets an erasure is told so":         downloadMeetsErasure,
		"two payments are booked once each":                   twoPayments,
		"a paused target never denies what it was sent":       pausedResend,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r.run(t).wantSound(t)
		})
	}
}

func (w *world) status(id exchange.MessageID) exchange.ScanStatus {
	return must(w.db.MessageGet(context.Background(), exchange.Key{Direction: exchange.Inbound, ID: id})).Message.Status
}

func (w *world) entry(guid relay.GUID) relay.Entry {
	return must(w.db.EntryGet(context.Background(), guid))
}

func holdUpload(n *node, at string, kind content) *held[answer] {
	return hold(n, at, func() answer { return n.upload(acme, first, kind) })
}

func holdPayment(n *node, at string) *held[relay.Summary] {
	return hold(n, at, func() relay.Summary { return n.pay(rent) })
}

var lateTwin = race{site{verdicts: byScanner}, func(w *world, a, b *node) {
	twin := holdUpload(b, "Create", clean)
	expect(w, "the first upload", a.upload(acme, first, clean), accepted)
	a.work("scan")
	twin.advance(passes, "MessageWrite")
	twin.finish(stopsNode)
	expect(w, "the download", a.download(first), served)
}}

var lateRival = race{site{}, func(w *world, a, b *node) {
	rival := holdUpload(b, "MessageGet", other)
	rival.advance(acksLate, answerTo+"MessageGet")
	expect(w, "the first upload", a.upload(acme, first, clean), accepted)
	expect(w, "the rival", rival.finish(passes), conflict)
	expect(w, "the download", a.download(first), served)
}}

var verdictOnReplacedBytes = race{site{verdicts: byReport}, func(w *world, a, b *node) {
	leaveOrphan(w, clean)
	ofTheOrphan := w.scanner.take(0)
	expect(w, "the upload of malware", b.upload(acme, first, infected), accepted)
	expect(w, "the verdict is void", errors.Is(a.apply(ofTheOrphan), exchange.ErrReportVoid), true)
	expect(w, "the download", a.download(first), blocked)
}}

// With legacy tags, a verdict checks an object that has no claim and then writes one.
var verdictOverNewerClaim = race{site{verdicts: byReport, tagged: true}, func(w *world, a, b *node) {
	leaveOrphan(w, clean)
	verdict := hold(a, "MessageWrite", func() error { return a.apply(w.scanner.take(0)) })
	expect(w, "the upload of malware", b.upload(acme, first, infected), accepted)
	expect(w, "the verdict is void", errors.Is(verdict.finish(passes), exchange.ErrReportVoid), true)
	expect(w, "the download", a.download(first), blocked)
}}

var threatOutlivesObject = race{site{verdicts: byScanner}, func(w *world, a, b *node) {
	w.scanner.learn()
	a.upload(acme, first, novel)
	expireObject(w, a)
	w.scanner.learnt = false // so that only the row can remember the threat
	expect(w, "the second upload", b.upload(acme, first, novel), accepted)
	b.work("scan")
	expect(w, "the status", w.status(first), exchange.ThreatsFound)
	expect(w, "the download", a.download(first), blocked)
}}

// The gate cannot reach into a sweep. The disk store's own tests cover its lock.
var sweepAfterAdoption = race{site{}, func(w *world, a, b *node) {
	leaveOrphan(w, clean)
	w.leap(pastObjects)
	sweep := holdWork(a, "Sweep", "housekeeping")
	expect(w, "the retry", b.upload(acme, first, clean), accepted)
	sweep.finish(passes)
	expect(w, "the download", a.download(first), served)
}}

var downloadAcrossExpiry = race{site{verdicts: byScanner}, func(w *world, a, b *node) {
	uploadClean(a)
	w.settle()
	download := hold(a, "Open", func() answer { return a.download(first) })
	w.leap(pastRows)
	b.work("housekeeping")
	expect(w, "the upload of malware", b.upload(globex, first, infected), accepted)
	expect(w, "the download", download.finish(passes), blocked)
}}

var pollBetweenCommits = race{site{}, func(w *world, a, b *node) {
	slower := hold(a, "MessageWrite", func() answer { return a.publish(acme, first, clean) })
	slower.advance(acksLate, answerTo+"MessageWrite")
	b.publish(acme, second, clean)
	b.poll(acme)
	expect(w, "the slower one", slower.finish(passes), accepted)
}}

func firstOutcomeStands(lookupFirst bool) race {
	return race{site{}, func(w *world, a, b *node) {
		w.bank.will(slow)
		expect(w, "the first answer", a.pay(rent).State, relay.Unknown)
		late := hold(a, "EntryMove", func() bool { return true })
		time.Sleep(maxProcessing)
		lookup := holdWork(b, "EntryMove", "resolve")
		winner, loser, want := late, lookup, relay.Settler("")
		if lookupFirst {
			winner, loser, want = lookup, late, relay.ByLookup
		}
		winner.finish(passes)
		loser.finish(passes)
		replay := b.pay(rent)
		expect(w, "the replay's state", replay.State, relay.Done)
		expect(w, "who settled it", replay.SettledBy, want)
	}}
}

func refused(err error) bool {
	_, is := errors.AsType[*relay.RefusedError](err)
	return is
}

var earlySettlement = race{site{}, func(w *world, a, b *node) {
	w.bank.will(losing, lateAndSilent)
	a.pay(rent)
	time.Sleep(timeout + maxProcessing)
	expect(w, "settling the lost attempt", b.settle(rent, 1, nil), nil)

	a.pay(rent)
	expect(w, "what the bank says meanwhile", w.bank.standing(rent).Result, relay.NotExecuted)
	expect(w, "settling early is refused", refused(b.settle(rent, 2, nil)), true)
	expect(w, "the resend", a.pay(rent).State, relay.Unknown)

	time.Sleep(timeout + maxProcessing)
	expect(w, "settling the older attempt is refused", refused(b.settle(rent, 1, nil)), true)
	_, err := b.hub.Ledger.Settle(b.life, relay.Settlement{GUID: rent}, operator, false)
	expect(w, "settling without naming the attempt is refused", refused(err), true)
	expect(w, "the resend", a.pay(rent).State, relay.Unknown)
}}

var waitCountsFromSend = race{site{}, func(w *world, a, b *node) {
	w.bank.will(lateAndSilent)
	a.payLater(rent)
	time.Sleep(time.Hour)
	a.work("send")
	time.Sleep(timeout + maxProcessing/2)
	b.work("recover", "resolve")
	b.resolve()
	expect(w, "the state while the bank can still execute", w.entry(rent).State, relay.Unknown)
	time.Sleep(maxProcessing / 2)
	b.work("resolve")
	expect(w, "the state afterwards", w.entry(rent).State, relay.Done)
}}

var lateClaim = race{site{}, func(w *world, a, b *node) {
	payment := holdPayment(a, "EntryInsert")
	payment.advance(acksLate, answerTo+"EntryInsert")
	time.Sleep(timeout + maxProcessing)
	b.work("recover", "resolve")
	expect(w, "the resend on the other node", b.pay(rent).State, relay.Done)
	payment.finish(passes)
	expect(w, "the bookings", w.history.booked(), 1)
}}

var failedClaim = race{site{}, func(w *world, a, b *node) {
	failing := holdPayment(a, "EntryInsert")
	winning := holdPayment(b, "Send")
	expect(w, "the failed claim's code", failing.finish(failsFirst).Code, relay.CodeNoLedger)
	expect(w, "the retry's code", a.pay(rent).Code, relay.CodeInProgress)
	expect(w, "the bookings so far", w.history.booked(), 0)
	expect(w, "the winner's state", winning.finish(passes).State, relay.Done)
}}

var routedAgain = race{site{routed: true}, func(w *world, a, b *node) {
	uploadClean(a)
	expireObject(w, a)
	a.work("purge")
	expect(w, "the second upload", b.upload(acme, first, clean), accepted)
	w.settle()
	expect(w, "the bookings", w.history.booked(), 1)
}}

var newRoute = race{site{}, func(w *world, a, b *node) {
	uploadClean(a) // and its event is not delivered yet
	a.stop()
	b.stop()
	w.routed = true
	n := w.start()
	expect(w, "the old message's retry", n.upload(acme, first, clean), accepted)
	n.upload(acme, second, clean)
	w.settle()
	expect(w, "the bookings", w.history.booked(), 1)
	expect(w, "the new message's state", w.entry(relay.GUID(second)).State, relay.Done)
}}

var pausedResend = race{site{}, func(w *world, a, b *node) {
	w.bank.will(prompt, silent)
	a.pay(rent)
	a.pay(wage)
	a.pause()
	expect(w, "the code of a DONE one", b.pay(rent).Code, relay.CodeOK)
	expect(w, "the code of an UNKNOWN one", b.pay(wage).Code, relay.CodeUnknown)
	expect(w, "the code of a new one", b.pay(bill).Code, relay.CodeNotExecuted)
}}
