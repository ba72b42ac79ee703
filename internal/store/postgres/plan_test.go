package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

const (
	// grownRows is the size of each table in grow. A call that reads more than
	// mostRows rows in one step of a plan has passed over rows that it does not need.
	grownRows = 10_000
	mostRows  = 300
	day       = 24 * time.Hour
)

// grow fills the tables with rows of the last hours, of which few need work:
// the first 100 are a month old, and the last 50 are unfinished.
var grow = fmt.Sprintf(`
	CREATE TEMP TABLE series AS SELECT n, 'id' || n AS id, n > %[1]d - 50 AS unfinished,
		CASE WHEN n <= 100 THEN now() - interval '30 days' ELSE now() - interval '2 hours' END + n * interval '1 ms' AS at
		FROM generate_series(1, %[1]d) n;
	INSERT INTO waybill_ledger (created_at, updated_at, next_at, attempts, async, guid, state, target, caller, code, reason, fingerprint, method, path, steps)
		SELECT at, at, at, 1, false, id, CASE WHEN unfinished THEN (ARRAY['SENT', 'UNKNOWN', 'FAILED', 'RECEIVED'])[n %% 4 + 1] ELSE 'DONE' END,
			'bank', 'mobile', '', '', '', 'POST', '', '[]' FROM series;
	-- Each has the field amount=1, and as its account its GUID. These are the keys' stored format.
	UPDATE waybill_ledger SET field_keys = substring(sha256('amount\0001'::bytea) FOR 8) || substring(sha256('account\000'::bytea || upper(guid)::bytea) FOR 8)
		WHERE guid LIKE 'id%%';
	INSERT INTO b2bhub_db_table ("messageId", "bpId", "topicName", "groupId", "messageType", "datePublished", waybill_file_name, waybill_acked_at)
		SELECT id, CASE WHEN n = 200 THEN 'quiet' ELSE 'busy' END, 'invoices', 'march', 'Invoice', at AT TIME ZONE 'UTC', 'daily.csv',
			CASE WHEN NOT unfinished THEN at END FROM series;
	INSERT INTO inbound_message ("messageId", "bpId", "contentLength", "createdAt", "messageType", waybill_file_name, "scanStatus")
		SELECT id, 'busy', 1, at AT TIME ZONE 'UTC', 'Order', 'daily.csv', CASE WHEN unfinished THEN 'SCAN_PENDING' ELSE 'NO_THREATS_FOUND' END FROM series;
	INSERT INTO waybill_claims SELECT direction, id, 'busy', '', 1, true, false, '', '', 7, at FROM series, unnest(ARRAY['inbound', 'outbound']) direction;
	INSERT INTO waybill_cursors SELECT 'gone' || n, 'busy', -n, at FROM series;
	INSERT INTO waybill_events (seq, created_at, message_id, body) SELECT (SELECT seq FROM waybill_event_head) + n, at, id, '{}' FROM series;
	INSERT INTO waybill_all_events (seq, created_at, body) SELECT (SELECT seq FROM waybill_event_head) + %[1]d + n, at, '{}' FROM series;
	UPDATE waybill_event_head SET seq = seq + 2 * %[1]d;
	INSERT INTO waybill_sinks (name, seq) SELECT 'hook', seq FROM waybill_event_head;
	INSERT INTO waybill_parked (sink, seq, message_id, body, reason) SELECT 'hook', n, id, '{}', '' FROM series;
	INSERT INTO waybill_audit (created_at, actor, action, subject, reason, detail) SELECT at, 'ops', '', id, '', '' FROM series`, grownRows)

// use is one call, and an index that must serve it.
type use struct {
	name, index string
	call        func(context.Context, *Store) error
}

func only[T any](_ T, err error) error { return err }

func listing(filter relay.Filter) func(context.Context, *Store) error {
	filter.Limit = 20
	return func(ctx context.Context, s *Store) error { return only(s.EntriesList(ctx, filter)) }
}

