package sqlite

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

const (
	// ofGroup selects the entries that one row of entry_waiting counts. It begins
	// with the condition of the indexes entry_waiting_age and entry_waiting_due.
	ofGroup = ` WHERE state IN ('FAILED', 'UNKNOWN') AND state = CAST(? AS TEXT) AND target = ? AND attempts = ?`
	// waitingSince is the last column of entry_waiting_due.
	waitingSince = `CASE state WHEN 'FAILED' THEN updated_at ELSE next_at END`
)

// waitingGroup counts the entries of one state and target that have had as many attempts.
type waitingGroup struct{ attempts, count int }

func (c *conn) waitingGroups(state relay.State, target relay.TargetName) []waitingGroup {
	return list(c, func(r *row) waitingGroup { return waitingGroup{r.int(), r.int()} },
		`SELECT attempts, count FROM entry_waiting WHERE state = ? AND target = ? AND count > 0`, state, target)
}

// earliest returns the first entries by a time.
func earliest(entries []relay.Entry, limit int, at func(*relay.Entry) time.Time) []relay.Entry {
	slices.SortFunc(entries, func(a, b relay.Entry) int { return cmp.Or(at(&a).Compare(at(&b)), cmp.Compare(a.Seq, b.Seq)) })
	return entries[:min(len(entries), limit)]
}

var entryBacklog = reading(schema.EntryBacklog.Computing(column.SQL{
	"total": `sum(count)`, "total_reversing": `sum(reversing)`, "total_denied": `sum(denied)`, "oldest": `min(created_at)`,
}))

// EntriesBacklog implements relay.Store.
func (s *Store) EntriesBacklog(ctx context.Context) ([]relay.Backlog, error) {
	return entryBacklog.read(ctx, s, `FROM (
			SELECT target, state, 1 AS count, 0 AS reversing, 0 AS denied, created_at FROM entry INDEXED BY entry_unfinished
			WHERE state <> 'DONE' AND state IN ('RECEIVED', 'SENT')
			UNION ALL
			SELECT target, 'PENDING', 1, 0, denied, created_at FROM entry INDEXED BY entry_pending WHERE `+schema.EntryPending+`
			UNION ALL
			SELECT target, 'UNKNOWN', 0, 1, 0, NULL FROM entry INDEXED BY entry_reversible
			WHERE `+schema.EntryReversible+` AND reversal = 'begun' AND target IN (SELECT target FROM entry_waiting WHERE state = 'UNKNOWN')
			UNION ALL
			SELECT target, state, 1, 0, 0, created_at FROM entry INDEXED BY entry_reply WHERE reply = 'PENDING'
			UNION ALL
			SELECT target, state, count, 0, 0, (
				SELECT created_at FROM entry INDEXED BY entry_waiting_age
				WHERE state IN ('FAILED', 'UNKNOWN') AND state = g.state AND target = g.target AND attempts = g.attempts
				ORDER BY created_at LIMIT 1)
			FROM entry_waiting AS g WHERE count > 0)
		GROUP BY target, state`)
}

// EntriesDue implements relay.Store.
func (s *Store) EntriesDue(ctx context.Context, due relay.Due) ([]relay.Entry, error) {
	switch {
	case due.State == relay.Pending:
		return entries.read(ctx, s, `FROM entry INDEXED BY entry_pending WHERE `+schema.EntryPending+`
			AND target = ? AND next_at <= ? ORDER BY next_at`+limitClause, due.Target, ago(due.For), due.Limit)
	case due.Reversal != "":
		return entries.read(ctx, s, `FROM entry INDEXED BY entry_reversible WHERE `+schema.EntryReversible+`
			AND target = ? AND reversal = CAST(? AS TEXT) AND `+schema.ReversalDue+` <= ? ORDER BY `+schema.ReversalDue+limitClause,
			due.Target, due.Reversal, ago(due.For), due.Limit)
	}
	since := func(e *relay.Entry) time.Time {
		if e.State == relay.Failed {
			return e.UpdatedAt
		}
		return e.NextAt
	}
	return readResult(ctx, s, func(c *conn) (found []relay.Entry) {
		for _, group := range c.waitingGroups(due.State, due.Target) {
			if group.attempts < due.BelowAttempts {
				more := entries.all(c, `FROM entry INDEXED BY entry_waiting_due`+ofGroup+`
					AND `+waitingSince+` <= ? AND (postponed = 0 OR next_at <= ?) AND reversal <> 'begun' AND (NOT ? OR routing IS NULL)
					ORDER BY `+waitingSince+limitClause,
					due.State, due.Target, group.attempts, c.now.add(-due.For), c.now, due.Unrouted, due.Limit)
				found = earliest(append(found, more...), due.Limit, since)
			}
		}
		return found
	})
}

// EntriesFailed implements relay.Store.
func (s *Store) EntriesFailed(ctx context.Context, target relay.TargetName, minAttempts, limit int) (count int, oldest []relay.Entry, err error) {
	err = s.read(ctx, func(c *conn) {
		for _, group := range c.waitingGroups(relay.Failed, target) {
			if group.attempts >= minAttempts {
				count += group.count
				more := entries.all(c, `FROM entry INDEXED BY entry_waiting_age`+ofGroup+` ORDER BY created_at`+limitClause,
					relay.Failed, target, group.attempts, limit)
				oldest = earliest(append(oldest, more...), limit, func(e *relay.Entry) time.Time { return e.CreatedAt })
			}
		}
	})
	return count, oldest, err
}

// EntriesTidy implements relay.Store. The one writer changes the counts in
// place, so they need no tidying.
func (s *Store) EntriesTidy(context.Context) error { return nil }

// LookupsReserve implements relay.Store.
func (s *Store) LookupsReserve(ctx context.Context, target relay.TargetName, span time.Duration) (time.Duration, error) {
	return writeResult(ctx, s, func(c *conn) (time.Duration, error) {
		freeAt := instant(c.number(`SELECT free_at FROM lookup_turn WHERE target = ?`, target))
		wait := min(freeAt.since(c.now), relay.MaxLookupWait)
		c.exec(`REPLACE INTO lookup_turn (target, free_at) VALUES (?, ?)`, target, c.now.add(wait+span))
		return wait, nil
	})
}
