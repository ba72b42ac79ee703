package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/store/schema"
)

// insertAudit appends an entry, once [withRow] has filled it in. A WHERE clause may follow.
const insertAudit = `INSERT INTO {schema}.waybill_audit ({columns}) SELECT {values}`

func appendAudit(entry audit.Entry) statement {
	return withRow(query(insertAudit), schema.Audit, &entry)
}

// audited appends entry only if change, which ends in RETURNING, changes a row.
// The statement's one row says whether it did.
func audited(change statement, entry audit.Entry) statement {
	return withRow(query(`WITH changed AS (`+change.sql+`),
		audited AS (`+insertAudit+` WHERE EXISTS (SELECT FROM changed))
		SELECT EXISTS (SELECT FROM changed)`, change.args...), schema.Audit, &entry)
}

// AuditAppend implements [audit.Store].
func (s *Store) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.primary.write(ctx, appendAudit(entry))
}

// AuditList implements [audit.Store].
func (s *Store) AuditList(ctx context.Context, filter audit.Filter) ([]audit.Entry, error) {
	var c conditions
	c.equal("subject", filter.Subject)
	c.addIf(filter.Since > 0, "created_at >= "+ago("?"), filter.Since)
	c.addIf(filter.BeforeSeq > 0, "seq < ?::bigint", filter.BeforeSeq)
	from := `FROM {schema}.waybill_audit` + c.where() + ` ORDER BY seq DESC` + c.limit(filter.Limit)
	return auditEntries.all(ctx, s.primary.search, from, c.args...)
}
