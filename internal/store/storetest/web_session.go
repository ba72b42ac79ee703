package storetest

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/auth/websession"
)

var webSessionChecks = checks{"AWebSessionEnds": aWebSessionEnds, "WebSessionsAreBounded": webSessionsAreBounded}

var wideLimits = websession.Limits{Idle: long, Total: long, PerPartner: 3}

func (f *fixture) beginWebSession(id websession.ID, partner string, limits websession.Limits) websession.Row {
	f.Helper()
	row := websession.Row{ID: id, Partner: partner, Proof: []byte{0, 0xff, 'p'}}
	f.ok(f.store.WebSessionInsert(f.ctx, row, limits))
	tick()
	return row
}

func (f *fixture) hasWebSession(id websession.ID, limits websession.Limits) bool {
	f.Helper()
	_, _, err := f.store.WebSessionGet(f.ctx, id, limits)
	if err != nil {
		f.fails("a session that is not found", err, websession.ErrEnded)
	}
	return err == nil
}

func aWebSessionEnds(f *fixture) {
	want := f.beginWebSession("one", awkward, wideLimits)
	got, idle, err := f.store.WebSessionGet(f.ctx, "one", wideLimits)
	f.ok(err)
	equal(f, "the session", got, want)
	f.holds("it has been idle for a moment", idle > 0 && idle < long)
	f.holds("it ends when idle", !f.hasWebSession("one", websession.Limits{Idle: time.Millisecond, Total: long}))

	age := divide()
	f.ok(f.store.WebSessionUse(f.ctx, "one"))
	f.eventually("a use starts the idle time anew", func() bool { return f.hasWebSession("one", websession.Limits{Idle: age(), Total: long}) })
	f.holds("a use does not put its end off", !f.hasWebSession("one", websession.Limits{Idle: long, Total: age()}))

	f.ok(f.store.WebSessionDelete(f.ctx, "one"))
	f.ok(f.store.WebSessionDelete(f.ctx, "one"))
	f.ok(f.store.WebSessionUse(f.ctx, "one"))
	f.holds("it stays deleted", !f.hasWebSession("one", wideLimits))

	f.beginWebSession("two", "acme", wideLimits)
	f.ok(f.store.WebSessionsClear(f.ctx))
	f.holds("it ends with all the others", !f.hasWebSession("two", wideLimits))
}

func webSessionsAreBounded(f *fixture) {
	f.beginWebSession("other", "globex", wideLimits)
	for _, id := range []websession.ID{"used", "unused", "third"} {
		f.beginWebSession(id, "acme", wideLimits)
	}
	f.ok(f.store.WebSessionUse(f.ctx, "used"))
	f.beginWebSession("fourth", "acme", wideLimits)
	for id, want := range map[websession.ID]bool{"other": true, "used": true, "unused": false, "third": true, "fourth": true} {
		equal(f, string(id)+" is kept", f.hasWebSession(id, wideLimits), want)
	}

	kept := 0
	for i, err := range together(8, func(i int) error {
		return f.store.WebSessionInsert(f.ctx, websession.Row{ID: websession.ID(fmt.Sprint(i)), Partner: "initech", Proof: []byte("p")}, wideLimits)
	}) {
		if f.ok(err); f.hasWebSession(websession.ID(fmt.Sprint(i)), wideLimits) {
			kept++
		}
	}
	equal(f, "sessions that began at once", kept, wideLimits.PerPartner)

	tick()
	f.beginWebSession("last", "acme", websession.Limits{Idle: long, Total: time.Millisecond, PerPartner: 3})
	f.holds("another partner's old session is deleted", !f.hasWebSession("other", wideLimits))
}
