package storetest

import (
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

var eventChecks = checks{
	"EventComesBackAsWritten":  eventComesBackAsWritten,
	"EventsComeInCommitOrder":  eventsComeInCommitOrder,
	"EndsAreEventsLikeAny":     endsAreEventsLikeAny,
	"EventsOfOneMessage":       eventsOfOneMessage,
	"EventsPurgeWaitsForSinks": eventsPurgeWaitsForSinks,
	"CursorsAreNotReused":      cursorsAreNotReused,
}

func (f *fixture) head() wire.Cursor {
	f.Helper()
	return must(f.store.EventsHead(f.ctx))(f)
}

func (f *fixture) purgeEvents(age time.Duration, limit int) int {
	f.Helper()
	return must(f.store.EventsPurge(f.ctx, age, limit))(f)
}

func eventComesBackAsWritten(f *fixture) {
	want := wire.Event{
		Type: wire.EventMessageReceived, IdempotenceID: "i", Time: longAgo, MessageID: id(1), Partner: awkward,
		MessageType: "t", ContentType: "c", ScanStatus: "s", Topic: "to", Group: "g", PartnerTopic: "pt",
		Reference: awkward, TraceParent: "00-1-2-01",
	}
	write := publication(1)
	write.Event = new(want)
	f.write(write)
	want.Cursor = f.head()
	lists(f, "events", f.events(), want)
}

func eventsComeInCommitOrder(f *fixture) {
	equal(f, "the head of an empty outbox", f.head(), 0)
	all := f.announce(3, 1, 2)
	lists(f, "order", pluck(all, func(e wire.Event) exchange.MessageID { return e.MessageID }), ids(3, 1, 2)...)
	f.holds("cursors rise", 0 < all[0].Cursor && all[0].Cursor < all[1].Cursor && all[1].Cursor < all[2].Cursor)
	equal(f, "head", f.head(), all[2].Cursor)
	lists(f, "the first page", must(f.store.EventsAfter(f.ctx, 0, 2))(f), all[:2]...)
	lists(f, "the second page", must(f.store.EventsAfter(f.ctx, all[1].Cursor, 2))(f), all[2])
	lists(f, "past the end", must(f.store.EventsAfter(f.ctx, all[2].Cursor, 2))(f))
}

// PostgreSQL keeps the ends of transactions in a table of their own.
func endsAreEventsLikeAny(f *fixture) {
	f.register("hook")
	var want []string
	for n, isEnd := range []bool{true, false, false, true, true, false} {
		if want = append(want, string(id(n))); isEnd {
			move := moveOf(f.insert(entry(relay.GUID(id(n))), window), relay.Done)
			move.Event = &wire.Event{Type: wire.EventTransactionDone, GUID: move.GUID}
			f.move(move)
		} else {
			f.write(publication(n))
		}
	}
	equal(f, "waiting before anyone has read", f.progress("hook").Waiting, len(want))
	all := f.events()
	lists(f, "order", pluck(all, func(e wire.Event) string { return string(e.GUID) + string(e.MessageID) }), want...)
	f.advance("hook", all[3].Cursor, nil)
	equal(f, "waiting", f.progress("hook").Waiting, 2)
	tick()
	equal(f, "purged", f.purgeEvents(0, many), 4)
	lists(f, "what is left", f.events(), all[4:]...)
}

func eventsOfOneMessage(f *fixture) {
	f.announce(1, 2)
	f.ok(f.store.MessageAck(f.ctx, f.record(outbound(1).Key()).Message.Seq, *announcement(wire.EventMessageAcknowledged, 1)))
	all := f.events()
	lists(f, "all", must(f.store.EventsOf(f.ctx, id(1), many))(f), all[0], all[2])
	lists(f, "the first", must(f.store.EventsOf(f.ctx, id(1), 1))(f), all[0])
	lists(f, "of an unknown message", must(f.store.EventsOf(f.ctx, id(3), many))(f))
}

func eventsPurgeWaitsForSinks(f *fixture) {
	f.register("fast", "slow")
	all := f.announce(1, 2, 3, 4, 5)
	tick()
	f.advance("fast", all[4].Cursor, nil)
	equal(f, "while a sink has taken none", f.purgeEvents(0, many), 0)
	f.advance("slow", all[2].Cursor, nil)
	equal(f, "young events", f.purgeEvents(long, many), 0)
	equal(f, "with a limit", f.purgeEvents(0, 2), 2)
	lists(f, "what is left", f.events(), all[2:]...)
	equal(f, "up to the slow sink", f.purgeEvents(0, many), 1)
	f.ok(f.store.SinkDrop(f.ctx, "slow", auditEntry("slow")))
	equal(f, "without the slow sink", f.purgeEvents(0, many), 2)
}

func cursorsAreNotReused(f *fixture) {
	last := f.announce(1, 2)[1].Cursor
	tick()
	equal(f, "purged without sinks", f.purgeEvents(0, many), 2)
	equal(f, "head", f.head(), last)
	f.register("late")
	equal(f, "a new sink's position", f.progress("late").Position, last)
	f.holds("the next cursor is higher", f.announce(3)[0].Cursor > last)
}