func polling(poll exchange.Poll) func(context.Context, *Store) error {
	poll.Limit = 20
	return func(ctx context.Context, s *Store) error { return only(s.MessagesPoll(ctx, poll)) }
}

func browsing(filter exchange.Filter) func(context.Context, *Store) error {
	filter.Limit = 20
	return func(ctx context.Context, s *Store) error { return only(s.MessagesList(ctx, filter)) }
}

func expiring(direction exchange.Direction) func(context.Context, *Store) error {
	return func(ctx context.Context, s *Store) error {
		records, err := s.MessagesExpired(ctx, direction, 14*day, 0, 5)
		if err != nil {
			return err
		}
		return only(s.MessagesDelete(ctx, 14*day, mapped(records, func(r exchange.Record) exchange.Expiry {
			return exchange.Expiry{Message: *r.Message, Expect: r.Claim.Version}
		})))
	}
}

const (
	byPartner    = "b2bhub_db_table_bpid_sequenceid_idx"
	byUnfinished = "waybill_ledger_unfinished"
)

var lastID = exchange.MessageID(fmt.Sprint("id", grownRows))

// frequentUses must be quick even while the planner's statistics are out of date.
var frequentUses = []use{
	{"claim and finish", "waybill_ledger_pkey", func(ctx context.Context, s *Store) error { return relayOnce(ctx, s, newGUID()) }},
	{"claim with fields, and replace them", "waybill_ledger_fields_pkey", func(ctx context.Context, s *Store) error {
		entry := sentEntry(newGUID())
		entry.Fields = relay.Fields{"amount": "1"}
		entry, _, err := s.EntryInsert(ctx, entry, window)
		move := finish(entry)
		move.Fields, move.Event = relay.Fields{"amount": "2"}, &wire.Event{Type: wire.EventTransactionDone}
		return errors.Join(err, s.EntryMove(ctx, move))
	}},
	{"replay", "waybill_ledger_guid_key", func(ctx context.Context, s *Store) error {
		_, _, err := s.EntryInsert(ctx, sentEntry("again"), window)
		return errors.Join(err, only(s.EntryGet(ctx, "again")))
	}},
	{"resolve", byUnfinished, listing(relay.Filter{State: relay.Unknown, Target: "bank", Due: true, OldestFirst: true})},
	{"recover", byUnfinished, listing(relay.Filter{State: relay.Sent, Due: true, OldestFirst: true, PastSeq: 5})},
	{"pending replies", byUnfinished, listing(relay.Filter{ReplyPending: true, Due: true, OldestFirst: true})},
	{"a partner's files", "waybill_outbound_unacked", func(ctx context.Context, s *Store) error { return only(s.MessagesUnconfirmed(ctx, "busy", "", 0, 20)) }},
	{"a file by its name", "waybill_outbound_file", func(ctx context.Context, s *Store) error {
		return only(s.MessagesUnconfirmed(ctx, "busy", "daily.csv", 0, 1))
	}},
	{"the upload that has a name", "waybill_inbound_file", func(ctx context.Context, s *Store) error {
		return only(s.MessageSentAs(ctx, exchange.SentFile{Partner: "busy", Type: "Order", Name: "daily.csv"}))
	}},
	{"erased messages", "waybill_inbound_erased", func(ctx context.Context, s *Store) error { return only(s.MessagesErased(ctx, exchange.Inbound, 0, 20)) }},
	{"empty poll", byPartner, polling(exchange.Poll{Partner: "busy", After: lastID})},
	{"empty poll of a topic", byPartner, polling(exchange.Poll{Partner: "busy", After: lastID, Topic: "invoices"})},
	{"poll of a rare topic", "waybill_outbound_topic", polling(exchange.Poll{Partner: "busy", Topic: "a"})},
	{"poll of a common topic", "waybill_outbound_topic", polling(exchange.Poll{Partner: "busy", After: "id9000", Topic: "invoices"})},
	{"poll of a topic's unacknowledged", "waybill_outbound_topic_unacked", polling(exchange.Poll{Partner: "busy", Topic: "invoices", Unacked: true})},
	{"poll of another's group", "waybill_outbound_group", polling(exchange.Poll{Partner: "quiet", Group: "march"})},
	{"poll of a partner topic", "waybill_outbound_partner_topic", polling(exchange.Poll{Partner: "busy", PartnerTopic: "a"})},
	{"poll of a reference", "waybill_outbound_reference", polling(exchange.Poll{Partner: "busy", PartnerReference: "a", Topic: "invoices"})},
	{"publish and acknowledge", "pk_sequenceid", func(ctx context.Context, s *Store) error {
		write := publication("acme", newID())
		if err := s.MessageWrite(ctx, write); err != nil {
			return err
		}
		record, err := s.MessageGet(ctx, write.Key)
		if err != nil {
			return err
		}
		seq := record.Message.Seq
		return errors.Join(s.MessageCollected(ctx, exchange.Outbound, seq, "erp"), s.MessageAck(ctx, seq, *write.Event))
	}},
	{"upload and verdict", "inbound_message_messageid_idx", func(ctx context.Context, s *Store) error {
		write := upload("acme", newID())
		if err := s.MessageWrite(ctx, write); err != nil {
			return err
		}
		record, err := s.MessageGet(ctx, write.Key)
		if err != nil {
			return err
		}
		write.Expect, write.ExpectStatus, write.Message = 7, exchange.ScanPending, record.Message
		write.Message.Status, write.Step = exchange.NoThreatsFound, &exchange.ScanStep{Kind: exchange.StepVerdict}
		return s.MessageWrite(ctx, write)
	}},
	{"promised messages", "waybill_inbound_promised", func(ctx context.Context, s *Store) error { return only(s.MessagesAssigned(ctx, 0, 20)) }},
	{"due scans", "waybill_inbound_scan_due", func(ctx context.Context, s *Store) error { return only(s.ScansLease(ctx, "busy", 5)) }},
	{"overdue scans", "waybill_inbound_scan_overdue", func(ctx context.Context, s *Store) error {
		return only(s.ScansOverdue(ctx, day, exchange.OverdueScan{}, 20))
	}},
	{"retries of parked events", "waybill_parked_retrying", func(ctx context.Context, s *Store) error {
		return only(s.ParkedList(ctx, outbox.ParkedFilter{Sink: "hook", Retrying: true, Limit: 20}))
	}},
	{"numbering", "waybill_events_unnumbered", func(ctx context.Context, s *Store) error { return only(s.EventsHead(ctx)) }},
	{"numbering of ends", "waybill_all_events_unnumbered", func(ctx context.Context, s *Store) error {
		return errors.Join(announceEnd(ctx, s, newGUID()), only(s.EventsHead(ctx)))
	}},
	{"feed", "waybill_events_seq", func(ctx context.Context, s *Store) error {
		return only(s.EventsAfter(ctx, wire.Cursor(grownRows/2), 20))
	}},
	{"feed of ends", "waybill_all_events_seq", func(ctx context.Context, s *Store) error {
		return only(s.EventsAfter(ctx, wire.Cursor(grownRows*3/2), 20))
	}},
}

