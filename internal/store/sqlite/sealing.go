package sqlite

import (
	"context"
	"slices"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
	"github.com/waybill/waybill/internal/store/sealed"
)

var _ sealed.Database = (*Store)(nil)

const clearReason = `reason <> '' AND instr(reason, '` + schema.SealedText + `') <> 1`

// EntriesClear implements sealed.Database.
func (s *Store) EntriesClear(ctx context.Context, pastSeq int64, read int) (found []relay.Entry, lastSeq int64, err error) {
	err = s.read(ctx, func(c *conn) {
		for r := range c.rows(`SELECT seq, guid,
				sealed_head IS NULL OR NOT request_sealed OR fields IS NOT NULL OR status IS NOT NULL AND NOT answer_sealed OR `+clearReason+`
				OR EXISTS (SELECT 1 FROM entry_step WHERE seq = entry.seq AND `+clearReason+`)
			FROM entry WHERE seq > ? ORDER BY seq`+limitClause, pastSeq, read) {
			entry := relay.Entry{Seq: r.int64(), GUID: relay.GUID(r.text())}
			if lastSeq = entry.Seq; r.bool() {
				found = append(found, entry)
			}
		}
	})
	return found, lastSeq, err
}

var sealEntry = writing(`UPDATE entry SET {assignments}
	WHERE seq = @seq AND guid = @guid AND state = @state AND attempts = @attempts AND updated_at = @updated_at
		AND postponed = @postponed AND reply = coalesce(@reply, '')`, schema.EntrySealing, schema.EntryVersion...)

// EntrySeal implements sealed.Database.
func (s *Store) EntrySeal(ctx context.Context, entry relay.Entry, stepReasons []string) error {
	entry.Answer, entry.Routing, stepReasons = groupcommit.Clone(entry.Answer), groupcommit.Clone(entry.Routing), slices.Clone(stepReasons)
	return s.write(ctx, func(c *conn) error {
		earlierKeys := c.fieldKeys(entry.Seq)
		if sealEntry.exec(c, &entry) == 0 {
			return relay.ErrStale
		}
		c.unindex(entry.Seq, earlierKeys)
		c.index(entry.Seq, entry.Sealed.Fields.Keys)
		c.exec(`UPDATE entry_request SET header = ?, body = ? WHERE seq = ?`, entry.Request.Header.Encode(), entry.Request.Body, entry.Seq)
		if answer := entry.Answer; answer != nil {
			c.exec(`UPDATE entry_answer SET header = ?, body = ? WHERE seq = ?`, answer.Header.Encode(), answer.Body, entry.Seq)
		}
		if len(stepReasons) > 0 {
			first := c.number(`SELECT min(number) FROM entry_step WHERE seq = ?`, entry.Seq) // the numbers have no gaps
			for i, reason := range stepReasons {
				c.exec(`UPDATE entry_step SET reason = ? WHERE seq = ? AND number = ?`, reason, entry.Seq, first+int64(i))
			}
		}
		return nil
	})
}

// documentTables name each table, and the SQL for the two parts of its key.
var documentTables = map[sealed.Table]struct{ name, owner, number string }{
	sealed.Jobs:            {"job", "id", "0"},
	sealed.JobResults:      {"job_result", "job", "number"},
	sealed.Approvals:       {"approval", "id", "0"},
	sealed.ApprovalResults: {"approval_result", "approval", "number"},
}

// DocumentsAfter implements sealed.Database.
func (s *Store) DocumentsAfter(ctx context.Context, table sealed.Table, past sealed.DocumentKey, limit int) ([]sealed.Document, error) {
	t := documentTables[table]
	return readList(ctx, s, func(r *row) sealed.Document {
		return sealed.Document{DocumentKey: sealed.DocumentKey{Owner: r.text(), Number: int(r.int64())}, Body: r.bytes()}
	}, `SELECT `+t.owner+`, `+t.number+`, body FROM `+t.name+` WHERE (`+t.owner+`, `+t.number+`) > (?, ?) ORDER BY 1, 2`+limitClause,
		past.Owner, past.Number, limit)
}

// DocumentsReplace implements sealed.Database.
func (s *Store) DocumentsReplace(ctx context.Context, table sealed.Table, documents []sealed.Document) error {
	t, documents := documentTables[table], slices.Clone(documents)
	return s.write(ctx, func(c *conn) error {
		for _, d := range documents {
			c.exec(`UPDATE `+t.name+` SET body = ? WHERE `+t.owner+` = ? AND `+t.number+` = ?`, d.Body, d.Owner, d.Number)
		}
		return nil
	})
}

// AuditReplaceDetail implements sealed.Database.
func (s *Store) AuditReplaceDetail(ctx context.Context, seq int64, detail string) error {
	return s.update(ctx, nil, `UPDATE audit SET detail = ? WHERE seq = ?`, detail, seq)
}
