package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

// notErased is written so that the planner takes it for nearly always true, also without statistics.
const notErased = `num_nulls(waybill_erased_at) <> 0`

// withClaims joins the rows m of a direction with their claims, one look-up for each.
func withClaims(direction exchange.Direction) string {
	return ` LEFT JOIN LATERAL (
		SELECT * FROM {schema}.waybill_claims WHERE direction = '` + string(direction) + `' AND message_id = m."messageId"::text COLLATE "C" OFFSET 0
	) c ON true `
}

// recordsAlongIndex returns the records of the rows that a clause selects and orders as one index holds them.
func (s *Store) recordsAlongIndex(ctx context.Context, table *messageTable, clause string, args ...any) (records []exchange.Record, _ error) {
	read := table.records.collect(&records, table.sql(`FROM (SELECT * FROM {table} `+clause+`) m`+withClaims(table.direction)+`ORDER BY m."sequenceId"`), args...)
	read.followsIndex = true
	return store.Result(&records, s.primary.read(ctx, read))
}

// MessageSentAs implements [exchange.FileStore].
func (s *Store) MessageSentAs(ctx context.Context, file exchange.SentFile) (exchange.Record, error) {
	records, err := s.recordsAlongIndex(ctx, inbound, `
		WHERE "bpId" COLLATE "C" = $1::text AND "messageType" COLLATE "C" = $2::text AND waybill_file_name COLLATE "C" = $3::text AND `+hasName+`
		ORDER BY `+arrivedAt+` DESC, "sequenceId" DESC LIMIT 1`, printable(file.Partner), printable(file.Type), printable(file.Name))
	if len(records) == 0 {
		return exchange.Record{}, err
	}
	return records[0], nil
}

// MessageRepeated implements [exchange.FileStore].
func (s *Store) MessageRepeated(ctx context.Context, seq int64) error {
	return s.submitMessage(ctx, &messageWrite{direction: exchange.Inbound, seq: seq, statement: query(inbound.sql(`
		WITH repeated AS (UPDATE {table} SET waybill_repeated_at = clock_timestamp() WHERE "sequenceId" = $1::bigint)
		SELECT true`), seq)})
}

// MessagesUnconfirmed implements [exchange.FileStore]. The ranges are those of followIndex.
func (s *Store) MessagesUnconfirmed(ctx context.Context, partner exchange.PartnerID, name string, afterSeq int64, limit int) ([]exchange.Record, error) {
	if name == "" {
		return s.recordsAlongIndex(ctx, outbound, `
			WHERE ("bpId", "sequenceId") > ($1::text, $2::bigint) AND "bpId" <= $1::text AND waybill_acked_at IS NULL AND `+notErased+`
			ORDER BY "bpId", "sequenceId" LIMIT $3::bigint`, printable(partner), afterSeq, limit)
	}
	return s.recordsAlongIndex(ctx, outbound, `
		WHERE waybill_file_name COLLATE "C" = $4::text AND `+namedAndUnconfirmed+`
			AND ("bpId" COLLATE "C", "sequenceId") > ($1::text, $2::bigint) AND "bpId" COLLATE "C" <= $1::text
		ORDER BY "bpId" COLLATE "C", "sequenceId" LIMIT $3::bigint`, printable(partner), afterSeq, limit, printable(name))
}

// MessagesErased implements [exchange.FileStore]. The sum keeps the planner off the primary key.
func (s *Store) MessagesErased(ctx context.Context, direction exchange.Direction, afterSeq int64, limit int) ([]exchange.Record, error) {
	return s.recordsAlongIndex(ctx, tableOf(direction), `
		WHERE waybill_erased_at IS NOT NULL AND "sequenceId" + 0 > $1::bigint ORDER BY "sequenceId" + 0 LIMIT $2::bigint`, afterSeq, limit)
}
