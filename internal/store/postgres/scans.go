package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

// insertScanStep returns the SQL that adds a step to the row whose number is in a
// parameter, if that exists. It is for [withRow], and ends in its WHERE clause.
func insertScanStep(parameter string) string {
	return `INSERT INTO {schema}.waybill_scan_steps (seq, {columns})
		SELECT "sequenceId", {values} FROM {schema}.inbound_message WHERE "sequenceId" = ` + parameter + `::bigint`
}

// withScanStep extends a statement whose one value says whether it wrote the
// row, so that it also adds the step, if there is one.
func withScanStep(write statement, seq int64, step *exchange.ScanStep) statement {
	if step == nil {
		return write
	}
	c := conditions{args: write.args}
	sql := `WITH written (applied) AS MATERIALIZED (` + write.sql + `),
		noted AS (` + insertScanStep(c.bind(seq)) + ` AND (SELECT applied FROM written))
		SELECT applied FROM written`
	return withRow(query(sql, c.args...), schema.ScanStep, step)
}

// ScanNote implements [exchange.ScanStore].
func (s *Store) ScanNote(ctx context.Context, seq int64, step exchange.ScanStep) error {
	insert := query(insertScanStep("$1")+` FOR KEY SHARE`, seq) // or the row could expire before the foreign key is checked
	return s.primary.write(ctx, withRow(insert, schema.ScanStep, &step), query(`
		DELETE FROM {schema}.waybill_scan_steps WHERE seq = $1::bigint AND id <= (
			SELECT id FROM {schema}.waybill_scan_steps WHERE seq = $1::bigint ORDER BY id DESC LIMIT 1 OFFSET $2::bigint)`,
		seq, exchange.MaxScanSteps))
}

// ScanSteps implements [exchange.ScanStore].
func (s *Store) ScanSteps(ctx context.Context, seq int64) ([]exchange.ScanStep, error) {
	steps, err := reading(schema.ScanStep).all(ctx, s.primary.read,
		`FROM {schema}.waybill_scan_steps WHERE seq = $1::bigint ORDER BY id DESC LIMIT $2::bigint`, seq, exchange.MaxScanSteps)
	slices.Reverse(steps)
	return steps, err
}

// ScansOverdue implements [exchange.ScanStore].
func (s *Store) ScansOverdue(ctx context.Context, age time.Duration, after exchange.OverdueScan, limit int) ([]exchange.OverdueScan, error) {
	return rowsOf(ctx, s.primary.read, pgx.RowToStructByPos[exchange.OverdueScan], `
		SELECT "messageId", "createdAt" AT TIME ZONE 'UTC', "sequenceId" FROM {schema}.inbound_message
		WHERE "scanStatus" = 'SCAN_PENDING' AND "createdAt" < `+ago("$1")+` AT TIME ZONE 'UTC'
			AND ("createdAt", "sequenceId") > ($2::timestamptz AT TIME ZONE 'UTC', $3::bigint)
		ORDER BY "createdAt", "sequenceId" LIMIT $4::bigint`, age, after.StoredAt, after.Seq, limit)
}
