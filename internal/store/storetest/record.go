package storetest

import (
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
)

func keepingRecords(expiries []exchange.Expiry) []exchange.Expiry {
	for i := range expiries {
		expiries[i].KeepRecord = true
	}
	return expiries
}

func (f *fixture) expireKeepingRecords(direction exchange.Direction) int {
	f.Helper()
	return f.delete(keepingRecords(f.expiries(direction)))
}

func (f *fixture) recordsOf(key exchange.Key) []search.Message {
	f.Helper()
	return must(f.store.MessagesByID(f.ctx, search.Table{Direction: key.Direction, Records: true}, key.ID, key.ID, many))(f)
}

func aRecordHasTheRowAsItExpired(f *fixture) {
	for _, message := range directions {
		m := f.put(message(1, storedAt(longAgo), named(awkward), byDoor(exchange.DoorSFTP), func(m *exchange.Message) {
			m.SentBy, m.PartnerTopic, m.PartnerReference = "sender", "topic", "PO-7"
			if m.Direction == exchange.Inbound {
				m.Status, m.ScanReason, m.Route = exchange.ThreatsFound, "Eicar", &exchange.Route{Name: "orders", Target: "bank"}
			} else {
				m.Group, m.Metadata = "group", map[string]string{"customer": "private"}
			}
		}))
		f.erase(m)
		expiries := keepingRecords(f.expiries(m.Direction))
		// Neither of these changes the claim, so the expiry goes ahead.
		f.ok(f.store.MessageCollected(f.ctx, m.Direction, m.Seq, "collector"))
		if m.Direction == exchange.Outbound {
			f.ok(f.store.MessageAck(f.ctx, m.Seq, *announcement(wire.EventMessageAcknowledged, 1)))
		}
		before := f.record(m.Key())
		equal(f, "deleted", f.delete(expiries), 1)
		equal(f, "the row", f.record(m.Key()).Message, nil)

		records := f.found(search.Messages{Direction: m.Direction, Records: true, Reference: "po-7", Status: m.Status, Partner: "acme"}, 1)
		want := search.Message{Message: *before.Message, Digest: before.Claim.Digest, ExpiredAt: records[0].ExpiredAt}
		want.Size, want.Metadata = before.Claim.Size, nil
		equal(f, "the record", records[0], want)
		f.holds("it has who collected it, and its erasure", want.CollectedBy == "collector" && want.IsErased())
		f.holds("it is dated by its expiry", !want.ExpiredAt.Before(before.Now))
	}
}

func onlyAnExpiryLeavesARecord(f *fixture) {
	for _, message := range directions {
		old := func(n int) *exchange.Message { return message(n, storedAt(longAgo)) }
		direction := old(1).Direction
		f.put(old(1))
		f.put(old(2))
		f.write(exchange.Write{Key: old(3).Key(), Message: old(3)})
		f.put(old(4))
		expiries := f.expiries(direction)
		keepingRecords(expiries[:3])
		f.write(exchange.Write{Key: old(2).Key(), Expect: firstVersion, Claim: claim(2)})
		equal(f, "deleted", f.delete(expiries), 3)
		equal(f, "deleted by a repeat", f.delete(expiries), 0)
		records := f.found(search.Messages{Direction: direction, Records: true}, 3, 1)
		lists(f, "digests, without a claim and with one", pluck(records, func(m search.Message) exchange.Digest { return m.Digest }), exchange.Digest{}, claim(1).Digest)
	}
}

func anIDThatIsUsedAgainHasTwoRecords(f *fixture) {
	for _, message := range directions {
		key := message(1).Key()
		for day, partner := range []exchange.PartnerID{"first", "second", "third"} {
			f.put(message(1, ofPartner(partner), storedAt(longAgo.AddDate(0, 0, day))))
			equal(f, "deleted", f.expireKeepingRecords(key.Direction), 1)
		}
		lists(f, "owners", pluck(f.recordsOf(key), func(m search.Message) exchange.PartnerID { return m.Partner }), "third", "second", "first")
	}
	tick()
	for _, message := range directions {
		key := message(1).Key()
		purge := func(age time.Duration, limit int) int {
			return must(f.store.RecordsPurge(f.ctx, key.Direction, age, limit))(f)
		}
		lists(f, "purged by the time of their expiry", []int{purge(long, many), purge(0, 2), purge(0, 2), purge(0, 2)}, 0, 2, 1, 0)
		lists(f, "left", f.recordsOf(key))
	}
}
