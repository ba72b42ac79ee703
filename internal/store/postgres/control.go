package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
)

// SwitchesGet implements [control.Store].
func (s *Store) SwitchesGet(ctx context.Context) (switches control.Switches, err error) {
	err = s.primary.read(ctx,
		collect(query(`SELECT target, since, actor, reason, after_restore FROM {schema}.waybill_pauses ORDER BY target`),
			&switches.Pauses, pgx.RowToStructByPos[control.Pause]),
		collect(query(`SELECT kind, name, revoked_at FROM {schema}.waybill_revocations ORDER BY kind, name`),
			&switches.Revocations, pgx.RowToStructByPos[control.Revocation]))
	return switches, err
}

// PausePut implements [control.Store].
func (s *Store) PausePut(ctx context.Context, entry audit.Entry) error {
	return s.primary.write(ctx, query(`
		INSERT INTO {schema}.waybill_pauses AS p (target, actor, reason, after_restore) VALUES ($1, $2, $3, $4)
		ON CONFLICT (target) DO UPDATE SET after_restore = p.after_restore OR excluded.after_restore`,
		entry.Subject, printable(entry.Actor), printable(entry.Reason), entry.Detail == control.RestorePause), appendAudit(entry))
}

// PauseDelete implements [control.Store].
func (s *Store) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.primary.write(ctx,
		query(`DELETE FROM {schema}.waybill_pauses WHERE target = $1::text`, entry.Subject), appendAudit(entry))
}

// RevocationPut implements [control.Store].
func (s *Store) RevocationPut(ctx context.Context, revocation control.Revocation, entry audit.Entry) error {
	return s.primary.write(ctx, query(`
		INSERT INTO {schema}.waybill_revocations AS r (kind, name, revoked_at) VALUES ($1, $2, $3)
		ON CONFLICT (kind, name) DO UPDATE SET revoked_at = greatest(r.revoked_at, excluded.revoked_at)`,
		revocation.Kind, revocation.Name, revocation.At), appendAudit(entry))
}
