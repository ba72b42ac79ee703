package folder

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/waybill/waybill/client/wire"
)

const (
	// maxRemembered is how many messages an Inbox knows again, and can take back.
	maxRemembered = 1_000_000
	// repeatsWithin is how long an id stands for the same message. A hub keeps a message for at least a
	// day, and frees its id later. Then next month's file with the same bytes comes under the same id.
	repeatsWithin = 24 * time.Hour
)

// fate is what became of a message.
type fate string

const (
	placing  fate = "placing" // it is whole in the state's folder, or has just left it for its name
	saved    fate = "saved"
	infected fate = "infected"
	held     fate = "held" // the gate may yet let it through
	gone     fate = "gone" // it was erased, or has expired
)

// received is the record of a message.
type received struct {
	id      wire.MessageID
	fate    fate
	partner string
	kind    string
	// at is the time of its offer, in Unix seconds.
	at int64
	// name is its file's. replaced says that the name has since gone to a later message.
	name     string
	replaced bool
	Content
}

// repeats reports whether an offer has come too soon to be of a new message with the same bytes.
func (r *received) repeats(o *offer) bool {
	return o.Time.Before(time.Unix(r.at, 0).Add(repeatsWithin))
}

const receivedTables = `
CREATE TABLE message (
	id TEXT NOT NULL UNIQUE, fate TEXT NOT NULL, partner TEXT NOT NULL, type TEXT NOT NULL, at INTEGER NOT NULL,
	name TEXT NOT NULL, replaced INTEGER NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL
);
CREATE INDEX message_by_name ON message (name) WHERE fate = 'saved' AND NOT replaced;
CREATE INDEX message_placing ON message (id) WHERE fate = 'placing';
CREATE TABLE pending (id TEXT NOT NULL UNIQUE, offer TEXT NOT NULL)`

// columns are in the table's order.
func (r *received) columns() []any {
	return []any{&r.id, &r.fate, &r.partner, &r.kind, &r.at, &r.name, &r.replaced, &r.Size, &r.SHA256}
}

// receivedMessages is an Inbox's view of its state.
type receivedMessages struct {
	*state
	limit int
}

func (m receivedMessages) where(condition string, args ...any) ([]received, error) {
	return readAll(m.state, func(rows *sql.Rows) (r received, err error) {
		err = rows.Scan(r.columns()...)
		return r, err
	}, `SELECT * FROM message WHERE `+condition, args...)
}

// get returns a record without a fate for a message that is not known.
func (m receivedMessages) get(id wire.MessageID) (received, error) {
	found, err := m.where(`id = ?`, id)
	if len(found) == 0 {
		return received{}, err
	}
	return found[0], nil
}

// put replaces a message's record, and forgets the oldest beyond the limit.
func (m receivedMessages) put(r *received) error {
	return m.writeAll(func(exec execFunc) {
		if r.fate == saved {
			exec(`UPDATE message SET replaced = 1 WHERE name = ? AND fate = 'saved' AND NOT replaced`, r.name)
		}
		exec(`INSERT INTO message VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (id)
			DO UPDATE SET (fate, partner, type, at, name, replaced, size, sha256) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9),
				rowid = iif(at = ?5, rowid, (SELECT max(rowid) + 1 FROM message))`, r.columns()...)
		exec(`DELETE FROM message WHERE rowid <= (SELECT max(rowid) FROM message) - ?`, m.limit)
	})
}

func (m receivedMessages) forget(id wire.MessageID) error {
	return m.write(`DELETE FROM message WHERE id = ?`, id)
}

// pending returns the offers that must be taken up again although their source may have gone past them, the oldest first.
func (m receivedMessages) pending() ([]*pendingOffer, error) {
	return readAll(m.state, func(rows *sql.Rows) (*pendingOffer, error) {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		var p pendingOffer
		return &p, json.Unmarshal(text, &p.offer)
	}, `SELECT offer FROM pending ORDER BY rowid`)
}

func (m receivedMessages) addPending(o *offer) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return m.write(`REPLACE INTO pending VALUES (?, ?)`, o.ID, string(text))
}

// endPending also notes when a message was confirmed, unless that is zero: until then the hub lists it.
func (m receivedMessages) endPending(id wire.MessageID, confirmed time.Time) error {
	return m.writeAll(func(exec execFunc) {
		exec(`DELETE FROM pending WHERE id = ?`, id)
		exec(`UPDATE message SET at = max(at, ?) WHERE id = ?`, confirmed.Unix(), id)
	})
}
