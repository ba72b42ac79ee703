package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func TestAPendingEntryEndsOnlyByTheBackendsDecision(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.outcome = taken
		for range 2 {
			if got := d.send(); got.State != relay.Pending || got.Answer.Status != 202 {
				d.t.Fatalf("the caller is told %+v", got)
			}
		}
		d.found = absent
		d.after(time.Second, "follow") // long before resolve_after
		d.is("PENDING E903 denied 1 0")
		if !d.asked.Pending || string(d.asked.Answer.Body) != `{"id":7}` || string(d.asked.Request.Body) != "100" {
			d.t.Errorf("the lookup was given %+v", d.asked)
		}
		d.found = unclear
		d.after(time.Hour, "follow", "resolve", "reverse")
		d.is("PENDING E903 denied 1 0")
		d.refused(d.settle(nil, 0), "PENDING")
		d.refused(d.reverse(), "PENDING")
		d.ok(relay.MarkUnknownAfterRestore(d.t.Context(), d, must(d.EntryGet(d.t.Context(), "g")), relay.Window{Timeout: time.Second}))
		d.found = taken
		d.after(time.Hour, "follow")
		d.is("PENDING E903 1 0")
		d.announced("")
		d.found = approved
		d.after(time.Hour, "follow")
		d.is("DONE 0000 approved 1 0")
		d.announced("g bank mobile 0000 approved")
	})
}

func TestALookupFindsAnUnknownEntryPending(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.send()
		d.found = taken
		d.after(resolveAfter+reverseAfter, "reverse")
		d.is("PENDING E903 1 0")
		d.ok(d.settle(&relay.Answer{Status: 422}, 0))
		d.is("DONE B200 declined 1 0")
	})
}

func TestPendingAnswersKeepTheBreakerClosed(t *testing.T) {
	withDesk(t, func(d *desk) {
		for i := range 20 {
			d.outcome = []relay.Outcome{unclear, unclear, unclear, unclear, taken}[i%5]
			must(d.ledger.Submit(d.t.Context(), transfer(relay.GUID(fmt.Sprint(i)))))
		}
		if calls := d.calls.Load(); calls != 20 {
			d.t.Errorf("%d of 20 were sent", calls)
		}
	})
}
