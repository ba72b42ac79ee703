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
func (l *Load) NewCall() Write { return l.newCall(bankTarget) }

// NewCardCall returns one for the bank's card desk.
func (l *Load) NewCardCall() Write { return l.newCall(cardTarget) }

func (l *Load) newCall(target string) Write {
	d := l.scriptDice()
	return Write{l, l.call(check.Relay, target, d.id(), d)}
}

// Reverse has an operator ask once for the call's reversal, and reports whether that was taken.
func (w Write) Reverse() bool {
	return w.load.once(w.load.reverse(w.request.ID)).Status == http.StatusOK
}

func (l *Load) scriptDice() dice { return newDice(l.Seed, uint64(l.numbers.Add(1))<<32) }

// Try sends the request once, and reports whether it got 201 or DONE.
func (w Write) Try() bool {
	a := w.load.once(w.request)
	return a.Completed() && (a.Status == http.StatusCreated || a.State == check.Done)
}
