package sqlite

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// EntriesList implements relay.Store.
func (s *Store) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	unfinished := filter.State != "" && filter.State != relay.Done
	if filter.Due && !unfinished && !filter.ReplyPending {
		return nil, errors.New("a list of due entries needs a state other than DONE, or pending replies")
	}
	if unfinished && filter.ReplyPending {
		return nil, nil // only DONE entries have a reply
	}
	return readResult(ctx, s, func(c *conn) []relay.Entry {
		var where conditions
		// Each partial index is named, and its condition repeated word for word.
		index := " NOT INDEXED"
		switch {
		case filter.ReplyPending:
			index = " INDEXED BY entry_reply"
			where.add("reply = 'PENDING'")
		case unfinished:
			index = " INDEXED BY entry_unfinished"
			where.add("state <> 'DONE' AND state = CAST(? AS TEXT)", filter.State)
		case filter.Target != "":
			index = " INDEXED BY entry_target"
		}
		if filter.State == relay.Done {
			where.add("state = 'DONE'")
		}
		addSet(&where, "target = ?", filter.Target)
		if filter.Due {
			where.add("next_at <= ?", c.now)
		}
		order, after, before, atMost := "seq DESC", int64(0), filter.PastSeq, manyMatches
		if filter.OldestFirst {
			// This list starts at the span's far end, so it needs to know it.
			order, after, before, atMost = "seq", filter.PastSeq, 0, math.MaxInt
		}
		timeline{"entry", "created_at"}.recent(c, &where, filter.Since, atMost, after, before)
		return entries.page(c, "FROM entry"+index, where, order, filter.Limit)
	})
}

// EntriesCount implements relay.Store. It is exact at any size: a rollback
// gives its numbers back, so they have no gaps but those that a purge leaves.
func (s *Store) EntriesCount(ctx context.Context) (int, error) {
	return readResult(ctx, s, func(c *conn) int {
		return int(c.number(`SELECT ` + highestEntry + ` - purged FROM entry_tally`))
	})
}

// The first step starts at the epoch itself, which a column of times would read as "never".
var traffic = reading(append(schema.Traffic.Without("start"),
	column.Field("start", column.KindInt, func(t *relay.Traffic) *time.Time { return &t.Start }, nil,
		func(v column.Value) time.Time { return time.UnixMicro(v.Int).UTC() }),
).Computing(column.SQL{"start": `created_at - created_at % ?`}))

// EntriesTraffic implements relay.Store.
func (s *Store) EntriesTraffic(ctx context.Context, since, step time.Duration) ([]relay.Traffic, error) {
	if step < time.Microsecond {
		return nil, errors.New("traffic needs a step of at least a microsecond")
	}
	return traffic.read(ctx, s, `FROM (
			SELECT created_at, state, status, `+entryClass+` AS class FROM entry WHERE created_at >= ? ORDER BY created_at DESC`+limitClause+`)
			GROUP BY start, state, class, declined ORDER BY start, state, class, declined`, step.Microseconds(), ago(since), relay.MaxCounted)
}