var uses = slices.Concat(frequentUses, []use{
	{"ledger list", "waybill_ledger_pkey", listing(relay.Filter{PastSeq: grownRows / 2})},
	{"ledger list of DONE", "waybill_ledger_pkey", listing(relay.Filter{State: relay.Done, Target: "bank"})},
	{"ledger list of FAILED", byUnfinished, listing(relay.Filter{State: relay.Failed})},
	{"ledger list of PENDING", byUnfinished, listing(relay.Filter{State: relay.Pending})},
	{"a target without GUIDs", "waybill_ledger_pkey", func(ctx context.Context, s *Store) error {
		_, _, err := s.GUIDsOfTarget(ctx, "unused", grownRows, 200)
		return err
	}},
	{"ledger backlog", byUnfinished, func(ctx context.Context, s *Store) error { return only(s.EntriesBacklog(ctx)) }},
	{"ledger purge", "waybill_ledger_age", func(ctx context.Context, s *Store) error {
		return only(s.EntriesPurge(ctx, relay.Purge{Age: 7 * day, Limit: 20}))
	}},
	{"traffic", "waybill_ledger_age", func(ctx context.Context, s *Store) error { return only(s.EntriesTraffic(ctx, time.Hour, time.Minute)) }},

	{"poll of a topic and group", "waybill_outbound_group", polling(exchange.Poll{Partner: "busy", After: "id9000", Topic: "invoices", Group: "march"})},
	{"first poll", byPartner, polling(exchange.Poll{Partner: "busy"})},
	{"quiet partner's poll", byPartner, polling(exchange.Poll{Partner: "quiet", After: "id200"})},
	{"poll after an expired cursor", "waybill_cursors_pkey", polling(exchange.Poll{Partner: "busy", After: "gone7"})},
	{"poll of the unacknowledged", "waybill_outbound_unacked", polling(exchange.Poll{Partner: "busy", Unacked: true})},
	{"message list", "inbound_message_pkey", browsing(exchange.Filter{Direction: exchange.Inbound})},
	{"message list of a partner", "b2bhub_db_table_bpid", browsing(exchange.Filter{Direction: exchange.Outbound, Partner: "quiet"})},
	{"message list of threats", "waybill_inbound_blocked", browsing(exchange.Filter{Direction: exchange.Inbound, Status: exchange.ThreatsFound})},
	{"message backlog", "waybill_inbound_blocked", func(ctx context.Context, s *Store) error { return only(s.MessagesBacklog(ctx)) }},
	{"inbound expiry", "inbound_message_pkey", expiring(exchange.Inbound)},
	{"outbound expiry", "pk_sequenceid", expiring(exchange.Outbound)},
	{"nothing expired", "b2bhub_db_table_datepublished_idx", func(ctx context.Context, s *Store) error {
		return only(s.MessagesExpired(ctx, exchange.Outbound, 90*day, 0, 20))
	}},
	{"claims purge", "waybill_claims_age", func(ctx context.Context, s *Store) error {
		return only(s.ClaimsPurge(ctx, exchange.Inbound, 14*day, 20))
	}},
	{"cursors purge", "waybill_cursors_age", func(ctx context.Context, s *Store) error { return only(s.CursorsPurge(ctx, 14*day, 20)) }},

	{"events of a message", "waybill_events_pkey", func(ctx context.Context, s *Store) error { return only(s.EventsOf(ctx, "id500", 20)) }},
	{"parked events of a message", "waybill_parked_message", func(ctx context.Context, s *Store) error {
		return only(s.ParkedList(ctx, outbox.ParkedFilter{MessageID: "id500", Limit: 20}))
	}},
	{"events purge", "waybill_events_seq", func(ctx context.Context, s *Store) error { return only(s.EventsPurge(ctx, 14*day, 20)) }},
	{"audit of a subject", "waybill_audit_subject", func(ctx context.Context, s *Store) error {
		return only(s.AuditList(ctx, audit.Filter{Subject: "id500", Limit: 20}))
	}},
})

