package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
)

// KeyedRecord is a record with its key.
type KeyedRecord struct {
	Key exchange.Key
	exchange.Record
}

// ClaimsList returns up to limit claims after the given key, by direction and
// id, each with its key's newest row. The zero key lies before the first.
func (s *Store) ClaimsList(ctx context.Context, after exchange.Key, limit int) ([]KeyedRecord, error) {
	var all []KeyedRecord
	for _, table := range []*messageTable{inbound, outbound} {
		if table.direction < after.Direction || len(all) >= limit {
			continue
		}
		var afterID exchange.MessageID
		if table.direction == after.Direction {
			afterID = after.ID
		}
		columns := append(column.Within(func(k *KeyedRecord) *exchange.Record { return &k.Record }, table.records.list...),
			column.Name("message_id", func(k *KeyedRecord) *exchange.MessageID { return &k.Key.ID }),
			column.Constant(func(k *KeyedRecord) *exchange.Direction { return &k.Key.Direction }, table.direction)).
			Computing(column.SQL{"message_id": "c.message_id"})
		page, err := reading(columns).all(ctx, s.primary.search, table.sql(`FROM {schema}.waybill_claims c`+
			newest(`c.message_id COLLATE "default"`)+`
			WHERE c.direction = $1::text AND c.message_id > $2::text ORDER BY c.message_id LIMIT $3::bigint`),
			string(table.direction), string(afterID), limit-len(all))
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

// ClaimDrop deletes a claim and leaves its row. It returns [exchange.ErrStale]
// if the key has no claim of that version.
func (s *Store) ClaimDrop(ctx context.Context, key exchange.Key, expect exchange.Version) error {
	return s.submitMessage(ctx, &messageWrite{locks: []lockID{s.messageLock(key.ID)}, statement: query(`
		WITH dropped AS (
			DELETE FROM {schema}.waybill_claims
			WHERE direction = $1::text AND message_id = $2::text AND version = $3::bigint RETURNING 1
		)
		SELECT EXISTS (SELECT FROM dropped)`, string(key.Direction), string(key.ID), int64(expect))})
}
