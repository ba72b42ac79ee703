package storetest

import (
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// A store may have a statement of its own for the end of a request that goes well. One
// more state in the guard takes the same move through the general one.
func aPlainEndIsAMoveLikeAny(f *fixture) {
	marked := func(e *relay.Entry) {
		e.Partial, e.Reversal, e.Fields = true, relay.ReversalAutomatic, relay.Fields{"account": "1"}
	}
	for name, c := range map[relay.GUID]struct {
		options []entryOption
		move    func(*relay.Move)
	}{
		"executed":  {nil, func(m *relay.Move) { m.Class = relay.ClassExecuted }},
		"declined":  {[]entryOption{marked}, func(m *relay.Move) { m.Code, m.Class, m.DropBody = awkward, relay.ClassDeclined, true }},
		"too large": {[]entryOption{routed}, func(m *relay.Move) { m.Answer = &relay.Answer{Status: 200, TooLarge: true} }},
	} {
		end := func(guid relay.GUID, from ...relay.State) relay.Entry {
			e := f.insert(entry(guid, c.options...), window)
			f.ok(f.store.EntryPostpone(f.ctx, postponementOf(e)))
			tick()
			start, move := f.now(), moveOf(e, relay.Done)
			move.From, move.Code, move.Answer = from, relay.CodeOK, answer(200)
			c.move(&move)
			otherGUID, otherSeq, otherAttempt := move, move, move
			otherGUID.GUID, otherSeq.Seq, otherAttempt.Attempt = "other", e.Seq+1, 2
			for _, stale := range []relay.Move{otherGUID, otherSeq, otherAttempt} {
				f.fails("a move of something else", f.store.EntryMove(f.ctx, stale), relay.ErrStale)
			}
			e = f.move(move)
			f.fails("a repeat", f.store.EntryMove(f.ctx, move), relay.ErrStale)
			f.since("UpdatedAt", e.UpdatedAt, start)
			equal(f, "NextAt", e.NextAt, e.UpdatedAt)
			var never time.Time
			e.GUID, e.Seq, e.CreatedAt, e.UpdatedAt, e.NextAt, e.SentAt, e.Deadline, e.ResolveAfter = "", 0, never, never, never, never, never, never
			return e
		}
		equal(f, string(name), end(name, relay.Sent), end(name+" in general", relay.Sent, relay.Unknown))
	}

	unknown := f.move(moveOf(f.insert(entry("late"), window), relay.Unknown))
	late := moveOf(unknown, relay.Done)
	late.From, late.Answer = []relay.State{relay.Sent}, answer(200)
	f.fails("the end of an entry that is no longer SENT", f.store.EntryMove(f.ctx, late), relay.ErrStale)
}
