package relay_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func TestAFailedEntryExpiresOrIsSentAgain(t *testing.T) {
	const expiry = time.Minute
	failed := func(d *desk) {
		d.configure(func(p *relay.Policy) { p.ExpireFailed = expiry })
		d.outcome = absent
		d.send()
		d.outcome = approved
	}
	withDesk(t, func(d *desk) {
		failed(d)
		d.after(expiry-time.Millisecond, "expire")
		d.paused.Store(true)
		d.after(time.Hour, "expire")
		d.is("FAILED E902 1 0")
		d.paused.Store(false)
		d.after(0, "expire")
		d.send()
		d.is("DONE E906 cancelled 1 0")
		d.announced("")
	})
	for range 20 {
		withDesk(t, func(d *desk) {
			failed(d)
			d.after(expiry)
			var both sync.WaitGroup
			both.Go(func() { d.after(0, "expire") })
			told := d.send()
			both.Wait()
			d.is(map[relay.Code]string{relay.CodeCancelled: "DONE E906 cancelled 1 0", relay.CodeOK: "DONE 0000 approved 2 0"}[told.Code])
		})
	}
}

func TestOnlyAnEndThatSomeoneWaitsForIsAnnounced(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.outcome = approved
		must(d.ledger.Submit(d.t.Context(), transfer("at once")))
		queued := transfer("queued")
		queued.Async = true
		must(d.ledger.Submit(d.t.Context(), queued))
		d.after(0, "send")
		synctest.Wait()

		d.outcome, d.found = unclear, absent
		d.send()
		d.after(resolveAfter, "resolve")
		d.outcome = approved
		d.send()
		d.announced("queued bank mobile 0000 approved,g bank mobile 0000 approved")
	})
}

func TestTheHubNeverSendsAStoredRequestThatLacksWhatItsCallerPasses(t *testing.T) {
	for name, partial := range map[string]bool{"the target no longer passes anything": true, "it did not then": false} {
		t.Run(name, func(t *testing.T) {
			withDesk(t, func(d *desk) {
				_, _, err := d.EntryInsert(d.t.Context(), relay.Entry{GUID: "g", Target: "bank", State: relay.Received, Async: true, Partial: partial}, relay.Window{})
				d.ok(err)
				d.configure(func(p *relay.Policy) {
					if p.ReprocessEvery = time.Second; !partial {
						p.PassHeaders = []string{"Authorization"}
					}
				})
				d.after(0, "send")
				d.after(time.Hour, "reprocess")
				_, err = d.ledger.ReprocessOne(d.t.Context(), "g", operator)
				d.refused(err, "only its caller")
				d.is("FAILED E902 0 0")
			})
		})
	}
}

func TestACallEndsUnderThePolicyWithWhichItBegan(t *testing.T) {
	withDesk(t, func(d *desk) {
		bank := slowBank{d, make(chan relay.Outcome)}
		d.configure(func(p *relay.Policy) { p.Backend, p.KeepRequest = bank, false })
		d.send()
		d.ledger.SetTargets(nil)
		bank.answer <- approved
		d.ledger.Close(d.t.Context())
		d.is("DONE 0000 approved 1 0")
		if body := must(d.EntryGet(d.t.Context(), "g")).Request.Body; len(body) > 0 {
			d.t.Errorf("the body %q was kept", body)
		}
	})
}
