package sqlite

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/store/schema"
)

// eventsHead reads the highest cursor ever given. With one writer, an event
// can take its cursor in the transaction that causes it.
const eventsHead = `SELECT seq FROM sqlite_sequence WHERE name = 'event'`

var insertEvent = writing(`INSERT INTO event (at, {columns}) VALUES (@now, {values})`, schema.Event.Given())

// announce adds an event, if there is one, to the outbox.
func (c *conn) announce(e *wire.Event) {
	if e != nil {
		insertEvent.exec(c, e)
	}
}

var events = reading(schema.Event.Without("message_id"))

// EventsHead implements outbox.Store.
func (s *Store) EventsHead(ctx context.Context) (wire.Cursor, error) {
	return readResult(ctx, s, func(c *conn) wire.Cursor { return wire.Cursor(c.number(eventsHead)) })
}

// EventsAfter implements outbox.Store.
func (s *Store) EventsAfter(ctx context.Context, after wire.Cursor, limit int) ([]wire.Event, error) {
	return events.read(ctx, s, `FROM event WHERE cursor > ? ORDER BY cursor`+limitClause, after, limit)
}

// EventsOf implements outbox.Store.
func (s *Store) EventsOf(ctx context.Context, messageID wire.MessageID, limit int) ([]wire.Event, error) {
	return events.read(ctx, s, `FROM event WHERE message_id = ? ORDER BY cursor`+limitClause, messageID, limit)
}

// EventsPurge implements outbox.Store.
func (s *Store) EventsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, `DELETE FROM event WHERE at < ? AND cursor IN (
		SELECT cursor FROM event WHERE cursor <= (SELECT coalesce(min(position), ?) FROM sink) ORDER BY cursor`+limitClause+`)`,
		ago(age), int64(math.MaxInt64), limit)
}

// EventsSkip leaves out the next n cursors, and EventsHead rises by n. After a
// restore, that puts new events beyond every cursor that readers were given.
func (s *Store) EventsSkip(ctx context.Context, n int64) error {
	return s.write(ctx, func(c *conn) error {
		// Half of the range stays free for the events themselves.
		head := c.number(eventsHead)
		if n < 0 || n > math.MaxInt64/2-head {
			return fmt.Errorf("event cursors cannot move ahead by %d", n)
		}
		c.exec(`INSERT INTO event_gap (first, length) VALUES (?, ?)`, head+1, n)
		c.exec(`UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'event'`, n)
		return nil
	})
}
