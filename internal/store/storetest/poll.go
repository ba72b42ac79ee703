package storetest

import (
	"cmp"
	"fmt"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
)

var pollChecks = checks{
	"PollFollowsItsCursor":    pollFollowsItsCursor,
	"PollFiltersAreExact":     pollFiltersAreExact,
	"ExpiredCursorStillWorks": expiredCursorStillWorks,
	"PollReadsOneWindow":      pollReadsOneWindow,
	"MessagesListFilters":     messagesListFilters,
}

// polls requires a poll's answer. The partner is acme unless it is set.
func (f *fixture) polls(poll exchange.Poll, known bool, want ...int) {
	f.Helper()
	poll.Partner, poll.Limit, poll.Fresh = cmp.Or(poll.Partner, "acme"), cmp.Or(poll.Limit, many), true
	page := must(f.store.MessagesPoll(f.ctx, poll))(f)
	equal(f, fmt.Sprintf("CursorKnown of %+v", poll), page.CursorKnown, known)
	lists(f, fmt.Sprintf("messages of %+v", poll), idsOf(page.Messages), ids(want...)...)
}

func pollFollowsItsCursor(f *fixture) {
	f.polls(exchange.Poll{}, false)
	f.put(outbound(3))
	f.put(outbound(4, ofPartner("other")))
	f.put(inbound(5))
	f.put(outbound(1, storedAt(longAgo)))
	last := f.put(outbound(2, func(m *exchange.Message) { m.Metadata = map[string]string{"a": "b"} }))

	f.polls(exchange.Poll{}, false, 3, 1, 2)
	f.polls(exchange.Poll{Limit: 2}, false, 3, 1)
	f.polls(exchange.Poll{After: id(3), Limit: 1}, true, 1)
	f.polls(exchange.Poll{After: id(2)}, true)
	for _, foreign := range ids(4, 5, 6) {
		f.polls(exchange.Poll{After: foreign}, false, 3, 1, 2)
	}
	f.polls(exchange.Poll{Partner: "other"}, false, 4)
	f.polls(exchange.Poll{Partner: "ACME"}, false)
	f.eventually("a poll that may lag catches up", func() bool {
		page := must(f.store.MessagesPoll(f.ctx, exchange.Poll{Partner: "acme", After: id(1), Limit: many}))(f)
		f.holds("the cursor is known", page.CursorKnown)
		if len(page.Messages) > 0 {
			lists(f, "whole rows", page.Messages, *last)
		}
		return len(page.Messages) > 0
	})
}

func pollFiltersAreExact(f *fixture) {
	first := f.put(outbound(1))
	f.put(outbound(2, func(m *exchange.Message) { m.Topic = awkward }))
	f.put(outbound(3, func(m *exchange.Message) { m.Group = "g" }))
	f.put(outbound(4, func(m *exchange.Message) { m.PartnerTopic = "pt" }))
	f.put(outbound(5, func(m *exchange.Message) { m.PartnerReference = "pr" }))
	f.put(outbound(6, func(m *exchange.Message) { m.Group, m.PartnerTopic, m.PartnerReference = "g", "pt", "pr" }))

	f.polls(exchange.Poll{Topic: awkward}, false, 2)
	f.polls(exchange.Poll{Group: "g"}, false, 3, 6)
	f.polls(exchange.Poll{PartnerTopic: "pt"}, false, 4, 6)
	f.polls(exchange.Poll{PartnerReference: "pr", Limit: 1}, false, 5)
	f.polls(exchange.Poll{Topic: "invoices", Group: "g", PartnerTopic: "pt", PartnerReference: "pr"}, false, 6)
	f.polls(exchange.Poll{After: id(4), Group: "g"}, true, 6) // the cursor need not match
	for _, near := range []string{"Invoices", "invoice", "inv%", "invoices "} {
		f.polls(exchange.Poll{Topic: near}, false)
	}
	f.ok(f.store.MessageAck(f.ctx, first.Seq, *announcement(wire.EventMessageAcknowledged, 1)))
	f.polls(exchange.Poll{Unacked: true, Limit: 2}, false, 2, 3)
	f.polls(exchange.Poll{Unacked: true, After: id(1), Group: "g"}, true, 3, 6)
	f.polls(exchange.Poll{Limit: 1}, false, 1)
}

