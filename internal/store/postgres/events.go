package postgres

import (
	"context"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/store/schema"
)

const (
	// numberAtOnce bounds how long one node holds the lock on the head.
	numberAtOnce = 5000
	// numberRounds ends a call that writers keep ahead of. The next goes on.
	numberRounds = 200
)

var events = reading(schema.Event.Without("message_id"))

// EventsHead implements [outbox.Store].
func (s *Store) EventsHead(ctx context.Context) (wire.Cursor, error) {
	var head int64
	for range numberRounds {
		var numbered int
		err := s.primary.write(ctx,
			query(`SELECT head, numbered FROM {schema}.waybill_all_events_number($1)`, numberAtOnce).into(&head, &numbered))
		if err != nil {
			return 0, err
		}
		if numbered < numberAtOnce {
			break
		}
	}
	return wire.Cursor(head), nil
}

// EventsAfter implements [outbox.Store].
func (s *Store) EventsAfter(ctx context.Context, after wire.Cursor, limit int) ([]wire.Event, error) {
	return events.all(ctx, s.primary.read,
		`FROM {schema}.waybill_all_events WHERE seq > $1::bigint ORDER BY seq LIMIT $2::bigint`, int64(after), limit)
}

// EventsOf implements [outbox.Store]. An event that has no cursor yet has zero.
func (s *Store) EventsOf(ctx context.Context, messageID wire.MessageID, limit int) ([]wire.Event, error) {
	return events.all(ctx, s.primary.read,
		`FROM {schema}.waybill_events WHERE message_id = $1::text ORDER BY id LIMIT $2::bigint`, printable(messageID), limit)
}

// EventsPurge implements [outbox.Store]. It stops at the first event that must
// stay, so that the feed has no holes.
func (s *Store) EventsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	head, err := s.EventsHead(ctx)
	if err != nil {
		return 0, err
	}
	return s.purge(ctx, query(`
		DELETE FROM {schema}.waybill_all_events WHERE seq <= (
			SELECT max(seq) FROM (
				SELECT seq, bool_and(created_at < `+ago("$1")+`) OVER (ORDER BY seq) AS expired
				FROM {schema}.waybill_all_events
				WHERE seq <= least($3::bigint, (SELECT min(seq) FROM {schema}.waybill_sinks))
				ORDER BY seq LIMIT $2::bigint
			) oldest WHERE expired)`, age, limit, int64(head)))
}
