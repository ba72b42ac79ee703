package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

var entryChecks = checks{
	"EntryComesBackAsInserted":   entryComesBackAsInserted,
	"InsertSetsTheNextLook":      insertSetsTheNextLook,
	"SecondInsertGetsTheFirst":   secondInsertGetsTheFirst,
	"GUIDsAreExact":              guidsAreExact,
	"HistoryKeepsTheNewestSteps": historyKeepsTheNewestSteps,
	"ReplyIsRecordedOnce":        replyIsRecordedOnce,
}

func entryComesBackAsInserted(f *fixture) {
	given := entry("g", routed)
	given.Caller, given.Reason, given.Async, given.Routing.ReplyTopic = awkward, awkward, true, awkward
	given.Request.Header = relay.Header{"X-Bytes": {"\xfe\xff", "", "a: b"}}
	given.Request.Body = bytes.Repeat([]byte{0, 255, 'a'}, 400_000)
	start := f.now()
	stored, inserted, err := f.store.EntryInsert(f.ctx, given, window)
	f.ok(err)
	f.holds("it is inserted and numbered", inserted && stored.Seq > 0 && stored.GUID == given.GUID)

	got := must(f.store.EntryGet(f.ctx, "g"))(f)
	f.since("CreatedAt", got.CreatedAt, start)
	f.since("Now", got.Now, got.CreatedAt)
	f.about("UpdatedAt", got.UpdatedAt, got.CreatedAt)
	f.about("SentAt", got.SentAt, got.CreatedAt)
	want := given
	want.Seq, want.CreatedAt, want.UpdatedAt, want.SentAt, want.Now = stored.Seq, got.CreatedAt, got.UpdatedAt, got.SentAt, got.Now
	want.Deadline = got.SentAt.Add(window.Timeout)
	want.ResolveAfter, want.NextAt = want.Deadline.Add(window.Processing), want.Deadline
	equal(f, "entry", got, want)

	steps := f.steps(got)
	equal(f, "steps", len(steps), 1)
	f.since("the step's time", steps[0].At, start)
	lists(f, "steps", steps, relay.Step{At: steps[0].At, State: relay.Sent, Attempt: 1, Reason: awkward})
}

func insertSetsTheNextLook(f *fixture) {
	unknown := f.insert(entry("unknown", inState(relay.Unknown)), window)
	equal(f, "NextAt of UNKNOWN", unknown.NextAt, unknown.ResolveAfter)
	for _, state := range []relay.State{relay.Received, relay.Failed} {
		e := f.insert(relay.Entry{GUID: relay.GUID(state), Target: "bank", State: state}, relay.Window{})
		f.about("NextAt", e.NextAt, e.CreatedAt)
		f.holds("the zero window sets nothing", e.SentAt.IsZero() && e.Deadline.IsZero() && e.ResolveAfter.IsZero())
		f.holds("nothing is made up", e.Attempts == 0 && e.Answer == nil && e.Routing == nil && len(e.Request.Body) == 0)
		lists(f, "steps without a reason", f.steps(e))
	}
}

func secondInsertGetsTheFirst(f *fixture) {
	for _, first := range []relay.Entry{f.insert(entry("sent"), window), f.finish(entry("done", routed), answer(201))} {
		second := entry(first.GUID, toTarget("other"), inState(relay.Received))
		second.Caller, second.Fingerprint, second.Reason = "atm", relay.Fingerprint{1}, "again"
		stored, inserted, err := f.store.EntryInsert(f.ctx, second, relay.Window{})
		f.ok(err)
		f.holds("it is not inserted", !inserted)
		f.since("Now", stored.Now, first.CreatedAt)
		equal(f, "the ledger", f.entry(first.GUID), first)
		lists(f, "steps", f.steps(first))
		first.Request.Header, first.Request.Body, stored.Now = nil, nil, time.Time{}
		equal(f, "the entry returned", stored, first)
	}
	equal(f, "count", must(f.store.EntriesCount(f.ctx))(f), 2)
}

func guidsAreExact(f *fixture) {
	for _, guid := range []relay.GUID{"abc", "ABC", "1", "01", "1.0", "a%", "a_c", `a'"\;--`, relay.GUID(strings.Repeat("x", 255))} {
		_, err := f.store.EntryGet(f.ctx, guid)
		f.fails(string(guid), err, relay.ErrNotFound)
		equal(f, "GUID", f.insert(entry(guid), window).GUID, guid)
	}
}

func historyKeepsTheNewestSteps(f *fixture) {
	const extra = 3
	e, other := f.insert(entry("g"), window), f.insert(entry("other"), window)
	var want []string
	for n := range relay.MaxSteps + extra {
		move := moveOf(e, relay.Sent)
		move.Reason = fmt.Sprint("step ", n)
		e, want = f.move(move), append(want, fmt.Sprint(move.Reason, " of attempt ", n+2))
	}
	lists(f, "steps", pluck(f.steps(e), func(s relay.Step) string { return fmt.Sprint(s.Reason, " of attempt ", s.Attempt) }), want[extra:]...)
	lists(f, "another entry's steps", f.steps(other))
}

func replyIsRecordedOnce(f *fixture) {
	for _, postponed := range []bool{false, true} {
		e := f.insert(entry(relay.GUID(fmt.Sprint(postponed)), routed), window)
		e = f.move(moveOf(e, relay.Unknown))
		equal(f, "reply before DONE", e.Routing.Reply, "")
		move := moveOf(e, relay.Done)
		move.Reason = "settled"
		want := f.move(move)
		equal(f, "reply at DONE", want.Routing.Reply, relay.ReplyPending)
		if postponed {
			f.ok(f.store.EntryPostpone(f.ctx, postponementOf(want)))
			want.Reason = ""
		}
		tick()
		f.ok(f.store.EntryReplied(f.ctx, e.GUID, e.Seq, "replied"))
		got := f.entry(e.GUID)
		want.Routing.Reply, want.NextAt, want.Postponed = relay.ReplySent, got.NextAt, got.Postponed
		equal(f, "entry", got, want)
		f.ok(f.store.EntryReplied(f.ctx, e.GUID, e.Seq, "again"))
		equal(f, "after a repeat", f.entry(e.GUID), got)
		steps := slices.DeleteFunc(f.steps(e), func(s relay.Step) bool { return s.Reason == "later" })
		equal(f, "steps", len(steps), 2)
		equal(f, "step", steps[1], relay.Step{At: steps[1].At, State: relay.Done, Attempt: 1, Reason: "replied"})
	}
}
