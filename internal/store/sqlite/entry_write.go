package sqlite

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// attemptTimes are the times that a window gives: all zero for the zero Window.
type attemptTimes struct{ sentAt, deadline, resolveAfter instant }

func (c *conn) apply(window relay.Window) attemptTimes {
	if window == (relay.Window{}) {
		return attemptTimes{}
	}
	deadline := c.now.add(window.Timeout)
	return attemptTimes{c.now, deadline, deadline.add(window.Processing)}
}

// nextAt returns when an entry that comes to a state is looked at again. It is
// zero where that is a time of the attempt, and times has none.
func (c *conn) nextAt(state relay.State, times attemptTimes, nextIn time.Duration) instant {
	switch state {
	case relay.Sent:
		return times.deadline
	case relay.Unknown:
		return times.resolveAfter
	default:
		return c.now.add(nextIn)
	}
}

// EntryInsert implements relay.Store. A resend goes through the writer too:
// that spares each new GUID a read beforehand, and a batch that writes nothing
// does not wait for the disk.
func (s *Store) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	if entry.State == relay.Done {
		return relay.Entry{}, false, errors.New("a ledger entry cannot start as DONE")
	}
	entry.Routing = clone(entry.Routing)
	header := entry.Request.Header.Encode()
	var stored relay.Entry
	var inserted bool
	err := s.write(ctx, func(c *conn) error {
		seq := c.number(`SELECT seq FROM entry WHERE guid = ?`, entry.GUID)
		if inserted = seq == 0; inserted {
			stored = c.insertEntry(&entry, header, window)
			return nil
		}
		for r := range c.rows(`SELECT `+entryColumns+`, header, body
			FROM entry LEFT JOIN entry_answer USING (seq) WHERE seq = ?`, seq) {
			stored = scanAnswered(r)
		}
		return nil
	})
	if err != nil {
		return relay.Entry{}, false, err
	}
	return stored, inserted, nil
}

// highestEntry is the highest number ever given, in a query of entry_tally.
const highestEntry = `max(highest_purged, coalesce((SELECT max(seq) FROM entry), 0))`

func (c *conn) insertEntry(e *relay.Entry, header []byte, window relay.Window) relay.Entry {
	times := c.apply(window)
	nextAt := c.nextAt(e.State, times, 0)
	var routed []byte
	if e.Routing != nil {
		routed = toJSON(c, e.Routing)
	}
	seq := c.insert(`INSERT INTO entry (seq, guid, target, caller, fingerprint, state, code, reason, attempts, async, method, path,
			created_at, updated_at, sent_at, deadline, resolve_after, next_at, routing)
		VALUES ((SELECT `+highestEntry+` + 1 FROM entry_tally), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		string(e.GUID), string(e.Target), string(e.Caller), e.Fingerprint[:], string(e.State), string(e.Code), e.Reason,
		e.Attempts, e.Async, e.Request.Method, e.Request.Path,
		c.now, c.now, times.sentAt, times.deadline, times.resolveAfter, nextAt, routed)
	c.exec(`INSERT INTO entry_request (seq, header, body) VALUES (?, ?, ?)`, seq, header, e.Request.Body)
	if e.Reason != "" {
		c.addStep(seq, e.State, e.Attempts, e.Reason)
	}
	now := c.now.time()
	return relay.Entry{
		Seq: seq, GUID: e.GUID, Target: e.Target, Caller: e.Caller, Fingerprint: e.Fingerprint, State: e.State, Code: e.Code,
		Reason: e.Reason, Attempts: e.Attempts, Async: e.Async, Request: e.Request, Routing: e.Routing,
		CreatedAt: now, UpdatedAt: now, SentAt: times.sentAt.time(), Deadline: times.deadline.time(),
		ResolveAfter: times.resolveAfter.time(), NextAt: nextAt.time(), Now: now,
	}
}

// moveEntry holds a move's guard. A time that is NULL stays as it was.
const moveEntry = `UPDATE entry SET
		state = ?, code = ?, outcome = ?, reason = ?, settled_by = ?, status = ?, too_large = ?, attempts = ? - (? AND state = 'SENT'),
		updated_at = ?, postponed = 0, async = async OR ?,
		sent_at = coalesce(?, sent_at), deadline = coalesce(?, deadline), resolve_after = coalesce(?, resolve_after),
		next_at = coalesce(?, iif(?, deadline, resolve_after)),
		reply = iif(? AND routing IS NOT NULL, 'PENDING', reply)
	WHERE seq = ? AND guid = ? AND attempts = ? AND state <> 'DONE' AND instr(?, state)
		AND (NOT ? OR resolve_after <= ?) AND sent_at = coalesce(?, sent_at)`

// EntryMove implements relay.Store.
func (s *Store) EntryMove(ctx context.Context, move relay.Move) error {
	move.Answer, move.Request, move.Audit = clone(move.Answer), clone(move.Request), clone(move.Audit)
	from := stateNames(move.From)
	attempts := move.Attempt
	if move.To == relay.Sent {
		attempts++
	}
	var status *int
	var tooLarge bool
	var answerHeader, requestHeader []byte
	if answer := move.Answer; answer != nil {
		status, tooLarge, answerHeader = &answer.Status, answer.TooLarge, answer.Header.Encode()
	}
	if move.Request != nil {
		requestHeader = move.Request.Header.Encode()
	}
	return s.write(ctx, func(c *conn) error {
		times := c.apply(move.Window)
		moved := c.exec(moveEntry,
			string(move.To), string(move.Code), string(move.Class), move.Reason, string(move.SettledBy), status, tooLarge, attempts, !move.Unsent.IsZero(),
			c.now, move.MakeAsync,
			times.sentAt.orNull(), times.deadline.orNull(), times.resolveAfter.orNull(),
			c.nextAt(move.To, times, move.NextIn).orNull(), move.To == relay.Sent,
			move.To == relay.Done,
			move.Seq, string(move.GUID), move.Attempt, from, move.AfterResolve, c.now, instantOf(move.Unsent).orNull())
		if moved == 0 {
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
		if move.DropBody {
			c.exec(`UPDATE entry_request SET body = NULL WHERE seq = ?`, move.Seq)
		}
		if move.Reason != "" {
			c.addStep(move.Seq, move.To, attempts, move.Reason)
		}
		c.audit(move.Audit)
		return nil
	})
}

// stateNames lists states for instr. No state's name is part of another's.
func stateNames(states []relay.State) string {
	var names strings.Builder
	for _, state := range states {
		names.WriteString(string(state))
		names.WriteByte(' ')
	}
	return names.String()
}

// EntryPostpone implements relay.Store.
func (s *Store) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	return s.write(ctx, func(c *conn) error {
		noted := c.number(`SELECT ?1 NOT IN (reason, '') AND (SELECT count(*) FROM entry_step WHERE seq = ?2) < ?3
			FROM entry WHERE seq = ?2`, p.Reason, p.Seq, relay.MaxNotes) == 1
		if c.exec(`UPDATE entry SET next_at = ?, reason = ?, postponed = postponed + 1
			WHERE seq = ? AND guid = ? AND state = ? AND attempts = ?`,
			c.now.add(p.For), p.Reason, p.Seq, p.GUID, p.State, p.Attempt) == 0 {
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
