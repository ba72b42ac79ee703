package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/exchange"
)

// insertScanStep binds a step, and returns the SQL that adds it to the row if
// that exists. The SQL ends in its WHERE clause.
func insertScanStep(c *conditions, seq int64, step exchange.ScanStep) string {
	return `INSERT INTO {schema}.waybill_scan_steps (seq, applied, kind, status, reason)
		SELECT "sequenceId", ` + c.bind(step.Applied) + `::boolean, ` + c.bind(string(step.Kind)) + `::text, ` +
		c.bind(string(step.Status)) + `::text, ` + c.bind(printable(step.Reason)) + `::text
		FROM {schema}.inbound_message WHERE "sequenceId" = ` + c.bind(seq) + `::bigint`
}

// withScanStep extends a statement whose one value says whether it wrote the
// row, so that it also adds the step, if there is one.
func withScanStep(write statement, seq int64, step *exchange.ScanStep) statement {
	if step == nil {
		return write
	}
	c := conditions{args: write.args}
	sql := `WITH written (applied) AS MATERIALIZED (` + write.sql + `),
		noted AS (` + insertScanStep(&c, seq, *step) + ` AND (SELECT applied FROM written))
		SELECT applied FROM written`
	return query(sql, c.args...)
}

// ScanNote implements [exchange.ScanStore].
func (s *Store) ScanNote(ctx context.Context, seq int64, step exchange.ScanStep) error {
	var c conditions
	insert := insertScanStep(&c, seq, step) + ` FOR KEY SHARE` // or the row could expire before the foreign key is checked
	return s.primary.write(ctx, query(insert, c.args...), query(`
		DELETE FROM {schema}.waybill_scan_steps WHERE seq = $1::bigint AND id <= (
			SELECT id FROM {schema}.waybill_scan_steps WHERE seq = $1::bigint ORDER BY id DESC LIMIT 1 OFFSET $2::bigint)`,
		seq, exchange.MaxScanSteps))
}

// ScanSteps implements [exchange.ScanStore].
func (s *Store) ScanSteps(ctx context.Context, seq int64) (steps []exchange.ScanStep, err error) {
	err = s.primary.read(ctx, collect(query(`
		SELECT created_at, kind, status, reason, applied FROM {schema}.waybill_scan_steps
		WHERE seq = $1::bigint ORDER BY id DESC LIMIT $2::bigint`, seq, exchange.MaxScanSteps),
		&steps, pgx.RowToStructByPos[exchange.ScanStep]))
	slices.Reverse(steps)
	return steps, err
}

// ScansOverdue implements [exchange.ScanStore].
func (s *Store) ScansOverdue(ctx context.Context, age time.Duration, after exchange.OverdueScan, limit int) (overdue []exchange.OverdueScan, err error) {
	err = s.primary.read(ctx, collect(query(`
		SELECT "messageId", "createdAt" AT TIME ZONE 'UTC', "sequenceId" FROM {schema}.inbound_message
		WHERE "scanStatus" = 'SCAN_PENDING' AND "createdAt" < `+ago("$1")+` AT TIME ZONE 'UTC'
			AND ("createdAt", "sequenceId") > ($2::timestamptz AT TIME ZONE 'UTC', $3::bigint)
		ORDER BY "createdAt", "sequenceId" LIMIT $4::bigint`, age, after.StoredAt, after.Seq, limit),
		&overdue, pgx.RowToStructByPos[exchange.OverdueScan]))
	return overdue, err
}
