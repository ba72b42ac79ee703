package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

// writeSink is write for a change that needs its sink to exist.
func writeSink[T any](ctx context.Context, s *Store, name outbox.SinkName, apply func(*conn) (T, error)) (T, error) {
	return writeResult(ctx, s, func(c *conn) (none T, _ error) {
		if !c.exists(`SELECT 1 FROM sink WHERE name = ?`, name) {
			return none, outbox.ErrNoSink
		}
		return apply(c)
	})
}

// SinkRegister implements outbox.Store.
func (s *Store) SinkRegister(ctx context.Context, name outbox.SinkName) error {
	return s.update(ctx, nil, `INSERT INTO sink (name, position) VALUES (?, coalesce((`+eventsHead+`), 0)) ON CONFLICT DO NOTHING`, name)
}

// SinkLease implements outbox.Store.
func (s *Store) SinkLease(ctx context.Context, name outbox.SinkName, lessee string, ttl time.Duration) (wire.Cursor, error) {
	return writeSink(ctx, s, name, func(c *conn) (wire.Cursor, error) {
		var until instant
		if ttl > 0 {
			until = c.now.add(ttl)
		}
		if c.exec(`UPDATE sink SET holder = ?1, leased_until = ?2 WHERE name = ?3 AND (holder = ?1 OR leased_until <= ?4)`,
			lessee, until, name, c.now) == 0 {
			return 0, outbox.ErrLeased
		}
		return wire.Cursor(c.number(`SELECT position FROM sink WHERE name = ?`, name)), nil
	})
}

// SinkPosition implements outbox.Store.
func (s *Store) SinkPosition(ctx context.Context, name outbox.SinkName) (wire.Cursor, error) {
	positions, err := readList(ctx, s, (*row).int64, `SELECT position FROM sink WHERE name = ?`, name)
	if err != nil || len(positions) == 0 {
		return 0, cmp.Or(err, outbox.ErrNoSink)
	}
	return wire.Cursor(positions[0]), nil
}

// SinkAdvance implements outbox.Store.
func (s *Store) SinkAdvance(ctx context.Context, name outbox.SinkName, to wire.Cursor, park *outbox.Parked) error {
	park = groupcommit.Clone(park)
	return s.write(ctx, func(c *conn) error {
		if c.exec(`UPDATE sink SET position = max(position, ?), fault = '' WHERE name = ?`, to, name) == 0 {
			return outbox.ErrNoSink
		}
		if park != nil {
			c.park(name, park)
		}
		return nil
	})
}

// SinkFault implements outbox.Store.
func (s *Store) SinkFault(ctx context.Context, name outbox.SinkName, fault string) error {
	return s.update(ctx, outbox.ErrNoSink, `UPDATE sink SET fault = ? WHERE name = ?`, fault, name)
}

// SinkDrop implements outbox.Store.
func (s *Store) SinkDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) error {
	return s.write(ctx, func(c *conn) error {
		if c.exec(`DELETE FROM sink WHERE name = ?`, name) == 0 {
			return outbox.ErrNoSink
		}
		c.unpark(outbox.StepDropped, entry.Reason, parkedOfSink, name)
		c.audit(&entry)
		return nil
	})
}

var sinks = reading(schema.Sink.Without("waiting", "lag").Computing(column.SQL{
	"parked":   `(SELECT count(*) FROM parked WHERE sink = name)`,
	"retrying": `(SELECT count(*) FROM parked WHERE sink = name AND retrying = 1)`,
}))

// SinksList implements outbox.Store.
func (s *Store) SinksList(ctx context.Context) ([]outbox.Progress, error) {
	return readSnapshot(ctx, s, func(c *conn) []outbox.Progress {
		all := sinks.all(c, `FROM sink ORDER BY name`)
		for i := range all {
			all[i].Waiting, all[i].Lag = c.waiting(all[i].Position)
		}
		return all
	})
}

// waiting counts the events after a position, and gives the oldest one's age.
func (c *conn) waiting(position wire.Cursor) (count int, lag time.Duration) {
	var counted int64
	for r := range c.rows(`SELECT count(*), min(at), max(cursor)
		FROM (SELECT cursor, at FROM event WHERE cursor > ? ORDER BY cursor`+limitClause+`)`, position, outbox.ExactWaiting) {
		count = r.int()
		if count > 0 {
			lag, counted = c.now.since(r.instant()), r.int64()
		}
	}
	if count == outbox.ExactWaiting {
		last := c.number(`SELECT max(cursor) FROM event`)
		count += int(last - counted - c.number(`SELECT sum(length) FROM event_gap WHERE first > ? AND first <= ?`, counted, last))
	}
	return count, lag
}
