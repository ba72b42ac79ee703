package sqlite

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
)

// jobsPurged is how many old jobs a new one deletes. More than one clears a backlog.
const jobsPurged = 2

// JobInsert implements job.Store.
func (s *Store) JobInsert(ctx context.Context, id job.ID, actor string, order job.Order, retention time.Duration) (bool, error) {
	return writeResult(ctx, s, func(c *conn) (bool, error) {
		for _, old := range list(c, (*row).text, `SELECT id FROM job WHERE started_at < ? ORDER BY started_at`+limitClause, c.ago(retention), jobsPurged) {
			c.exec(`DELETE FROM job_result WHERE job = ?`, old)
			c.exec(`DELETE FROM job WHERE id = ?`, old)
		}
		return c.exec(`INSERT INTO job (id, actor, started_at, reported_at, body) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			id, actor, c.now, c.now, toJSON(c, order)) > 0, nil
	})
}

// JobReport implements job.Store.
func (s *Store) JobReport(ctx context.Context, id job.ID, results []job.Result, ended bool) error {
	return s.write(ctx, func(c *conn) error {
		if c.exec(`UPDATE job SET reported_at = ?, ended = ? WHERE id = ?`, c.now, ended, id) == 0 {
			return nil
		}
		for _, result := range results {
			c.exec(`INSERT INTO job_result (job, number, body) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, id, result.Row, toJSON(c, result))
		}
		return nil
	})
}

// JobGet implements job.Store.
func (s *Store) JobGet(ctx context.Context, id job.ID) (job.Record, error) {
	found, err := readResult(ctx, s, func(c *conn) []job.Record {
		records := list(c, func(r *row) job.Record {
			return job.Record{Actor: r.text(), StartedAt: r.time(), Idle: c.now.since(r.instant()), Ended: r.bool(), Order: fromJSON[job.Order](r)}
		}, `SELECT actor, started_at, reported_at, ended, body FROM job WHERE id = ?`, id)
		// The results are read second, so a job that is seen to have ended has them all.
		for i := range records {
			records[i].Results = list(c, fromJSON[job.Result], `SELECT body FROM job_result WHERE job = ? ORDER BY number`, id)
		}
		return records
	})
	if err != nil {
		return job.Record{}, err
	}
	if len(found) == 0 {
		return job.Record{}, job.ErrNotFound
	}
	return found[0], nil
}
