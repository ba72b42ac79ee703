package sqlite

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
)

// MessagesExpired implements exchange.Store.
func (s *Store) MessagesExpired(ctx context.Context, direction exchange.Direction, age time.Duration, afterSeq int64, limit int) ([]exchange.Record, error) {
	table := tableOf(direction)
	return readSnapshot(ctx, s, func(c *conn) []exchange.Record {
		where := timeline{table.name, "stored_at"}.olderThan(c, age, search.Page{OldestFirst: true, PastSeq: afterSeq})
		return c.withClaims(table.page(c, table.from, where, "seq", limit))
	})
}

// MessagesDelete implements exchange.Store.
func (s *Store) MessagesDelete(ctx context.Context, age time.Duration, expiries []exchange.Expiry) (int, error) {
	expiries = slices.Clone(expiries)
	return writeResult(ctx, s, func(c *conn) (deleted int, _ error) {
		for i := range expiries {
			if c.expire(&expiries[i], age) {
				deleted++
			}
		}
		return deleted, nil
	})
}

// expire deletes one row if it has that age and its claim is unchanged.
func (c *conn) expire(expiry *exchange.Expiry, age time.Duration) bool {
	key, table := expiry.Message.Key(), tableOf(expiry.Message.Direction)
	m := table.first(c, table.from+` WHERE seq = ? AND id = ? AND stored_at < ?`, expiry.Message.Seq, key.ID, ago(age))
	if m == nil || c.claimVersion(key) != expiry.Expect {
		return false
	}
	if expiry.KeepRecord {
		c.keepRecord(m)
	}
	c.exec(`DELETE FROM `+table.name+` WHERE seq = ?`, m.Seq)
	if !c.exists(`SELECT 1 FROM `+table.name+` WHERE id = ?`, m.ID) {
		c.exec(`DELETE FROM claim WHERE direction = ? AND id = ?`, key.Direction, key.ID)
	}
	if key.Direction == exchange.Outbound {
		c.exec(`REPLACE INTO expired_cursor (seq, id, partner, expired_at) VALUES (?, ?, ?, ?)`, m.Seq, m.ID, m.Partner, c.now)
	}
	if m.CollectedAt.IsZero() && m.AckedAt.IsZero() {
		c.announce(expiry.Event)
	}
	return true
}

// ClaimsPurge implements exchange.Store.
func (s *Store) ClaimsPurge(ctx context.Context, direction exchange.Direction, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, `DELETE FROM claim WHERE rowid IN (
		SELECT rowid FROM claim AS old WHERE direction = ? AND written_at < ?
			AND NOT EXISTS (SELECT 1 FROM `+tableOf(direction).name+` WHERE id = old.id)`+limitClause+`)`, direction, ago(age), limit)
}

// CursorsPurge implements exchange.Store.
func (s *Store) CursorsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, `DELETE FROM expired_cursor WHERE seq IN (
		SELECT seq FROM expired_cursor AS old WHERE expired_at < ?
			AND seq < (SELECT max(seq) FROM expired_cursor WHERE partner = old.partner)`+limitClause+`)`, ago(age), limit)
}
