package sqlite

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

// messageTable is where one direction's rows are.
type messageTable struct {
	name, from string
	reader[exchange.Message]
}

var (
	inbound  = messageTable{"inbound", "FROM inbound", reading(schema.Inbound)}
	outbound = messageTable{"outbound", "FROM outbound", reading(schema.Outbound)}
	claims   = reading(schema.Claim)
)

func tableOf(direction exchange.Direction) *messageTable {
	if direction == exchange.Inbound {
		return &inbound
	}
	return &outbound
}

func (c *conn) claim(key exchange.Key) *exchange.Claim {
	return claims.first(c, `FROM claim WHERE direction = ? AND id = ?`, key.Direction, key.ID)
}

// withClaims makes records of messages. It belongs in the snapshot that has read them.
func (c *conn) withClaims(messages []exchange.Message) (records []exchange.Record) {
	for i := range messages {
		records = append(records, exchange.Record{Claim: c.claim(messages[i].Key()), Message: &messages[i], Now: c.now.time()})
	}
	return records
}

func (c *conn) claimVersion(key exchange.Key) exchange.Version {
	return exchange.Version(c.number(`SELECT version FROM claim WHERE direction = ? AND id = ?`, key.Direction, key.ID))
}

// MessageGet implements exchange.Store.
func (s *Store) MessageGet(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	table := tableOf(key.Direction)
	return readSnapshot(ctx, s, func(c *conn) exchange.Record {
		record := exchange.Record{Claim: c.claim(key), Now: c.now.time()}
		if rows := table.all(c, table.from+` WHERE id = ?`, key.ID); len(rows) > 0 {
			slices.SortFunc(rows, newestFirst)
			record.Message = &rows[0]
		}
		return record
	})
}

func newestFirst(a, b exchange.Message) int {
	return cmp.Or(b.StoredAt.Compare(a.StoredAt), cmp.Compare(b.Seq, a.Seq))
}

// MessageGetLagging implements exchange.Store. There is no replica.
func (s *Store) MessageGetLagging(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	return s.MessageGet(ctx, key)
}

// scanDue makes a row that is written as pending due for a scan at once.
const scanDue = `iif(@status = 'SCAN_PENDING', @now, NULL)`

var (
	putClaim = writing(`INSERT INTO claim (direction, id, written_at, {columns}) VALUES (?, ?, @now, {values})
		ON CONFLICT DO UPDATE SET written_at = excluded.written_at, `+
		schema.Claim.Join(func(c column.Spec) string { return c.Name + " = excluded." + c.Name }), schema.Claim)
	insertOutbound = writing(`INSERT INTO outbound (id, stored_at, {columns}) VALUES (?, ?, {values})`, schema.Outbound.Given())
	insertInbound  = writing(`INSERT INTO inbound (id, stored_at, scan_due, {columns}) VALUES (?, ?, `+scanDue+`, {values})`,
		schema.Inbound.Given())
	updateInbound = writing(`UPDATE inbound SET {assignments}, scan_due = `+scanDue+`, scan_leases = 0, stored_at = max(stored_at, ?)
		WHERE seq = @seq AND id = ? AND status = ?`, schema.Inbound.Given().Without("partner"), schema.Inbound.Named("seq"))
)

// MessageWrite implements exchange.Store.
func (s *Store) MessageWrite(ctx context.Context, write exchange.Write) error {
	if write.Claim == nil && write.Expect != 0 {
		return errors.New("a write that expects a claim must bring the next one")
	}
	write.Claim, write.Message = groupcommit.Clone(write.Claim), groupcommit.Clone(write.Message)
	write.Step, write.Event, write.Audit = groupcommit.Clone(write.Step), groupcommit.Clone(write.Event), groupcommit.Clone(write.Audit)
	return s.write(ctx, func(c *conn) error {
		if c.claimVersion(write.Key) != write.Expect {
			return exchange.ErrStale
		}
		// The row goes first, because its statement holds the other guard.
		if write.Message != nil {
			if !c.writeMessage(&write) {
				return exchange.ErrStale
			}
			c.noteScan(write.Message.Seq, write.Step)
			if write.Erase {
				c.exec(`UPDATE `+tableOf(write.Key.Direction).name+` SET erased_at = ? WHERE seq = ? AND erased_at = 0`, c.now, write.Message.Seq)
			}
		}
		if write.Claim != nil {
			putClaim.exec(c, write.Claim, write.Key.Direction, write.Key.ID)
		}
		c.announce(write.Event)
		c.audit(write.Audit)
		return nil
	})
}

// writeMessage inserts or updates the row, or reports that its guard does not hold.
func (c *conn) writeMessage(write *exchange.Write) bool {
	m, id, isInbound := write.Message, write.Key.ID, write.Key.Direction == exchange.Inbound
	storedAt := cmp.Or(instantOf(m.StoredAt), c.now)
	var renewed instant
	if write.Renew {
		renewed = c.now
	}
	switch {
	case m.Seq == 0 && isInbound:
		return !c.exists(`SELECT 1 FROM inbound WHERE id = ? AND partner = ?`, id, m.Partner) && insertInbound.exec(c, m, id, storedAt) > 0
	case m.Seq == 0:
		return !c.exists(`SELECT 1 FROM outbound WHERE id = ?`, id) && insertOutbound.exec(c, m, id, storedAt) > 0
	case isInbound:
		return updateInbound.exec(c, m, renewed, id, write.ExpectStatus) > 0
	default:
		return c.exec(`UPDATE outbound SET stored_at = max(stored_at, ?) WHERE seq = ? AND id = ?`, renewed, m.Seq, id) > 0
	}
}

// MessageCollected implements exchange.Store.
func (s *Store) MessageCollected(ctx context.Context, direction exchange.Direction, seq int64, by string) error {
	return s.update(ctx, nil, `UPDATE `+tableOf(direction).name+` SET collected_at = ?, collected_by = ? WHERE seq = ? AND collected_at = 0`, ago(0), by, seq)
}

// MessageAck implements exchange.Store.
func (s *Store) MessageAck(ctx context.Context, seq int64, acknowledged wire.Event) error {
	return s.write(ctx, func(c *conn) error {
		if c.exec(`UPDATE outbound SET acked_at = ? WHERE seq = ? AND acked_at = 0`, c.now, seq) > 0 {
			c.announce(&acknowledged)
		} else if !c.exists(`SELECT 1 FROM outbound WHERE seq = ?`, seq) {
			return exchange.ErrStale
		}
		return nil
	})
}
