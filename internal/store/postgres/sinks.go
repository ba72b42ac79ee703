package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// SinkRegister implements [outbox.Store].
func (s *Store) SinkRegister(ctx context.Context, name outbox.SinkName) error {
	head, err := s.EventsHead(ctx)
	if err != nil {
		return err
	}
	return s.primary.write(ctx, query(`
		INSERT INTO {schema}.waybill_sinks (name, seq) VALUES ($1, $2) ON CONFLICT DO NOTHING`, string(name), int64(head)))
}

// onSink runs statements behind a lock on the sink's row, and reports if there
// is none. The statements must then change nothing by their own conditions.
func (s *Store) onSink(ctx context.Context, name outbox.SinkName, statements ...statement) error {
	var known bool
	lock := query(`SELECT true FROM {schema}.waybill_sinks WHERE name = $1::text FOR UPDATE`, string(name)).into(&known)
	if err := s.primary.write(ctx, append([]statement{lock}, statements...)...); err != nil || !known {
		return cmp.Or(err, outbox.ErrNoSink)
	}
	return nil
}

// SinkLease implements [outbox.Store].
func (s *Store) SinkLease(ctx context.Context, name outbox.SinkName, lessee string, ttl time.Duration) (wire.Cursor, error) {
	var position *int64
	var known bool
	err := s.primary.write(ctx,
		query(`
			UPDATE {schema}.waybill_sinks SET holder = $2::text, lease_until = clock_timestamp() + $3::interval
			WHERE name = $1::text AND (holder = $2::text OR lease_until <= clock_timestamp())
			RETURNING seq`, string(name), lessee, ttl).into(&position),
		query(`SELECT true FROM {schema}.waybill_sinks WHERE name = $1::text`, string(name)).into(&known))
	switch {
	case err != nil:
		return 0, err
	case !known:
		return 0, outbox.ErrNoSink
	case position == nil:
		return 0, outbox.ErrLeased
	}
	return wire.Cursor(*position), nil
}

// SinkPosition implements [outbox.Store].
func (s *Store) SinkPosition(ctx context.Context, name outbox.SinkName) (wire.Cursor, error) {
	position, err := valueOf[*int64](ctx, s.primary.read, `SELECT seq FROM {schema}.waybill_sinks WHERE name = $1::text`, string(name))
	if err != nil || position == nil {
		return 0, cmp.Or(err, outbox.ErrNoSink)
	}
	return wire.Cursor(*position), nil
}

// SinkAdvance implements [outbox.Store].
func (s *Store) SinkAdvance(ctx context.Context, name outbox.SinkName, to wire.Cursor, park *outbox.Parked) error {
	advance := query(`UPDATE {schema}.waybill_sinks SET seq = greatest(seq, $2::bigint), fault = '' WHERE name = $1::text`,
		string(name), int64(to))
	if park == nil {
		return s.change(ctx, outbox.ErrNoSink, advance)
	}
	return s.onSink(ctx, name, advance, parkIf("true", name, park).selecting("count(*)"))
}

// SinkFault implements [outbox.Store].
func (s *Store) SinkFault(ctx context.Context, name outbox.SinkName, fault string) error {
	return s.change(ctx, outbox.ErrNoSink,
		query(`UPDATE {schema}.waybill_sinks SET fault = $2::text WHERE name = $1::text`, string(name), printable(fault)))
}

// SinkDrop implements [outbox.Store].
func (s *Store) SinkDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) error {
	drop := changing(query(`DELETE FROM {schema}.waybill_sinks WHERE name = $1::text RETURNING 1`, string(name)))
	return s.onSink(ctx, name, dropAllParked(name, entry).selecting("count(*)"), drop.auditing(entry).selecting("count(*)"))
}

// Events are counted only up to $1. Beyond that, their number follows from the cursors.
var sinks = reading(schema.Sink.Computing(column.SQL{
	"waiting": `unnumbered.count + CASE WHEN numbered.count < $1::bigint THEN numbered.count
		ELSE (SELECT seq FROM {schema}.waybill_event_head WHERE single) - s.seq
			- (SELECT coalesce(sum(length), 0)::bigint FROM {schema}.waybill_event_gaps WHERE first > s.seq) END`,
	"lag": `least(numbered.oldest, unnumbered.oldest)`,
}))

// SinksList implements [outbox.Store].
func (s *Store) SinksList(ctx context.Context) ([]outbox.Progress, error) {
	return sinks.all(ctx, s.primary.read, `
		FROM {schema}.waybill_sinks s,
			(SELECT count(*), min(created_at) AS oldest FROM (
				SELECT created_at FROM {schema}.waybill_all_events WHERE seq IS NULL ORDER BY id LIMIT $1::bigint) e) unnumbered,
			LATERAL (SELECT count(*), min(created_at) AS oldest FROM (
				SELECT created_at FROM {schema}.waybill_all_events WHERE seq > s.seq ORDER BY seq LIMIT $1::bigint) e) numbered,
			LATERAL (SELECT count(*) AS parked, count(*) FILTER (WHERE retrying) AS retrying
				FROM {schema}.waybill_parked WHERE sink = s.name) p
		ORDER BY s.name`, outbox.ExactWaiting)
}
