package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/store/schema"
)

// insertAudit appends an entry, once [withRow] has filled it in. A WHERE clause may follow.
const insertAudit = `INSERT INTO {schema}.waybill_audit ({columns}) SELECT {values}`

func appendAudit(entry audit.Entry) statement {
	return withRow(query(insertAudit), schema.Audit, &entry)
}

// chain is the WITH clause of one statement: a change of rows, which it calls
// "changed", and what must commit with that if it changes any.
type chain statement

// changing begins a chain with a change that ends in RETURNING.
func changing(change statement) chain {
	return chain(query(`WITH changed AS (`+change.sql+`)`, change.args...))
}

func (c chain) auditing(entry audit.Entry) chain {
	c.sql += `, audited AS (` + insertAudit + ` WHERE EXISTS (SELECT FROM changed))`
	return chain(withRow(statement(c), schema.Audit, &entry))
}

// selecting ends the chain with a query of the changed rows.
func (c chain) selecting(columns string) statement {
	return query(c.sql+` SELECT `+columns+` FROM changed`, c.args...)
}

// AuditAppend implements [audit.Store].
func (s *Store) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.primary.write(ctx, appendAudit(entry))
}

var auditEntries = reading(schema.Audit)

// AuditList implements [audit.Store].
func (s *Store) AuditList(ctx context.Context, filter audit.Filter) ([]audit.Entry, error) {
	return listPage(ctx, s.primary, selectAudit(filter.Subject), search.Page{PastSeq: filter.BeforeSeq, Limit: filter.Limit}, auditEntries)
}
