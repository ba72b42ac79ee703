package storetest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

var standingChecks = checks{
	"MailboxesCountTheNewestUnconfirmedMessages": func(f *fixture) {
		var published []*exchange.Message
		for n := range 5 {
			published = append(published, f.put(outbound(n)))
			tick()
		}
		other := f.put(outbound(5, ofPartner("Acme")))
		f.put(inbound(6))
		f.ok(f.store.MessageAck(f.ctx, published[0].Seq, *announcement(wire.EventMessageSent, 0)))
		for _, collected := range published[1:3] {
			f.ok(f.store.MessageCollected(f.ctx, exchange.Outbound, collected.Seq, "erp"))
		}
		count := func(limit int, partners ...exchange.PartnerID) []standing.Mailbox {
			return must(f.store.MailboxesCount(f.ctx, partners, limit))(f)
		}
		lists(f, "all", count(many, "idle", "acme", "Acme"), standing.Mailbox{},
			standing.Mailbox{Unconfirmed: 4, Uncollected: 2, Oldest: published[1].StoredAt},
			standing.Mailbox{Unconfirmed: 1, Uncollected: 1, Oldest: other.StoredAt})
		lists(f, "up to a limit", count(3, "acme"), standing.Mailbox{Unconfirmed: 3, Uncollected: 2, Oldest: published[1].StoredAt})
		lists(f, "of nobody", count(many))
	},
	"PartnersAreOverdueFromTheirLatestUploadOrTheirStart": func(f *fixture) {
		soon := account.Limits{ExpectEvery: time.Millisecond}
		for name, a := range map[string]account.Account{
			"never": {Limits: soon}, "sent": {Limits: soon}, "disabled": {Limits: soon, Disabled: true},
			"in time": {Limits: account.Limits{ExpectEvery: long}}, "not expected": {},
		} {
			a.Key = partnerKey(name)
			f.writeAccount(account.Write{Account: a})
		}
		tick()
		f.ok(f.store.AccountUsesNote(f.ctx, []account.Use{{Key: partnerKey("sent"), Sent: true}, {Key: partnerKey("never")}}))
		tick()
		overdue := must(f.store.PartnersOverdue(f.ctx))(f)
		slices.SortFunc(overdue, func(a, b standing.Overdue) int { return cmp.Compare(a.ID, b.ID) })
		lists(f, "overdue", overdue,
			standing.Overdue{ID: "never", DueAt: f.account(partnerKey("never")).CreatedAt.Add(soon.ExpectEvery)},
			standing.Overdue{ID: "sent", DueAt: f.account(partnerKey("sent")).LastSent.Add(soon.ExpectEvery)})
	},
	"CallersBacklogSumsUpTheOldestEntriesOfAState": func(f *fixture) {
		f.finish(entry("done"), answer(200))
		f.insert(entry("sent"), window)
		var failed []relay.Entry
		for n, caller := range []relay.Caller{"mobile", "atm", "mobile", "atm"} {
			failed = append(failed, f.insert(entry(relay.GUID(fmt.Sprint(n)), inState(relay.Failed), func(e *relay.Entry) { e.Caller = caller }), window))
			tick()
		}
		backlog := must(f.store.CallersBacklog(f.ctx, relay.Failed, 3))(f)
		slices.SortFunc(backlog, func(a, b standing.Backlog) int { return cmp.Compare(a.Caller, b.Caller) })
		lists(f, "the first three", backlog,
			standing.Backlog{Caller: "atm", Count: 1, Oldest: failed[1].CreatedAt}, standing.Backlog{Caller: "mobile", Count: 2, Oldest: failed[0].CreatedAt})
		lists(f, "another state", must(f.store.CallersBacklog(f.ctx, relay.Unknown, many))(f))
	},
}
