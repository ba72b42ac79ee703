package postgres

import (
	"context"
	"time"
)

// CursorsRestart makes a restored database's numbers safe to go on from. Event
// cursors move ahead to the clock's microseconds, or by ifBeyond if they are past those.
// Events that were committed after since, unless that is zero, get new cursors: their
// present ones may have been given to readers before, for events that were lost.
func (s *Store) CursorsRestart(ctx context.Context, ifBeyond int64, since time.Time) error {
	statements := []statement{
		query(`SELECT FROM {schema}.waybill_event_head WHERE single FOR UPDATE`),
		query(`
			WITH gap AS (
				INSERT INTO {schema}.waybill_event_gaps (first, length)
				SELECT seq + 1, coalesce(nullif(greatest(`+clockMicros+` - seq, 0), 0), $1::bigint)
				FROM {schema}.waybill_event_head WHERE single RETURNING length
			)
			UPDATE {schema}.waybill_event_head SET seq = seq + gap.length FROM gap WHERE single`, ifBeyond),
		catchUp("waybill_ledger", "seq", `(SELECT max(seq) FROM {schema}.waybill_ledger)`, s.primary.schema),
		catchUp("waybill_audit", "seq", `(SELECT max(seq) FROM {schema}.waybill_audit)`, s.primary.schema),
		catchUp(inbound.name, "sequenceId", `(SELECT max("sequenceId") FROM {schema}.inbound_message)`, s.primary.schema),
		catchUp(outbound.name, "sequenceId",
			`greatest((SELECT max("sequenceId") FROM {schema}.b2bhub_db_table), (SELECT max(seq) FROM {schema}.waybill_cursors))`, s.primary.schema),
	}
	if !since.IsZero() {
		statements = append(statements, query(`
			UPDATE {schema}.waybill_all_events SET seq = NULL WHERE seq > coalesce((
				SELECT seq FROM {schema}.waybill_all_events WHERE seq IS NOT NULL AND created_at <= $1::timestamptz ORDER BY seq DESC LIMIT 1), 0)`, since))
	}
	return s.primary.housekeep(ctx, statements...)
}

// catchUp raises a column's sequence to the highest number in use. A dump and a
// standby bring their sequences along, but logical replication does not. It leaves
// out a sequence that the user may not set.
func catchUp(table, column, highest string, schema schemaName) statement {
	return query(`
		SELECT CASE WHEN NOT has_sequence_privilege(name, 'UPDATE') THEN NULL WHEN nextval(name) < highest THEN setval(name, highest) END
		FROM (SELECT pg_get_serial_sequence($1::text, $2::text) AS name, `+highest+` AS highest) numbers`,
		schema.quoted()+"."+table, column)
}
