package storetest

import (
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

var fileChecks = checks{
	"ANameBelongsToTheLatestArrival":  aNameBelongsToTheLatestArrival,
	"UnconfirmedComeOldestFirst":      unconfirmedComeOldestFirst,
	"ErasedRowsLeavePollsAndStayRows": erasedRowsLeavePollsAndStayRows,
	"StagedFilesTakeTurnsAtAPlace":    stagedFilesTakeTurnsAtAPlace,
	"StagedFilesExpire":               stagedFilesExpire,
}

func named(name string) messageOption { return func(m *exchange.Message) { m.FileName = name } }

func idsOfRecords(records []exchange.Record) []exchange.MessageID {
	return pluck(records, func(r exchange.Record) exchange.MessageID { return r.Message.ID })
}

// erase commits a row's erasure, and returns the row.
func (f *fixture) erase(m *exchange.Message) *exchange.Message {
	f.Helper()
	record := f.record(m.Key())
	erased := *record.Claim
	erased.Version, erased.Stored = erased.Version+1, false
	f.write(exchange.Write{Key: m.Key(), Expect: record.Claim.Version, Claim: &erased, Message: record.Message, ExpectStatus: m.Status, Erase: true})
	return f.record(m.Key()).Message
}

func aNameBelongsToTheLatestArrival(f *fixture) {
	holder := func(name string) exchange.Record {
		return must(f.store.MessageSentAs(f.ctx, exchange.SentFile{Partner: "acme", Type: "Invoice", Name: name}))(f)
	}
	first := f.put(inbound(1, named(awkward)))
	second := f.put(inbound(2, named(awkward)))
	f.put(inbound(3, named(awkward), ofPartner("globex")))
	f.put(inbound(4, named(awkward), func(m *exchange.Message) { m.Type = "Order" }))
	f.put(inbound(5, named("A.csv")))
	f.put(inbound(6))
	f.put(outbound(7, named(awkward)))
	equal(f, "the holder", holder(awkward).Message, second)
	equal(f, "its claim", holder(awkward).Claim, claim(firstVersion))
	f.holds("a name is exact, and none is no name", holder("a.csv").Message == nil && holder("").Message == nil)

	tick()
	start := f.now()
	f.ok(f.store.MessageRepeated(f.ctx, first.Seq))
	again := holder(awkward).Message
	equal(f, "the holder after a repeat", again.ID, first.ID)
	f.since("RepeatedAt", again.RepeatedAt, start)
	equal(f, "its age", again.StoredAt, first.StoredAt)
}

func unconfirmedComeOldestFirst(f *fixture) {
	unconfirmed := func(name string, afterSeq int64, limit int) []exchange.Record {
		return must(f.store.MessagesUnconfirmed(f.ctx, "acme", name, afterSeq, limit))(f)
	}
	confirmed, erased := f.put(outbound(1, named("a.csv"))), f.put(outbound(2, named("a.csv")))
	f.put(outbound(3, named("a.csv"), ofPartner("globex")))
	oldest := f.put(outbound(4, named("a.csv")))
	f.put(outbound(5))
	f.put(outbound(6, named("a.csv")))
	f.put(outbound(7, named("A.csv")))
	f.ok(f.store.MessageAck(f.ctx, confirmed.Seq, *publication(1).Event))
	f.erase(erased)

	lists(f, "all", idsOfRecords(unconfirmed("", 0, many)), ids(4, 5, 6, 7)...)
	lists(f, "a page", idsOfRecords(unconfirmed("", oldest.Seq, 2)), ids(5, 6)...)
	lists(f, "of a name", idsOfRecords(unconfirmed("a.csv", 0, many)), ids(4, 6)...)
	lists(f, "of a name, later", idsOfRecords(unconfirmed("a.csv", oldest.Seq, many)), id(6))
	equal(f, "the claim", unconfirmed("a.csv", 0, 1)[0].Claim, claim(firstVersion))
}

func erasedRowsLeavePollsAndStayRows(f *fixture) {
	for _, sample := range directions {
		f.put(sample(1))
		start, second, third := f.now(), f.put(sample(2)), f.put(sample(3))
		f.put(sample(4))
		erased := f.erase(second)
		f.since("ErasedAt", erased.ErasedAt, start)
		tick()
		equal(f, "erased again", f.erase(second), erased)
		f.erase(third)
		lists(f, "erased", idsOfRecords(must(f.store.MessagesErased(f.ctx, second.Direction, 0, many))(f)), ids(2, 3)...)
		lists(f, "erased, later", idsOfRecords(must(f.store.MessagesErased(f.ctx, second.Direction, second.Seq, 1))(f)), id(3))
	}
	for _, poll := range []exchange.Poll{
		{After: id(1)}, {After: id(2)}, {After: id(1), Unacked: true}, {After: id(1), Topic: "invoices"}, {After: id(3), Topic: "invoices", Unacked: true},
	} {
		poll.Partner, poll.Limit = "acme", 1
		page := must(f.store.MessagesPoll(f.ctx, poll))(f)
		f.holds("an erased message is still a cursor", page.CursorKnown)
		lists(f, "polled", idsOf(page.Messages), id(4))
	}
}

func stagedFile(n int, place byte, name string) exchange.Staged {
	return exchange.Staged{
		StagedKey: exchange.StagedKey{Partner: "acme", Place: exchange.Digest{place}}, ID: id(n), Kind: exchange.StagedDraft,
		Type: "Invoice", Name: name, Size: int64(n), Digest: exchange.Digest{0, byte(n)},
	}
}

func idsOfStaged(files []exchange.Staged) []exchange.MessageID {
	return pluck(files, func(s exchange.Staged) exchange.MessageID { return s.ID })
}

func stagedFilesTakeTurnsAtAPlace(f *fixture) {
	first, second, beside, foreign, typed := stagedFile(1, 1, "b"), stagedFile(2, 1, "b"+awkward), stagedFile(4, 2, "a"), stagedFile(8, 1, "b"), stagedFile(16, 3, "c")
	second.Kind, foreign.Partner, typed.Type = exchange.StagedChecksum, "globex", "Order"
	start := f.now()
	for _, file := range []exchange.Staged{first, second, beside, foreign, typed} {
		f.ok(f.store.StagedPut(f.ctx, file, long))
	}
	f.ok(f.store.StagedDelete(f.ctx, first))
	f.ok(f.store.StagedShorten(f.ctx, first, 0))
	got := must(f.store.StagedGet(f.ctx, first.StagedKey))(f)
	f.holds("what is meant for an earlier file leaves the later one alone", got != nil)
	f.since("At", got.At, start)
	second.At = got.At
	equal(f, "the file", *got, second)
	lists(f, "the list", idsOfStaged(must(f.store.StagedList(f.ctx, "acme", "Invoice", many))(f)), ids(4, 2)...)
	equal(f, "the usage", must(f.store.StagedUsage(f.ctx, "acme", 0))(f), exchange.StagedUsage{Count: 3, Bytes: 22})

	f.ok(f.store.StagedDelete(f.ctx, second))
	f.holds("it is deleted", must(f.store.StagedGet(f.ctx, second.StagedKey))(f) == nil)
	f.holds("another partner's stays", must(f.store.StagedGet(f.ctx, foreign.StagedKey))(f) != nil)
}

func stagedFilesExpire(f *fixture) {
	stays, soon, gone := stagedFile(1, 1, "a"), stagedFile(2, 2, "b"), stagedFile(4, 3, "c")
	for _, file := range []exchange.Staged{stays, soon, gone} {
		f.ok(f.store.StagedPut(f.ctx, file, 2*long))
	}
	f.ok(f.store.StagedShorten(f.ctx, soon, long/2))
	f.ok(f.store.StagedShorten(f.ctx, gone, -time.Second))
	f.ok(f.store.StagedShorten(f.ctx, gone, long)) // it never lengthens
	f.holds("an expired file is not found", must(f.store.StagedGet(f.ctx, gone.StagedKey))(f) == nil)
	lists(f, "the list", idsOfStaged(must(f.store.StagedList(f.ctx, "acme", "Invoice", many))(f)), ids(1, 2)...)
	lists(f, "the expired", idsOfStaged(must(f.store.StagedExpired(f.ctx, many))(f)), id(4))
	equal(f, "the usage", must(f.store.StagedUsage(f.ctx, "acme", long))(f), exchange.StagedUsage{Count: 1, Bytes: 1})
	equal(f, "nobody's usage", must(f.store.StagedUsage(f.ctx, "globex", 0))(f), exchange.StagedUsage{})
}
