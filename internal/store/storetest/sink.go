package storetest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox"
)

var sinkChecks = checks{
	"NewSinkStartsAtTheEnd":    newSinkStartsAtTheEnd,
	"SinkHasOneLessee":         sinkHasOneLessee,
	"SinkLeaseRunsOut":         sinkLeaseRunsOut,
	"SinkNeverMovesBack":       sinkNeverMovesBack,
	"ParkedEventOutlivesPurge": parkedEventOutlivesPurge,
	"ParkedEventsAreRetried":   parkedEventsAreRetried,
	"DropsConcernOneSink":      dropsConcernOneSink,

	"OnlyAHeldSinkParksOnDemand":    onlyAHeldSinkParksOnDemand,
	"ParkedEventsArePaged":          parkedEventsArePaged,
	"ChosenParkedEventsChangeAlone": chosenParkedEventsChangeAlone,
	"ParkedStepsOutliveTheirEvent":  parkedStepsOutliveTheirEvent,
}

func (f *fixture) register(names ...outbox.SinkName) {
	f.Helper()
	for _, name := range names {
		f.ok(f.store.SinkRegister(f.ctx, name))
	}
}

func (f *fixture) advance(name outbox.SinkName, to wire.Cursor, park *outbox.Parked) {
	f.Helper()
	f.ok(f.store.SinkAdvance(f.ctx, name, to, park))
}

func (f *fixture) progress(name outbox.SinkName) outbox.Progress {
	f.Helper()
	for _, progress := range must(f.store.SinksList(f.ctx))(f) {
		if progress.Name == name {
			equal(f, "the position, asked alone", must(f.store.SinkPosition(f.ctx, name))(f), progress.Position)
			return progress
		}
	}
	f.Fatalf("the sink %s is not listed", name)
	return outbox.Progress{}
}

func (f *fixture) leaseSink(lessee string, ttl time.Duration) error {
	_, err := f.store.SinkLease(f.ctx, "hook", lessee, ttl)
	return err
}

func newSinkStartsAtTheEnd(f *fixture) {
	f.write(publication(1)) // committed, but perhaps without a cursor yet
	f.register("b", "c"+awkward, "a")
	lists(f, "sinks", must(f.store.SinksList(f.ctx))(f),
		outbox.Progress{Name: "a", Position: f.head()}, outbox.Progress{Name: "b", Position: f.head()},
		outbox.Progress{Name: "c" + awkward, Position: f.head()})

	position, start := f.head(), f.now()
	f.write(publication(2))
	written := f.now()
	tick()
	f.write(publication(3))
	f.register("a")
	least := f.now().Sub(written)
	got := f.progress("a")
	f.holds("the lag is the oldest event's age", got.Lag >= least && got.Lag <= f.now().Sub(start))
	equal(f, "a known sink", got, outbox.Progress{Name: "a", Position: position, Waiting: 2, Lag: got.Lag})
}

func sinkHasOneLessee(f *fixture) {
	f.fails("an unknown sink", f.leaseSink("a", long), outbox.ErrNoSink)
	f.register("hook", "other")
	lessee := fmt.Sprint(f.winner(together(16, func(i int) error { return f.leaseSink(fmt.Sprint(i), long) }), outbox.ErrLeased))
	must(f.store.SinkLease(f.ctx, "other", "b", long))(f)

	position := f.announce(1)[0].Cursor
	f.advance("hook", position, nil)
	f.register("hook")
	f.fails("giving up another's lease", f.leaseSink("b", 0), outbox.ErrLeased)
	f.fails("taking another's lease", f.leaseSink("b", long), outbox.ErrLeased)
	equal(f, "the position at a renewal", must(f.store.SinkLease(f.ctx, "hook", lessee, long))(f), position)
	f.ok(f.leaseSink(lessee, 0))
	f.ok(f.leaseSink("b", long))
	f.fails("the former lessee", f.leaseSink(lessee, long), outbox.ErrLeased)
}

func sinkLeaseRunsOut(f *fixture) {
	const ttl = 100 * time.Millisecond
	f.register("hook")
	f.ok(f.leaseSink("a", long))
	start := f.now()
	f.ok(f.leaseSink("a", ttl))
	f.eventually("another lessee takes over", func() bool { return f.leaseSink("b", long) == nil })
	f.holds("not before the lease's end", f.now().Sub(start) >= ttl)
}

