package storetest

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func afterAttempts(attempts int) entryOption { return func(e *relay.Entry) { e.Attempts = attempts } }

func (f *fixture) backlog() map[string]int {
	f.Helper()
	counts := map[string]int{}
	for _, b := range must(f.store.EntriesBacklog(f.ctx))(f) {
		counts[fmt.Sprint(b.Target, " ", b.State)] += b.Count
	}
	return counts
}

func backlogFollowsEveryMove(f *fixture) {
	f.insert(entry("other", inState(relay.Failed), toTarget("cards")), relay.Window{})
	e := f.insert(entry("g", inState(relay.Failed)), relay.Window{})
	for range 20 { // enough changes to be worth tidying
		for _, state := range []relay.State{relay.Sent, relay.Unknown, relay.Unknown, relay.Failed, relay.Failed, relay.Received, relay.Unknown, relay.Failed} {
			e = f.move(moveOf(e, state))
			equal(f, "backlog", f.backlog(), map[string]int{"cards FAILED": 1, "bank " + string(state): 1})
		}
	}
	f.ok(f.store.EntriesTidy(f.ctx))
	equal(f, "the tidied backlog", f.backlog(), map[string]int{"cards FAILED": 1, "bank FAILED": 1})
	f.move(moveOf(e, relay.Done))
	equal(f, "backlog", f.backlog(), map[string]int{"cards FAILED": 1})
}

func failedAreCountedByAttempts(f *fixture) {
	for i, attempts := range []int{5, 0, 7, 1, 5} {
		f.insert(entry(relay.GUID(fmt.Sprint(i)), inState(relay.Failed), afterAttempts(attempts)), relay.Window{})
		tick()
	}
	f.insert(entry("unknown", inState(relay.Unknown), afterAttempts(5)), window)
	f.insert(entry("elsewhere", inState(relay.Failed), afterAttempts(5), toTarget("cards")), relay.Window{})
	for minAttempts, want := range map[int]string{0: "5 [0 1]", 5: "3 [0 2]", 8: "0 []"} {
		count, oldest, err := f.store.EntriesFailed(f.ctx, "bank", minAttempts, 2)
		f.ok(err)
		equal(f, fmt.Sprint("from attempt ", minAttempts), fmt.Sprint(count, " ", guidsOf(oldest)), want)
	}
	before := f.now()
	for _, b := range must(f.store.EntriesBacklog(f.ctx))(f) {
		if b.Target == "bank" && b.State == relay.Failed {
			f.since("the oldest's creation plus its age", f.entry("0").CreatedAt.Add(b.Oldest), before)
		}
	}
}

func dueComeLongestFirst(f *fixture) {
	for _, state := range []relay.State{relay.Failed, relay.Unknown} {
		for i, attempts := range []int{2, 0, 5, 1, 0} {
			f.insert(entry(relay.GUID(fmt.Sprint(state[:1], i)), inState(state), afterAttempts(attempts)), soon)
			tick()
		}
		f.ok(f.store.EntryPostpone(f.ctx, postponementOf(f.entry(relay.GUID(state[:1]+"3")))))
		f.insert(entry(relay.GUID(state), inState(state), toTarget("cards")), soon)
	}
	f.insert(entry("young", inState(relay.Unknown)), window)
	for due, want := range map[relay.Due]string{
		{State: relay.Failed, BelowAttempts: 5, Limit: many}:            "[F0 F1 F4]",
		{State: relay.Failed, BelowAttempts: 6, Limit: 3}:               "[F0 F1 F2]",
		{State: relay.Failed, BelowAttempts: 6, Limit: many, For: long}: "[]",
		{State: relay.Unknown, BelowAttempts: 6, Limit: many}:           "[U0 U1 U2 U4]",
	} {
		due.Target = "bank"
		equal(f, fmt.Sprintf("%+v", due), guidsOf(must(f.store.EntriesDue(f.ctx, due))(f)), want)
	}
}

func lookupTurnsDoNotOverlap(f *fixture) {
	reserve := func(target relay.TargetName, span time.Duration) time.Duration {
		return must(f.store.LookupsReserve(f.ctx, target, span))(f)
	}
	const span = 25 * time.Second
	equal(f, "the first wait", reserve("bank", span), 0)
	equal(f, "another target's", reserve("cards", long), 0)
	second, third := reserve("bank", span), reserve("bank", span)
	f.holds("each waits for those before it", 0 < second && second <= span && span < third && third <= 2*span)
	f.holds("the wait has a bound", reserve("cards", span) <= relay.MaxLookupWait)
}

func unsentAttemptIsGivenBackOnce(f *fixture) {
	first := f.insert(entry("g"), window)
	back := moveOf(first, relay.Failed)
	back.From, back.Unsent, back.Reason = []relay.State{relay.Sent, relay.Unknown}, first.SentAt, "no descriptor"
	e := f.move(back)
	equal(f, "attempts", e.Attempts, 0)
	equal(f, "the step's attempt", f.steps(e)[0].Attempt, 1)

	tick()
	claim := moveOf(e, relay.Sent)
	claim.Window = window
	second := f.move(claim)
	f.fails("a repeat, at the next attempt of that number", f.store.EntryMove(f.ctx, back), relay.ErrStale)

	// Someone may be asking about an attempt that was UNKNOWN, so its number stays used.
	f.move(moveOf(second, relay.Unknown))
	back.Unsent = second.SentAt
	equal(f, "attempts after UNKNOWN", f.move(back).Attempts, 1)
}

func postponementsNoteNewReasons(f *fixture) {
	e := f.insert(entry("g", inState(relay.Unknown)), window)
	postponement := postponementOf(e)
	for n := range 2 * relay.MaxSteps {
		postponement.Reason = fmt.Sprint("reason ", n/2)
		f.ok(f.store.EntryPostpone(f.ctx, postponement))
	}
	steps := f.steps(e)
	equal(f, "steps", len(steps), relay.MaxNotes)
	equal(f, "step", steps[1], relay.Step{At: steps[1].At, State: relay.Unknown, Attempt: 1, Reason: "reason 1"})
}
