package storetest

import (
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/identity"
)

func byDoor(door exchange.Door) messageOption { return func(m *exchange.Message) { m.Door = door } }

// namesAreFoundInAnyCase asks the same of the messages, and then of their records.
func namesAreFoundInAnyCase(f *fixture) {
	for _, message := range directions {
		for n, name := range []string{"Übersicht.CSV", "u\u0308bersicht.csv", "übersicht.csv.1", "ÜBERSICHT.csv.📦", "", awkward, "übersicht.csw"} {
			f.put(message(n, named(name), storedAt(longAgo), byDoor([]exchange.Door{exchange.DoorSFTP, exchange.DoorHTTP}[n%2])))
		}
		direction := message(0).Direction
		for _, records := range []bool{false, true} {
			found := func(filter search.Messages, want ...int) {
				f.Helper()
				filter.Direction, filter.Records = direction, records
				f.found(filter, want...)
			}
			longer := func(prefix string, limit int) []exchange.MessageID {
				return listedIDs(must(f.store.MessagesByName(f.ctx, search.Table{Direction: direction, Records: records}, prefix, limit))(f))
			}
			found(search.Messages{Name: "übersicht.csv"}, 1, 0)
			found(search.Messages{Name: "übersicht.csv", Partner: "other"})
			found(search.Messages{Name: "übersicht.csv", Door: exchange.DoorSFTP}, 0)
			found(search.Messages{Name: "ubersicht.csv"})
			found(search.Messages{Name: awkward}, 5)
			found(search.Messages{NamePrefix: "ÜBERSICHT.CSV"}, 3, 2, 1, 0)
			found(search.Messages{NamePrefix: "%"})
			found(search.Messages{NamePrefix: "bersicht"})
			found(search.Messages{Door: exchange.DoorHTTP}, 5, 3, 1)
			lists(f, "longer names", longer("Übersicht.csv", many), ids(3, 2)...)
			lists(f, "the last names", longer("Ü", 2), ids(6, 3)...)
			lists(f, "a wildcard of SQL", longer("_", many))
			f.expireKeepingRecords(direction)
		}
		f.found(search.Messages{Direction: direction})
	}
}

func filesThatWaitAreCounted(f *fixture) {
	equal(f, "none", must(f.store.WaitingCount(f.ctx))(f), standing.WaitingFiles{})
	f.put(inbound(1, withStatus(exchange.Waiting), storedAt(longAgo)))
	f.put(inbound(2, withStatus(exchange.Waiting)))
	f.put(inbound(3, withStatus(exchange.Erased), storedAt(longAgo)))
	f.put(inbound(4, withStatus(exchange.ScanPending), storedAt(longAgo)))
	files := must(f.store.WaitingCount(f.ctx))(f)
	equal(f, "count", files.Count, 2)
	f.holds("the age is the oldest one's", (files.Oldest-time.Since(longAgo)).Abs() < long)
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.Waiting}, 2, 1)
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.Waiting, OlderThan: long}, 1)
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.Erased}, 3)
}

func erasedMessagesNeedNobody(f *fixture) {
	f.erase(f.put(inbound(1, withStatus(exchange.ThreatsFound))))
	threat := f.put(inbound(2, withStatus(exchange.ThreatsFound)))
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.ThreatsFound, Unseen: true}, 2)
	f.found(search.Messages{Direction: exchange.Inbound, Status: exchange.ThreatsFound}, 2, 1)

	f.erase(f.put(outbound(1)))
	tick()
	left := f.put(outbound(2))
	lists(f, "the mailbox", must(f.store.MailboxesCount(f.ctx, []exchange.PartnerID{"acme"}, many))(f),
		standing.Mailbox{Unconfirmed: 1, Uncollected: 1, Oldest: left.StoredAt})

	newest := must(f.store.(identity.Store).IdentityNewest(f.ctx))(f)
	lists(f, "the objects that must be there", pluck(newest, func(m identity.Message) string { return m.Object.Name }), threat.Object().Name, left.Object().Name)
}