func sinkNeverMovesBack(f *fixture) {
	f.register("hook", "other")
	all := f.announce(1, 2, 3)
	for _, to := range []wire.Cursor{all[1].Cursor, all[0].Cursor} {
		f.ok(f.store.SinkFault(f.ctx, "hook", awkward))
		equal(f, "fault", f.progress("hook").Fault, awkward)
		equal(f, "another sink's fault", f.progress("other").Fault, "")
		f.advance("hook", to, nil)
		got := f.progress("hook")
		equal(f, "progress", got, outbox.Progress{Name: "hook", Position: all[1].Cursor, Waiting: 1, Lag: got.Lag})
	}
	equal(f, "waiting for another sink", f.progress("other").Waiting, 3)
}

// parkThree parks the events 1 and 2 for the sink b, and 2 for a.
func (f *fixture) parkThree() []wire.Event {
	f.register("a", "b")
	all := f.announce(1, 2)
	f.advance("b", all[0].Cursor, &outbox.Parked{Event: all[0], Reason: awkward})
	f.advance("b", all[1].Cursor, &outbox.Parked{Event: all[1], Reason: "refused"})
	f.advance("a", all[1].Cursor, &outbox.Parked{Event: all[1], Reason: "refused"})
	return all
}

// parks requires the parked events, each as its sink and its message's number.
func (f *fixture) parks(filter outbox.ParkedFilter, want ...string) []outbox.Parked {
	f.Helper()
	filter.Limit = cmp.Or(filter.Limit, many)
	parked := must(f.store.ParkedList(f.ctx, filter))(f)
	lists(f, fmt.Sprintf("%+v", filter), pluck(parked, func(p outbox.Parked) string {
		return string(p.Sink) + string(p.Event.MessageID[len(p.Event.MessageID)-1:])
	}), want...)
	return parked
}

func parkedEventOutlivesPurge(f *fixture) {
	start, all := f.now(), f.parkThree()
	f.advance("b", all[1].Cursor, &outbox.Parked{Event: all[1], Reason: "refused"}) // a repeat after a lost answer
	tick()
	equal(f, "purged", f.purgeEvents(0, many), 2)
	got := f.parks(outbox.ParkedFilter{}, "a2", "b1", "b2")[1]
	f.since("At", got.At, start)
	equal(f, "parked", got, outbox.Parked{Sink: "b", Event: all[0], Reason: awkward, At: got.At})
	f.parks(outbox.ParkedFilter{Limit: 2}, "a2", "b1")
	f.parks(outbox.ParkedFilter{Sink: "b"}, "b1", "b2")
	f.parks(outbox.ParkedFilter{MessageID: id(2)}, "a2", "b2")
	equal(f, "progress", f.progress("b"), outbox.Progress{Name: "b", Position: all[1].Cursor, Parked: 2})
}

func parkedEventsAreRetried(f *fixture) {
	all := f.parkThree()
	f.parks(outbox.ParkedFilter{Retrying: true})
	for range 2 {
		equal(f, "marked", must(f.store.ParkedRetry(f.ctx, "b", auditEntry("b")))(f), 2)
	}
	lists(f, "trail", f.audited(), "b", "b")
	f.holds("it shows as retrying", f.parks(outbox.ParkedFilter{Retrying: true}, "b1", "b2")[0].Retrying)
	equal(f, "progress", f.progress("b"), outbox.Progress{Name: "b", Position: all[1].Cursor, Parked: 2, Retrying: 2})

	f.ok(f.store.ParkedEndRetry(f.ctx, "b", all[0].Cursor, "refused again"))
	f.parks(outbox.ParkedFilter{Retrying: true}, "b2")
	for range 2 {
		f.ok(f.store.ParkedEndRetry(f.ctx, "b", all[1].Cursor, ""))
	}
	equal(f, "reason", f.parks(outbox.ParkedFilter{}, "a2", "b1")[1].Reason, "refused again")
}

func dropsConcernOneSink(f *fixture) {
	all := f.parkThree()
	equal(f, "dropped", must(f.store.ParkedDrop(f.ctx, "b", auditEntry("events")))(f), 2)
	f.parks(outbox.ParkedFilter{}, "a2")
	f.advance("b", all[0].Cursor, &outbox.Parked{Event: all[0], Reason: "refused"})
	f.ok(f.store.SinkDrop(f.ctx, "a", auditEntry("sink")))
	f.fails("a dropped sink", f.store.SinkDrop(f.ctx, "a", auditEntry("again")), outbox.ErrNoSink)
	_, err := f.store.SinkPosition(f.ctx, "a")
	f.fails("a dropped sink's position", err, outbox.ErrNoSink)
	f.parks(outbox.ParkedFilter{}, "b1")
	lists(f, "sinks", must(f.store.SinksList(f.ctx))(f), outbox.Progress{Name: "b", Position: all[1].Cursor, Parked: 1})
	lists(f, "trail", f.audited(), "sink", "events")
}
