package sqlite

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

var insertScanStep = writing(`INSERT INTO scan_step (seq, at, {columns}) SELECT seq, @now, {values} FROM inbound WHERE seq = ?`,
	schema.ScanStep.Given())

// noteScan adds a step, if there is one, to the history of a row that exists.
func (c *conn) noteScan(seq int64, step *exchange.ScanStep) {
	if step != nil {
		insertScanStep.exec(c, step, seq)
	}
}

// ScanNote implements exchange.ScanStore.
func (s *Store) ScanNote(ctx context.Context, seq int64, step exchange.ScanStep) error {
	return s.write(ctx, func(c *conn) error {
		c.noteScan(seq, &step)
		c.exec(`DELETE FROM scan_step WHERE seq = ?1 AND id <= (SELECT id FROM scan_step WHERE seq = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)`,
			seq, exchange.MaxScanSteps)
		return nil
	})
}

// ScanSteps implements exchange.ScanStore.
func (s *Store) ScanSteps(ctx context.Context, seq int64) ([]exchange.ScanStep, error) {
	steps, err := reading(schema.ScanStep).read(ctx, s, `FROM scan_step WHERE seq = ? ORDER BY id DESC`+limitClause, seq, exchange.MaxScanSteps)
	slices.Reverse(steps)
	return steps, err
}

// ScansOverdue implements exchange.ScanStore.
func (s *Store) ScansOverdue(ctx context.Context, age time.Duration, after exchange.OverdueScan, limit int) ([]exchange.OverdueScan, error) {
	return readList(ctx, s, func(r *row) exchange.OverdueScan {
		return exchange.OverdueScan{ID: exchange.MessageID(r.text()), StoredAt: r.time(), Seq: r.int64()}
	}, `SELECT id, stored_at, seq FROM inbound INDEXED BY inbound_overdue
			WHERE status = 'SCAN_PENDING' AND stored_at < ? AND (stored_at, seq) > (?, ?) ORDER BY stored_at, seq`+limitClause,
		ago(age), instantOf(after.StoredAt), after.Seq, limit)
}
