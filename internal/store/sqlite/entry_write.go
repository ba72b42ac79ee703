package sqlite

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

// attemptTimes are the times of an entry that comes to a state. Those of the attempt
// are zero for the zero Window, and so is nextAt where it is one of them.
type attemptTimes struct{ sentAt, deadline, resolveAfter, nextAt instant }

func (c *conn) times(state relay.State, window relay.Window, nextIn time.Duration) (t attemptTimes) {
	if window != (relay.Window{}) {
		t.sentAt, t.deadline = c.now, c.now.add(window.Timeout)
		t.resolveAfter = t.deadline.add(window.Processing)
	}
	switch state {
	case relay.Sent:
		t.nextAt = t.deadline
	case relay.Unknown:
		t.nextAt = t.resolveAfter
	default:
		t.nextAt = c.now.add(nextIn)
	}
	return t
}

// timedMove is a move, and the times that it gives its entry.
type timedMove struct {
	relay.Move
	attemptTimes
}

// moveEntry holds a move's guard. A time that the move does not give stays as it
// was. Its own arguments are the new number of attempts, twice whether the move replaces the
// request, and whether it is to SENT and to DONE. instr can test the state because no
// state's name is part of another's.
var moveEntry = writing(`UPDATE entry SET {assignments},
		status = @status, too_large = @too_large IS TRUE, attempts = ? - (@unsent <> 0 AND state = 'SENT'),
		answer_sealed = @sealed AND @status IS NOT NULL, request_sealed = iif(?, @sealed, request_sealed), partial = iif(?, @partial, partial),
		updated_at = @now, postponed = 0, denied = 0, async = async OR @make_async, was_unknown = was_unknown OR state = 'UNKNOWN',
		reversal = coalesce(nullif(@to_reversal, 'keep'), reversal),
		sent_at = coalesce(nullif(@sent_at, 0), sent_at),
		deadline = coalesce(nullif(@deadline, 0), deadline),
		resolve_after = coalesce(nullif(@resolve_after, 0), resolve_after),
		next_at = coalesce(nullif(@next_at, 0), iif(?, deadline, resolve_after)),
		reply = iif(? AND routing IS NOT NULL, 'PENDING', reply)
	WHERE seq = @seq AND guid = @guid AND attempts = @attempt AND state <> 'DONE' AND instr(@from_states, state)
		AND (reversal = @from_reversal OR @from_reversal = '' AND reversal <> 'begun')
		AND (NOT @after_resolve OR resolve_after <= @now) AND sent_at = coalesce(nullif(@unsent, 0), sent_at)
		AND @from_resolve_after IN (0, resolve_after)`,
	column.Within(moveOf, schema.MoveSets...),
	append(column.Within(moveOf, schema.Move...),
		column.Time("from_resolve_after", func(m *timedMove) *time.Time { return &m.ResolveAfter }),
		column.Int("sent_at", func(m *timedMove) *instant { return &m.sentAt }),
		column.Int("deadline", func(m *timedMove) *instant { return &m.deadline }),
		column.Int("resolve_after", func(m *timedMove) *instant { return &m.resolveAfter }),
		column.Int("next_at", func(m *timedMove) *instant { return &m.nextAt }),
	)...)

// endPlainly is what remains of moveEntry for a [schema.PlainEnd].
var endPlainly = writing(`UPDATE entry SET state = 'DONE', code = @code, outcome = @outcome, reason = '', settled_by = '',
		status = @status, too_large = @too_large, answer_sealed = @sealed, updated_at = @now, next_at = @now, postponed = 0, denied = 0,
		reply = iif(routing IS NOT NULL, 'PENDING', reply)
	WHERE seq = @seq AND guid = @guid AND attempts = @attempt AND state = 'SENT'`, schema.PlainEnd)

