package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
)

// SwitchesGet implements control.Store.
func (s *Store) SwitchesGet(ctx context.Context) (control.Switches, error) {
	return readResult(ctx, s, func(c *conn) (switches control.Switches) {
		c.inSnapshot(func() {
			switches.Pauses = list(c, func(r *row) control.Pause {
				return control.Pause{Target: r.text(), Since: r.time(), Actor: r.text(), Reason: r.text(), AfterRestore: r.bool()}
			}, `SELECT target, since, actor, reason, after_restore FROM pause ORDER BY target`)
			switches.Revocations = list(c, func(r *row) control.Revocation {
				return control.Revocation{Kind: r.text(), Name: r.text(), At: r.time()}
			}, `SELECT kind, name, at FROM revocation ORDER BY kind, name`)
		})
		return switches
	})
}

// PausePut implements control.Store.
func (s *Store) PausePut(ctx context.Context, entry audit.Entry) error {
	return s.write(ctx, func(c *conn) error {
		c.exec(`INSERT INTO pause (target, since, actor, reason, after_restore) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET after_restore = after_restore OR excluded.after_restore`,
			entry.Subject, c.now, entry.Actor, entry.Reason, entry.Detail == control.RestorePause)
		c.audit(&entry)
		return nil
	})
}

// PauseDelete implements control.Store.
func (s *Store) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.write(ctx, func(c *conn) error {
		c.exec(`DELETE FROM pause WHERE target = ?`, entry.Subject)
		c.audit(&entry)
		return nil
	})
}

// RevocationPut implements control.Store.
func (s *Store) RevocationPut(ctx context.Context, revocation control.Revocation, entry audit.Entry) error {
	return s.write(ctx, func(c *conn) error {
		c.exec(`INSERT INTO revocation (kind, name, at) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)`,
			revocation.Kind, revocation.Name, instantOf(revocation.At))
		c.audit(&entry)
		return nil
	})
}
