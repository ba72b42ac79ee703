package storetest

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

var entryListChecks = checks{
	"EntriesListFilters":          entriesListFilters,
	"EntriesListLeavesContentOut": entriesListLeavesContentOut,
	"EntriesAreSelectedByAge":     entriesAreSelectedByAge,
	"PurgeTakesOnlyDoneEntries":   purgeTakesOnlyDoneEntries,
	"PurgeSparesWhatRoutesNeed":   purgeSparesWhatRoutesNeed,
	"EntryNumbersAreNotReused":    entryNumbersAreNotReused,
	"BacklogCountsTheUnfinished":  backlogCountsTheUnfinished,
	"BacklogFollowsEveryMove":     backlogFollowsEveryMove,
	"FailedAreCountedByAttempts":  failedAreCountedByAttempts,
	"DueComeLongestFirst":         dueComeLongestFirst,
	"LookupTurnsDoNotOverlap":     lookupTurnsDoNotOverlap,
	"TrafficCountsOutcomes":       trafficCountsOutcomes,
}

func (f *fixture) purge(purge relay.Purge) int {
	f.Helper()
	return must(f.store.EntriesPurge(f.ctx, purge))(f)
}

// fillLedger inserts the entries a to h.
func (f *fixture) fillLedger() {
	f.insert(entry("a"), window)
	f.insert(entry("b", toTarget("cards")), relay.Window{Timeout: time.Microsecond, Processing: long})
	f.insert(entry("c", inState(relay.Unknown)), window)
	f.finish(entry("d"), answer(399))
	f.finish(entry("e", routed), answer(400))
	f.ok(f.store.EntryPostpone(f.ctx, postponementOf(f.finish(entry("f", routed, toTarget("cards")), nil))))
	f.ok(f.store.EntryReplied(f.ctx, "g", f.finish(entry("g", routed), answer(200)).Seq, "replied"))
	f.insert(entry("h", routed), window)
	tick()
}

func entriesListFilters(f *fixture) {
	f.fillLedger()
	d := f.entry("d").Seq
	for filter, want := range map[relay.Filter]string{
		{}:                                      "[h g f e d c b a]",
		{Limit: 2}:                              "[h g]",
		{OldestFirst: true, Limit: 2}:           "[a b]",
		{PastSeq: d}:                            "[c b a]",
		{PastSeq: d, OldestFirst: true}:         "[e f g h]",
		{State: relay.Sent}:                     "[h b a]",
		{State: relay.Sent, PastSeq: d}:         "[b a]",
		{State: relay.Sent, Target: "bank"}:     "[h a]",
		{State: relay.Sent, Due: true}:          "[b]",
		{State: relay.Unknown, Due: true}:       "[]",
		{State: relay.Failed}:                   "[]",
		{State: relay.Done}:                     "[g f e d]",
		{State: relay.Done, Target: "cards"}:    "[f]",
		{Target: "cards"}:                       "[f b]",
		{ReplyPending: true}:                    "[f e]",
		{ReplyPending: true, State: relay.Done}: "[f e]",
		{ReplyPending: true, Due: true}:         "[e]",
		{ReplyPending: true, Target: "cards"}:   "[f]",
	} {
		equal(f, fmt.Sprintf("%+v", filter), fmt.Sprint(f.guids(filter)), want)
	}
}

func entriesListLeavesContentOut(f *fixture) {
	want := f.finish(entry("g", routed), answer(200))
	listed := must(f.store.EntriesList(f.ctx, relay.Filter{Limit: 1}))(f)
	equal(f, "entries", len(listed), 1)
	f.since("Now", listed[0].Now, want.UpdatedAt)
	want.Request.Header, want.Request.Body, want.Answer, want.Now = nil, nil, &relay.Answer{Status: 200}, listed[0].Now
	lists(f, "entries", listed, want)
}

func entriesAreSelectedByAge(f *fixture) {
	f.finish(entry("old"), nil)
	slow := f.insert(entry("slow"), window)
	age := divide()
	f.move(moveOf(slow, relay.Done))
	f.finish(entry("new"), nil)
	f.eventually("traffic goes by creation", func() bool {
		traffic := must(f.store.EntriesTraffic(f.ctx, age(), long))(f)
		return len(traffic) == 1 && traffic[0].Count == 1
	})
	f.eventually("a purge goes by the last move", func() bool { return f.purge(relay.Purge{Age: age(), DryRun: true}) == 1 })
}

