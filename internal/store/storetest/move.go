package storetest

import (
	"time"

	"github.com/waybill/waybill/internal/relay"
)

var moveChecks = checks{
	"MoveSetsItsMembers":           moveSetsItsMembers,
	"MoveGuardsTheWholeWrite":      moveGuardsTheWholeWrite,
	"MoveAfterResolveWaits":        moveAfterResolveWaits,
	"MoveSetsTheTimes":             moveSetsTheTimes,
	"MoveReplacesOrDropsRequest":   moveReplacesOrDropsRequest,
	"UnsentAttemptIsGivenBackOnce": unsentAttemptIsGivenBackOnce,
	"PostponementsNoteNewReasons":  postponementsNoteNewReasons,
	"DoneHasAClass":                doneHasAClass,
	"PostponeIsGuarded":            postponeIsGuarded,
	"APlainEndIsAMoveLikeAny":      aPlainEndIsAMoveLikeAny,
}

func moveSetsItsMembers(f *fixture) {
	e := f.insert(entry("g"), window)
	f.ok(f.store.EntryPostpone(f.ctx, postponementOf(e)))
	tick()
	start, move := f.now(), moveOf(e, relay.Unknown)
	move.From = []relay.State{relay.Received, relay.Sent, relay.Failed}
	move.Code, move.Reason, move.SettledBy, move.MakeAsync = awkward, awkward, relay.ByLookup, true
	move.Answer, move.Audit = answer(502), new(auditEntry("g"))
	got, want := f.move(move), e
	f.since("UpdatedAt", got.UpdatedAt, start)
	want.State, want.Code, want.Reason, want.SettledBy, want.Async = relay.Unknown, awkward, awkward, relay.ByLookup, true
	want.Answer, want.UpdatedAt, want.NextAt = answer(502), got.UpdatedAt, e.ResolveAfter
	equal(f, "entry", got, want)
	lists(f, "trail", f.audited(), "g")

	got = f.move(moveOf(got, relay.Unknown))
	want.Code, want.Reason, want.SettledBy, want.Answer, want.UpdatedAt = "", "", "", nil, got.UpdatedAt
	want.WasUnknown = true
	equal(f, "entry after a bare move", got, want)
	steps := f.steps(e)[1:] // after the postponement's
	equal(f, "steps", len(steps), 1)
	lists(f, "steps", steps, relay.Step{At: steps[0].At, State: relay.Unknown, Attempt: 1, Reason: awkward})

	move = moveOf(got, relay.Done)
	move.Answer = &relay.Answer{Status: 200, TooLarge: true}
	equal(f, "an answer that was too large", f.move(move).Answer, move.Answer)
}

func doneHasAClass(f *fixture) {
	for guid, c := range map[relay.GUID]struct {
		stored, read relay.Class
		code         relay.Code
		answer       *relay.Answer
	}{
		"stored":        {relay.ClassDeclined, relay.ClassDeclined, "0051", answer(200)},
		"old success":   {"", relay.ClassExecuted, relay.CodeOK, answer(200)},
		"old decline":   {"", relay.ClassDeclined, relay.CodeDeclined, answer(422)},
		"old cancelled": {"", relay.ClassCancelled, relay.CodeCancelled, nil},
	} {
		sent := f.insert(entry(guid), window)
		equal(f, "the class before DONE", sent.Class, "")
		move := moveOf(sent, relay.Done)
		move.Class, move.Code, move.Answer = c.stored, c.code, c.answer
		equal(f, string(guid), f.move(move).Class, c.read)
	}
}

func moveGuardsTheWholeWrite(f *fixture) {
	e, other, done := f.insert(entry("g"), window), f.insert(entry("other"), window), f.finish(entry("done"), answer(200))
	for what, spoil := range map[string]func(*relay.Move){
		"an unknown GUID":    func(m *relay.Move) { m.GUID = "unknown" },
		"another GUID":       func(m *relay.Move) { m.GUID = other.GUID },
		"another Seq":        func(m *relay.Move) { m.Seq = other.Seq },
		"an earlier attempt": func(m *relay.Move) { m.Attempt-- },
		"a later attempt":    func(m *relay.Move) { m.Attempt++ },
		"other states":       func(m *relay.Move) { m.From = []relay.State{relay.Received, relay.Unknown, relay.Failed} },
		"no state":           func(m *relay.Move) { m.From = nil },
		"too early":          func(m *relay.Move) { m.AfterResolve = true },
		"a DONE entry":       func(m *relay.Move) { m.GUID, m.Seq = done.GUID, done.Seq },
	} {
		move := moveOf(e, relay.Failed)
		move.Reason, move.Answer, move.DropBody, move.Audit = "why", answer(500), true, new(auditEntry("g"))
		spoil(&move)
		f.fails(what, f.store.EntryMove(f.ctx, move), relay.ErrStale)
		for _, before := range []relay.Entry{e, other, done} {
			equal(f, what, f.entry(before.GUID), before)
			lists(f, what+": steps", f.steps(before))
		}
	}
	lists(f, "trail", f.audited())
}

