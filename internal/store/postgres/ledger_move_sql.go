package postgres

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

var moveColumns = slices.Concat(
	column.Within(func(m *entryMove) *relay.Move { return &m.Move }, slices.Concat(
		schema.Move,
		column.Within(func(m *relay.Move) *relay.Window { return &m.Window }, windowSpans...),
		column.List[relay.Move]{
			column.Time("from_resolve_after", func(m *relay.Move) *time.Time { return &m.ResolveAfter }).OrNull(),
			column.Param("next_in", column.KindInt, func(m *relay.Move) column.Value { return column.Value{Int: m.NextIn.Microseconds()} }),
			column.Param("answered", column.KindBool, func(m *relay.Move) column.Value { return column.Value{Bool: m.Answer != nil} }),
			column.Param("replaces", column.KindBool, func(m *relay.Move) column.Value { return column.Value{Bool: m.Request != nil} }),
		})...),
	column.Within(func(m *entryMove) *schema.StoredFields { return m.fields }, schema.Fields...),
	column.List[entryMove]{
		column.Param("replaces_fields", column.KindBool, func(m *entryMove) column.Value { return column.Value{Bool: m.fields != nil} }),
		column.Param("event", column.KindJSON, func(m *entryMove) column.Value { return column.Value{Bytes: m.event} }),
	})

// ofMove is the SQL for the value of one of moveColumns.
func ofMove(name string) string { return stored(moveColumns.Named(name).Spec, "m."+name) }

// The join is written so that only one plan can serve it: the moves in their
// order, each looked up by primary key. With "=", a plan made on an empty
// ledger reads a whole index and locks rows in that order.
var moveEntriesSQL = overRows(`
	UPDATE {schema}.waybill_ledger e SET `+schema.Fields.Join(replacedField)+`,
		`+schema.MoveSets.Join(func(c column.Spec) string { return quotedName(c) + " = " + stored(c, "m."+quotedName(c)) })+`,
		updated_at = m.now, postponed = 0, denied = false, was_unknown = e.was_unknown OR e.state = 'UNKNOWN',
		reversal = coalesce(nullif(m.to_reversal, 'keep'), e.reversal), partial = CASE WHEN m.replaces THEN m.partial ELSE e.partial END,
		attempts = e.attempts + (m.state = 'SENT')::integer - (`+ofMove("unsent")+` IS NOT NULL AND e.state = 'SENT')::integer,
		async = e.async OR m.make_async,
		answer_sealed = m.sealed AND m.answered, request_sealed = CASE WHEN m.replaces THEN m.sealed ELSE e.request_sealed END,
		`+fenceIf("m.sealed")+`,
		answer_status = CASE WHEN m.answered THEN m.answer_status END,
		answer_header = m.answer_header, answer_body = m.answer_body, answer_too_large = m.answer_too_large IS TRUE,
		request_header = CASE WHEN m.replaces THEN m.request_header ELSE e.request_header END,
		request_body = CASE WHEN m.drop_body THEN NULL WHEN m.replaces THEN m.request_body ELSE e.request_body END,
		sent_at = coalesce(m.sent_at, e.sent_at),
		deadline = coalesce(m.deadline, e.deadline),
		resolve_after = coalesce(m.resolve_after, e.resolve_after),
		next_at = CASE m.state
			WHEN 'SENT' THEN coalesce(m.deadline, e.deadline, m.now)
			WHEN 'UNKNOWN' THEN coalesce(m.resolve_after, e.resolve_after, m.now)
			ELSE m.now + m.next_in * interval '1 microsecond' END,
		reply = CASE WHEN m.state = 'DONE' AND e.routing IS NOT NULL THEN 'PENDING' ELSE e.reply END,
		steps = CASE m.reason WHEN '' THEN e.steps
			ELSE `+withStep("m.now", "m.state", "e.attempts + (m.state = 'SENT')::integer", "m.reason")+` END
	FROM (
		SELECT w.*, clock.now, `+windowColumns+`
		FROM (SELECT clock_timestamp() AS now) clock, {rows}
	) m
	WHERE e.seq = ANY (ARRAY[m.seq])
		AND (e.guid = m.guid AND e.attempts = m.attempt
			AND e.state <> 'DONE' AND e.state = ANY (string_to_array(m.from_states, ' '))
			AND (`+ofMove("unsent")+` IS NULL OR e.sent_at = m.unsent)
			AND (e.reversal = m.from_reversal OR m.from_reversal = '' AND e.reversal <> 'begun')
			AND (`+ofMove("from_resolve_after")+` IS NULL OR e.resolve_after = m.from_resolve_after)
			AND (NOT m.after_resolve OR e.resolve_after <= m.now)) IS TRUE
	RETURNING e.seq, m.event`, moveColumns)

func replacedField(c column.Spec) string {
	name := quotedName(c)
	return name + ` = CASE WHEN m.replaces_fields THEN m.` + name + ` ELSE e.` + name + ` END`
}

// moving applies moves, and commits their events.
func moving(moves ...*entryMove) chain {
	moved := changing(moveEntriesSQL.query(moves))
	moved.sql += `, announced AS (
		INSERT INTO {schema}.waybill_all_events (body) SELECT event::json FROM changed WHERE event <> '')`
	return moved
}

// endPlainlySQL is what remains of moveEntriesSQL for a [schema.PlainEnd]. The server prepares
// each expression of a statement for each run, which takes longer than the write.
var endPlainlySQL = overRows(`
	UPDATE {schema}.waybill_ledger e SET
		state = 'DONE', code = m.code, outcome = m.outcome, reason = '', settled_by = '',
		updated_at = m.now, next_at = m.now, postponed = 0, denied = false, answer_sealed = m.sealed, `+fenceIf("m.sealed")+`,
		answer_status = m.answer_status, answer_header = m.answer_header, answer_body = m.answer_body, answer_too_large = m.answer_too_large,
		request_body = CASE WHEN NOT m.drop_body THEN e.request_body END,
		reply = CASE WHEN e.routing IS NOT NULL THEN 'PENDING' ELSE e.reply END
	FROM (SELECT w.*, clock.now FROM (SELECT clock_timestamp() AS now) clock, {rows}) m
	WHERE e.seq = ANY (ARRAY[m.seq]) AND (e.guid = m.guid AND e.attempts = m.attempt AND e.state = 'SENT') IS TRUE
	RETURNING e.seq`,
	column.Within(func(m *entryMove) *relay.Move { return &m.Move }, schema.PlainEnd...))
