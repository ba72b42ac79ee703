package sqlite

import (
	"bytes"
	"context"
	"time"

	"github.com/waybill/waybill/internal/auth/websession"
)

// WebSessionInsert implements websession.Store.
func (s *Store) WebSessionInsert(ctx context.Context, row websession.Row, limits websession.Limits) error {
	row.Proof = bytes.Clone(row.Proof) // the batch may outlast this call
	return s.write(ctx, func(c *conn) error {
		c.exec(`DELETE FROM web_session WHERE began_at <= ?`, ago(limits.Total))
		c.exec(`DELETE FROM web_session WHERE id IN (SELECT id FROM web_session WHERE partner = ? ORDER BY used_at DESC LIMIT -1 OFFSET ?)`,
			row.Partner, limits.PerPartner-1)
		c.exec(`INSERT INTO web_session (id, partner, proof, began_at, used_at) VALUES (?, ?, ?, ?, ?)`, row.ID, row.Partner, row.Proof, c.now, c.now)
		return nil
	})
}

// WebSessionGet implements websession.Store.
func (s *Store) WebSessionGet(ctx context.Context, id websession.ID, limits websession.Limits) (websession.Row, time.Duration, error) {
	var idle time.Duration
	found, err := readResult(ctx, s, func(c *conn) (found websession.Row) {
		for r := range c.rows(`SELECT partner, proof, used_at FROM web_session WHERE id = ? AND used_at > ? AND began_at > ?`, id, ago(limits.Idle), ago(limits.Total)) {
			found = websession.Row{ID: id, Partner: r.text(), Proof: r.bytes()}
			idle = c.now.since(r.instant())
		}
		return found
	})
	if err == nil && found.ID == "" {
		err = websession.ErrEnded
	}
	return found, idle, err
}

// WebSessionUse implements websession.Store.
func (s *Store) WebSessionUse(ctx context.Context, id websession.ID) error {
	return s.update(ctx, nil, `UPDATE web_session SET used_at = ? WHERE id = ?`, ago(0), id)
}

// WebSessionDelete implements websession.Store.
func (s *Store) WebSessionDelete(ctx context.Context, id websession.ID) error {
	return s.update(ctx, nil, `DELETE FROM web_session WHERE id = ?`, id)
}

// WebSessionsClear implements websession.Store.
func (s *Store) WebSessionsClear(ctx context.Context) error {
	return s.update(ctx, nil, `DELETE FROM web_session`)
}
