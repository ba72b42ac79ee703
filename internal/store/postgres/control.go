package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/schema"
)

// SwitchesGet implements [control.Store].
func (s *Store) SwitchesGet(ctx context.Context) (switches control.Switches, _ error) {
	return store.Result(&switches, s.primary.read(ctx,
		reading(schema.Pause).collect(&switches.Pauses, `FROM {schema}.waybill_pauses ORDER BY target`),
		reading(schema.Revocation).collect(&switches.Revocations, `FROM {schema}.waybill_revocations ORDER BY kind, name`)))
}

// PausePut implements [control.Store].
func (s *Store) PausePut(ctx context.Context, entry audit.Entry) error {
	put := query(`INSERT INTO {schema}.waybill_pauses AS p ({columns}) VALUES ({values})
		ON CONFLICT (target) DO UPDATE SET after_restore = p.after_restore OR excluded.after_restore`)
	return s.primary.write(ctx, withRow(put, schema.Pause, schema.PauseOf(entry)), appendAudit(entry))
}

// PauseDelete implements [control.Store].
func (s *Store) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.primary.write(ctx,
		query(`DELETE FROM {schema}.waybill_pauses WHERE target = $1::text`, entry.Subject), appendAudit(entry))
}

// RevocationPut implements [control.Store].
func (s *Store) RevocationPut(ctx context.Context, revocation control.Revocation, entry audit.Entry) error {
	put := query(`INSERT INTO {schema}.waybill_revocations AS r ({columns}) VALUES ({values})
		ON CONFLICT (kind, name) DO UPDATE SET revoked_at = greatest(r.revoked_at, excluded.revoked_at)`)
	return s.primary.write(ctx, withRow(put, schema.Revocation, &revocation), appendAudit(entry))
}
