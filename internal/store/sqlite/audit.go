package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/audit"
)

// audit adds an entry, if there is one, to the trail.
func (c *conn) audit(entry *audit.Entry) {
	if entry != nil {
		c.exec(`INSERT INTO audit (at, actor, action, subject, reason, detail) VALUES (?, ?, ?, ?, ?, ?)`,
			c.now, entry.Actor, entry.Action, entry.Subject, entry.Reason, entry.Detail)
	}
}

// AuditAppend implements audit.Store.
func (s *Store) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.write(ctx, func(c *conn) error {
		c.audit(&entry)
		return nil
	})
}

// AuditList implements audit.Store.
func (s *Store) AuditList(ctx context.Context, filter audit.Filter) ([]audit.Entry, error) {
	return readResult(ctx, s, func(c *conn) []audit.Entry {
		var where conditions
		addSet(&where, "subject = ?", filter.Subject)
		if filter.Since != 0 {
			timeline{"audit", "at"}.restrict(c, &where, ">=", c.ago(filter.Since), plenty, 0, filter.BeforeSeq)
		} else {
			addSet(&where, "seq < ?", filter.BeforeSeq)
		}
		query, args := where.page(selectAudit, "seq DESC", filter.Limit)
		return list(c, scanAudit, query, args...)
	})
}

const selectAudit = `SELECT seq, at, actor, action, subject, reason, detail FROM audit`

func scanAudit(r *row) audit.Entry {
	return audit.Entry{
		Seq: r.int64(), At: r.time(), Actor: r.text(), Action: audit.Action(r.text()),
		Subject: r.text(), Reason: r.text(), Detail: r.text(),
	}
}
