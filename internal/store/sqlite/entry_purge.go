package sqlite

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// purgeStride is how many old entries one read looks at. Spared entries may be
// many, so the search is done in short reads, and not by the writer.
const purgeStride = 2000

// notSpared holds for a DONE entry that no route needs any more.
const notSpared = `(routing IS NULL OR (reply <> 'PENDING' AND NOT EXISTS (SELECT 1 FROM inbound WHERE id = guid)))`

// EntriesPurge implements relay.Store.
func (s *Store) EntriesPurge(ctx context.Context, purge relay.Purge) (int, error) {
	count, chosen, err := s.purgeable(ctx, purge)
	if err != nil || len(chosen) == 0 {
		return count, err
	}
	return writeResult(ctx, s, func(c *conn) (deleted int, _ error) {
		for _, seq := range chosen {
			keys := c.fieldKeys(seq)
			// A DONE entry never moves, but its message may have come again.
			if c.exec(`DELETE FROM entry WHERE seq = ? AND `+notSpared, seq) == 0 {
				continue
			}
			c.exec(`DELETE FROM entry_request WHERE seq = ?`, seq)
			c.exec(`DELETE FROM entry_answer WHERE seq = ?`, seq)
			c.exec(`DELETE FROM entry_step WHERE seq = ?`, seq)
			c.unindex(seq, keys)
			deleted++
		}
		c.exec(`UPDATE entry_tally SET purged = purged + ?, highest_purged = max(highest_purged, ?)`, deleted, slices.Max(chosen))
		return deleted, nil
	})
}

// purgeable returns the oldest entries that a purge selects, up to its limit. A dry
// run counts them all instead.
func (s *Store) purgeable(ctx context.Context, purge relay.Purge) (count int, chosen []int64, err error) {
	cutoff := instantOf(time.Now()).add(-purge.Age)
	at, seq := instant(math.MinInt64), int64(0)
	for seen := purgeStride; seen == purgeStride && (purge.DryRun || len(chosen) < purge.Limit); {
		seen = 0
		err := s.read(ctx, func(c *conn) {
			for r := range c.rows(`SELECT created_at, seq, state = 'DONE' AND updated_at < ?4 AND (?1 = '' OR target = ?1) AND `+notSpared+`
				FROM entry INDEXED BY entry_age
				WHERE (created_at, seq) > (?2, ?3) AND created_at < ?4
				ORDER BY created_at, seq`+limitClause, purge.Target, at, seq, cutoff, purgeStride) {
				at, seq = r.instant(), r.int64()
				seen++
				if selected := r.bool(); selected && purge.DryRun {
					count++
				} else if selected && len(chosen) < purge.Limit {
					chosen = append(chosen, seq)
				}
			}
		})
		if err != nil {
			return 0, nil, err
		}
	}
	return count, chosen, nil
}
