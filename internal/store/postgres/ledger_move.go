package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

type entryMove struct {
	relay.Move
	// answer and request are the copies that the Move points to, since its batch may outlive the call.
	answer  relay.Answer
	request relay.Request
	// event is the Event's JSON, or empty.
	event   []byte
	fields  *schema.StoredFields
	applied bool
}

// EntryMove implements [relay.Store].
func (s *Store) EntryMove(ctx context.Context, move relay.Move) (err error) {
	w := &entryMove{Move: move, fields: schema.StoreFields(move.Fields, move.SealedFields)}
	var size int
	if move.Answer != nil {
		w.answer, w.Answer = *move.Answer, &w.answer
		size += len(w.answer.Body)
	}
	if move.Request != nil {
		w.request, w.Request = *move.Request, &w.request
		size += len(w.request.Body)
	}
	if move.Event != nil {
		if w.event, err = json.Marshal(move.Event); err != nil {
			return fmt.Errorf("encode the event: %w", err)
		}
	}
	switch {
	case move.Audit != nil:
		// An operator's move is rare, and would make every batch's statement longer.
		err = s.primary.write(ctx, movingInFull(w).auditing(*move.Audit).selecting("count(*) > 0").into(&w.applied))
	case move.SkipLocked:
		err = s.moveUnlessLocked(ctx, w, size)
	default:
		err = s.submitLedger(ctx, ledgerWrite{move: w}, size)
	}
	if err == nil && !w.applied {
		return relay.ErrStale
	}
	return err
}

var moveColumns = column.Within(func(m *entryMove) *relay.Move { return &m.Move }, slices.Concat(
	schema.Move,
	column.Within(func(m *relay.Move) *relay.Window { return &m.Window }, windowSpans...),
	column.List[relay.Move]{
		column.Param("next_in", column.KindInt, func(m *relay.Move) column.Value { return column.Value{Int: m.NextIn.Microseconds()} }),
		column.Param("answered", column.KindBool, func(m *relay.Move) column.Value { return column.Value{Bool: m.Answer != nil} }),
		column.Param("replaces", column.KindBool, func(m *relay.Move) column.Value { return column.Value{Bool: m.Request != nil} }),
	})...)

// unsent is the SQL for a move's Unsent, or NULL.
var unsent = stored(moveColumns.Named("unsent").Spec, "m.unsent")

// The join is written so that only one plan can serve it: the moves in their
// order, each looked up by primary key. With "=", a plan made on an empty
// ledger reads a whole index and locks rows in that order.
var moveEntriesText = `
	UPDATE {schema}.waybill_ledger e SET {more}
		` + schema.MoveSets.Join(func(c column.Spec) string { return quotedName(c) + " = " + stored(c, "m."+quotedName(c)) }) + `,
		updated_at = m.now, postponed = 0, denied = false, was_unknown = e.was_unknown OR e.state = 'UNKNOWN',
		reversal = coalesce(nullif(m.to_reversal, 'keep'), e.reversal), partial = CASE WHEN m.replaces THEN m.partial ELSE e.partial END,
		attempts = e.attempts + (m.state = 'SENT')::integer - (` + unsent + ` IS NOT NULL AND e.state = 'SENT')::integer,
		async = e.async OR m.make_async,
		answer_sealed = m.sealed AND m.answered, request_sealed = CASE WHEN m.replaces THEN m.sealed ELSE e.request_sealed END,
		` + fenceIf("m.sealed") + `,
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
			ELSE ` + withStep("m.now", "m.state", "e.attempts + (m.state = 'SENT')::integer", "m.reason") + ` END
	FROM (
		SELECT w.*, clock.now, ` + windowColumns + `
		FROM (SELECT clock_timestamp() AS now) clock, {rows}
	) m
	WHERE e.seq = ANY (ARRAY[m.seq])
		AND (e.guid = m.guid AND e.attempts = m.attempt
			AND e.state <> 'DONE' AND e.state = ANY (string_to_array(m.from_states, ' '))
			AND (` + unsent + ` IS NULL OR e.sent_at = m.unsent)
			AND (e.reversal = m.from_reversal OR m.from_reversal = '' AND e.reversal <> 'begun')
			AND (NOT m.after_resolve OR e.resolve_after <= m.now)) IS TRUE`

// The moves of a request that goes well are spared the full statement.
var (
	shortMovesSQL = overRows(strings.Replace(moveEntriesText, "{more}", "", 1)+` RETURNING e.seq`, moveColumns)
	fullMovesSQL  = overRows(strings.Replace(moveEntriesText, "{more}", schema.Fields.Join(replacedField)+",", 1)+`
		AND (`+stored(fromResolveAfter.Spec, "m.from_resolve_after")+` IS NULL OR e.resolve_after = m.from_resolve_after) IS TRUE
		RETURNING e.seq, m.event`,
		slices.Concat(moveColumns, column.Within(func(m *entryMove) *schema.StoredFields { return m.fields }, schema.Fields...), column.List[entryMove]{
			fromResolveAfter,
			column.Param("replaces_fields", column.KindBool, func(m *entryMove) column.Value { return column.Value{Bool: m.fields != nil} }),
			column.Param("event", column.KindJSON, func(m *entryMove) column.Value { return column.Value{Bytes: m.event} }),
		}))

	fromResolveAfter = column.Time("from_resolve_after", func(m *entryMove) *time.Time { return &m.ResolveAfter }).OrNull()
)

