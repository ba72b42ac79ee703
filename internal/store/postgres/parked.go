package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
)

// The changes of a sink's parked events, to which a condition may be added.
const (
	retryParked  = `UPDATE {schema}.waybill_parked SET retrying = true WHERE sink = $1::text`
	deleteParked = `DELETE FROM {schema}.waybill_parked WHERE sink = $1::text`
)

// parkedChange builds one statement from a change of parked rows and what must
// commit with it if it changes any.
type parkedChange struct {
	conditions
	with string
}

func changeParked(sql string, args ...any) *parkedChange {
	return &parkedChange{conditions{args: args}, `WITH changed AS (` + sql + ` RETURNING sink, seq, message_id, body)`}
}

// noting adds a step for each changed row.
func (p *parkedChange) noting(outcome outbox.Outcome, reason string) *parkedChange {
	p.with += `, noted AS (
		INSERT INTO {schema}.waybill_parked_steps (seq, message_id, sink, type, outcome, reason)
		SELECT seq, message_id, sink, body ->> 'type', ` + p.bind(string(outcome)) + `::text, ` + p.bind(printable(reason)) + `::text FROM changed)`
	return p
}

func (p *parkedChange) auditing(entry audit.Entry) *parkedChange {
	p.with += `, audited AS (` + insertAudit(p.bind(auditFields(&entry))) + ` WHERE EXISTS (SELECT FROM changed))`
	return p
}

// count is the statement whose one row counts the changed rows.
func (p *parkedChange) count() statement {
	return query(p.with+` SELECT count(*) FROM changed`, p.args...)
}

// cursors is the statement that lists the changed rows.
func (p *parkedChange) cursors(found *[]event.Cursor) statement {
	return collect(query(p.with+` SELECT seq FROM changed`, p.args...), found, func(row pgx.CollectableRow) (cursor event.Cursor, err error) {
		err = row.Scan((*int64)(&cursor))
		return cursor, err
	})
}

// parkIf parks an event if its sink's row meets the condition, in which $2 is the event's cursor.
func parkIf(condition string, name outbox.SinkName, park *outbox.Parked) (*parkedChange, error) {
	idAndBody, err := eventArgs(&park.Event)
	if err != nil {
		return nil, err
	}
	return changeParked(`
		INSERT INTO {schema}.waybill_parked (sink, seq, reason, message_id, body)
		SELECT name, $2::bigint, $3::text, $4::text, $5::json FROM {schema}.waybill_sinks WHERE name = $1::text AND `+condition+`
		ON CONFLICT (sink, seq) DO UPDATE SET reason = excluded.reason, parked_at = excluded.parked_at, retrying = false`,
		append([]any{string(name), int64(park.Event.Cursor), printable(park.Reason)}, idAndBody...)...,
	).noting(outbox.OutcomeParked, park.Reason), nil
}

// SinkPark implements [outbox.ParkedStore].
func (s *Store) SinkPark(ctx context.Context, park outbox.Parked, entry audit.Entry) error {
	change, err := parkIf(`fault <> '' AND (seq < $2::bigint OR EXISTS (
		SELECT FROM {schema}.waybill_parked WHERE sink = $1::text AND seq = $2::bigint AND retrying))`, park.Sink, &park)
	if err != nil {
		return err
	}
	change.with += `, advanced AS (
		UPDATE {schema}.waybill_sinks SET seq = greatest(seq, $2::bigint), fault = '' WHERE name = $1::text AND EXISTS (SELECT FROM changed))`
	var parked int
	if err = s.onSink(ctx, park.Sink, change.auditing(entry).count().into(&parked)); err == nil && parked == 0 {
		return outbox.ErrNotHeld
	}
	return err
}

// ParkedList implements [outbox.ParkedStore].
func (s *Store) ParkedList(ctx context.Context, filter outbox.ParkedFilter) (parked []outbox.Parked, err error) {
	var c conditions
	c.equal("sink", string(filter.Sink))
	c.equal("message_id", filter.MessageID)
	if filter.Retrying {
		c.add("retrying")
	}
	if after := filter.After; after != (outbox.ParkedRef{}) {
		c.add(`(sink, seq) > (` + c.bind(printable(after.Sink)) + `::text, ` + c.bind(int64(after.Cursor)) + `::bigint)`)
	}
	order := ` ORDER BY sink, seq`
	if filter.Descending {
		order = ` ORDER BY sink DESC, seq DESC`
	}
	sql := `SELECT sink, body, reason, parked_at, retrying FROM {schema}.waybill_parked` + c.where() + order + c.limit(filter.Limit)
	err = s.primary.read(ctx, collect(query(sql, c.args...), &parked, pgx.RowToStructByPos[outbox.Parked]))
	return parked, err
}

