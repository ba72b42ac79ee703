package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

// insertTries covers a GUID's entry being purged between the insert that it
// stops and the statement that reads it.
const insertTries = 4

type entryInsert struct {
	entry  relay.Entry
	fields *schema.StoredFields
	window relay.Window
	tried  bool

	stored   relay.Entry // Seq is zero if there is neither an insert nor an earlier entry
	inserted bool
}

// EntryInsert implements [relay.Store].
func (s *Store) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	if entry.State == relay.Done {
		return relay.Entry{}, false, errors.New("a ledger entry cannot begin as DONE")
	}
	w := &entryInsert{window: window, entry: schema.AsInserted(entry)}
	w.fields = schema.StoreFields(w.entry.Fields, w.entry.Sealed.Fields)
	// The entry that is returned must read as the one that is stored.
	w.entry.Code, w.entry.Reason = relay.Code(printable(entry.Code)), printable(entry.Reason)
	for range insertTries {
		if err := s.submitLedger(ctx, ledgerWrite{insert: w}, len(entry.Request.Body)); err != nil {
			return relay.Entry{}, false, err
		}
		if w.stored.Seq != 0 {
			return w.stored, w.inserted, nil
		}
	}
	return relay.Entry{}, false, errors.New("the GUID's ledger entry was purged each time it was read: try again")
}

var (
	givenColumns = column.Within(func(w *entryInsert) *relay.Entry { return &w.entry },
		slices.Concat(schema.Entry, schema.EntryRequest).Given()...)
	indexedColumns = slices.Concat(givenColumns, column.Within(func(w *entryInsert) *schema.StoredFields { return w.fields }, schema.Fields...))
	spanColumns    = column.Within(func(w *entryInsert) *relay.Window { return &w.window }, windowSpans...)
	// insertedEntries have what the database has added to an entry, and the GUID to tell which.
	insertedEntries = reading(schema.Entry.Pick("guid", "seq"), schema.EntryTimes)

	// A batch without fields is spared their columns and their index.
	insertEntriesSQL = overRows(insertText(givenColumns), slices.Concat(givenColumns, spanColumns))
	insertIndexedSQL = overRows(`WITH inserted AS (`+insertText(indexedColumns)+`, field_keys), `+indexInserted+`
		SELECT `+insertedEntries.list.Join(quotedName)+` FROM inserted`, slices.Concat(indexedColumns, spanColumns))

	// earlierEntriesSQL is a statement of its own so that it sees the commits for
	// which the insert has waited. It leaves out the rows of this transaction.
	earlierEntriesSQL = answeredEntries.selected + `FROM {schema}.waybill_ledger
		WHERE guid = ANY ($1::text[]) AND xmin IS DISTINCT FROM pg_current_xact_id_if_assigned()::xid`
)

// insertText is for [overRows], and ends in the columns of insertedEntries.
func insertText(given column.List[entryInsert]) string {
	unfenced, times := given.Without("method"), schema.EntryTimes.Join(quotedName) // see fenceIf
	return `
		INSERT INTO {schema}.waybill_ledger (` + unfenced.Join(quotedName) + `, ` + times + `, method, fenced_method, steps)
		SELECT ` + unfenced.Join(func(c column.Spec) string { return stored(c, quotedName(c)) }) + `, ` + times + `,
			CASE WHEN NOT request_sealed THEN method END, CASE WHEN request_sealed THEN method END,
			CASE reason WHEN '' THEN '[]' ELSE ` + step("now", "state", "attempts", "reason") + ` END
		FROM (
			SELECT w.*, now AS created_at, now AS updated_at,
				coalesce(CASE state WHEN 'SENT' THEN deadline WHEN 'UNKNOWN' THEN resolve_after END, now) AS next_at
			FROM (SELECT w.*, clock.now, ` + windowColumns + ` FROM (SELECT clock_timestamp() AS now) clock, {rows}) w
		) w
		ON CONFLICT (guid) DO NOTHING
		RETURNING ` + insertedEntries.list.Join(quotedName)
}

// insertEntries sends the first write of each GUID. The others get its result
// as the entry that has claimed the GUID.
func insertEntries(writes []*entryInsert) []statement {
	byGUID := make(map[relay.GUID][]*entryInsert, len(writes))
	firsts := make([]*entryInsert, 0, len(writes))
	for _, w := range writes {
		w.stored, w.inserted = relay.Entry{}, false
		if byGUID[w.entry.GUID] == nil {
			firsts = append(firsts, w)
		}
		byGUID[w.entry.GUID] = append(byGUID[w.entry.GUID], w)
	}
	slices.SortFunc(firsts, func(a, b *entryInsert) int { return cmp.Compare(a.entry.GUID, b.entry.GUID) })

	sql := &insertEntriesSQL
	if slices.ContainsFunc(firsts, func(w *entryInsert) bool { return w.fields != nil }) {
		sql = &insertIndexedSQL
	}
	insert := insertedEntries.each(sql.query(firsts), func(got *relay.Entry) {
		first, others := byGUID[got.GUID][0], byGUID[got.GUID][1:]
		e := first.entry
		e.Seq, e.CreatedAt, e.UpdatedAt, e.Now = got.Seq, got.CreatedAt, got.UpdatedAt, got.CreatedAt
		e.SentAt, e.Deadline, e.ResolveAfter, e.NextAt = got.SentAt, got.Deadline, got.ResolveAfter, got.NextAt
		first.stored, first.inserted = e, true
		e.Request.Header, e.Request.Body = nil, nil
		giveEarlier(others, e)
	})
	if len(writes) == 1 && !writes[0].tried {
		// Alone, a new GUID need not wait for this read. A resend comes round again.
		writes[0].tried = true
		return []statement{insert}
	}
	guids := mapped(firsts, func(w *entryInsert) string { return string(w.entry.GUID) })
	earlier := answeredEntries.each(query(earlierEntriesSQL, guids), func(e *relay.Entry) { giveEarlier(byGUID[e.GUID], *e) })
	return []statement{insert, earlier}
}

// giveEarlier gives each write a copy of the entry that came first, which its caller may change.
func giveEarlier(writes []*entryInsert, earlier relay.Entry) {
	for _, w := range writes {
		w.stored = earlier
		w.stored.Routing, w.stored.Answer = groupcommit.Clone(earlier.Routing), groupcommit.Clone(earlier.Answer)
		if a := w.stored.Answer; a != nil {
			a.Header, a.Body = relay.DecodeHeader(a.Header.Encode()), slices.Clone(a.Body)
		}
	}
}
