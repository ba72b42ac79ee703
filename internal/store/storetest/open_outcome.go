package storetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
)

var openOutcomeChecks = checks{
	"ReversalGuardsMovesAndPostponements": reversalGuardsMovesAndPostponements,
	"AMoveKnowsTheLatestReversal":         aMoveKnowsTheLatestReversal,
	"OneNodeWinsADueTurn":                 oneNodeWinsADueTurn,
	"ReversalsAndPendingComeDue":          reversalsAndPendingComeDue,
	"MarksAreCountedAndFound":             marksAreCountedAndFound,
	"PartialFollowsTheRequest":            partialFollowsTheRequest,
	"EventCommitsWithItsMove":             eventCommitsWithItsMove,
}

var soon = relay.Window{Timeout: time.Microsecond}

func unknownWith(reversal relay.Reversal) entryOption {
	return func(e *relay.Entry) { e.State, e.Reversal = relay.Unknown, reversal }
}

func reversalGuardsMovesAndPostponements(f *fixture) {
	stages := []relay.Reversal{relay.ReversalOnCommand, relay.ReversalAutomatic, relay.ReversalBegun}
	for _, has := range stages {
		for _, wants := range stages {
			e := f.insert(entry(relay.GUID(fmt.Sprint(has, "/", wants)), unknownWith(has)), window)
			equal(f, "the inserted reversal", e.Reversal, has)
			postponement := postponementOf(e)
			postponement.Reversing = wants == relay.ReversalBegun
			equal(f, string(e.GUID)+" is postponed", f.store.EntryPostpone(f.ctx, postponement) == nil, postponement.Reversing == (has == relay.ReversalBegun))

			move := moveOf(e, relay.Unknown)
			move.FromReversal = wants
			if has != wants && (wants != relay.ReversalOnCommand || has == relay.ReversalBegun) {
				f.fails(string(e.GUID), f.store.EntryMove(f.ctx, move), relay.ErrStale)
				continue
			}
			equal(f, "a reversal that the move does not name", f.move(move).Reversal, has)
			move.To, move.Reversal = relay.Done, new(relay.ReversalOnCommand)
			equal(f, "one that it does", f.move(move).Reversal, relay.ReversalOnCommand)
		}
	}
}

func aMoveKnowsTheLatestReversal(f *fixture) {
	read := f.insert(entry("g", unknownWith(relay.ReversalBegun)), soon)
	tick()
	turn := postponementOf(read)
	turn.Reversing, turn.Hold = true, time.Microsecond
	f.ok(f.store.EntryPostpone(f.ctx, turn))
	tick()
	move := moveOf(read, relay.Done)
	move.FromReversal, move.Reversal, move.AfterResolve = relay.ReversalBegun, new(relay.ReversalOnCommand), true
	move.ResolveAfter = read.ResolveAfter
	f.fails("a move from before the reversal, whose time has passed too", f.store.EntryMove(f.ctx, move), relay.ErrStale)
	move.ResolveAfter = f.entry("g").ResolveAfter
	f.move(move)
}

func oneNodeWinsADueTurn(f *fixture) {
	e := f.insert(entry("g", unknownWith(relay.ReversalBegun)), soon)
	tick()
	start, turn := f.now(), postponementOf(e)
	turn.Reversing, turn.Due, turn.Hold = true, true, 2*long
	f.winner(together(8, func(int) error { return f.store.EntryPostpone(f.ctx, turn) }), relay.ErrStale)
	held := f.entry("g")
	f.since("ResolveAfter less the hold", held.ResolveAfter.Add(-2*long), start)
	equal(f, "SentAt", held.SentAt, e.SentAt)

	turn.Due, turn.Hold = false, long
	f.ok(f.store.EntryPostpone(f.ctx, turn))
	equal(f, "ResolveAfter after a shorter hold", f.entry("g").ResolveAfter, held.ResolveAfter)
}

func reversalsAndPendingComeDue(f *fixture) {
	for _, e := range []relay.Entry{
		entry("plain", inState(relay.Unknown)), entry("auto", unknownWith(relay.ReversalAutomatic)), entry("begun", unknownWith(relay.ReversalBegun)),
		entry("auto later", unknownWith(relay.ReversalAutomatic)), entry("begun later", unknownWith(relay.ReversalBegun)),
		entry("pending", inState(relay.Pending)), entry("pending later", inState(relay.Pending)),
		entry("failed", inState(relay.Failed)), entry("routed", inState(relay.Failed), routed),
	} {
		stored := f.insert(e, soon)
		e.GUID, e.Target = e.GUID+" elsewhere", "cards"
		f.insert(e, soon)
		if strings.HasSuffix(string(stored.GUID), "later") {
			postponement := postponementOf(stored)
			postponement.Reversing = stored.Reversal == relay.ReversalBegun
			f.ok(f.store.EntryPostpone(f.ctx, postponement))
		}
		tick()
	}
	f.insert(entry("young", unknownWith(relay.ReversalAutomatic)), window)
	for due, want := range map[relay.Due]string{
		{State: relay.Unknown}: "[plain auto]",
		{State: relay.Unknown, Reversal: relay.ReversalAutomatic}:            "[auto auto later]",
		{State: relay.Unknown, Reversal: relay.ReversalAutomatic, For: long}: "[]",
		{State: relay.Unknown, Reversal: relay.ReversalBegun}:                "[begun]",
		{State: relay.Pending}:                "[pending]",
		{State: relay.Failed}:                 "[failed routed]",
		{State: relay.Failed, Unrouted: true}: "[failed]",
	} {
		due.Target, due.BelowAttempts, due.Limit = "bank", many, many
		equal(f, fmt.Sprintf("%+v", due), guidsOf(must(f.store.EntriesDue(f.ctx, due))(f)), want)
	}
}

