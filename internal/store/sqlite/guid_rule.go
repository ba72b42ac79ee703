package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

var putGUIDRule = writing(`REPLACE INTO guid_rule ({columns}) SELECT {values}
	WHERE ? = coalesce((SELECT rule FROM guid_rule WHERE target = @target), ?)`, schema.GUIDRule)

// GUIDRulesList implements guidrule.Store.
func (s *Store) GUIDRulesList(ctx context.Context) ([]guidrule.Record, error) {
	return readResult(ctx, s, (*conn).guidRules)
}

func (c *conn) guidRules() []guidrule.Record {
	return reading(schema.GUIDRule).all(c, `FROM guid_rule ORDER BY target`)
}

const hasGUIDs = `SELECT 1 FROM entry INDEXED BY entry_target WHERE target = ? AND seq < ? LIMIT 1`

// GUIDsOfTarget implements guidrule.Store.
func (s *Store) GUIDsOfTarget(ctx context.Context, target relay.TargetName, below int64, _ int) (bool, int64, error) {
	found, err := readResult(ctx, s, func(c *conn) bool { return c.exists(hasGUIDs, target, below) })
	return found, 0, err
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

// PeekGUIDRules is guidrule.Check for the database at path, without migrating or writing. A hub may be running on it.
func PeekGUIDRules(ctx context.Context, path string, targets []guidrule.Target) ([]guidrule.Change, error) {
	return guidrule.Check(ctx, peekedRules(path), targets)
}

// peekedRules is the path of a database that may lack its tables.
type peekedRules string

func (p peekedRules) GUIDRulesList(ctx context.Context) (records []guidrule.Record, err error) {
	err = peekTable(ctx, string(p), "guid_rule", func(c *conn) { records = c.guidRules() })
	return records, err
}

func (p peekedRules) GUIDsOfTarget(ctx context.Context, target relay.TargetName, below int64, _ int) (found bool, _ int64, err error) {
	err = peekTable(ctx, string(p), "entry", func(c *conn) { found = c.exists(hasGUIDs, target, below) })
	return found, 0, err
}
