package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/relay"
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
		err = s.primary.write(ctx, moving(w).auditing(*move.Audit).selecting("count(*) > 0").into(&w.applied))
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

// moveEntries takes at most one move for each entry.
func moveEntries(moves []*entryMove) statement {
	slices.SortFunc(moves, func(a, b *entryMove) int { return cmp.Compare(a.Seq, b.Seq) })
	bySeq := make(map[int64]*entryMove, len(moves))
	plain := true
	for _, m := range moves {
		m.applied, plain = false, plain && schema.IsPlainEnd(&m.Move)
		bySeq[m.Seq] = m
	}
	var move statement
	if plain {
		move = endPlainlySQL.query(moves)
	} else {
		move = moving(moves...).selecting("seq")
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
