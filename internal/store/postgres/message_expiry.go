package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

// expiriesAtOnce bounds a transaction's advisory locks, for which the server
// has a table of fixed size.
const expiriesAtOnce = 256

// MessagesExpired implements [exchange.Store].
func (s *Store) MessagesExpired(ctx context.Context, direction exchange.Direction, age time.Duration, afterSeq int64, limit int) ([]exchange.Record, error) {
	table := tableOf(direction)
	return table.records.all(ctx, s.primary.housekeep, table.sql(`FROM (
			SELECT * FROM {table} m WHERE {storedAt} < `+ago("$2")+` AT TIME ZONE 'UTC' AND "sequenceId" > $3::bigint
			ORDER BY "sequenceId" LIMIT $4::bigint
		) m LEFT JOIN {schema}.waybill_claims c ON c.direction = $1::text AND c.message_id = m."messageId"::text COLLATE "C"
		ORDER BY m."sequenceId"`), string(direction), age, afterSeq, limit)
}

// MessagesDelete implements [exchange.Store]. A long list takes several
// transactions; after an error the count covers those that committed.
func (s *Store) MessagesDelete(ctx context.Context, age time.Duration, expiries []exchange.Expiry) (deleted int, err error) {
	for chunk := range slices.Chunk(expiries, expiriesAtOnce) {
		writes := make([]*messageWrite, len(chunk))
		for i, expiry := range chunk {
			if writes[i], err = s.expire(expiry, age); err != nil {
				return deleted, err
			}
		}
		if err := s.primary.write(ctx, messageStatements(writes)...); err != nil {
			return deleted, err
		}
		for _, w := range writes {
			if w.applied {
				deleted++
			}
		}
	}
	return deleted, nil
}

func (s *Store) expire(expiry exchange.Expiry, age time.Duration) (*messageWrite, error) {
	m := expiry.Message
	announce, err := eventArgs(expiry.Event)
	if err != nil {
		return nil, err
	}
	sql := `SELECT ` + expireRow
	if expiry.KeepRecord {
		sql = expireKeepingRecord[m.Direction]
	}
	return &messageWrite{
		locks: []lockID{s.messageLock(m.ID)}, direction: m.Direction, seq: m.Seq,
		statement: query(sql, append(announce, string(m.Direction), string(m.ID), int64(expiry.Expect), m.Seq, age)...),
	}, nil
}

const expireRow = `{schema}.waybill_message_expire(event_id => $1, event_body => $2,
	key_direction => $3, key_id => $4, expect_version => $5, row_seq => $6, age => $7)`

// ClaimsPurge implements [exchange.Store]. A write that adds a row also renews
// the claim, so locking the claim decides a race with it.
func (s *Store) ClaimsPurge(ctx context.Context, direction exchange.Direction, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, query(tableOf(direction).sql(`
		DELETE FROM {schema}.waybill_claims WHERE direction = $1::text AND message_id = ANY (ARRAY(
			SELECT message_id FROM {schema}.waybill_claims c
			WHERE direction = $1::text AND changed_at < `+ago("$2")+`
				AND NOT EXISTS (SELECT FROM {table} WHERE "messageId" = c.message_id COLLATE "default")
			ORDER BY changed_at LIMIT $3::bigint FOR UPDATE SKIP LOCKED))`), string(direction), age, limit))
}

// CursorsPurge implements [exchange.Store].
func (s *Store) CursorsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return s.purge(ctx, query(`
		DELETE FROM {schema}.waybill_cursors WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM {schema}.waybill_cursors c
			WHERE expired_at < `+ago("$1")+`
				AND seq < (SELECT max(seq) FROM {schema}.waybill_cursors WHERE partner = c.partner)
			ORDER BY expired_at LIMIT $2::bigint FOR UPDATE SKIP LOCKED))`, age, limit))
}