func pollReadsOneWindow(f *fixture) {
	inGroup := func(m *exchange.Message) { m.Group = "g" }
	f.put(outbound(1, inGroup, func(m *exchange.Message) { m.Topic = "rare" }))
	f.ok(chore.Each(make([]int, exchange.PollWindow-2), 256, func(i, _ int) error {
		return f.store.MessageWrite(f.ctx, creation(outbound(100+i, inGroup)))
	}))
	edge := f.put(outbound(2, inGroup))
	f.put(outbound(3, inGroup, func(m *exchange.Message) { m.Topic = "rare" }))

	mark := exchange.Position{Seq: edge.Seq, ID: edge.ID}
	reads := func(poll exchange.Poll, reached exchange.Position, want ...int) {
		f.Helper()
		poll.Partner, poll.Group, poll.Topic, poll.Limit, poll.Fresh = "acme", "g", "rare", cmp.Or(poll.Limit, many), true
		page := must(f.store.MessagesPoll(f.ctx, poll))(f)
		lists(f, fmt.Sprintf("messages of %+v", poll), idsOf(page.Messages), ids(want...)...)
		equal(f, fmt.Sprintf("Reached of %+v", poll), page.Reached, reached)
	}
	reads(exchange.Poll{}, mark, 1)
	reads(exchange.Poll{Limit: 1}, exchange.Position{}, 1)
	reads(exchange.Poll{From: mark}, exchange.Position{}, 3)
	reads(exchange.Poll{From: mark, After: id(3)}, exchange.Position{})
	reads(exchange.Poll{From: exchange.Position{Seq: edge.Seq, ID: id(99)}}, mark, 1) // as after a restore
	reads(exchange.Poll{Step: 1}, exchange.Position{}, 1, 3)                          // by the topic
}

func expiredCursorStillWorks(f *fixture) {
	f.put(outbound(1))
	f.put(outbound(2, storedAt(longAgo)))
	f.put(outbound(3))
	equal(f, "deleted", f.expire(exchange.Outbound), 1)
	f.polls(exchange.Poll{After: id(2)}, true, 3)
	f.polls(exchange.Poll{After: id(2), Partner: "other"}, false)

	f.put(outbound(2, storedAt(longAgo)))
	f.put(outbound(4))
	f.polls(exchange.Poll{After: id(2)}, true, 4) // the present row wins
	equal(f, "deleted again", f.expire(exchange.Outbound), 1)
	f.polls(exchange.Poll{After: id(2)}, true, 4)

	f.put(outbound(2, ofPartner("other"), storedAt(longAgo)))
	f.polls(exchange.Poll{After: id(2)}, true, 4)
	equal(f, "deleted for another partner", f.expire(exchange.Outbound), 1)
	f.polls(exchange.Poll{After: id(2)}, true, 4)
}

func messagesListFilters(f *fixture) {
	expect := func(filter exchange.Filter, want ...int) {
		f.Helper()
		filter.Limit = cmp.Or(filter.Limit, many)
		lists(f, fmt.Sprintf("%+v", filter), idsOf(must(f.store.MessagesList(f.ctx, filter))(f)), ids(want...)...)
	}
	for _, message := range directions {
		direction := message(0).Direction
		expect(exchange.Filter{Direction: direction})
		f.put(message(1))
		f.put(message(2, storedAt(longAgo)))
		third := f.put(message(3, ofPartner("other")))
		last := f.put(message(4))
		expect(exchange.Filter{Direction: direction}, 4, 3, 2, 1)
		expect(exchange.Filter{Direction: direction, Partner: "acme"}, 4, 2, 1)
		expect(exchange.Filter{Direction: direction, BeforeSeq: third.Seq}, 2, 1)
		expect(exchange.Filter{Direction: direction, BeforeSeq: last.Seq, Partner: "acme"}, 2, 1)
		lists(f, "whole rows", must(f.store.MessagesList(f.ctx, exchange.Filter{Direction: direction, Limit: 2}))(f), *last, *third)
	}
	f.put(inbound(5, withStatus(exchange.ScanFailed)))
	expect(exchange.Filter{Direction: exchange.Inbound, Status: exchange.ScanFailed}, 5)
	expect(exchange.Filter{Direction: exchange.Inbound, Status: exchange.NotScanned, Partner: "other"}, 3)
}