func purgeTakesOnlyDoneEntries(f *fixture) {
	for _, state := range []relay.State{relay.Received, relay.Sent, relay.Unknown, relay.Failed} {
		f.insert(entry(relay.GUID(state), inState(state)), relay.Window{})
	}
	for _, guid := range []relay.GUID{"a", "b", "c"} {
		f.finish(entry(guid), answer(200))
	}
	cards := f.finish(entry("cards", toTarget("cards"), func(e *relay.Entry) { e.Reason = "a step" }), nil)
	tick()
	equal(f, "young entries", f.purge(relay.Purge{Age: long, Limit: many}), 0)
	equal(f, "a dry run", f.purge(relay.Purge{DryRun: true, Limit: 1}), 4)
	equal(f, "a dry run for a target", f.purge(relay.Purge{DryRun: true, Target: "bank"}), 3)
	equal(f, "count", must(f.store.EntriesCount(f.ctx))(f), 8)
	equal(f, "one target", f.purge(relay.Purge{Target: "cards", Limit: many}), 1)
	lists(f, "steps", f.steps(cards))
	limited := relay.Purge{Limit: 2}
	lists(f, "purged", []int{f.purge(limited), f.purge(limited), f.purge(limited)}, 2, 1, 0)
	lists(f, "what is left", f.guids(relay.Filter{}), "FAILED", "UNKNOWN", "SENT", "RECEIVED")
	equal(f, "count", must(f.store.EntriesCount(f.ctx))(f), 4)
}

func purgeSparesWhatRoutesNeed(f *fixture) {
	guid := func(n int) relay.GUID { return relay.GUID(id(n)) }
	f.finish(entry(guid(1), routed), nil)
	for n := 2; n <= 3; n++ {
		f.ok(f.store.EntryReplied(f.ctx, guid(n), f.finish(entry(guid(n), routed), nil).Seq, "replied"))
	}
	f.finish(entry(guid(4)), nil)
	f.put(inbound(2, storedAt(longAgo)))
	f.put(outbound(3))
	f.put(inbound(4))
	tick()
	equal(f, "a dry run", f.purge(relay.Purge{DryRun: true}), 2)
	equal(f, "purged behind the spared ones", f.purge(relay.Purge{Limit: 2}), 2)
	lists(f, "spared", f.guids(relay.Filter{}), guid(2), guid(1))
	f.expire(exchange.Inbound)
	equal(f, "purged after the message", f.purge(relay.Purge{Limit: many}), 1)
	lists(f, "spared", f.guids(relay.Filter{}), guid(1))
}

func entryNumbersAreNotReused(f *fixture) {
	old := f.finish(entry("g"), answer(200))
	tick()
	equal(f, "purged", f.purge(relay.Purge{Limit: 1}), 1)
	_, err := f.store.EntryGet(f.ctx, "g")
	f.fails("a purged entry", err, relay.ErrNotFound)
	fresh := f.insert(entry("g"), window)
	f.holds("the GUID starts over with a higher number", fresh.Seq > old.Seq && fresh.Answer == nil)
	old.State = relay.Sent
	f.fails("a move of the purged entry", f.store.EntryMove(f.ctx, moveOf(old, relay.Done)), relay.ErrStale)
}

func backlogCountsTheUnfinished(f *fixture) {
	lists(f, "an empty backlog", must(f.store.EntriesBacklog(f.ctx))(f))
	f.fillLedger()
	created := f.entry("a").CreatedAt
	before, counts := f.now(), map[string]int{}
	for _, backlog := range must(f.store.EntriesBacklog(f.ctx))(f) {
		counts[fmt.Sprint(backlog.Target, " ", backlog.State)] += backlog.Count
		if backlog.Target == "bank" && backlog.State == relay.Sent {
			f.since("the oldest's creation plus its age", created.Add(backlog.Oldest), before)
		}
	}
	equal(f, "counts", counts, map[string]int{"bank SENT": 2, "cards SENT": 1, "bank UNKNOWN": 1, "bank DONE": 1, "cards DONE": 1})
}

func trafficCountsOutcomes(f *fixture) {
	f.fillLedger()
	for _, step := range []time.Duration{time.Second, 7 * time.Minute, 200 * 365 * 24 * time.Hour} {
		want := map[relay.Traffic]int{}
		for _, guid := range f.guids(relay.Filter{}) {
			e := f.entry(guid)
			start := time.Unix(e.CreatedAt.Unix()-e.CreatedAt.Unix()%int64(step.Seconds()), 0).UTC()
			want[relay.Traffic{Start: start, State: e.State, Class: e.Class, Declined: guid == "e" || guid == "f"}]++
		}
		got := must(f.store.EntriesTraffic(f.ctx, long, step))(f)
		equal(f, "groups", len(got), len(want))
		for _, traffic := range got {
			count := traffic.Count
			traffic.Count = 0
			equal(f, fmt.Sprintf("%+v", traffic), count, want[traffic])
		}
	}
}
