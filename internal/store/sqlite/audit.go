package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/store/schema"
)

var insertAudit = writing(`INSERT INTO audit (at, {columns}) VALUES (@now, {values})`, schema.Audit.Given())

// audit adds an entry, if there is one, to the trail.
func (c *conn) audit(entry *audit.Entry) {
	if entry != nil {
		insertAudit.exec(c, entry)
	}
}

// writeAudited is write for a change that has no guard, and commits with an audit entry.
func (s *Store) writeAudited(ctx context.Context, entry audit.Entry, apply func(*conn)) error {
	return s.write(ctx, func(c *conn) error {
		apply(c)
		c.audit(&entry)
		return nil
	})
}

// AuditAppend implements audit.Store.
func (s *Store) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.writeAudited(ctx, entry, func(*conn) {})
}

var auditEntries = reading(schema.Audit)

// AuditList implements audit.Store.
func (s *Store) AuditList(ctx context.Context, filter audit.Filter) ([]audit.Entry, error) {
	return listPage(ctx, s, selectAudit(filter.Subject), search.Page{PastSeq: filter.BeforeSeq, Limit: filter.Limit}, auditEntries)
}
