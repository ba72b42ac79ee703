package load

import (
	"net/http"

	"github.com/waybill/waybill/test/torture/check"
)

// Write is one request of a script, which a test plays step by step in place of Start.
type Write struct {
	load    *Load
	request request
}

// NewUpload returns a small, clean upload that has not been sent.
func (l *Load) NewUpload() Write {
	d := l.scriptDice()
	return Write{l, l.upload(d.partner(), d.id(), "Order", d.content(200, false))}
}

// NewCall returns a call for the bank that has not been sent.
func (l *Load) NewCall() Write {
	d := l.scriptDice()
	return Write{l, l.call(check.Relay, d.id(), d)}
}

func (l *Load) scriptDice() dice { return newDice(l.Seed, uint64(l.numbers.Add(1))<<32) }

// Try sends the request once, and reports whether it got 201 or DONE.
func (w Write) Try() bool {
	a := w.load.once(w.request)
	return a.Completed() && (a.Status == http.StatusCreated || a.State == check.Done)
}
