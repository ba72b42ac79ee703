package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

// MessageGet implements [exchange.Store].
func (s *Store) MessageGet(ctx context.Context, key exchange.Key) (record exchange.Record, _ error) {
	return store.Result(&record, s.primary.read(ctx, getRecord(key, &record)))
}

// MessageGetLagging implements [exchange.Store].
func (s *Store) MessageGetLagging(ctx context.Context, key exchange.Key) (record exchange.Record, err error) {
	get := func(ctx context.Context) error { return s.replica.read(ctx, getRecord(key, &record)) }
	if s.replica.answers(ctx, get) && record.Message != nil {
		return record, nil
	}
	return s.MessageGet(ctx, key)
}

func getRecord(key exchange.Key, record *exchange.Record) statement {
	table := tableOf(key.Direction)
	return table.records.into(record, table.sql(`FROM (SELECT) one
		LEFT JOIN {schema}.waybill_claims c ON c.direction = $1::text AND c.message_id = $2::text`+newest("$2::text")),
		string(key.Direction), printable(key.ID))
}

// MessagesList implements [exchange.Store].
func (s *Store) MessagesList(ctx context.Context, filter exchange.Filter) ([]exchange.Message, error) {
	if filter.Status != "" && filter.Direction != exchange.Inbound {
		return nil, nil // only inbound rows have a status
	}
	chosen := selectMessages(search.Messages{Direction: filter.Direction, Partner: filter.Partner, Status: filter.Status})
	return listPage(ctx, s.primary, chosen, search.Page{PastSeq: filter.BeforeSeq, Limit: filter.Limit}, tableOf(filter.Direction).messages)
}

// MessagesBacklog implements [exchange.Store].
func (s *Store) MessagesBacklog(ctx context.Context) ([]exchange.Backlog, error) {
	return rowsOf(ctx, s.primary.read, pgx.RowToStructByPos[exchange.Backlog], `
		SELECT "scanStatus", count(*), `+since(`min("createdAt") AT TIME ZONE 'UTC'`)+`
		FROM {schema}.inbound_message WHERE "scanStatus" IN ('SCAN_PENDING', 'SCAN_FAILED', 'THREATS_FOUND')
		GROUP BY 1 ORDER BY 1`)
}

// ScansLease implements [exchange.Store].
func (s *Store) ScansLease(ctx context.Context, from exchange.PartnerID, limit int) ([]exchange.DueScan, error) {
	return rowsOf(ctx, s.primary.write, pgx.RowToStructByPos[exchange.DueScan], `
		WITH due AS MATERIALIZED (
			SELECT "bpId" COLLATE "C" AS partner, coalesce(waybill_scan_due, '-infinity') AS since, "sequenceId" AS seq
			FROM {schema}.inbound_message
			WHERE "scanStatus" = 'SCAN_PENDING' AND "bpId" COLLATE "C" >= $1::text
				AND coalesce(waybill_scan_due, '-infinity') <= (SELECT clock_timestamp())
			ORDER BY 1, 2, 3 LIMIT $2::bigint FOR UPDATE SKIP LOCKED
		), leased AS (
			UPDATE {schema}.inbound_message SET
				waybill_scan_due = clock_timestamp() + least(1 << coalesce(waybill_scan_leases, 0), 30) * interval '1 second',
				waybill_scan_leases = least(coalesce(waybill_scan_leases, 0) + 1, 5)
			FROM due WHERE "sequenceId" = ANY (ARRAY[due.seq])
			RETURNING "messageId", due.*
		)
		SELECT partner, "messageId" FROM leased ORDER BY partner, since, seq`, string(from), limit)
}

// assigned is the condition of the index waybill_inbound_promised.
const assigned = `waybill_route IS NOT NULL AND NOT waybill_route_closed AND "scanStatus" IN ('NOT_SCANNED', 'NO_THREATS_FOUND')`

// MessagesAssigned implements [exchange.Store].
func (s *Store) MessagesAssigned(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	// The sum keeps the planner off the primary key, which on an empty table costs the same.
	return inbound.records.all(ctx, s.primary.read, inbound.sql(`FROM (
			SELECT * FROM {table} WHERE `+assigned+` AND "sequenceId" + 0 > $1::bigint ORDER BY "sequenceId" + 0 LIMIT $2::bigint
		) m`+withClaims(exchange.Inbound)+`ORDER BY m."sequenceId"`), afterSeq, limit)
}

// MessageRouted implements [exchange.Store].
func (s *Store) MessageRouted(ctx context.Context, seq int64) error {
	return s.submitMessage(ctx, &messageWrite{direction: exchange.Inbound, seq: seq, statement: query(inbound.sql(`
		WITH closed AS (UPDATE {table} SET waybill_route_closed = true WHERE "sequenceId" = $1::bigint)
		SELECT true`), seq)})
}