// move reports whether the guard has held.
func (c *conn) move(m *timedMove, attempts int) bool {
	if schema.IsPlainEnd(&m.Move) {
		return endPlainly.exec(c, &m.Move) > 0
	}
	m.attemptTimes = c.times(m.To, m.Window, m.NextIn)
	return moveEntry.exec(c, m, attempts, m.Request != nil, m.Request != nil, m.To == relay.Sent, m.To == relay.Done) > 0
}

func moveOf(m *timedMove) *relay.Move { return &m.Move }

// EntryMove implements relay.Store.
func (s *Store) EntryMove(ctx context.Context, given relay.Move) error {
	move := &timedMove{Move: given}
	move.Answer, move.Request, move.Audit = groupcommit.Clone(move.Answer), groupcommit.Clone(move.Request), groupcommit.Clone(move.Audit)
	move.From, move.Reversal, move.Event = slices.Clone(move.From), groupcommit.Clone(move.Reversal), groupcommit.Clone(move.Event)
	attempts := move.Attempt
	if move.To == relay.Sent {
		attempts++
	}
	// Headers are encoded here, where no other write waits for that.
	var answerHeader, requestHeader []byte
	if move.Answer != nil {
		answerHeader = move.Answer.Header.Encode()
	}
	if move.Request != nil {
		requestHeader = move.Request.Header.Encode()
	}
	fields := schema.StoreFields(move.Fields, move.SealedFields)
	return s.write(ctx, func(c *conn) error {
		if !c.move(move, attempts) {
			return relay.ErrStale
		}
		if move.Answer != nil {
			c.exec(`REPLACE INTO entry_answer (seq, header, body) VALUES (?, ?, ?)`, move.Seq, answerHeader, move.Answer.Body)
		} else {
			c.exec(`DELETE FROM entry_answer WHERE seq = ?`, move.Seq)
		}
		if move.Request != nil {
			c.exec(`UPDATE entry_request SET header = ?, body = ? WHERE seq = ?`, requestHeader, move.Request.Body, move.Seq)
		}
		if fields != nil {
			c.replaceFields(move.Seq, fields)
		}
		if move.DropBody {
			c.exec(`UPDATE entry_request SET body = NULL WHERE seq = ?`, move.Seq)
		}
		if move.Reason != "" {
			c.addStep(move.Seq, move.To, attempts, move.Reason)
		}
		c.audit(move.Audit)
		c.announce(move.Event)
		return nil
	})
}

// EntryPostpone implements relay.Store.
func (s *Store) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	return s.write(ctx, func(c *conn) error {
		noted := c.number(`SELECT ?1 NOT IN (reason, '') AND (SELECT count(*) FROM entry_step WHERE seq = ?2) < ?3
			FROM entry WHERE seq = ?2`, p.Reason, p.Seq, relay.MaxNotes) == 1
		if c.exec(`UPDATE entry SET next_at = ?, reason = ?, postponed = postponed + 1, denied = ?,
				resolve_after = iif(?, max(resolve_after, ?), resolve_after)
			WHERE seq = ? AND guid = ? AND state = ? AND attempts = ? AND (reversal = 'begun') = ? AND (NOT ? OR next_at <= ?)`,
			c.now.add(p.For), p.Reason, p.Denied, p.Hold > 0, c.now.add(p.Hold), p.Seq, p.GUID, p.State, p.Attempt, p.Reversing, p.Due, c.now) == 0 {
			return relay.ErrStale
		}
		if noted {
			c.addStep(p.Seq, p.State, p.Attempt, p.Reason)
		}
		return nil
	})
}

// EntryReplied implements relay.Store.
func (s *Store) EntryReplied(ctx context.Context, guid relay.GUID, seq int64, note string) error {
	return s.write(ctx, func(c *conn) error {
		if c.exec(`UPDATE entry SET reply = 'SENT', reason = iif(postponed > 0, '', reason)
			WHERE seq = ? AND guid = ? AND reply = 'PENDING'`, seq, guid) > 0 {
			c.addStep(seq, relay.Done, int(c.number(`SELECT attempts FROM entry WHERE seq = ?`, seq)), note)
		}
		return nil
	})
}
