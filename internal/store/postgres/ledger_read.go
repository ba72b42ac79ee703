package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

var (
	entryClass   = schema.EntryClass("answer_status")
	entryColumns = schema.Entry.Computing(column.SQL{"outcome": entryClass, "method": `coalesce(method, fenced_method)`})

	// entries have neither headers nor bodies.
	entries         = reading(entryColumns)
	answeredEntries = reading(entryColumns, schema.EntryAnswer)
	wholeEntries    = reading(entryColumns, schema.EntryAnswer, schema.EntryRequest)
)

// unfinished repeats the condition of the index waybill_ledger_unfinished.
const unfinished = `(state <> 'DONE' OR reply = 'PENDING')`

// EntryGet implements [relay.Store].
func (s *Store) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	lookup := &entryLookup{guid: printable(guid)}
	if err := submit(ctx, s.primary, s.lookups.Submit, lookup); err != nil || lookup.found.Seq == 0 {
		return relay.Entry{}, cmp.Or(err, relay.ErrNotFound)
	}
	return lookup.found, nil
}

type entryLookup struct {
	guid  string
	found relay.Entry
}

// lookupsSQL gives each lookup a row of its own, also where several name one
// GUID. OFFSET keeps the planner from joining in any other way.
var lookupsSQL = wholeEntries.selected + `, place
	FROM unnest($1::text[]) WITH ORDINALITY AS lookup (wanted, place),
		LATERAL (SELECT * FROM {schema}.waybill_ledger WHERE guid = wanted OFFSET 0) e`

func lookUpEntries(lookups []*entryLookup) statement {
	var place int64
	guids := mapped(lookups, func(l *entryLookup) string { return l.guid })
	return wholeEntries.each(query(lookupsSQL, guids), func(e *relay.Entry) { lookups[place-1].found = *e }, &place)
}

var entrySteps = reading(schema.EntryStep.Computing(column.SQL{
	"at": `(step->>'at')::timestamptz`, "state": `step->>'state'`, "attempt": `(step->>'attempt')::bigint`, "reason": `step->>'reason'`,
}))

// EntrySteps implements [relay.Store].
func (s *Store) EntrySteps(ctx context.Context, seq int64) ([]relay.Step, error) {
	return entrySteps.all(ctx, s.primary.read, `
		FROM {schema}.waybill_ledger, jsonb_array_elements(steps) WITH ORDINALITY AS history (step, place)
		WHERE seq = $1::bigint ORDER BY place`, seq)
}

// EntriesList implements [relay.Store].
func (s *Store) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	chosen := selectEntries(search.Entries{State: filter.State, Target: filter.Target, ReplyPending: filter.ReplyPending}, nil)
	if filter.Due {
		if !filter.ReplyPending && (filter.State == "" || filter.State == relay.Done) {
			return nil, errors.New("a list of due ledger entries needs pending replies or a state other than DONE")
		}
		chosen.check("next_at <= clock_timestamp()", nil)
	}
	return listPage(ctx, s.primary, chosen, search.Page{OldestFirst: filter.OldestFirst, PastSeq: filter.PastSeq, Limit: filter.Limit}, entries)
}

// EntriesPurge implements [relay.Store].
func (s *Store) EntriesPurge(ctx context.Context, purge relay.Purge) (int, error) {
	var c conditions
	// The last move is never before the creation, whose index finds the candidates.
	c.addWith("created_at < "+ago("?")+" AND updated_at < "+ago("?"), purge.Age)
	c.add(`state = 'DONE' AND reply <> 'PENDING' AND (routing IS NULL OR NOT EXISTS (
		SELECT FROM {schema}.inbound_message WHERE "messageId" = guid COLLATE "default" OFFSET 0))`)
	c.equal("target", string(purge.Target))
	from := ` FROM {schema}.waybill_ledger` + c.where()
	if purge.DryRun {
		return valueOf[int](ctx, s.primary.housekeep, `SELECT count(*)`+from, c.args...)
	}
	sql := `DELETE FROM {schema}.waybill_ledger WHERE seq = ANY (ARRAY(
		SELECT seq` + from + ` ORDER BY created_at` + c.limit(purge.Limit) + ` FOR UPDATE SKIP LOCKED))`
	return s.purge(ctx, query(sql, c.args...))
}

// EntriesCount implements [relay.Store]. The estimate is the planner's.
func (s *Store) EntriesCount(ctx context.Context) (int, error) {
	return valueOf[int](ctx, s.primary.search, `
		SELECT CASE WHEN count(*) <= $1::bigint THEN count(*) ELSE greatest(count(*),
			(SELECT reltuples::bigint FROM pg_catalog.pg_class WHERE oid = to_regclass($2::text))) END
		FROM (SELECT FROM {schema}.waybill_ledger ORDER BY seq DESC LIMIT $1::bigint + 1) newest`,
		relay.MaxCounted, s.primary.schema.qualify("{schema}.waybill_ledger"))
}

var traffic = reading(schema.Traffic.Computing(column.SQL{"start": `date_bin($2::interval, created_at, 'epoch')`}))

// EntriesTraffic implements [relay.Store].
func (s *Store) EntriesTraffic(ctx context.Context, since, step time.Duration) ([]relay.Traffic, error) {
	return traffic.all(ctx, s.primary.search, `FROM (
			SELECT created_at, state, answer_status AS status, `+entryClass+` AS class FROM {schema}.waybill_ledger
			WHERE created_at >= `+ago("$1")+` ORDER BY created_at DESC LIMIT $3::bigint
		) newest GROUP BY start, state, class, declined ORDER BY start, state, class, declined`, since, step, relay.MaxCounted)
}