func useEverything(t *testing.T, s *Store) {
	t.Helper()
	for _, u := range uses {
		if err := u.call(t.Context(), s); err != nil {
			t.Errorf("%s: %v", u.name, err)
		}
	}
}

// planNode is a step of a plan as EXPLAIN ANALYZE reports it.
type planNode struct {
	Type     string  `json:"Node Type"`
	Table    string  `json:"Relation Name"`
	Index    string  `json:"Index Name"`
	Rows     float64 `json:"Actual Rows"`
	Filtered float64 `json:"Rows Removed by Filter"`
	Loops    float64 `json:"Actual Loops"`
	Plans    []planNode
}

func (n planNode) flatten() []planNode {
	all := []planNode{n}
	for _, child := range n.Plans {
		all = append(all, child.flatten()...)
	}
	return all
}

// explainAll has the server report the plan of every statement that s really
// runs, those in functions too. The result returns the steps since its last call.
func explainAll(t *testing.T, s *Store) func() []planNode {
	var mu sync.Mutex
	var steps []planNode
	config := s.primary.pool.Config()
	config.MaxConns = 1
	config.ConnConfig.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		var explained struct{ Plan planNode }
		_, plan, _ := strings.Cut(notice.Message, "plan:")
		if err := json.Unmarshal([]byte(plan), &explained); err != nil {
			t.Errorf("%v in the notice %s", err, notice.Message)
		}
		mu.Lock()
		defer mu.Unlock()
		steps = append(steps, explained.Plan.flatten()...)
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	check(t, err)
	s.primary.pool.Close()
	s.primary.pool = pool
	return func() (taken []planNode) {
		mu.Lock()
		defer mu.Unlock()
		taken, steps = steps, nil
		return taken
	}
}

