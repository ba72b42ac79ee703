package storetest

import (
	"math"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

var messageChecks = checks{
	"AssignedMessagesWaitForTheGate": assignedMessagesWaitForTheGate,
	"UnknownKeyIsAnEmptyRecord":      unknownKeyIsAnEmptyRecord,
	"MessageComesBackAsWritten":      messageComesBackAsWritten,
	"ClaimGuardsTheWholeWrite":       claimGuardsTheWholeWrite,
	"RowGuardsTheWholeWrite":         rowGuardsTheWholeWrite,
	"RowAndClaimStandAlone":          rowAndClaimStandAlone,
	"NewestOfSeveralInboundRows":     newestOfSeveralInboundRows,
	"InboundUpdateTakesItsMembers":   inboundUpdateTakesItsMembers,
	"OutboundUpdateKeepsAllButAge":   outboundUpdateKeepsAllButAge,
	"RenewNeverMovesBack":            renewNeverMovesBack,
	"FirstCollectionStays":           firstCollectionStays,
	"AcknowledgementIsAnnouncedOnce": acknowledgementIsAnnouncedOnce,
}

func unknownKeyIsAnEmptyRecord(f *fixture) {
	f.put(outbound(1)) // each direction has its own ids
	key := inbound(1).Key()
	for _, record := range []exchange.Record{f.record(key), must(f.store.MessageGetLagging(f.ctx, key))(f)} {
		f.holds("no claim and no row", record.Claim == nil && record.Message == nil)
		f.holds("the clock is set, in UTC", time.Since(record.Now).Abs() < long && record.Now.Location() == time.UTC)
	}
	f.put(inbound(1))
}

func messageComesBackAsWritten(f *fixture) {
	full := func(m *exchange.Message) {
		m.Partner, m.Type, m.ContentType = "p"+awkward, "t"+awkward, "c"+awkward
		m.PartnerTopic, m.PartnerReference = "pt"+awkward, "pr"+awkward
		m.FileName, m.Door, m.SentBy = "n"+awkward, exchange.DoorSFTP, "s"+awkward
	}
	in, out := inbound(1, full), outbound(1, full)
	in.Size, in.Status, in.ScanReason = math.MaxInt32, exchange.ScanFailed, awkward
	out.Topic, out.Group, out.Metadata = "to"+awkward, "g"+awkward, map[string]string{awkward: awkward, "empty": ""}
	for _, m := range []*exchange.Message{in, out, inbound(2, withStatus("")), outbound(2)} {
		start, write := f.now(), creation(m)
		write.Claim.Adopted, write.Claim.Version, write.Claim.ETag = true, math.MinInt64, awkward
		f.write(write)
		got, want := f.record(m.Key()), *m
		f.holds("the row has a number", got.Message != nil && got.Message.Seq > 0)
		f.since("StoredAt", got.Message.StoredAt, start)
		want.Seq, want.StoredAt = got.Message.Seq, got.Message.StoredAt
		equal(f, "row", got.Message, &want)
		equal(f, "claim", got.Claim, write.Claim)
		lagging := must(f.store.MessageGetLagging(f.ctx, m.Key()))(f)
		lagging.Now = got.Now
		equal(f, "lagging record", lagging, got)
	}
}

// refused requires that a write is stale and leaves no trace.
func (f *fixture) refused(what string, write exchange.Write) {
	f.Helper()
	before, events, trail := f.record(write.Key), f.events(), f.audited()
	write.Event, write.Audit = announcement(wire.EventMessageSent, 99), new(auditEntry("refused"))
	f.fails(what, f.store.MessageWrite(f.ctx, write), exchange.ErrStale)
	after := f.record(write.Key)
	after.Now = before.Now
	equal(f, what+": record", after, before)
	lists(f, what+": events", f.events(), events...)
	lists(f, what+": trail", f.audited(), trail...)
}

func claimGuardsTheWholeWrite(f *fixture) {
	for _, message := range directions {
		m := message(1)
		f.refused("a claim is expected", exchange.Write{Key: m.Key(), Expect: 1, Claim: claim(2), Message: m})
		f.write(exchange.Write{Key: m.Key(), Claim: claim(1)})
		f.refused("no claim is expected", exchange.Write{Key: m.Key(), Claim: claim(2), Message: m})
		f.refused("no claim is expected or brought", exchange.Write{Key: m.Key(), Message: m})
		f.refused("another version is expected", exchange.Write{Key: m.Key(), Expect: 3, Claim: claim(2), Message: m})

		next := &exchange.Claim{Owner: "other", Digest: exchange.Digest{7}, Size: 1 << 40, Version: 2}
		f.write(exchange.Write{
			Key: m.Key(), Expect: 1, Claim: next, Message: m,
			Event: announcement(wire.EventMessageSent, 1), Audit: new(auditEntry(string(m.Direction))),
		})
		record := f.record(m.Key())
		equal(f, "claim", record.Claim, next)
		f.holds("the row is written", record.Message != nil)
	}
	equal(f, "events", len(f.events()), 2)
	lists(f, "trail", f.audited(), "outbound", "inbound")
}

func rowGuardsTheWholeWrite(f *fixture) {
	update := func(m *exchange.Message, status exchange.ScanStatus) exchange.Write {
		return exchange.Write{Key: m.Key(), Expect: firstVersion, Claim: claim(2), Message: m, ExpectStatus: status, Renew: true}
	}
	for _, message := range directions {
		row := f.put(message(1))
		f.refused("a second row", update(message(1), ""))
		row.Seq += 1000
		f.refused("a missing row", update(row, row.Status))

		f.write(exchange.Write{Key: message(2).Key(), Message: message(2)})
		f.refused("a second row with the first claim", creation(message(2)))
	}
	f.refused("an outbound id of another partner", update(outbound(1, ofPartner("other")), ""))
	row := f.record(inbound(1).Key()).Message
	f.refused("another status", update(row, exchange.ScanPending))
	f.refused("no status", update(row, ""))
}

func rowAndClaimStandAlone(f *fixture) {
	for _, message := range directions {
		f.write(exchange.Write{Key: message(1).Key(), Claim: claim(1)})
		record := f.record(message(1).Key())
		f.holds("a claim without a row", record.Claim != nil && record.Message == nil)

		f.write(exchange.Write{Key: message(2).Key(), Message: message(2)})
		record = f.record(message(2).Key())
		f.holds("a row without a claim", record.Claim == nil && record.Message != nil)

		f.write(exchange.Write{Key: message(2).Key(), Message: record.Message, ExpectStatus: record.Message.Status})
		f.holds("an update brings no claim", f.record(message(2).Key()).Claim == nil)
	}
}

func newestOfSeveralInboundRows(f *fixture) {
	newest := func(partner exchange.PartnerID, at time.Time) exchange.PartnerID {
		m := inbound(1, ofPartner(partner), storedAt(at))
		f.write(exchange.Write{Key: m.Key(), Message: m})
		return f.record(m.Key()).Message.Partner
	}
	equal(f, "the only row", newest("b", longAgo), "b")
	equal(f, "after an older row", newest("c", longAgo.Add(-time.Second)), "b")
	equal(f, "after a row of the same time", newest("a", longAgo), "a")
}

func inboundUpdateTakesItsMembers(f *fixture) {
	row := f.put(inbound(1, withStatus(""), storedAt(longAgo)))
	f.ok(f.store.MessageCollected(f.ctx, exchange.Inbound, row.Seq, "erp"))
	want := f.record(row.Key()).Message
	want.Type, want.ContentType, want.PartnerTopic, want.PartnerReference = "Order", "text/xml", "orders", "ref"
	want.Size, want.Status, want.ScanReason = 99, exchange.ThreatsFound, "Worm"
	given := *want
	given.Partner, given.StoredAt, given.CollectedAt = "other", longAgo.Add(long), time.Time{}
	f.write(exchange.Write{Key: row.Key(), Expect: firstVersion, Claim: claim(2), Message: &given})
	equal(f, "row", f.record(row.Key()).Message, want)

	want.PartnerTopic, want.PartnerReference, want.ScanReason = "", "", ""
	f.write(exchange.Write{Key: row.Key(), Expect: 2, Claim: claim(3), Message: want, ExpectStatus: exchange.ThreatsFound})
	equal(f, "row with emptied members", f.record(row.Key()).Message, want)
}

func outboundUpdateKeepsAllButAge(f *fixture) {
	row := f.put(outbound(1, storedAt(longAgo)))
	given := *row
	given.Type, given.Topic, given.Group, given.Metadata = "Order", "orders", "g", map[string]string{"a": "b"}
	f.write(exchange.Write{Key: row.Key(), Expect: firstVersion, Claim: claim(2), Message: &given})
	equal(f, "row", f.record(row.Key()).Message, row)
}

func renewNeverMovesBack(f *fixture) {
	renew := func(m *exchange.Message) time.Time {
		row := f.put(m)
		equal(f, "the StoredAt that was brought", row.StoredAt, m.StoredAt)
		f.write(exchange.Write{Key: m.Key(), Expect: firstVersion, Claim: claim(2), Message: row, ExpectStatus: row.Status, Renew: true})
		renewed := f.record(m.Key()).Message
		equal(f, "Seq", renewed.Seq, row.Seq)
		return renewed.StoredAt
	}
	start := f.now()
	for _, message := range directions {
		f.since("an old row", renew(message(1, storedAt(longAgo))), start)
		equal(f, "a row of the future", renew(message(2, storedAt(start.Add(long)))), start.Add(long))
	}
}

func firstCollectionStays(f *fixture) {
	for _, message := range directions {
		start, row, other := f.now(), f.put(message(1)), f.put(message(2))
		f.ok(f.store.MessageCollected(f.ctx, row.Direction, row.Seq, "erp"))
		first := f.record(row.Key()).Message
		f.since("CollectedAt", first.CollectedAt, start)
		equal(f, "CollectedBy", first.CollectedBy, "erp")
		tick()
		f.ok(f.store.MessageCollected(f.ctx, row.Direction, row.Seq, "archive"))
		equal(f, "after a repeat", f.record(row.Key()).Message, first)
		equal(f, "another row", f.record(other.Key()).Message, other)
	}
}

func acknowledgementIsAnnouncedOnce(f *fixture) {
	start, row, acknowledged := f.now(), f.put(outbound(1)), *announcement(wire.EventMessageAcknowledged, 1)
	f.fails("a missing row", f.store.MessageAck(f.ctx, row.Seq+1000, acknowledged), exchange.ErrStale)
	lists(f, "events", f.events())
	for _, err := range together(10, func(int) error { return f.store.MessageAck(f.ctx, row.Seq, acknowledged) }) {
		f.ok(err)
	}
	first := f.record(row.Key()).Message
	f.since("AckedAt", first.AckedAt, start)
	tick()
	f.ok(f.store.MessageAck(f.ctx, row.Seq, acknowledged))
	equal(f, "after a repeat", f.record(row.Key()).Message, first)
	equal(f, "events", len(f.events()), 1)
}

func assignedMessagesWaitForTheGate(f *fixture) {
	assigned := func(m *exchange.Message) {
		m.TypeParameters, m.Route = "charset=latin1", &exchange.Route{Name: awkward, Target: "bank", Path: "/p", ReplyType: "Result", ReplyTopic: "results"}
	}
	waiting := func(afterSeq int64, limit int, want ...int) {
		f.Helper()
		records := must(f.store.MessagesAssigned(f.ctx, afterSeq, limit))(f)
		lists(f, "assigned", pluck(records, func(r exchange.Record) exchange.MessageID { return r.Message.ID }), ids(want...)...)
	}
	pending := f.put(inbound(1, assigned, withStatus(exchange.ScanPending)))
	f.put(inbound(2))
	f.put(inbound(3, assigned, withStatus(exchange.ThreatsFound)))
	passed := f.put(inbound(4, assigned))
	waiting(0, many, 4)
	equal(f, "the route", *passed.Route, *inbound(4, assigned).Route)
	equal(f, "the type", passed.FullType(), "application/xml; charset=latin1")
	equal(f, "the claim", must(f.store.MessagesAssigned(f.ctx, 0, 1))(f)[0].Digest(), claim(firstVersion).Digest)

	pending.Status = exchange.NoThreatsFound
	f.write(exchange.Write{Key: pending.Key(), Expect: firstVersion, Claim: claim(2), Message: pending, ExpectStatus: exchange.ScanPending})
	waiting(0, many, 1, 4)
	waiting(0, 1, 1)
	waiting(pending.Seq, many, 4)

	f.ok(f.store.MessageRouted(f.ctx, pending.Seq))
	waiting(0, many, 4)
	closed := f.record(pending.Key()).Message
	f.holds("the route is kept, and closed", closed.Route != nil && closed.RouteClosed)
}
