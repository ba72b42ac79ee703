package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

func recordTable(direction exchange.Direction) string {
	return "waybill_" + string(direction) + "_records"
}

// recordsOf describes the table in which the rows of another are kept after their expiry.
func recordsOf(messages *messageTable) searchedTable {
	columns := schema.OutboundRecord
	if messages.direction == exchange.Inbound {
		columns = schema.InboundRecord
	}
	return searchedTable{
		&messageTable{direction: messages.direction, name: recordTable(messages.direction), storedAt: messages.storedAt, status: messages.status},
		reading(columns.Computing(column.SQL{"stored_at": messages.storedAt + ` AT TIME ZONE 'UTC'`})),
	}
}

// expireKeepingRecord has the statements that take the place of a plain expireRow.
var expireKeepingRecord = map[exchange.Direction]string{
	exchange.Inbound:  keepingRecord(inbound, `m."contentLength"`),
	exchange.Outbound: keepingRecord(outbound, `coalesce(c.size, 0)`),
}

// keepingRecord locks the row before it expires, since a download may still change it.
// The count makes the expiry wait for that reading.
func keepingRecord(table *messageTable, size string) string {
	columns := schema.Record(table.direction)
	sources := column.SQL{"size": size, "digest": "c.digest", "expired_at": "clock_timestamp()"}
	return table.sql(`
		WITH old AS MATERIALIZED (
			SELECT ` + columns.Join(func(c column.Spec) string { return cmp.Or(sources[c.Name], "m."+quotedName(c)) }) + `
			FROM {table} m LEFT JOIN {schema}.waybill_claims c ON c.direction = $3::text AND c.message_id = $4::text AND c.owner = m."bpId"::text COLLATE "C"
			WHERE m."sequenceId" = $6::bigint FOR UPDATE OF m
		), expiry AS MATERIALIZED (
			SELECT ` + expireRow + ` AS deleted FROM (SELECT count(*) AS locked FROM old) counted WHERE locked > 0
		), kept AS (
			INSERT INTO {schema}.` + recordTable(table.direction) + ` (` + columns.Join(quotedName) + `) SELECT old.* FROM old, expiry WHERE deleted
		)
		SELECT EXISTS (SELECT FROM expiry WHERE deleted)`)
}

// RecordsPurge implements [exchange.Store].
func (s *Store) RecordsPurge(ctx context.Context, direction exchange.Direction, age time.Duration, limit int) (int, error) {
	table := "{schema}." + recordTable(direction)
	return s.purge(ctx, query(`
		DELETE FROM `+table+` WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM `+table+` WHERE expired_at < `+ago("$1")+` ORDER BY expired_at LIMIT $2::bigint FOR UPDATE SKIP LOCKED))`, age, limit))
}
