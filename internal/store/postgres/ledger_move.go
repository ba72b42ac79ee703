package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/relay"
)

type entryMove struct {
	relay.Move
	// answer and request are zero where the Move has none.
	answer  relay.Answer
	request relay.Request
	applied bool
}

// EntryMove implements [relay.Store].
func (s *Store) EntryMove(ctx context.Context, move relay.Move) (err error) {
	w := &entryMove{Move: move}
	if move.Answer != nil {
		w.answer = *move.Answer
	}
	if move.Request != nil {
		w.request = *move.Request
	}
	switch size := len(w.answer.Body) + len(w.request.Body); {
	case move.Audit != nil:
		// An operator's move is rare, and would make every batch's statement longer.
		moved := moveEntries([]*entryMove{w})
		err = s.primary.write(ctx, audited(moved, *move.Audit).into(&w.applied))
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

// The join is written so that only one plan can serve it: the moves in their
// order, each looked up by primary key. With "=", a plan made on an empty
// ledger reads a whole index and locks rows in that order.
var moveEntriesSQL = overRows(`
	UPDATE {schema}.waybill_ledger e SET
		state = m.state, code = m.code, outcome = m.outcome, reason = m.reason, settled_by = m.settled_by,
		updated_at = m.now, postponed = 0,
		attempts = e.attempts + (m.state = 'SENT')::integer - (m.unsent <> 0 AND e.state = 'SENT')::integer,
		async = e.async OR m.make_async,
		answer_status = CASE WHEN m.answered THEN m.status END,
		answer_header = m.answer_header, answer_body = m.answer_body, answer_too_large = m.too_large,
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
		FROM (SELECT clock_timestamp() AS now) clock,
			unnest($1::bigint[], $2::text[], $3::bigint[], $4::text[], $5::boolean[],
				$6::text[], $7::text[], $8::text[], $9::text[], $10::bigint[], $11::bigint[], $12::bigint[], $13::boolean[],
				$14::boolean[], $15::bigint[], $16::bytea[], $17::bytea[], $18::boolean[],
				$19::boolean[], $20::bytea[], $21::bytea[], $22::boolean[], $23::text[], $24::bigint[])
			AS w (seq, guid, attempt, from_states, after_resolve,
				state, code, reason, settled_by, to_deadline, to_end, next_in, make_async,
				answered, status, answer_header, answer_body, too_large,
				replaces, request_header, request_body, drop_body, outcome, unsent)
	) m
	WHERE e.seq = ANY (ARRAY[m.seq])
		AND (e.guid = m.guid AND e.attempts = m.attempt
			AND e.state <> 'DONE' AND e.state = ANY (string_to_array(m.from_states, ' '))
			AND (m.unsent = 0 OR e.sent_at = timestamptz 'epoch' + m.unsent * interval '1 microsecond')
			AND (NOT m.after_resolve OR e.resolve_after <= m.now)) IS TRUE
	RETURNING e.seq`)

// moveEntries takes at most one move for each entry.
func moveEntries(moves []*entryMove) statement {
	slices.SortFunc(moves, func(a, b *entryMove) int { return cmp.Compare(a.Seq, b.Seq) })
	bySeq := make(map[int64]*entryMove, len(moves))
	for _, m := range moves {
		m.applied = false
		bySeq[m.Seq] = m
	}
	return moveEntriesSQL.query(len(moves), moveArgs(moves)).each(func(row pgx.Rows) error {
		var seq int64
		if err := row.Scan(&seq); err != nil {
			return err
		}
		bySeq[seq].applied = true
		return nil
	})
}

func moveArgs(moves []*entryMove) []any {
	return []any{
		argument(moves, func(m *entryMove) int64 { return m.Seq }),
		argument(moves, func(m *entryMove) string { return string(m.GUID) }),
		argument(moves, func(m *entryMove) int64 { return int64(m.Attempt) }),
		argument(moves, func(m *entryMove) string { return strings.Join(column(m.From, printable), " ") }),
		argument(moves, func(m *entryMove) bool { return m.AfterResolve }),

		argument(moves, func(m *entryMove) string { return string(m.To) }),
		argument(moves, func(m *entryMove) string { return printable(m.Code) }),
		argument(moves, func(m *entryMove) string { return printable(m.Reason) }),
		argument(moves, func(m *entryMove) string { return string(m.SettledBy) }),
		argument(moves, func(m *entryMove) windowSpan { return toDeadline(m.Window) }),
		argument(moves, func(m *entryMove) windowSpan { return toEnd(m.Window) }),
		argument(moves, func(m *entryMove) int64 { return m.NextIn.Microseconds() }),
		argument(moves, func(m *entryMove) bool { return m.MakeAsync }),

		argument(moves, func(m *entryMove) bool { return m.Answer != nil }),
		argument(moves, func(m *entryMove) int64 { return int64(m.answer.Status) }),
		argument(moves, func(m *entryMove) []byte { return m.answer.Header.Encode() }),
		argument(moves, func(m *entryMove) []byte { return m.answer.Body }),
		argument(moves, func(m *entryMove) bool { return m.answer.TooLarge }),

		argument(moves, func(m *entryMove) bool { return m.Request != nil }),
		argument(moves, func(m *entryMove) []byte { return m.request.Header.Encode() }),
		argument(moves, func(m *entryMove) []byte { return m.request.Body }),
		argument(moves, func(m *entryMove) bool { return m.DropBody }),
		argument(moves, func(m *entryMove) string { return string(m.Class) }),
		argument(moves, func(m *entryMove) int64 { return max(m.Unsent.UnixMicro(), 0) }),
	}
}

// EntryPostpone implements [relay.Store].
func (s *Store) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	return s.changeUnlessLocked(ctx, query(`
		UPDATE {schema}.waybill_ledger SET next_at = clock_timestamp() + $5::interval, reason = $6::text, postponed = postponed + 1,
			steps = CASE WHEN $6::text IN (reason, '') OR jsonb_array_length(steps) >= $7::bigint THEN steps
				ELSE steps || `+step("clock_timestamp()", "state", "attempts", "$6::text")+` END
		WHERE seq = $1::bigint AND (guid = $2::text AND state = $3::text AND attempts = $4::bigint) IS TRUE`,
		p.Seq, string(p.GUID), string(p.State), p.Attempt, p.For, printable(p.Reason), relay.MaxNotes))
}

// EntryReplied implements [relay.Store].
func (s *Store) EntryReplied(ctx context.Context, guid relay.GUID, seq int64, note string) error {
	err := s.changeUnlessLocked(ctx, query(`
		UPDATE {schema}.waybill_ledger e SET
			reply = 'SENT',
			reason = CASE WHEN postponed > 0 THEN '' ELSE reason END,
			steps = `+withStep("clock_timestamp()", "e.state", "e.attempts", "$3::text")+`
		WHERE seq = $1::bigint AND (guid = $2::text AND reply = 'PENDING') IS TRUE`, seq, string(guid), printable(note)))
	if errors.Is(err, relay.ErrStale) {
		return nil // a repeat, or a locked entry, whose reply stays due
	}
	return err
}

// change runs one statement, and returns none if that changed no row.
func (s *Store) change(ctx context.Context, none error, change statement) error {
	var count int
	if err := s.primary.write(ctx, change.counted(&count)); err != nil {
		return err
	}
	if count == 0 {
		return none
	}
	return nil
}
