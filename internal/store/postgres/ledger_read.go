package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/relay"
)

// entryClass is the SQL for [relay.Entry.Class]. An earlier release stored none.
const entryClass = `CASE WHEN state <> 'DONE' OR outcome <> '' THEN outcome
	WHEN answer_status IS NULL THEN 'cancelled' WHEN code = 'B200' THEN 'declined' ELSE 'executed' END`

// entryColumns are followed by the request's and the answer's header and body.
const entryColumns = `seq, guid, target, caller, fingerprint, state, code, reason, attempts, async, method, path,
	answer_status, answer_too_large, settled_by, routing, reply,
	created_at, updated_at, sent_at, deadline, resolve_after, next_at, postponed, clock_timestamp(), ` + entryClass

// unfinished repeats the condition of the index waybill_ledger_unfinished.
const unfinished = `(state <> 'DONE' OR reply = 'PENDING')`

func scanEntry(row pgx.CollectableRow) (relay.Entry, error) { return scanEntryAnd(row) }

// scanEntryAnd reads a row whose entry is followed by other columns. Named types
// are scanned as their underlying ones, which spares the driver reflection.
func scanEntryAnd(row pgx.CollectableRow, others ...any) (e relay.Entry, err error) {
	var (
		fingerprint, requestHeader, answerHeader []byte
		status                                   *int
		answer                                   relay.Answer
		reply                                    relay.ReplyState
	)
	err = row.Scan(append([]any{
		&e.Seq, (*string)(&e.GUID), (*string)(&e.Target), (*string)(&e.Caller), &fingerprint, (*string)(&e.State),
		(*string)(&e.Code), &e.Reason, &e.Attempts, &e.Async, &e.Request.Method, &e.Request.Path,
		&status, &answer.TooLarge, (*string)(&e.SettledBy), &e.Routing, (*string)(&reply),
		&e.CreatedAt, &e.UpdatedAt, orZero(&e.SentAt), orZero(&e.Deadline), orZero(&e.ResolveAfter), &e.NextAt,
		&e.Postponed, &e.Now, (*string)(&e.Class), &requestHeader, &e.Request.Body, &answerHeader, &answer.Body,
	}, others...)...)
	if err != nil {
		return relay.Entry{}, err
	}
	copy(e.Fingerprint[:], fingerprint)
	e.Request.Header = relay.DecodeHeader(requestHeader)
	if status != nil {
		answer.Status, answer.Header = *status, relay.DecodeHeader(answerHeader)
		e.Answer = &answer
	}
	if e.Routing != nil {
		e.Routing.Reply = reply
	}
	return e, nil
}

// EntryGet implements [relay.Store].
func (s *Store) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	lookup := &entryLookup{guid: printable(guid)}
	if err := submit(ctx, s.primary, s.lookups, lookup); err != nil {
		return relay.Entry{}, err
	}
	if lookup.found.Seq == 0 {
		return relay.Entry{}, relay.ErrNotFound
	}
	return lookup.found, nil
}

type entryLookup struct {
	guid  string
	found relay.Entry
}

// lookUpEntries gives each lookup a row of its own, also where several name one
// GUID. OFFSET keeps the planner from joining in any other way.
func lookUpEntries(lookups []*entryLookup) statement {
	return query(`
		SELECT `+entryColumns+`, request_header, request_body, answer_header, answer_body, place
		FROM unnest($1::text[]) WITH ORDINALITY AS lookup (wanted, place),
			LATERAL (SELECT * FROM {schema}.waybill_ledger WHERE guid = wanted OFFSET 0) e`,
		column(lookups, func(l *entryLookup) string { return l.guid }),
	).each(func(row pgx.Rows) error {
		var place int64
		entry, err := scanEntryAnd(row, &place)
		if err == nil {
			lookups[place-1].found = entry
		}
		return err
	})
}

// EntrySteps implements [relay.Store].
func (s *Store) EntrySteps(ctx context.Context, seq int64) (steps []relay.Step, err error) {
	err = s.primary.read(ctx, collect(query(`
		SELECT (step->>'at')::timestamptz, step->>'state', (step->>'attempt')::integer, step->>'reason'
		FROM {schema}.waybill_ledger, jsonb_array_elements(steps) WITH ORDINALITY AS history (step, place)
		WHERE seq = $1::bigint ORDER BY place`, seq), &steps, pgx.RowToStructByPos[relay.Step]))
	return steps, err
}

