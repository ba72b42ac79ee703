package sqlite

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// takePlans returns the plans of the statements run since its last call. The
// store must be idle.
func takePlans(t *testing.T, s *Store) string {
	conns := []*conn{s.writer.conn}
	for range readerCount {
		c := <-s.readers.idle
		defer func() { s.readers.idle <- c }()
		conns = append(conns, c)
	}
	var steps []string
	for _, c := range conns {
		for _, query := range slices.Sorted(maps.Keys(c.statements)) {
			steps = append(steps, list(c, func(r *row) string {
				r.column = 3
				return r.text()
			}, "EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...)...)
		}
		for _, prepared := range c.statements {
			c.fail(prepared.Close())
		}
		clear(c.statements)
		check(t, c.takeFault())
	}
	return strings.Join(steps, "\n")
}

// costly matches a walk through a whole table that grows, or a sort of rows.
var costly = regexp.MustCompile(`(?m)^SCAN (claim|inbound|outbound|expired_cursor|entry|entry_(request|answer|step|field)|event|audit|old|a|r)$|AUTOMATIC|FOR ORDER BY`)

func TestQueriesUseTheirIndexes(t *testing.T) {
	ctx, s := t.Context(), openFresh(t)
	must(publish(t, s))(t)
	expect := func(index string) {
		t.Helper()
		if plans := takePlans(t, s); !strings.Contains(plans, index) || costly.MatchString(plans) {
			t.Errorf("want %q, no walk and no sort in:\n%s", index, plans)
		}
	}
	expect("claim_key (direction=? AND id=?)")
	check(t, relayOnce(t, s, "g"))
	expect("entry_guid (guid=?)")
	must(s.EntryGet(ctx, "g"))(t)
	expect("entry_guid (guid=?)")

	for filter, index := range map[relay.Filter]string{
		{State: relay.Unknown, Due: true, OldestFirst: true, PastSeq: 1}: "entry_unfinished (state=? AND seq>?)",
		{State: relay.Sent, Due: true}:                                   "entry_unfinished (state=?)",
		{State: relay.Failed, Target: "bank"}:                            "entry_unfinished (state=?)",
		{State: relay.Pending}:                                           "entry_unfinished (state=?)",
		{ReplyPending: true, Due: true}:                                  "entry_reply",
		{Target: "bank", State: relay.Done, PastSeq: 9}:                  "entry_target (target=? AND rowid<?)",
		{PastSeq: 9}: "PRIMARY KEY (rowid<?)",
	} {
		must(s.EntriesList(ctx, filter))(t)
		expect(index)
	}
	must(s.EntriesBacklog(ctx))(t)
	expect("COVERING INDEX entry_unfinished")
	must(s.EntriesTraffic(ctx, time.Hour, time.Minute))(t)
	expect("entry_age (created_at>?)")
	must(s.EntriesPurge(ctx, relay.Purge{Age: -time.Hour, Limit: 1}))(t)
	expect("entry_age (created_at>? AND created_at<?)")
	check(t, relayIndexed(t, s, "indexed", relay.Fields{"amount": "1"}))
	must(s.EntriesPurge(ctx, relay.Purge{Age: -time.Hour, Limit: 1}))(t)
	expect("entry_field USING PRIMARY KEY (block=? AND key=? AND seq=?)")

	for poll, index := range map[exchange.Poll]string{
		{Partner: "idle", After: "m"}:                         "expired_cursor_key (id=? AND partner=?)",
		{Partner: "acme"}:                                     "outbound_partner (partner=? AND rowid>?",
		{Partner: "acme", Unacked: true}:                      "outbound_unacked (partner=? AND rowid>?",
		{Partner: "acme", Topic: "t"}:                         "outbound_topic (partner=? AND topic=? AND rowid>?",
		{Partner: "acme", Topic: "t", Unacked: true}:          "outbound_topic_unacked (partner=? AND topic=? AND rowid>?",
		{Partner: "acme", PartnerTopic: "p"}:                  "outbound_partner_topic (partner=? AND partner_topic=? AND rowid>?",
		{Partner: "acme", PartnerReference: "r"}:              "outbound_reference (partner=? AND partner_reference=? AND rowid>?",
		{Partner: "acme", Topic: "t", Group: "g"}:             "outbound_group (partner=? AND group_id=? AND rowid>? AND rowid<?)",
		{Partner: "acme", Unacked: true, Group: "g", Step: 1}: "outbound_unacked (partner=? AND rowid>? AND rowid<?)",
	} {
		must(s.MessagesPoll(ctx, poll))(t)
		expect(index)
	}
	for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		table := string(direction)
		must(s.MessageGet(ctx, exchange.Key{Direction: direction, ID: "m"}))(t)
		expect(table + "_key (id=?)")
		must(s.MessagesList(ctx, exchange.Filter{Direction: direction, Partner: "acme", BeforeSeq: 9}))(t)
		expect(table + "_partner (partner=? AND rowid<?)")
		must(s.MessagesExpired(ctx, direction, time.Hour, 0, 9))(t)
		expect(table + "_age (stored_at<?)")
		must(s.ClaimsPurge(ctx, direction, time.Hour, 9))(t)
		expect("claim_age (direction=? AND written_at<?)")
	}
	must(s.MessagesList(ctx, exchange.Filter{Direction: exchange.Inbound, Status: exchange.ScanFailed, Partner: "acme"}))(t)
	expect("inbound_status (status=?)")
	must(s.MessagesBacklog(ctx))(t)
	expect("COVERING INDEX inbound_status (status=?)")
	must(s.ScansLease(ctx, "", 9))(t)
	expect("inbound_scan (partner>?)")
	must(s.ScansOverdue(ctx, time.Hour, exchange.OverdueScan{}, 9))(t)
	expect("inbound_overdue (stored_at>? AND stored_at<?)")
	must(s.ScanSteps(ctx, 1))(t)
	expect("scan_step_message (seq=?)")
	must(s.MessagesAssigned(ctx, 0, 9))(t)
	expect("inbound_promised (seq>?)")
	must(s.CursorsPurge(ctx, time.Hour, 9))(t)
	expect("expired_cursor_age (expired_at<?)")

	must(s.EventsAfter(ctx, 0, 9))(t)
	expect("PRIMARY KEY (rowid>?)")
	must(s.EventsOf(ctx, "m", 9))(t)
	expect("event_message (message_id=?)")
	must(s.EventsPurge(ctx, time.Hour, 9))(t)
	expect("PRIMARY KEY (rowid<?)")
	must(s.ParkedList(ctx, outbox.ParkedFilter{MessageID: "m"}))(t)
	expect("parked_message (message_id=?)")
	must(s.ParkedList(ctx, outbox.ParkedFilter{Sink: "hook", Retrying: true}))(t)
	expect("parked_retrying (sink=?)")
	must(s.AuditList(ctx, audit.Filter{Subject: "g"}))(t)
	expect("audit_subject (subject=?")
}
