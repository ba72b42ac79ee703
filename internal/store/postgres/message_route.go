package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// promised is the condition of the index waybill_inbound_promised.
const promised = `waybill_route IS NOT NULL AND NOT waybill_route_closed AND "scanStatus" IN ('NOT_SCANNED', 'NO_THREATS_FOUND')`

// MessagesPromised implements [exchange.Store].
func (s *Store) MessagesPromised(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	// The sum keeps the planner off the primary key, which on an empty table costs the same.
	return inbound.records.all(ctx, s.primary.read, inbound.sql(`FROM (
			SELECT * FROM {table} WHERE `+promised+` AND "sequenceId" + 0 > $1::bigint ORDER BY "sequenceId" + 0 LIMIT $2::bigint
		) m LEFT JOIN LATERAL (
			SELECT * FROM {schema}.waybill_claims WHERE direction = 'inbound' AND message_id = m."messageId"::text COLLATE "C" OFFSET 0
		) c ON true
		ORDER BY m."sequenceId"`), afterSeq, limit)
}

// MessageRouted implements [exchange.Store].
func (s *Store) MessageRouted(ctx context.Context, seq int64) error {
	return s.submitMessage(ctx, &messageWrite{direction: exchange.Inbound, seq: seq, statement: query(inbound.sql(`
		WITH closed AS (UPDATE {table} SET waybill_route_closed = true WHERE "sequenceId" = $1::bigint)
		SELECT true`), seq)})
}
