package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

var insertRecord = map[exchange.Direction]rowStatement[search.Message]{
	exchange.Inbound:  writing(`INSERT INTO inbound_record ({columns}) VALUES ({values})`, schema.Record(exchange.Inbound)),
	exchange.Outbound: writing(`INSERT INTO outbound_record ({columns}) VALUES ({values})`, schema.Record(exchange.Outbound)),
}

// keepRecord copies a row that is about to expire, while its claim is still there.
func (c *conn) keepRecord(m *exchange.Message) {
	record := search.Message{Message: *m, ExpiredAt: c.now.time()}
	if claim := c.claim(m.Key()); claim != nil && claim.Owner == m.Partner {
		record.Digest, record.Size = claim.Digest, cmp.Or(m.Size, claim.Size)
	}
	insertRecord[m.Direction].exec(c, &record)
}

// RecordsPurge implements exchange.Store.
func (s *Store) RecordsPurge(ctx context.Context, direction exchange.Direction, age time.Duration, limit int) (int, error) {
	table := searched[search.Table{Direction: direction, Records: true}].name
	return s.purge(ctx, `DELETE FROM `+table+` WHERE seq IN (SELECT seq FROM `+table+` WHERE expired_at < ?`+limitClause+`)`, ago(age), limit)
}
