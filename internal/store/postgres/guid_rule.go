package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/schema"
)

// GUIDRulesList implements [guidrule.Store].
func (s *Store) GUIDRulesList(ctx context.Context) ([]guidrule.Record, error) {
	return reading(schema.GUIDRule).all(ctx, s.primary.read, `FROM {schema}.waybill_guid_rules ORDER BY target`)
}

// GUIDsOfTarget implements [guidrule.Store].
func (s *Store) GUIDsOfTarget(ctx context.Context, target relay.TargetName, below int64, read int) (found bool, stoppedAt int64, err error) {
	err = s.primary.search(ctx, query(`
		SELECT bool_or(target = $1::text) IS TRUE, CASE WHEN count(*) = $3::bigint THEN min(seq) ELSE 0 END
		FROM (SELECT seq, target FROM {schema}.waybill_ledger WHERE seq < $2::bigint ORDER BY seq DESC LIMIT $3::bigint) newest`,
		printable(target), below, read).into(&found, &stoppedAt))
	return found, stoppedAt, err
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

// PeekGUIDRules is [guidrule.Check] without migrating or writing. The schema may be absent.
func PeekGUIDRules(ctx context.Context, options Options, targets []guidrule.Target) ([]guidrule.Change, error) {
	db, err := openPrimary(ctx, options)
	if err != nil {
		return nil, err
	}
	defer db.pool.Close()
	if used, err := db.hasTable(ctx, "waybill_ledger"); err != nil || !used {
		return nil, err
	}
	return guidrule.Check(ctx, peekedRules{&Store{primary: db}}, targets)
}

// peekedRules is a store that an earlier release may have left without the table.
type peekedRules struct{ *Store }

func (p peekedRules) GUIDRulesList(ctx context.Context) ([]guidrule.Record, error) {
	if migrated, err := p.primary.hasTable(ctx, "waybill_guid_rules"); err != nil || !migrated {
		return nil, err
	}
	return p.Store.GUIDRulesList(ctx)
}
