package relay_test

import (
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func TestAShorterMaxProcessingHurriesNoCallUnderWay(t *testing.T) {
	withDesk(t, func(d *desk) {
		bank := slowBank{d, make(chan relay.Outcome)}
		d.configure(func(p *relay.Policy) { p.Backend = bank })
		time.AfterFunc(callTimeout/2, func() {
			d.configure(func(p *relay.Policy) { p.Window.Processing, p.Reversal.After = time.Millisecond, 0 })
		})
		lastMoment := time.Now().Add(resolveAfter - time.Millisecond)
		d.send()
		bank.answer <- unclear

		d.found = absent
		d.after(time.Until(lastMoment), "resolve", "reverse")
		d.refused(d.reverse(), "resolve_after")
		d.refused(d.settle(nil, 0), "resolve_after")
		d.is("UNKNOWN E901 1 0")
		d.after(time.Millisecond, "resolve")
		d.is("FAILED E902 1 0")
	})
}

func TestAShorterMaxProcessingHurriesNoReversalUnderWay(t *testing.T) {
	withDesk(t, func(d *desk) {
		d.send()
		d.after(resolveAfter)
		d.ok(d.reverse())
		d.configure(func(p *relay.Policy) { p.Window.Processing = time.Millisecond })
		d.paused.Store(true)
		d.ok(d.reverse())
		d.after(resolveAfter - time.Millisecond)
		d.refused(d.settle(approved.Answer, 0), "can still land")
		d.after(time.Millisecond)
		d.ok(d.settle(approved.Answer, 0))
	})
}
