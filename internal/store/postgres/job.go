package postgres

import (
	"context"
	"encoding/json"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/store/schema"
)

var (
	jobs       = reading(schema.Job)
	jobResults = reading(schema.JobResult)
)

// JobInsert implements [job.Store].
func (s *Store) JobInsert(ctx context.Context, id job.ID, actor string, order job.Order, retention time.Duration) (bool, error) {
	insert := query(`INSERT INTO {schema}.waybill_jobs (id, {columns}) VALUES ($1::text, {values}) ON CONFLICT DO NOTHING`, string(id))
	var inserted int
	err := s.primary.write(ctx,
		query(`DELETE FROM {schema}.waybill_jobs WHERE id = ANY (ARRAY(
			SELECT id FROM {schema}.waybill_jobs WHERE started_at < `+ago("$1")+`
			ORDER BY started_at LIMIT $2::bigint FOR UPDATE SKIP LOCKED))`, retention, schema.JobsPurged),
		withRow(insert, schema.Job, &job.Record{Actor: actor, Order: order}).counted(&inserted))
	return err == nil && inserted > 0, err
}

// JobReport implements [job.Store].
func (s *Store) JobReport(ctx context.Context, id job.ID, results []job.Result, ended bool) error {
	numbers, bodies := make([]int64, len(results)), make([]string, len(results))
	for i, result := range results {
		body, err := json.Marshal(result)
		if err != nil {
			return err
		}
		numbers[i], bodies[i] = int64(result.Row), string(body)
	}
	return s.primary.write(ctx, query(`
		WITH reported AS (
			UPDATE {schema}.waybill_jobs SET reported_at = clock_timestamp(), ended = $2::boolean WHERE id = $1::text RETURNING id
		)
		INSERT INTO {schema}.waybill_job_results (job, number, body)
		SELECT id, number, body::json FROM reported, unnest($3::bigint[], $4::text[]) AS result (number, body)
		ON CONFLICT DO NOTHING`, string(id), ended, numbers, bodies))
}

// JobGet implements [job.Store]. The results are read second, so a job that is
// seen to have ended has them all.
func (s *Store) JobGet(ctx context.Context, id job.ID) (r job.Record, err error) {
	err = s.primary.read(ctx,
		jobs.into(jobs.query(`FROM {schema}.waybill_jobs WHERE id = $1::text`, printable(id)), &r),
		jobResults.collect(jobResults.query(`FROM {schema}.waybill_job_results WHERE job = $1::text ORDER BY number`, printable(id)), &r.Results))
	if err != nil {
		return job.Record{}, err
	}
	if r.StartedAt.IsZero() {
		return job.Record{}, job.ErrNotFound
	}
	return r, nil
}
