package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/schema"
)

// The changes of a sink's parked events, to which a condition may be added.
const (
	retryParked  = `UPDATE {schema}.waybill_parked SET retrying = true WHERE sink = $1::text`
	deleteParked = `DELETE FROM {schema}.waybill_parked WHERE sink = $1::text`
)

func changeParked(change statement) chain {
	return changing(query(change.sql+` RETURNING sink, seq, message_id, body`, change.args...))
}

var notedColumns = schema.ParkedStep.Pick("outcome", "reason")

// noting adds a step for each row that [changeParked] has changed.
func (c chain) noting(outcome outbox.StepKind, reason string) chain {
	c.sql += `, noted AS (
		INSERT INTO {schema}.waybill_parked_steps (seq, message_id, sink, type, {columns})
		SELECT seq, message_id, sink, body ->> 'type', {values} FROM changed)`
	return chain(withRow(statement(c), notedColumns, &outbox.ParkedStep{Outcome: outcome, Reason: reason}))
}

// parkIf parks an event if its sink's row meets the condition, in which $2 is the event's cursor.
func parkIf(condition string, name outbox.SinkName, park *outbox.Parked) chain {
	return changeParked(withRow(query(`
		INSERT INTO {schema}.waybill_parked (sink, seq, {columns})
		SELECT name, $2::bigint, {values} FROM {schema}.waybill_sinks WHERE name = $1::text AND `+condition+`
		ON CONFLICT (sink, seq) DO UPDATE SET reason = excluded.reason, parked_at = excluded.parked_at, retrying = false`,
		string(name), int64(park.Event.Cursor)), schema.Parked, park)).noting(outbox.StepParked, park.Reason)
}

// SinkPark implements [outbox.ParkedStore].
func (s *Store) SinkPark(ctx context.Context, park outbox.Parked, entry audit.Entry) error {
	change := parkIf(`fault <> '' AND (seq < $2::bigint OR EXISTS (
		SELECT FROM {schema}.waybill_parked WHERE sink = $1::text AND seq = $2::bigint AND retrying))`, park.Sink, &park)
	change.sql += `, advanced AS (
		UPDATE {schema}.waybill_sinks SET seq = greatest(seq, $2::bigint), fault = '' WHERE name = $1::text AND EXISTS (SELECT FROM changed))`
	var parked int
	err := s.onSink(ctx, park.Sink, change.auditing(entry).selecting("count(*)").into(&parked))
	if err == nil && parked == 0 {
		return outbox.ErrNotHeld
	}
	return err
}

// ParkedList implements [outbox.ParkedStore].
func (s *Store) ParkedList(ctx context.Context, filter outbox.ParkedFilter) ([]outbox.Parked, error) {
	var c conditions
	c.equal("sink", string(filter.Sink))
	c.equal("message_id", string(filter.MessageID))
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
	from := `FROM {schema}.waybill_parked` + c.where() + order + c.limit(filter.Limit)
	return reading(schema.Parked).all(ctx, s.primary.read, from, c.args...)
}

// ParkedRetry implements [outbox.ParkedStore].
func (s *Store) ParkedRetry(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return s.changeAllParked(ctx, name, changeParked(query(retryParked, string(name))), entry)
}

// ParkedDrop implements [outbox.ParkedStore].
func (s *Store) ParkedDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return s.changeAllParked(ctx, name, dropAllParked(name, entry), entry)
}

func dropAllParked(name outbox.SinkName, entry audit.Entry) chain {
	return changeParked(query(deleteParked, string(name))).noting(outbox.StepDropped, entry.Reason)
}

// changeAllParked adds the entry if the sink exists, even if it has nothing parked.
func (s *Store) changeAllParked(ctx context.Context, name outbox.SinkName, change chain, entry audit.Entry) (count int, err error) {
	note := query(insertAudit+` WHERE EXISTS (SELECT FROM {schema}.waybill_sinks WHERE name = $1::text)`, string(name))
	return store.Result(&count, s.onSink(ctx, name, change.selecting("count(*)").into(&count), withRow(note, schema.Audit, &entry)))
}

// ParkedRetrySome implements [outbox.ParkedStore].
func (s *Store) ParkedRetrySome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	return s.changeSomeParked(ctx, name, among(retryParked, name, cursors), entry)
}

// ParkedDropSome implements [outbox.ParkedStore].
func (s *Store) ParkedDropSome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	return s.changeSomeParked(ctx, name, among(deleteParked, name, cursors).noting(outbox.StepDropped, entry.Reason), entry)
}

// among restricts a change of a sink's parked events to the given ones.
func among(sql string, name outbox.SinkName, cursors []wire.Cursor) chain {
	numbers := mapped(cursors, func(cursor wire.Cursor) int64 { return int64(cursor) })
	return changeParked(query(sql+` AND seq = ANY ($2::bigint[])`, string(name), numbers))
}

func (s *Store) changeSomeParked(ctx context.Context, name outbox.SinkName, change chain, entry audit.Entry) (found []wire.Cursor, _ error) {
	return store.Result(&found, s.onSink(ctx, name, collect(change.auditing(entry).selecting("seq"), &found, pgx.RowTo[wire.Cursor])))
}

// ParkedEndRetry implements [outbox.ParkedStore].
func (s *Store) ParkedEndRetry(ctx context.Context, name outbox.SinkName, cursor wire.Cursor, reason string) error {
	if reason == "" {
		return s.primary.write(ctx, among(deleteParked, name, []wire.Cursor{cursor}).noting(outbox.StepDelivered, "").selecting("count(*)"))
	}
	return s.primary.write(ctx, changeParked(query(`
		UPDATE {schema}.waybill_parked SET reason = $3::text, parked_at = clock_timestamp(), retrying = false
		WHERE sink = $1::text AND seq = $2::bigint`, string(name), int64(cursor), printable(reason),
	)).noting(outbox.StepParked, reason).selecting("count(*)"))
}

// ParkedSteps implements [outbox.ParkedStore].
func (s *Store) ParkedSteps(ctx context.Context, messageID wire.MessageID) ([]outbox.ParkedStep, error) {
	steps, err := reading(schema.ParkedStep).all(ctx, s.primary.read, `FROM {schema}.waybill_parked_steps
		WHERE message_id = $1::text ORDER BY id DESC LIMIT $2::bigint`, printable(messageID), outbox.MaxParkedSteps)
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
