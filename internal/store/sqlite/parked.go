package sqlite

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store/schema"
)

// Conditions that select a sink's parked events, and one of them.
const (
	parkedOfSink = `sink = ?`
	parkedEvent  = `sink = ? AND cursor = ?`
)

var putParked = writing(`REPLACE INTO parked (sink, cursor, at, {columns}) VALUES (?, ?, @now, {values})`, schema.Parked.Given())

// noteParked adds a step for each parked event that the condition selects.
func (c *conn) noteParked(outcome outbox.StepKind, reason, condition string, args ...any) {
	c.exec(`INSERT INTO parked_step (message_id, sink, cursor, type, at, outcome, reason)
		SELECT message_id, sink, cursor, CAST(body AS TEXT) ->> 'type', ?, ?, ? FROM parked WHERE `+condition,
		append([]any{c.now, outcome, reason}, args...)...)
}

func (c *conn) park(name outbox.SinkName, park *outbox.Parked) {
	putParked.exec(c, park, name, park.Event.Cursor)
	c.noteParked(outbox.StepParked, park.Reason, parkedEvent, name, park.Event.Cursor)
}

// unpark deletes the parked events that the condition selects, and counts them.
func (c *conn) unpark(outcome outbox.StepKind, reason, condition string, args ...any) int {
	c.noteParked(outcome, reason, condition, args...)
	return c.exec(`DELETE FROM parked WHERE `+condition, args...)
}

// SinkPark implements outbox.ParkedStore.
func (s *Store) SinkPark(ctx context.Context, park outbox.Parked, entry audit.Entry) error {
	_, err := writeSink(ctx, s, park.Sink, func(c *conn) (none struct{}, _ error) {
		if c.exec(`UPDATE sink SET position = max(position, ?2), fault = '' WHERE name = ?1 AND fault <> ''
			AND (position < ?2 OR EXISTS (SELECT 1 FROM parked WHERE sink = ?1 AND cursor = ?2 AND retrying = 1))`,
			park.Sink, park.Event.Cursor) == 0 {
			return none, outbox.ErrNotHeld
		}
		c.park(park.Sink, &park)
		c.audit(&entry)
		return none, nil
	})
	return err
}

// ParkedList implements outbox.ParkedStore.
func (s *Store) ParkedList(ctx context.Context, filter outbox.ParkedFilter) ([]outbox.Parked, error) {
	var where conditions
	addSet(&where, "sink = ?", filter.Sink)
	addSet(&where, "message_id = ?", filter.MessageID)
	if filter.Retrying {
		where.add("retrying = 1")
	}
	if filter.After != (outbox.ParkedRef{}) {
		where.add("(sink, cursor) > (?, ?)", filter.After.Sink, filter.After.Cursor)
	}
	order := "sink, cursor"
	if filter.Descending {
		order = "sink DESC, cursor DESC"
	}
	query, args := where.page(`FROM parked`, order, filter.Limit)
	return reading(schema.Parked).read(ctx, s, query, args...)
}

// ParkedRetry implements outbox.ParkedStore.
func (s *Store) ParkedRetry(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return writeSink(ctx, s, name, func(c *conn) (int, error) {
		c.audit(&entry)
		return c.exec(`UPDATE parked SET retrying = 1 WHERE `+parkedOfSink, name), nil
	})
}

// ParkedRetrySome implements outbox.ParkedStore.
func (s *Store) ParkedRetrySome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	return s.changeSomeParked(ctx, name, cursors, entry, func(c *conn, cursor wire.Cursor) int {
		return c.exec(`UPDATE parked SET retrying = 1 WHERE `+parkedEvent, name, cursor)
	})
}

// ParkedDrop implements outbox.ParkedStore.
func (s *Store) ParkedDrop(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return writeSink(ctx, s, name, func(c *conn) (int, error) {
		c.audit(&entry)
		return c.unpark(outbox.StepDropped, entry.Reason, parkedOfSink, name), nil
	})
}

// ParkedDropSome implements outbox.ParkedStore.
func (s *Store) ParkedDropSome(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry) ([]wire.Cursor, error) {
	return s.changeSomeParked(ctx, name, cursors, entry, func(c *conn, cursor wire.Cursor) int {
		return c.unpark(outbox.StepDropped, entry.Reason, parkedEvent, name, cursor)
	})
}

// changeSomeParked returns the cursors for which change counted a row.
func (s *Store) changeSomeParked(ctx context.Context, name outbox.SinkName, cursors []wire.Cursor, entry audit.Entry,
	change func(*conn, wire.Cursor) int,
) ([]wire.Cursor, error) {
	cursors = slices.Compact(slices.Sorted(slices.Values(cursors)))
	return writeSink(ctx, s, name, func(c *conn) (found []wire.Cursor, _ error) {
		for _, cursor := range cursors {
			if change(c, cursor) > 0 {
				found = append(found, cursor)
			}
		}
		if len(found) > 0 {
			c.audit(&entry)
		}
		return found, nil
	})
}

// ParkedEndRetry implements outbox.ParkedStore.
func (s *Store) ParkedEndRetry(ctx context.Context, name outbox.SinkName, cursor wire.Cursor, reason string) error {
	return s.write(ctx, func(c *conn) error {
		if reason == "" {
			c.unpark(outbox.StepDelivered, "", parkedEvent, name, cursor)
			return nil
		}
		c.exec(`UPDATE parked SET retrying = 0, reason = ?, at = ? WHERE `+parkedEvent, reason, c.now, name, cursor)
		c.noteParked(outbox.StepParked, reason, parkedEvent, name, cursor)
		return nil
	})
}

// ParkedSteps implements outbox.ParkedStore.
func (s *Store) ParkedSteps(ctx context.Context, messageID wire.MessageID) ([]outbox.ParkedStep, error) {
	steps, err := reading(schema.ParkedStep).read(ctx, s, `FROM parked_step WHERE message_id = ? ORDER BY id DESC`+limitClause, messageID, outbox.MaxParkedSteps)
	slices.Reverse(steps)
	return steps, err
}

// ParkedStepsPurge implements outbox.ParkedStore.
func (s *Store) ParkedStepsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	// The search may go through many steps that must stay, so it is kept off the writer.
	ids, err := readList(ctx, s, (*row).int64, `SELECT id FROM parked_step AS step WHERE at < ?
			AND NOT EXISTS (SELECT 1 FROM parked WHERE sink = step.sink AND cursor = step.cursor)`+limitClause, ago(age), limit)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return s.purge(ctx, `DELETE FROM parked_step WHERE id IN (SELECT value FROM json_each(?))`, toJSON(ids))
}
