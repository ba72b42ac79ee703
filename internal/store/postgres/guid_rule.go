package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/store/schema"
)

// GUIDRulesList implements [guidrule.Store].
func (s *Store) GUIDRulesList(ctx context.Context) ([]guidrule.Record, error) {
	return reading(schema.GUIDRule).all(ctx, s.primary.read, `FROM {schema}.waybill_guid_rules ORDER BY target`)
}

// GUIDRuleChange implements [guidrule.Store]. No row is ever deleted, so only a change
// from none may find that there is none.
func (s *Store) GUIDRuleChange(ctx context.Context, change guidrule.Change) error {
	sql := `UPDATE {schema}.waybill_guid_rules SET rule = $2::text WHERE target = $1::text AND rule = $3::text`
	if change.Was == guidrule.None {
		sql = `INSERT INTO {schema}.waybill_guid_rules AS r (target, rule) VALUES ($1::text, $2::text)
			ON CONFLICT (target) DO UPDATE SET rule = excluded.rule WHERE r.rule = $3::text`
	}
	put := changing(query(sql+` RETURNING target`, string(change.Target), string(change.Rule), string(change.Was)))
	if change.Audit != nil {
		put = put.auditing(*change.Audit)
	}
	return s.change(ctx, guidrule.ErrStale, put.selecting("target"))
}
