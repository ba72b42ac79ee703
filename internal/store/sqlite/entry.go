package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/relay"
)

// entryClass is the SQL for [relay.Entry.Class]. An earlier release stored none.
const entryClass = `CASE WHEN state <> 'DONE' OR outcome <> '' THEN outcome
	WHEN status IS NULL THEN 'cancelled' WHEN code = 'B200' THEN 'declined' ELSE 'executed' END`

const (
	entryColumns = `seq, guid, target, caller, fingerprint, state, code, reason, attempts, async, method, path,
		created_at, updated_at, sent_at, deadline, resolve_after, next_at, postponed, settled_by, ` + entryClass + `,
		status, too_large, routing, reply`
	selectEntries = `SELECT ` + entryColumns + ` FROM entry`
)

func scanEntry(r *row) relay.Entry {
	e := relay.Entry{
		Seq: r.int64(), GUID: relay.GUID(r.text()), Target: relay.TargetName(r.text()), Caller: relay.Caller(r.text()),
		Fingerprint: r.hash(), State: relay.State(r.text()), Code: relay.Code(r.text()), Reason: r.text(),
		Attempts: r.int(), Async: r.bool(), Request: relay.Request{Method: r.text(), Path: r.text()},
		CreatedAt: r.time(), UpdatedAt: r.time(), SentAt: r.time(), Deadline: r.time(), ResolveAfter: r.time(), NextAt: r.time(),
		Postponed: r.int(), SettledBy: relay.Settler(r.text()), Class: relay.Class(r.text()), Now: r.conn.now.time(),
	}
	answered := !r.null()
	if status, tooLarge := r.int(), r.bool(); answered {
		e.Answer = &relay.Answer{Status: status, TooLarge: tooLarge}
	}
	if routed, reply := fromJSON[*relay.Routing](r), relay.ReplyState(r.text()); routed != nil {
		routed.Reply = reply
		e.Routing = routed
	}
	return e
}

// scanContent reads a header and a body.
func scanContent(r *row) (relay.Header, []byte) {
	return relay.DecodeHeader(r.bytes()), r.bytes()
}

// scanAnswered reads an entry followed by its answer's content.
func scanAnswered(r *row) relay.Entry {
	e := scanEntry(r)
	if header, body := scanContent(r); e.Answer != nil {
		e.Answer.Header, e.Answer.Body = header, body
	}
	return e
}

// EntryGet implements relay.Store.
func (s *Store) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	found, err := readList(ctx, s, func(r *row) relay.Entry {
		e := scanAnswered(r)
		e.Request.Header, e.Request.Body = scanContent(r)
		return e
	}, `SELECT `+entryColumns+`, a.header, a.body, r.header, r.body
		FROM entry LEFT JOIN entry_answer AS a USING (seq) LEFT JOIN entry_request AS r USING (seq) WHERE guid = ?`, guid)
	if err != nil {
		return relay.Entry{}, err
	}
	if len(found) == 0 {
		return relay.Entry{}, relay.ErrNotFound
	}
	return found[0], nil
}

// EntrySteps implements relay.Store.
func (s *Store) EntrySteps(ctx context.Context, seq int64) ([]relay.Step, error) {
	return readList(ctx, s, func(r *row) relay.Step {
		return relay.Step{At: r.time(), State: relay.State(r.text()), Attempt: r.int(), Reason: r.text()}
	}, `SELECT at, state, attempt, reason FROM entry_step WHERE seq = ? ORDER BY number`, seq)
}

// addStep extends an entry's history, and keeps it within its bound.
func (c *conn) addStep(seq int64, state relay.State, attempt int, reason string) {
	number := c.number(`SELECT max(number) FROM entry_step WHERE seq = ?`, seq) + 1
	c.exec(`INSERT INTO entry_step (seq, number, at, state, attempt, reason) VALUES (?, ?, ?, ?, ?, ?)`,
		seq, number, c.now, state, attempt, reason)
	if number > relay.MaxSteps {
		c.exec(`DELETE FROM entry_step WHERE seq = ? AND number <= ?`, seq, number-relay.MaxSteps)
	}
}
