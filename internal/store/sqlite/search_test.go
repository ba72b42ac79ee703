package sqlite

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

func TestSearchesUseTheirIndexes(t *testing.T) {
	ctx, s := t.Context(), openFresh(t)
	takePlans(t, s)
	expect := func(index string) {
		t.Helper()
		if plans := takePlans(t, s); !strings.Contains(plans, index) || costly.MatchString(plans) {
			t.Errorf("want %q, no walk and no sort in:\n%s", index, plans)
		}
	}
	page := search.Page{From: time.Now().Add(-time.Hour), To: time.Now(), PastSeq: 9, Limit: 9, Count: 9, Read: 9}
	for index, filter := range map[string]search.Entries{
		"PRIMARY KEY (rowid>? AND rowid<?)":               {Caller: "atm", State: relay.Done},
		"PRIMARY KEY (rowid=?)":                           {Seqs: []int64{1}},
		"entry_target (target=? AND rowid>? AND rowid<?)": {Target: "bank", Caller: "atm"},
		"entry_unfinished (state=? AND seq>? AND seq<?)":  {State: relay.Failed, Target: "bank", MinAttempts: map[relay.TargetName]int{"bank": 5}},
		"entry_unfinished (state=? AND seq>?":             {Reversing: true},
		"entry_unfinished (state=? AND":                   {Denied: true},
		"entry_reply":                                     {State: relay.Done, ReplyPending: true, StuckFor: time.Minute},
	} {
		must(s.EntriesFind(ctx, filter, page))(t)
		expect(index)
	}
	check(t, relayIndexed(t, s, "g", relay.Fields{"account": "a", "amount": "1"}))
	takePlans(t, s)
	must(s.EntriesFind(ctx, search.Entries{Fields: relay.Fields{"account": "a", "amount": "1"}, Target: "bank"}, search.Page{Limit: 9, Read: 9}))(t)
	// The one sort is of what a stride of blocks has under a term's keys.
	plans := strings.Replace(takePlans(t, s), "FOR ORDER BY", "", 1)
	for _, index := range []string{"(block=? AND key=? AND seq>? AND seq<?)", "(block=? AND key=? AND seq=?)", "PRIMARY KEY (rowid=?)"} {
		if !strings.Contains(plans, index) || costly.MatchString(plans) {
			t.Errorf("want %q and no walk in:\n%s", index, plans)
		}
	}
	must(s.EntriesByPrefix(ctx, "g", 9))(t)
	expect("entry_guid (guid>? AND guid<?)")
	must(s.AuditFind(ctx, "g", page))(t)
	expect("audit_subject (subject=? AND rowid>? AND rowid<?)")
	must(s.MessagesFind(ctx, search.Messages{Direction: exchange.Inbound, Status: exchange.ThreatsFound, Partner: "acme", Unseen: true}, page))(t)
	expect("inbound_status (status=? AND seq>? AND seq<?)")
	must(s.WaitingCount(ctx))(t)
	expect("COVERING INDEX inbound_status (status=?)")
	for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		table := string(direction)
		for table, records := range map[string]bool{table: false, table + "_record": true} {
			must(s.MessagesFind(ctx, search.Messages{Direction: direction, Records: records, Partner: "acme", NamePrefix: "a", Door: exchange.DoorSFTP}, page))(t)
			expect(table + "_partner (partner=? AND rowid>? AND rowid<?)")
			must(s.MessagesFind(ctx, search.Messages{Direction: direction, Records: records, Partner: "acme", Reference: "PO-1"}, page))(t)
			expect(table + "_reference_folded (<expr>=? AND rowid>? AND rowid<?)")
			must(s.MessagesFind(ctx, search.Messages{Direction: direction, Records: records, Partner: "acme", Name: "a.csv"}, page))(t)
			expect(table + "_name (name_key=? AND rowid>? AND rowid<?)")
			must(s.MessagesByID(ctx, search.Table{Direction: direction, Records: records}, "a", "b", 9))(t)
			expect(table + "_key (id>? AND id<?)")
			must(s.MessagesByName(ctx, search.Table{Direction: direction, Records: records}, "a", 9))(t)
			expect(table + "_name (name_key>? AND name_key<?)")
		}
		must(s.RecordsPurge(ctx, direction, time.Hour, 9))(t)
		expect(table + "_record_expiry (expired_at<?)")
		must(s.PartnersList(ctx, direction, 9))(t)
		expect("(partner>?)")
	}
}
