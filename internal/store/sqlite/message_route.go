package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// MessagesPromised implements exchange.Store.
func (s *Store) MessagesPromised(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	return readResult(ctx, s, func(c *conn) (records []exchange.Record) {
		c.inSnapshot(func() {
			records = c.withClaims(inbound.all(c, `FROM inbound INDEXED BY inbound_promised
				WHERE route IS NOT NULL AND route_closed = 0 AND status IN ('NOT_SCANNED', 'NO_THREATS_FOUND')
					AND seq > ? ORDER BY seq`+limitClause, afterSeq, limit))
		})
		return records
	})
}

// MessageRouted implements exchange.Store.
func (s *Store) MessageRouted(ctx context.Context, seq int64) error {
	return s.update(ctx, nil, `UPDATE inbound SET route_closed = 1 WHERE seq = ? AND route_closed = 0`, seq)
}