// ParkedRetry implements [outbox.ParkedStore].
func (s *Store) ParkedRetry(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return s.changeAllParked(ctx, name, changeParked(retryParked, string(name)), entry)
}

// ParkedDrop implements [outbox.ParkedStore].
func (s *Store) ParkedDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return s.changeAllParked(ctx, name, dropAllParked(name, entry), entry)
}

func dropAllParked(name outbox.SinkName, entry audit.Entry) *parkedChange {
	return changeParked(deleteParked, string(name)).noting(outbox.OutcomeDropped, entry.Reason)
}

// changeAllParked adds the entry if the sink exists, even if it has nothing parked.
func (s *Store) changeAllParked(ctx context.Context, name outbox.SinkName, change *parkedChange, entry audit.Entry) (count int, err error) {
	err = s.onSink(ctx, name, change.count().into(&count),
		query(insertAudit("$2")+` WHERE EXISTS (SELECT FROM {schema}.waybill_sinks WHERE name = $1::text)`,
			string(name), auditFields(&entry)))
	if err != nil {
		return 0, err
	}
	return count, nil
}

// ParkedRetrySome implements [outbox.ParkedStore].
func (s *Store) ParkedRetrySome(ctx context.Context, name outbox.SinkName, cursors []event.Cursor, entry audit.Entry) ([]event.Cursor, error) {
	return s.changeSomeParked(ctx, name, among(retryParked, name, cursors), entry)
}

// ParkedDropSome implements [outbox.ParkedStore].
func (s *Store) ParkedDropSome(ctx context.Context, name outbox.SinkName, cursors []event.Cursor, entry audit.Entry) ([]event.Cursor, error) {
	return s.changeSomeParked(ctx, name, among(deleteParked, name, cursors).noting(outbox.OutcomeDropped, entry.Reason), entry)
}

// among restricts a change of a sink's parked events to the given ones.
func among(sql string, name outbox.SinkName, cursors []event.Cursor) *parkedChange {
	numbers := make([]int64, len(cursors))
	for i, cursor := range cursors {
		numbers[i] = int64(cursor)
	}
	return changeParked(sql+` AND seq = ANY ($2::bigint[])`, string(name), numbers)
}

func (s *Store) changeSomeParked(ctx context.Context, name outbox.SinkName, change *parkedChange, entry audit.Entry) (found []event.Cursor, err error) {
	if err := s.onSink(ctx, name, change.auditing(entry).cursors(&found)); err != nil {
		return nil, err
	}
	return found, nil
}

// ParkedSettle implements [outbox.ParkedStore].
func (s *Store) ParkedSettle(ctx context.Context, name outbox.SinkName, cursor event.Cursor, reason string) error {
	if reason == "" {
		return s.primary.write(ctx, among(deleteParked, name, []event.Cursor{cursor}).noting(outbox.OutcomeDelivered, "").count())
	}
	return s.primary.write(ctx, changeParked(`
		UPDATE {schema}.waybill_parked SET reason = $3::text, parked_at = clock_timestamp(), retrying = false
		WHERE sink = $1::text AND seq = $2::bigint`, string(name), int64(cursor), printable(reason),
	).noting(outbox.OutcomeParked, reason).count())
}

// ParkedSteps implements [outbox.ParkedStore].
func (s *Store) ParkedSteps(ctx context.Context, messageID string) (steps []outbox.ParkedStep, err error) {
	err = s.primary.read(ctx, collect(query(`
		SELECT created_at, sink, seq, type, outcome, reason FROM {schema}.waybill_parked_steps
		WHERE message_id = $1::text ORDER BY id DESC LIMIT $2::bigint`, printable(messageID), outbox.MaxParkedSteps),
		&steps, func(row pgx.CollectableRow) (step outbox.ParkedStep, err error) {
			err = row.Scan(&step.At, &step.Sink, (*int64)(&step.Cursor), &step.Type, &step.Outcome, &step.Reason)
			return step, err
		}))
	slices.Reverse(steps)
	return steps, err
}

// ParkedStepsPurge implements [outbox.ParkedStore].
func (s *Store) ParkedStepsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, query(`
		DELETE FROM {schema}.waybill_parked_steps WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM {schema}.waybill_parked_steps step WHERE created_at < `+ago("$1")+`
				AND NOT EXISTS (SELECT FROM {schema}.waybill_parked WHERE sink = step.sink AND seq = step.seq)
			LIMIT $2::bigint FOR UPDATE SKIP LOCKED))`, age, limit))
}
