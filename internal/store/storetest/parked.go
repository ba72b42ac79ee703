package storetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox"
)

func onlyAHeldSinkParksOnDemand(f *fixture) {
	f.register("hook")
	all := f.announce(1, 2)
	park := func(e wire.Event) error {
		return f.store.SinkPark(f.ctx, outbox.Parked{Sink: "hook", Event: e, Reason: "skipped"}, auditEntry("park"))
	}
	f.fails("an unknown sink", f.store.SinkPark(f.ctx, outbox.Parked{Sink: "other", Event: all[0]}, auditEntry("other")), outbox.ErrNoSink)
	f.fails("a sink without a fault", park(all[0]), outbox.ErrNotHeld)

	f.ok(f.store.SinkFault(f.ctx, "hook", "500"))
	f.winner(together(4, func(int) error { return park(all[0]) }), outbox.ErrNotHeld)
	got := f.progress("hook")
	equal(f, "progress", got, outbox.Progress{Name: "hook", Position: all[0].Cursor, Waiting: 1, Lag: got.Lag, Parked: 1})

	f.advance("hook", all[1].Cursor, nil)
	f.ok(f.store.SinkFault(f.ctx, "hook", "500"))
	f.fails("an event that the sink has taken", park(all[1]), outbox.ErrNotHeld)
	f.fails("a parked event", park(all[0]), outbox.ErrNotHeld)
	must(f.store.ParkedRetry(f.ctx, "hook", auditEntry("retry")))(f)
	f.ok(park(all[0]))
	equal(f, "progress after a retry is parked", f.progress("hook"), outbox.Progress{Name: "hook", Position: all[1].Cursor, Parked: 1})
	lists(f, "trail", f.audited(), "park", "retry", "park")
}

func parkedEventsArePaged(f *fixture) {
	all := f.parkThree()
	f.parks(outbox.ParkedFilter{After: outbox.ParkedRef{Sink: "a", Cursor: all[1].Cursor}}, "b1", "b2")
	f.parks(outbox.ParkedFilter{After: outbox.ParkedRef{Sink: "b", Cursor: all[0].Cursor}, Sink: "b"}, "b2")
	f.parks(outbox.ParkedFilter{Descending: true}, "b2", "b1", "a2")
}

func chosenParkedEventsChangeAlone(f *fixture) {
	all := f.parkThree()
	first, second, unknown := all[0].Cursor, all[1].Cursor, all[1].Cursor+1
	lists(f, "retried", must(f.store.ParkedRetrySome(f.ctx, "b", []wire.Cursor{second, unknown, second}, auditEntry("retry")))(f), second)
	f.parks(outbox.ParkedFilter{Retrying: true}, "b2")
	lists(f, "retried in vain", must(f.store.ParkedRetrySome(f.ctx, "a", []wire.Cursor{first}, auditEntry("none")))(f))
	lists(f, "dropped", must(f.store.ParkedDropSome(f.ctx, "b", []wire.Cursor{second, unknown}, auditEntry("drop")))(f), second)
	lists(f, "dropped again", must(f.store.ParkedDropSome(f.ctx, "b", []wire.Cursor{second}, auditEntry("none")))(f))
	f.parks(outbox.ParkedFilter{}, "a2", "b1")
	_, err := f.store.ParkedDropSome(f.ctx, "c", []wire.Cursor{first}, auditEntry("none"))
	f.fails("an unknown sink", err, outbox.ErrNoSink)
	lists(f, "trail", f.audited(), "drop", "retry")
}

func (f *fixture) parkedSteps(n int) []string {
	f.Helper()
	return pluck(must(f.store.ParkedSteps(f.ctx, id(n)))(f), func(s outbox.ParkedStep) string {
		return strings.TrimSpace(fmt.Sprint(s.Sink, " ", s.Outcome, " ", s.Reason))
	})
}

func parkedStepsOutliveTheirEvent(f *fixture) {
	start, all := f.now(), f.parkThree()
	got := must(f.store.ParkedSteps(f.ctx, id(1)))(f)
	equal(f, "steps", len(got), 1)
	f.since("At", got[0].At, start)
	equal(f, "step", got[0], outbox.ParkedStep{At: got[0].At, Sink: "b", Cursor: all[0].Cursor, Type: all[0].Type, Outcome: outbox.StepParked, Reason: awkward})

	f.ok(f.store.ParkedEndRetry(f.ctx, "b", all[1].Cursor, "again"))
	for range 2 {
		f.ok(f.store.ParkedEndRetry(f.ctx, "b", all[1].Cursor, ""))
	}
	dropping := auditEntry("a")
	dropping.Reason = "gone"
	f.ok(f.store.SinkDrop(f.ctx, "a", dropping))
	lists(f, "steps", f.parkedSteps(2), "b parked refused", "a parked refused", "b parked again", "b delivered", "a dropped gone")

	tick()
	equal(f, "purged while young", must(f.store.ParkedStepsPurge(f.ctx, long, many))(f), 0)
	equal(f, "purged within a limit", must(f.store.ParkedStepsPurge(f.ctx, 0, 2))(f), 2)
	equal(f, "purged", must(f.store.ParkedStepsPurge(f.ctx, 0, many))(f), 3)
	must(f.store.ParkedDrop(f.ctx, "b", dropping))(f)
	f.holds("a parked event keeps its steps", slices.Equal(f.parkedSteps(1)[1:], []string{"b dropped gone"}))
}
