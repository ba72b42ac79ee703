package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// EntriesList implements relay.Store.
func (s *Store) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	chosen := selectEntries(search.Entries{State: filter.State, Target: filter.Target, ReplyPending: filter.ReplyPending}, nil)
	if filter.Due {
		if !filter.ReplyPending && (filter.State == "" || filter.State == relay.Done) {
			return nil, errors.New("a list of due entries needs a state other than DONE, or pending replies")
		}
		chosen.checked.add("next_at <= ?", ago(0))
	}
	return listPage(ctx, s, chosen, search.Page{OldestFirst: filter.OldestFirst, PastSeq: filter.PastSeq, Limit: filter.Limit}, entries)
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