func moveAfterResolveWaits(f *fixture) {
	e := f.insert(entry("g", inState(relay.Unknown)), relay.Window{Timeout: time.Millisecond, Processing: 100 * time.Millisecond})
	move := moveOf(e, relay.Failed)
	move.AfterResolve = true
	f.eventually("the move passes", func() bool { return f.store.EntryMove(f.ctx, move) == nil })
	f.since("the move's time", f.entry("g").UpdatedAt, e.ResolveAfter)
}

func moveSetsTheTimes(f *fixture) {
	first := f.insert(entry("g"), window)
	e := first
	for _, state := range []relay.State{relay.Failed, relay.Received} {
		move := moveOf(e, state)
		move.NextIn = time.Minute
		e = f.move(move)
		f.about("NextAt", e.NextAt, e.UpdatedAt.Add(time.Minute))
		lists(f, "the attempt's times", []time.Time{e.SentAt, e.Deadline, e.ResolveAfter}, first.SentAt, first.Deadline, first.ResolveAfter)
		equal(f, "Attempts", e.Attempts, 1)
	}
	for _, state := range []relay.State{relay.Sent, relay.Unknown} {
		tick()
		start, move := f.now(), moveOf(e, state)
		move.Window, move.NextIn = relay.Window{Timeout: 1500 * time.Millisecond, Processing: time.Minute}, long
		e = f.move(move)
		f.since("SentAt", e.SentAt, start)
		equal(f, "Deadline", e.Deadline, e.SentAt.Add(move.Window.Timeout))
		equal(f, "ResolveAfter", e.ResolveAfter, e.Deadline.Add(time.Minute))
		equal(f, "NextAt", e.NextAt, map[relay.State]time.Time{relay.Sent: e.Deadline, relay.Unknown: e.ResolveAfter}[state])
		equal(f, "Attempts", e.Attempts, 2)
	}
	equal(f, "CreatedAt", e.CreatedAt, first.CreatedAt)
}

func moveReplacesOrDropsRequest(f *fixture) {
	e := f.insert(entry("g", inState(relay.Failed)), window)
	want := e.Request
	want.Header, want.Body = relay.Header{"X-New": {"1"}}, []byte("new")
	move := moveOf(e, relay.Sent)
	move.Request = &relay.Request{Header: want.Header, Body: want.Body}
	e = f.move(move)
	equal(f, "the replaced request", e.Request, want)

	move = moveOf(e, relay.Done)
	move.DropBody, move.Answer = true, answer(200)
	e = f.move(move)
	want.Body = nil
	equal(f, "the request without its body", e.Request, want)
	equal(f, "answer", e.Answer, answer(200))
}

func postponeIsGuarded(f *fixture) {
	e := f.insert(entry("g", inState(relay.Unknown)), window)
	for what, spoil := range map[string]func(*relay.Postponement){
		"GUID":    func(p *relay.Postponement) { p.GUID = "unknown" },
		"Seq":     func(p *relay.Postponement) { p.Seq++ },
		"State":   func(p *relay.Postponement) { p.State = relay.Sent },
		"Attempt": func(p *relay.Postponement) { p.Attempt++ },
	} {
		postponement := postponementOf(e)
		spoil(&postponement)
		f.fails("another "+what, f.store.EntryPostpone(f.ctx, postponement), relay.ErrStale)
		equal(f, "another "+what, f.entry("g"), e)
	}
	for count := 1; count <= 2; count++ {
		tick()
		start := f.now()
		f.ok(f.store.EntryPostpone(f.ctx, postponementOf(e)))
		got, want := f.entry("g"), e
		f.since("NextAt less the delay", got.NextAt.Add(-long), start)
		want.NextAt, want.Reason, want.Postponed = got.NextAt, "later", count
		equal(f, "entry", got, want)
	}
	equal(f, "steps", len(f.steps(e)), 1)
}
