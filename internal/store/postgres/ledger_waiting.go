package postgres

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

const (
	// waiting and waitingSince are the condition and the last column of the ledger's queryIndexes.
	waiting      = `state IN ('FAILED', 'UNKNOWN')`
	waitingSince = `(CASE state WHEN 'FAILED' THEN updated_at ELSE next_at END)`

	// waitingGroups counts the FAILED and UNKNOWN entries by state, target and
	// attempts. Groups are few, and each is one range of either index.
	waitingGroups = `(SELECT state AS its_state, target AS its_target, attempts AS its_attempts, sum(change)::bigint AS size
		FROM {schema}.waybill_ledger_waiting GROUP BY 1, 2, 3 HAVING sum(change) > 0) g`
	// ofGroup selects the entries of the group g. With BETWEEN, attempts stays
	// part of the order, which no other index has.
	ofGroup = ` FROM {schema}.waybill_ledger WHERE ` + waiting + `
		AND state = its_state AND target = its_target AND attempts BETWEEN its_attempts AND its_attempts `

	// mergeAbove is the number of rows at which waybill_ledger_waiting is worth merging.
	mergeAbove = 200
)

var entryBacklog = reading(schema.EntryBacklog.Computing(column.SQL{
	"total": `sum(size)::bigint`, "total_reversing": `sum(reversing)::bigint`, "total_denied": `count(*) FILTER (WHERE denied)`, "oldest": `min(created_at)`,
}))

// EntriesBacklog implements [relay.Store].
func (s *Store) EntriesBacklog(ctx context.Context) ([]relay.Backlog, error) {
	return entryBacklog.all(ctx, s.primary.search, `FROM (
			SELECT target, state, 1 AS size, 0 AS reversing, denied, created_at FROM {schema}.waybill_ledger
			WHERE `+unfinished+` AND state IN ('RECEIVED', 'SENT', 'PENDING', 'DONE')
			UNION ALL
			SELECT its_target, 'UNKNOWN', 0, (SELECT count(*) FROM {schema}.waybill_ledger
				WHERE `+schema.EntryReversible+` AND target = its_target AND reversal = 'begun'), false, NULL
			FROM `+waitingGroups+` WHERE its_state = 'UNKNOWN' GROUP BY its_target
			UNION ALL
			SELECT its_target, its_state, size, 0, false, (SELECT created_at`+ofGroup+`ORDER BY attempts, created_at LIMIT 1) FROM `+waitingGroups+`
		) counted GROUP BY target, state ORDER BY target COLLATE "C", state`)
}

// EntriesDue implements [relay.Store].
func (s *Store) EntriesDue(ctx context.Context, due relay.Due) ([]relay.Entry, error) {
	switch {
	case due.State == relay.Pending:
		return entries.all(ctx, s.primary.search, `FROM {schema}.waybill_ledger WHERE `+schema.EntryPending+`
			AND target = $1::text AND next_at <= `+ago("$2")+` ORDER BY next_at LIMIT $3::bigint`, printable(due.Target), due.For, due.Limit)
	case due.Reversal != "":
		return entries.all(ctx, s.primary.search, `FROM {schema}.waybill_ledger WHERE `+schema.EntryReversible+`
			AND target = $1::text AND reversal = $2::text AND `+schema.ReversalDue+` <= `+ago("$3")+`
			ORDER BY `+schema.ReversalDue+` LIMIT $4::bigint`, printable(due.Target), string(due.Reversal), due.For, due.Limit)
	}
	return entries.all(ctx, s.primary.search, `
		FROM `+waitingGroups+`, LATERAL (
			SELECT *`+ofGroup+`AND `+waitingSince+` <= `+ago("$4")+` AND (postponed = 0 OR next_at <= clock_timestamp())
				AND reversal <> 'begun' AND (NOT $6::boolean OR routing IS NULL)
			ORDER BY attempts, `+waitingSince+` LIMIT $5::bigint) e
		WHERE its_state = $1::text AND its_target = $2::text AND its_attempts < $3::bigint
		ORDER BY `+waitingSince+`, seq LIMIT $5::bigint`,
		string(due.State), printable(due.Target), due.BelowAttempts, due.For, due.Limit, due.Unrouted)
}

// EntriesFailed implements [relay.Store].
func (s *Store) EntriesFailed(ctx context.Context, target relay.TargetName, minAttempts, limit int) (count int, oldest []relay.Entry, err error) {
	const wanted = ` WHERE its_state = 'FAILED' AND its_target = $1::text AND its_attempts >= $2::bigint`
	err = s.primary.search(ctx,
		query(`SELECT coalesce(sum(size), 0)::bigint FROM `+waitingGroups+wanted, printable(target), minAttempts).into(&count),
		entries.collect(&oldest, `
			FROM `+waitingGroups+`, LATERAL (SELECT *`+ofGroup+`ORDER BY attempts, created_at LIMIT $3::bigint) e`+wanted+`
			ORDER BY created_at, seq LIMIT $3::bigint`, printable(target), minAttempts, limit))
	return count, oldest, err
}

// EntriesTidy implements [relay.Store]. The lock keeps two nodes from deleting
// the same rows in different orders.
func (s *Store) EntriesTidy(ctx context.Context) error {
	rows, err := valueOf[int](ctx, s.primary.read, `SELECT count(*) FROM {schema}.waybill_ledger_waiting`)
	if err != nil || rows <= mergeAbove {
		return err
	}
	return s.primary.write(ctx, query(`
		WITH merged AS (
			DELETE FROM {schema}.waybill_ledger_waiting WHERE (SELECT pg_try_advisory_xact_lock($1::bigint)) RETURNING *)
		INSERT INTO {schema}.waybill_ledger_waiting
		SELECT state, target, attempts, sum(change) FROM merged GROUP BY 1, 2, 3 HAVING sum(change) <> 0`,
		s.primary.schema.lock("ledger counts", "")))
}

// LookupsReserve implements [relay.Store].
func (s *Store) LookupsReserve(ctx context.Context, target relay.TargetName, span time.Duration) (time.Duration, error) {
	return valueOf[time.Duration](ctx, s.primary.write, `
		INSERT INTO {schema}.waybill_lookup_turns AS turn VALUES ($1::text, clock_timestamp() + $2::interval)
		ON CONFLICT (target) DO UPDATE SET
			free_at = greatest(least(turn.free_at, clock_timestamp() + $3::interval), clock_timestamp()) + $2::interval
		RETURNING greatest(free_at - $2::interval - clock_timestamp(), interval '0')`,
		printable(target), span, relay.MaxLookupWait)
}
