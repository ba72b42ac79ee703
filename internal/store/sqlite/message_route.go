package sqlite

import (
	"context"
	"database/sql/driver"

	"github.com/waybill/waybill/internal/exchange"
)

// routeOf is the value of a row's route column.
func (c *conn) routeOf(m *exchange.Message) driver.Value {
	if m.Route == nil {
		return nil
	}
	return toJSON(c, m.Route)
}

// MessagesPromised implements exchange.Store.
func (s *Store) MessagesPromised(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	return readResult(ctx, s, func(c *conn) (records []exchange.Record) {
		c.inSnapshot(func() {
			for r := range c.rows(selectInbound+` INDEXED BY inbound_promised
				WHERE route IS NOT NULL AND route_closed = 0 AND status IN ('NOT_SCANNED', 'NO_THREATS_FOUND')
					AND seq > ? ORDER BY seq`+limitClause, afterSeq, limit) {
				m := scanInbound(r)
				records = append(records, exchange.Record{Claim: c.claim(m.Key()), Message: &m, Now: c.now.time()})
			}
		})
		return records
	})
}

// MessageRouted implements exchange.Store.
func (s *Store) MessageRouted(ctx context.Context, seq int64) error {
	return s.write(ctx, func(c *conn) error {
		c.exec(`UPDATE inbound SET route_closed = 1 WHERE seq = ? AND route_closed = 0`, seq)
		return nil
	})
}
