package sqlite

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// highestEntry is the highest number ever given, in a query of entry_tally.
const highestEntry = `max(highest_purged, coalesce((SELECT max(seq) FROM entry), 0))`

// newEntry is a row that is inserted.
type newEntry struct {
	relay.Entry
	fields *schema.StoredFields
}

const insertEntryText = `INSERT INTO entry (seq, {columns}) VALUES ((SELECT ` + highestEntry + ` + 1 FROM entry_tally), {values})`

var (
	newEntryColumns  = column.Within(func(e *newEntry) *relay.Entry { return &e.Entry }, slices.Concat(schema.Entry.Given(), schema.EntryTimes)...)
	insertEntry      = writing(insertEntryText, newEntryColumns)
	insertWithFields = writing(insertEntryText,
		slices.Concat(newEntryColumns, column.Within(func(e *newEntry) *schema.StoredFields { return e.fields }, schema.Fields...)))
)

// insertEntry gives the entry its Seq.
func (c *conn) insertEntry(e *newEntry) {
	if e.fields == nil {
		insertEntry.exec(c, e)
		e.Seq = c.lastInserted
		return
	}
	insertWithFields.exec(c, e)
	e.Seq = c.lastInserted
	c.index(e.Seq, e.fields.Keys)
}

// EntryInsert implements relay.Store. A resend goes through the writer too:
// that spares each new GUID a read beforehand, and a batch that writes nothing
// does not wait for the disk.
func (s *Store) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	if entry.State == relay.Done {
		return relay.Entry{}, false, errors.New("a ledger entry cannot start as DONE")
	}
	fresh, header := newEntry{Entry: schema.AsInserted(entry)}, entry.Request.Header.Encode()
	fresh.fields = schema.StoreFields(fresh.Fields, fresh.Sealed.Fields)
	stored, err := writeResult(ctx, s, func(c *conn) (*relay.Entry, error) {
		if seq := c.number(`SELECT seq FROM entry WHERE guid = ?`, fresh.GUID); seq != 0 {
			return answeredEntries.first(c, `FROM entry LEFT JOIN entry_answer USING (seq) WHERE seq = ?`, seq), nil
		}
		now, t := c.now.time(), c.times(fresh.State, window, 0)
		fresh.CreatedAt, fresh.UpdatedAt, fresh.Now = now, now, now
		fresh.SentAt, fresh.Deadline = t.sentAt.time(), t.deadline.time()
		fresh.ResolveAfter, fresh.NextAt = t.resolveAfter.time(), t.nextAt.time()
		c.insertEntry(&fresh)
		c.exec(`INSERT INTO entry_request (seq, header, body) VALUES (?, ?, ?)`, fresh.Seq, header, fresh.Request.Body)
		if fresh.Reason != "" {
			c.addStep(fresh.Seq, fresh.State, fresh.Attempts, fresh.Reason)
		}
		return &fresh.Entry, nil
	})
	if err != nil {
		return relay.Entry{}, false, err
	}
	return *stored, stored == &fresh.Entry, nil
}