func marksAreCountedAndFound(f *fixture) {
	f.insert(entry("auto", unknownWith(relay.ReversalAutomatic)), window)
	f.insert(entry("begun", unknownWith(relay.ReversalBegun), afterAttempts(2)), window)
	f.insert(entry("pending", inState(relay.Pending)), window)
	denied := f.move(moveOf(f.insert(entry("denied", inState(relay.Unknown)), window), relay.Pending))
	postponement := postponementOf(denied)
	postponement.Denied = true
	f.ok(f.store.EntryPostpone(f.ctx, postponement))
	counts := map[relay.State][3]int{}
	for _, b := range must(f.store.EntriesBacklog(f.ctx))(f) {
		counts[b.State] = [3]int{b.Count, b.Reversing, b.Denied}
	}
	equal(f, "all, reversing and denied", counts, map[relay.State][3]int{relay.Unknown: {2, 1, 0}, relay.Pending: {2, 0, 1}})
	for want, filter := range map[string]search.Entries{
		"[denied pending]": {State: relay.Pending}, "[denied]": {Denied: true}, "[begun]": {Reversing: true, State: relay.Unknown},
		"[]": {Denied: true, State: relay.Unknown},
	} {
		equal(f, fmt.Sprintf("%+v", filter), guidsOf(must(f.store.EntriesFind(f.ctx, filter, wholeList))(f).Rows), want)
	}
	for stuck, want := range map[*search.StuckPending]string{
		{After: time.Hour, LookedUp: []relay.TargetName{"other", denied.Target}}: "[denied]",
		{After: -time.Hour, LookedUp: []relay.TargetName{denied.Target}}:         "[denied pending]",
		{After: time.Hour, LookedUp: []relay.TargetName{"other"}}:                "[denied pending]",
		{After: time.Hour}: "[denied pending]",
	} {
		found := must(f.store.EntriesFind(f.ctx, search.Entries{State: relay.Pending, StuckPending: stuck}, wholeList))(f)
		equal(f, fmt.Sprintf("%+v", stuck), guidsOf(found.Rows), want)
	}
	f.holds("it is denied", f.entry("denied").Denied)
	done := f.move(moveOf(denied, relay.Done))
	f.holds("a move clears Denied, and keeps WasUnknown", !done.Denied && done.WasUnknown)
}

func partialFollowsTheRequest(f *fixture) {
	e := f.insert(entry("g", func(e *relay.Entry) { e.Partial = true }), window)
	move := moveOf(e, relay.Sent)
	e = f.move(move)
	f.holds("a move without a request keeps it", e.Partial)
	for _, partial := range []bool{false, true} {
		move = moveOf(e, relay.Sent)
		move.Request, move.Partial = &relay.Request{Body: []byte("new")}, partial
		e = f.move(move)
		equal(f, "Partial", e.Partial, partial)
	}
}

func eventCommitsWithItsMove(f *fixture) {
	moves := make([]relay.Move, 12)
	var want []relay.GUID
	for i := range moves {
		e := f.insert(entry(relay.GUID(fmt.Sprintf("%02d", i))), window)
		moves[i] = moveOf(e, relay.Done)
		announces, stale := i%4 != 0, i%3 == 0
		if announces {
			moves[i].Event = &wire.Event{Type: wire.EventTransactionDone, Time: longAgo, GUID: e.GUID, Caller: awkward}
		}
		if i >= 8 {
			moves[i].Audit = new(auditEntry(string(e.GUID)))
		}
		if stale {
			moves[i].Attempt++
		} else if announces {
			want = append(want, e.GUID)
		}
	}
	for i, err := range together(len(moves), func(i int) error { return f.store.EntryMove(f.ctx, moves[i]) }) {
		equal(f, "the move is refused", err != nil, i%3 == 0)
	}
	events := f.events()
	lists(f, "events", slices.Sorted(slices.Values(pluck(events, func(e wire.Event) relay.GUID { return e.GUID }))), want...)
	equal(f, "caller", events[0].Caller, awkward)
}