func replacedField(c column.Spec) string {
	name := quotedName(c)
	return name + ` = CASE WHEN m.replaces_fields THEN m.` + name + ` ELSE e.` + name + ` END`
}

// needsFull reports a move of which shortMovesSQL would drop a part.
func (m *entryMove) needsFull() bool {
	return m.event != nil || m.fields != nil || !m.ResolveAfter.IsZero()
}

// movingInFull applies moves, and commits their events.
func movingInFull(moves ...*entryMove) chain {
	moved := changing(fullMovesSQL.query(moves))
	moved.sql += `, announced AS (
		INSERT INTO {schema}.waybill_events (message_id, body) SELECT '', event::json FROM changed WHERE event <> '')`
	return moved
}

// moveEntries takes at most one move for each entry.
func moveEntries(moves []*entryMove) statement {
	slices.SortFunc(moves, func(a, b *entryMove) int { return cmp.Compare(a.Seq, b.Seq) })
	bySeq := make(map[int64]*entryMove, len(moves))
	for _, m := range moves {
		m.applied = false
		bySeq[m.Seq] = m
	}
	var move statement
	if slices.ContainsFunc(moves, (*entryMove).needsFull) {
		move = movingInFull(moves...).selecting("seq")
	} else {
		move = shortMovesSQL.query(moves)
	}
	return move.each(func(row pgx.Rows) error {
		var seq int64
		if err := row.Scan(&seq); err != nil {
			return err
		}
		bySeq[seq].applied = true
		return nil
	})
}

// EntryPostpone implements [relay.Store].
func (s *Store) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	return s.changeUnlessLocked(ctx, query(`
		UPDATE {schema}.waybill_ledger e SET next_at = clock_timestamp() + $5::interval, reason = $6::text, postponed = postponed + 1,
			denied = $8::boolean, resolve_after = greatest(resolve_after, clock_timestamp() + nullif($9::interval, interval '0')),
			`+fenceIf(isSealedText("$6::text"))+`,
			steps = CASE WHEN $6::text IN (reason, '') OR jsonb_array_length(steps) >= $7::bigint THEN steps
				ELSE steps || `+step("clock_timestamp()", "state", "attempts", "$6::text")+` END
		WHERE seq = $1::bigint AND (guid = $2::text AND state = $3::text AND attempts = $4::bigint
			AND (reversal = 'begun') = $10::boolean AND (NOT $11::boolean OR next_at <= clock_timestamp())) IS TRUE`,
		p.Seq, string(p.GUID), string(p.State), p.Attempt, p.For, printable(p.Reason), relay.MaxNotes, p.Denied, p.Hold, p.Reversing, p.Due))
}

// EntryReplied implements [relay.Store].
func (s *Store) EntryReplied(ctx context.Context, guid relay.GUID, seq int64, note string) error {
	err := s.changeUnlessLocked(ctx, query(`
		UPDATE {schema}.waybill_ledger e SET
			reply = 'SENT', `+fenceIf(isSealedText("$3::text"))+`,
			reason = CASE WHEN postponed > 0 THEN '' ELSE reason END,
			steps = `+withStep("clock_timestamp()", "e.state", "e.attempts", "$3::text")+`
		WHERE seq = $1::bigint AND (guid = $2::text AND reply = 'PENDING') IS TRUE`, seq, string(guid), printable(note)))
	if errors.Is(err, relay.ErrStale) {
		return nil // a repeat, or a locked entry, whose reply stays due
	}
	return err
}

// moveUnlessLocked is submitLedger for background work. That goes through entries page
// by page, so a wait for one locked row would hold up all after it. The move gives up
// at once, with [relay.ErrStale], and the entry is still due in the next round.
func (s *Store) moveUnlessLocked(ctx context.Context, move *entryMove, size int) error {
	if size > maxBatchedBytes {
		return staleIfLocked(s.tryLarge(ctx, ledgerWrite{move: move}))
	}
	return staleIfLocked(submit(ctx, s.primary, s.ledger.try, ledgerWrite{move: move}))
}

// changeUnlessLocked does the same for one statement, which must change a row.
func (s *Store) changeUnlessLocked(ctx context.Context, change statement) error {
	return staleIfLocked(s.change(ctx, relay.ErrStale, change, giveUpOnLocks))
}

func staleIfLocked(err error) error {
	if metLock(err) {
		return relay.ErrStale
	}
	return err
}