// EntriesList implements [relay.Store].
func (s *Store) EntriesList(ctx context.Context, filter relay.Filter) (entries []relay.Entry, err error) {
	order, past := " DESC", "seq < ?::bigint"
	if filter.OldestFirst {
		order, past = "", "seq > ?::bigint"
	}
	orderBy := "seq" + order

	var c conditions
	switch {
	case filter.ReplyPending || filter.State != "" && filter.State != relay.Done:
		// With ANY the state stays part of the order, which only the index of
		// unfinished entries has. The primary key would pass the finished ones.
		state := filter.State
		if state == "" {
			state = relay.Done
		}
		c.add(unfinished + " AND state = ANY (ARRAY[" + c.bind(printable(state)) + "::text])")
		orderBy = "state" + order + ", " + orderBy
	case filter.Due:
		return nil, errors.New("a list of due ledger entries needs pending replies or a state other than DONE")
	default:
		c.equal("state", string(filter.State))
	}
	if filter.ReplyPending {
		c.add("reply = 'PENDING'")
	}
	if filter.Due {
		c.add("next_at <= clock_timestamp()")
	}
	c.equal("target", string(filter.Target))
	c.addIf(filter.Since > 0, "created_at >= "+ago("?"), filter.Since)
	c.addIf(filter.PastSeq > 0, past, filter.PastSeq)
	sql := `SELECT ` + entryColumns + `, NULL::bytea, NULL::bytea, NULL::bytea, NULL::bytea
		FROM {schema}.waybill_ledger` + c.where() + ` ORDER BY ` + orderBy + c.limit(filter.Limit)
	err = s.primary.search(ctx, collect(query(sql, c.args...), &entries, scanEntry))
	return entries, err
}

// EntriesPurge implements [relay.Store].
func (s *Store) EntriesPurge(ctx context.Context, purge relay.Purge) (count int, err error) {
	var c conditions
	// The last move is never before the creation, whose index finds the candidates.
	c.addIf(true, "created_at < "+ago("?")+" AND updated_at < "+ago("?"), purge.Age)
	c.add(`state = 'DONE' AND reply <> 'PENDING' AND (routing IS NULL OR NOT EXISTS (
		SELECT FROM {schema}.inbound_message WHERE "messageId" = guid COLLATE "default" OFFSET 0))`)
	c.equal("target", string(purge.Target))
	from := ` FROM {schema}.waybill_ledger` + c.where()
	if purge.DryRun {
		err = s.primary.sweep(ctx, query(`SELECT count(*)`+from, c.args...).into(&count))
		return count, err
	}
	sql := `DELETE FROM {schema}.waybill_ledger WHERE seq = ANY (ARRAY(
		SELECT seq` + from + ` ORDER BY created_at` + c.limit(purge.Limit) + ` FOR UPDATE SKIP LOCKED))`
	return s.purge(ctx, query(sql, c.args...))
}

// EntriesCount implements [relay.Store]. The estimate is the planner's.
func (s *Store) EntriesCount(ctx context.Context) (count int, err error) {
	err = s.primary.search(ctx, query(`
		SELECT CASE WHEN count(*) <= $1::bigint THEN count(*) ELSE greatest(count(*),
			(SELECT reltuples::bigint FROM pg_catalog.pg_class WHERE oid = to_regclass($2::text))) END
		FROM (SELECT FROM {schema}.waybill_ledger ORDER BY seq DESC LIMIT $1::bigint + 1) newest`,
		relay.MaxCounted, s.primary.schema.qualify("{schema}.waybill_ledger")).into(&count))
	return count, err
}

// EntriesTraffic implements [relay.Store].
func (s *Store) EntriesTraffic(ctx context.Context, since, step time.Duration) (traffic []relay.Traffic, err error) {
	err = s.primary.search(ctx, collect(query(`
		SELECT date_bin($2::interval, created_at, 'epoch'), state, class,
			class IN ('declined', 'cancelled') OR class = 'executed' AND coalesce(answer_status >= 400, false), count(*)
		FROM (
			SELECT created_at, state, answer_status, `+entryClass+` AS class FROM {schema}.waybill_ledger
			WHERE created_at >= `+ago("$1")+` ORDER BY created_at DESC LIMIT $3::bigint
		) newest GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`, since, step, relay.MaxCounted),
		&traffic, pgx.RowToStructByPos[relay.Traffic]))
	return traffic, err
}
