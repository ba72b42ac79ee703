package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

var putGUIDRule = writing(`REPLACE INTO guid_rule ({columns}) SELECT {values}
	WHERE ? = coalesce((SELECT rule FROM guid_rule WHERE target = @target), ?)`, schema.GUIDRule)

// GUIDRulesList implements guidrule.Store.
func (s *Store) GUIDRulesList(ctx context.Context) ([]guidrule.Record, error) {
	return reading(schema.GUIDRule).read(ctx, s, `FROM guid_rule ORDER BY target`)
}

// GUIDRuleChange implements guidrule.Store.
func (s *Store) GUIDRuleChange(ctx context.Context, change guidrule.Change) error {
	change.Audit = groupcommit.Clone(change.Audit)
	return s.write(ctx, func(c *conn) error {
		if putGUIDRule.exec(c, &change.Record, change.Was, guidrule.None) == 0 {
			return guidrule.ErrStale
		}
		c.audit(change.Audit)
		return nil
	})
}
