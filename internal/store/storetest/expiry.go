package storetest

import (
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

var expiryChecks = checks{
	"ExpiredRowsComeWithTheirClaims":   expiredRowsComeWithTheirClaims,
	"DeleteSkipsWhatChanged":           deleteSkipsWhatChanged,
	"ClaimStaysForAnotherRow":          claimStaysForAnotherRow,
	"OnlyUncollectedExpiryIsAnnounced": onlyUncollectedExpiryIsAnnounced,
	"ARecordHasTheRowAsItExpired":      aRecordHasTheRowAsItExpired,
	"OnlyAnExpiryLeavesARecord":        onlyAnExpiryLeavesARecord,
	"AnIDThatIsUsedAgainHasTwoRecords": anIDThatIsUsedAgainHasTwoRecords,
	"ClaimsPurgeTakesOldOrphans":       claimsPurgeTakesOldOrphans,
	"RewrittenClaimIsYoung":            rewrittenClaimIsYoung,
	"CursorsPurgeKeepsTheHighest":      cursorsPurgeKeepsTheHighest,
}

func (f *fixture) expiries(direction exchange.Direction) []exchange.Expiry {
	f.Helper()
	return pluck(must(f.store.MessagesExpired(f.ctx, direction, long, 0, many))(f), func(r exchange.Record) exchange.Expiry {
		expiry := exchange.Expiry{Message: *r.Message}
		if r.Claim != nil {
			expiry.Expect = r.Claim.Version
		}
		return expiry
	})
}

func (f *fixture) delete(expiries []exchange.Expiry) int {
	f.Helper()
	return must(f.store.MessagesDelete(f.ctx, long, expiries))(f)
}

// expire deletes the rows that were stored long ago.
func (f *fixture) expire(direction exchange.Direction) int {
	f.Helper()
	return f.delete(f.expiries(direction))
}

func expiredRowsComeWithTheirClaims(f *fixture) {
	for _, message := range directions {
		first := f.put(message(3, storedAt(longAgo)))
		f.put(message(2))
		unclaimed := message(1, storedAt(longAgo.Add(-long)))
		f.write(exchange.Write{Key: unclaimed.Key(), Message: unclaimed})
		second := f.record(unclaimed.Key()).Message
		expired := func(after int64, limit int) []exchange.Record {
			return pluck(must(f.store.MessagesExpired(f.ctx, first.Direction, long, after, limit))(f), func(r exchange.Record) exchange.Record {
				r.Now = time.Time{}
				return r
			})
		}
		want := []exchange.Record{{Claim: claim(firstVersion), Message: first}, {Message: second}}
		lists(f, "all", expired(0, many), want...)
		lists(f, "the first page", expired(0, 1), want[0])
		lists(f, "the second page", expired(first.Seq, 1), want[1])
		lists(f, "past the end", expired(second.Seq, 1))
	}
}

func deleteSkipsWhatChanged(f *fixture) {
	equal(f, "deleted of none", f.delete(nil), 0)
	for _, message := range directions {
		old := func(n int) *exchange.Message { return message(n, storedAt(longAgo)) }
		f.put(old(1))
		f.put(old(2))
		for n := 3; n <= 5; n++ {
			f.write(exchange.Write{Key: old(n).Key(), Message: old(n)})
		}
		expiries := f.expiries(old(1).Direction)
		equal(f, "expired", len(expiries), 5)

		f.write(exchange.Write{Key: old(2).Key(), Expect: firstVersion, Claim: claim(2)})
		f.write(exchange.Write{Key: old(3).Key(), Claim: claim(2)})
		f.write(exchange.Write{Key: old(4).Key(), Message: &expiries[3].Message, ExpectStatus: old(4).Status, Renew: true})
		equal(f, "deleted", f.delete(expiries), 2)
		equal(f, "deleted by a repeat", f.delete(expiries), 0)
		for n := 1; n <= 5; n++ {
			record := f.record(old(n).Key())
			equal(f, "the row remains", record.Message != nil, n >= 2 && n <= 4)
			equal(f, "the claim remains", record.Claim != nil, n == 2 || n == 3)
		}
	}
}

func claimStaysForAnotherRow(f *fixture) {
	key := f.put(inbound(1, storedAt(longAgo))).Key()
	f.write(exchange.Write{Key: key, Expect: firstVersion, Claim: claim(2), Message: inbound(1, ofPartner("other"), storedAt(longAgo))})
	expiries := f.expiries(exchange.Inbound)
	equal(f, "expired", len(expiries), 2)
	equal(f, "deleted first", f.delete(expiries[:1]), 1)
	equal(f, "claim", f.record(key).Claim, claim(2))
	equal(f, "deleted second", f.delete(expiries[1:]), 1)
	equal(f, "claim", f.record(key).Claim, nil)
}

func onlyUncollectedExpiryIsAnnounced(f *fixture) {
	for n := range 4 {
		f.put(outbound(n, storedAt(longAgo)))
	}
	expiries := f.expiries(exchange.Outbound)
	for n := range expiries {
		expiries[n].Event = announcement(wire.EventMessageExpired, n)
	}
	f.ok(f.store.MessageCollected(f.ctx, exchange.Outbound, expiries[0].Message.Seq, "erp"))
	f.ok(f.store.MessageAck(f.ctx, expiries[1].Message.Seq, *announcement(wire.EventMessageAcknowledged, 1)))
	expiries[2].Expect++
	equal(f, "deleted", f.delete(expiries), 3)
	lists(f, "events", pluck(f.events(), func(e wire.Event) string { return e.IdempotenceID }),
		announcement(wire.EventMessageAcknowledged, 1).IdempotenceID, expiries[3].Event.IdempotenceID)
}

func claimsPurgeTakesOldOrphans(f *fixture) {
	for _, message := range directions {
		f.put(message(0))
		for n := 1; n <= 3; n++ {
			f.write(exchange.Write{Key: message(n).Key(), Claim: claim(1)})
		}
	}
	tick()
	for _, message := range directions {
		purge := func(age time.Duration, limit int) int {
			return must(f.store.ClaimsPurge(f.ctx, message(0).Direction, age, limit))(f)
		}
		lists(f, "purged", []int{purge(long, many), purge(0, 2), purge(0, 2), purge(0, 2)}, 0, 2, 1, 0)
		f.holds("a row keeps its claim", f.record(message(0).Key()).Claim != nil)
		f.holds("an orphan is gone", f.record(message(1).Key()).Claim == nil)
	}
}

func rewrittenClaimIsYoung(f *fixture) {
	key := inbound(1).Key()
	f.write(exchange.Write{Key: key, Claim: claim(1)})
	tick()
	parting := time.Now()
	time.Sleep(100 * time.Millisecond)
	f.write(exchange.Write{Key: key, Expect: 1, Claim: claim(2)})
	age := time.Since(parting)
	purged := must(f.store.ClaimsPurge(f.ctx, exchange.Inbound, age, many))(f)
	if time.Since(parting)-age >= 100*time.Millisecond {
		f.Skip("the purge took so long that the claim may have aged")
	}
	equal(f, "purged", purged, 0)
}

func cursorsPurgeKeepsTheHighest(f *fixture) {
	f.put(outbound(9, ofPartner("other"), storedAt(longAgo)))
	for n := 1; n <= 4; n++ {
		f.put(outbound(n, storedAt(longAgo)))
	}
	equal(f, "deleted", f.expire(exchange.Outbound), 5)
	tick()
	purge := func(age time.Duration, limit int) int { return must(f.store.CursorsPurge(f.ctx, age, limit))(f) }
	lists(f, "purged", []int{purge(long, many), purge(0, 2), purge(0, 2), purge(0, 2)}, 0, 2, 1, 0)
	f.put(outbound(5))
	f.polls(exchange.Poll{After: id(3)}, false, 5)
	f.polls(exchange.Poll{After: id(4)}, true, 5) // the numbers did not start over
	f.polls(exchange.Poll{After: id(9), Partner: "other"}, true)
}
