package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/store/schema"
)

var (
	putPause = writing(`INSERT INTO pause (since, {columns}) VALUES (@now, {values})
		ON CONFLICT DO UPDATE SET after_restore = after_restore OR excluded.after_restore`, schema.Pause.Given())
	putRevocation = writing(`INSERT INTO revocation ({columns}) VALUES ({values})
		ON CONFLICT DO UPDATE SET at = max(at, excluded.at)`, schema.Revocation)
)

// SwitchesGet implements control.Store.
func (s *Store) SwitchesGet(ctx context.Context) (control.Switches, error) {
	return readSnapshot(ctx, s, func(c *conn) control.Switches {
		return control.Switches{
			Pauses:      reading(schema.Pause).all(c, `FROM pause ORDER BY target`),
			Revocations: reading(schema.Revocation).all(c, `FROM revocation ORDER BY kind, name`),
		}
	})
}

// PausePut implements control.Store.
func (s *Store) PausePut(ctx context.Context, entry audit.Entry) error {
	return s.writeAudited(ctx, entry, func(c *conn) { putPause.exec(c, schema.PauseOf(entry)) })
}

// PauseDelete implements control.Store.
func (s *Store) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.writeAudited(ctx, entry, func(c *conn) { c.exec(`DELETE FROM pause WHERE target = ?`, entry.Subject) })
}

// RevocationPut implements control.Store.
func (s *Store) RevocationPut(ctx context.Context, revocation control.Revocation, entry audit.Entry) error {
	return s.writeAudited(ctx, entry, func(c *conn) { putRevocation.exec(c, &revocation) })
}
