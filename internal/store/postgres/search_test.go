package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestSearchesReadFewRows(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t)
	// A site's collation is rarely "C", and an index serves only its own.
	maker := connect(t, server.NewDatabase(t))
	name := maker.database() + "_icu"
	maker.exec(`CREATE DATABASE ` + name + ` TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'de-CH'`)
	url := server.URL(name)
	wantApplied(t, Options{URL: url}, allMigrations)
	admin := connect(t, url)
	admin.exec(grow)
	admin.exec(`UPDATE inbound_message SET "partnerExternalReference" = 'PO-' || "sequenceId", "bpId" = CASE "sequenceId" WHEN 200 THEN 'quiet' ELSE 'busy' END;
		UPDATE b2bhub_db_table SET "partnerExternalReference" = 'PO-' || "sequenceId";
		UPDATE inbound_message SET waybill_name_key = 'file' || "sequenceId", "scanStatus" = CASE "sequenceId" % 100 WHEN 7 THEN 'WAITING' ELSE "scanStatus" END;
		INSERT INTO waybill_inbound_records ("sequenceId", "messageId", "bpId", "createdAt", "contentLength", "partnerExternalReference", waybill_name_key, expired_at)
			SELECT "sequenceId", "messageId", "bpId", "createdAt", 1, "partnerExternalReference", waybill_name_key, "createdAt" FROM inbound_message;
		ANALYZE`)
	for _, setting := range []string{
		"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_level = notice",
		"auto_explain.log_format = json", "auto_explain.log_analyze = on", "auto_explain.log_timing = off",
	} {
		admin.exec(`ALTER DATABASE ` + name + ` SET ` + setting)
	}
	s := open(t, Options{URL: url})
	steps := explainAll(t, s)

	const byField = "waybill_ledger_fields_pkey"
	page := search.Page{Limit: 20, Count: 100, Read: 200}
	longAgo := page
	longAgo.From, longAgo.To = time.Now().Add(-31*day), time.Now().Add(-29*day)
	entries := func(filter search.Entries, page search.Page) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error { return only(s.EntriesFind(ctx, filter, page)) }
	}
	messages := func(filter search.Messages, page search.Page) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error { return only(s.MessagesFind(ctx, filter, page)) }
	}
	for _, u := range []use{
		{"a caller that has no entry", "waybill_ledger_pkey", entries(search.Entries{Caller: "nobody"}, page)},
		{"a span long ago", "waybill_ledger_age", entries(search.Entries{Caller: "mobile"}, longAgo)},
		{"ticked entries", "waybill_ledger_pkey", entries(search.Entries{Seqs: []int64{5, 5000}}, page)},
		{"FAILED of a caller", byUnfinished, entries(search.Entries{State: relay.Failed, Caller: "nobody"}, page)},
		{"reversing ones", byUnfinished, entries(search.Entries{Reversing: true}, page)},
		{"denied ones", byUnfinished, entries(search.Entries{Denied: true}, page)},
		{"an amount that all have", byField, entries(search.Entries{Fields: relay.Fields{"amount": "1"}, Caller: "nobody"}, page)},
		{"that amount long ago", byField, entries(search.Entries{Fields: relay.Fields{"amount": "1"}}, longAgo)},
		{"FAILED with that amount", byUnfinished, entries(search.Entries{Fields: relay.Fields{"amount": "1"}, State: relay.Failed}, page)},
		{"an account and that amount", byField, func(ctx context.Context, s *Store) error {
			found, err := s.EntriesFind(ctx, search.Entries{Fields: relay.Fields{"account": "id7", "amount": "1"}}, page)
			if len(found.Rows) != 1 || found.StoppedAt != 0 {
				t.Errorf("an account and an amount: found %+v", found)
			}
			return err
		}},
		{"stuck replies", byUnfinished, entries(search.Entries{State: relay.Done, ReplyPending: true, StuckFor: time.Minute}, page)},
		{"a quiet partner's uploads", "waybill_inbound_partner", messages(search.Messages{Direction: exchange.Inbound, Partner: "quiet"}, page)},
		{"a busy partner's mailbox", byPartner, messages(search.Messages{Direction: exchange.Outbound, Partner: "busy"}, page)},
		{"messages long ago", "inbound_message_createdat_idx", messages(search.Messages{Direction: exchange.Inbound}, longAgo)},
		{"a rare status", "inbound_message_pkey", messages(search.Messages{Direction: exchange.Inbound, Status: exchange.NotScanned}, page)},
		{"unseen ones", "waybill_audit_subject", messages(search.Messages{Direction: exchange.Inbound, Status: exchange.ScanPending, Unseen: true}, page)},
		{"an inbound reference", "waybill_inbound_reference_folded", messages(search.Messages{Direction: exchange.Inbound, Reference: "po-7"}, page)},
		{"an outbound reference", "waybill_outbound_reference_folded", messages(search.Messages{Direction: exchange.Outbound, Reference: "po-7"}, page)},
		{"a name", "waybill_inbound_name", messages(search.Messages{Direction: exchange.Inbound, Name: "FILE7", Partner: "busy"}, page)},
		{"a name's beginning, and a door", "inbound_message_pkey", messages(search.Messages{Direction: exchange.Inbound, NamePrefix: "x", Door: exchange.DoorSFTP}, page)},
		{"longer names", "waybill_inbound_name", func(ctx context.Context, s *Store) error {
			return only(s.MessagesByName(ctx, search.Table{Direction: exchange.Inbound}, "FILE", 20))
		}},
		{"files that wait", "waybill_inbound_waiting", messages(search.Messages{Direction: exchange.Inbound, Status: exchange.Waiting, OlderThan: time.Hour}, page)},
		{"their count", "waybill_inbound_waiting", func(ctx context.Context, s *Store) error { return only(s.WaitingCount(ctx)) }},
		{"a record's name", "waybill_inbound_records_name", messages(search.Messages{Direction: exchange.Inbound, Records: true, Name: "FILE7"}, page)},
		{"a record's reference", "waybill_inbound_records_reference", messages(search.Messages{Direction: exchange.Inbound, Records: true, Reference: "po-7"}, page)},
		{"a partner's records", "waybill_inbound_records_partner", messages(search.Messages{Direction: exchange.Inbound, Records: true, Partner: "quiet"}, page)},
		{"a record's id", "waybill_inbound_records_key", func(ctx context.Context, s *Store) error {
			return only(s.MessagesByID(ctx, search.Table{Direction: exchange.Inbound, Records: true}, "id5000", "id5999", 20))
		}},
		{"old records", "waybill_inbound_records_expiry", func(ctx context.Context, s *Store) error { return only(s.RecordsPurge(ctx, exchange.Inbound, day, 20)) }},
		{"the trail of a subject", "waybill_audit_subject", func(ctx context.Context, s *Store) error { return only(s.AuditFind(ctx, "id500", page)) }},
		{"a GUID's beginning", "waybill_ledger_guid_key", func(ctx context.Context, s *Store) error { return only(s.EntriesByPrefix(ctx, "id5", 20)) }},
		{"an id's beginning", "inbound_message_messageid_idx", func(ctx context.Context, s *Store) error {
			return only(s.MessagesByID(ctx, search.Table{Direction: exchange.Inbound}, "id5000", "id5999", 20))
		}},
		{"partners", "", func(ctx context.Context, s *Store) error { return only(s.PartnersList(ctx, exchange.Inbound, 20)) }},
	} {
		steps()
		check(t, u.call(t.Context(), s))
		checkPlan(t, u, steps(), true)
	}
}