func TestCallsUseIndexes(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t)
	for _, way := range []string{"direct", "PgBouncer"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			// A site's collation is rarely "C", and an index serves only its own.
			maker := connect(t, server.NewDatabase(t))
			name := maker.database() + "_icu"
			maker.exec(`CREATE DATABASE ` + name + ` TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'de-CH'`)
			url := server.URL(name)
			wantApplied(t, Options{URL: url}, allMigrations)
			admin := connect(t, url)
			for _, setting := range []string{
				"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_level = notice",
				"auto_explain.log_format = json", "auto_explain.log_analyze = on", "auto_explain.log_timing = off",
				"auto_explain.log_nested_statements = on",
			} {
				admin.exec(`ALTER DATABASE ` + name + ` SET ` + setting)
			}
			if way == "PgBouncer" {
				url = server.PgBouncer(t).SameDatabase(url)
			}
			s := open(t, Options{URL: url})
			steps := explainAll(t, s)

			// Plans are first made for tables that are known to be empty, and must bear their growth.
			admin.exec(`VACUUM ANALYZE`)
			useEverything(t, s)
			admin.exec(grow)
			explain := func(uses []use, analyzed bool) {
				for _, u := range uses {
					steps()
					check(t, u.call(t.Context(), s))
					checkPlan(t, u, steps(), analyzed)
				}
			}
			explain(frequentUses, false)
			admin.exec(`ANALYZE`)
			explain(uses, true)
			// Beside many small partners a large one looks small too, and sorting all its rows looks cheap.
			admin.exec(`UPDATE b2bhub_db_table SET waybill_acked_at = NULL, "bpId" = CASE WHEN "sequenceId" % 5 = 0 THEN 'busy' ELSE 'p' || "sequenceId" / 10 END`)
			admin.exec(`VACUUM FULL ANALYZE b2bhub_db_table`)
			explain([]use{
				{"a large partner's files", "waybill_outbound_unacked", func(ctx context.Context, s *Store) error { return only(s.MessagesUnconfirmed(ctx, "busy", "", 0, 20)) }},
				{"its poll", "", polling(exchange.Poll{Partner: "busy"})},
				{"its poll of the unacknowledged", "", polling(exchange.Poll{Partner: "busy", Unacked: true})},
			}, true)
		})
	}
}

func checkPlan(t *testing.T, u use, steps []planNode, analyzed bool) {
	t.Helper()
	steps = slices.DeleteFunc(steps, func(n planNode) bool { return n.Table == "" && n.Index == "" })
	wasteful := slices.ContainsFunc(steps, func(n planNode) bool { return (n.Rows+n.Filtered)*n.Loops > mostRows })
	indexed := slices.ContainsFunc(steps, func(n planNode) bool { return strings.HasPrefix(n.Index, u.index) })
	if wasteful || analyzed && !indexed {
		t.Errorf("%s (analyzed: %v) must read few rows, by %s, but took %+v", u.name, analyzed, u.index, mapped(steps, func(n planNode) string {
			return fmt.Sprintf("%s %s %s: %.0f rows;", n.Type, n.Table, n.Index, (n.Rows+n.Filtered)*n.Loops)
		}))
	}
}
