package sqlite

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

var (
	staged    = reading(schema.Staged)
	putStaged = writing(`REPLACE INTO staged (staged_at, expires_at, {columns}) VALUES (@now, @now + ?, {values})`, schema.Staged.Given())
)

// StagedPut implements exchange.FileStore.
func (s *Store) StagedPut(ctx context.Context, file exchange.Staged, life time.Duration) error {
	return s.write(ctx, func(c *conn) error {
		putStaged.exec(c, &file, life.Microseconds())
		return nil
	})
}

// StagedGet implements exchange.FileStore.
func (s *Store) StagedGet(ctx context.Context, key exchange.StagedKey) (*exchange.Staged, error) {
	return readResult(ctx, s, func(c *conn) *exchange.Staged {
		return staged.first(c, `FROM staged WHERE partner = ? AND place = ? AND expires_at > ?`, key.Partner, key.Place[:], ago(0))
	})
}

// StagedList implements exchange.FileStore.
func (s *Store) StagedList(ctx context.Context, partner exchange.PartnerID, messageType string, limit int) ([]exchange.Staged, error) {
	return staged.read(ctx, s, `FROM staged INDEXED BY staged_key WHERE partner = ? AND type = ? AND expires_at > ? ORDER BY name`+limitClause,
		partner, messageType, ago(0), limit)
}

// StagedUsage implements exchange.FileStore.
func (s *Store) StagedUsage(ctx context.Context, partner exchange.PartnerID, left time.Duration) (exchange.StagedUsage, error) {
	return readResult(ctx, s, func(c *conn) (usage exchange.StagedUsage) {
		for r := range c.rows(`SELECT count(*), sum(size) FROM staged INDEXED BY staged_key WHERE partner = ? AND expires_at > ?`, partner, ago(-left)) {
			usage = exchange.StagedUsage{Count: r.int(), Bytes: r.int64()}
		}
		return usage
	})
}

// StagedShorten implements exchange.FileStore.
func (s *Store) StagedShorten(ctx context.Context, file exchange.Staged, life time.Duration) error {
	return s.update(ctx, nil, `UPDATE staged SET expires_at = min(expires_at, ?) WHERE partner = ? AND place = ? AND id = ?`,
		ago(-life), file.Partner, file.Place[:], file.ID)
}

// StagedDelete implements exchange.FileStore.
func (s *Store) StagedDelete(ctx context.Context, file exchange.Staged) error {
	return s.update(ctx, nil, `DELETE FROM staged WHERE partner = ? AND place = ? AND id = ?`, file.Partner, file.Place[:], file.ID)
}

// StagedExpired implements exchange.FileStore.
func (s *Store) StagedExpired(ctx context.Context, limit int) ([]exchange.Staged, error) {
	return staged.read(ctx, s, `FROM staged WHERE expires_at <= ? ORDER BY expires_at`+limitClause, ago(0), limit)
}
