package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// MessageSentAs implements exchange.FileStore.
func (s *Store) MessageSentAs(ctx context.Context, file exchange.SentFile) (exchange.Record, error) {
	return readSnapshot(ctx, s, func(c *conn) exchange.Record {
		record := exchange.Record{Now: c.now.time()}
		record.Message = inbound.first(c, `FROM inbound INDEXED BY inbound_file WHERE partner = ? AND type = ? AND file_name = ? AND file_name <> ''
			ORDER BY max(stored_at, repeated_at) DESC, seq DESC LIMIT 1`, file.Partner, file.Type, file.Name)
		if record.Message != nil {
			record.Claim = c.claim(record.Message.Key())
		}
		return record
	})
}

// MessageRepeated implements exchange.FileStore.
func (s *Store) MessageRepeated(ctx context.Context, seq int64) error {
	return s.update(ctx, nil, `UPDATE inbound SET repeated_at = ? WHERE seq = ?`, ago(0), seq)
}

// MessagesUnconfirmed implements exchange.FileStore.
func (s *Store) MessagesUnconfirmed(ctx context.Context, partner exchange.PartnerID, name string, afterSeq int64, limit int) ([]exchange.Record, error) {
	var where conditions
	where.add(`partner = ? AND seq > ? AND acked_at = 0 AND erased_at = 0`, partner, afterSeq)
	index := "outbound_unacked"
	if name != "" {
		index = "outbound_file"
		where.add(`file_name = ? AND file_name <> ''`, name)
	}
	return readSnapshot(ctx, s, func(c *conn) []exchange.Record {
		return c.withClaims(outbound.page(c, `FROM outbound INDEXED BY `+index, where, "seq", limit))
	})
}

// MessagesErased implements exchange.FileStore.
func (s *Store) MessagesErased(ctx context.Context, direction exchange.Direction, afterSeq int64, limit int) ([]exchange.Record, error) {
	table := tableOf(direction)
	return readSnapshot(ctx, s, func(c *conn) []exchange.Record {
		return c.withClaims(table.all(c, table.from+` INDEXED BY `+table.name+`_erased WHERE erased_at <> 0 AND seq > ? ORDER BY seq`+limitClause, afterSeq, limit))
	})
}
