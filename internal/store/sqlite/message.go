package sqlite

import (
	"cmp"
	"context"
	"errors"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/outbox/event"
)

const (
	messageColumns = `seq, id, partner, type, content_type, type_parameters, partner_topic, partner_reference, stored_at, collected_at`
	selectInbound  = `SELECT ` + messageColumns + `, size, status, scan_reason, route, route_closed FROM inbound`
	selectOutbound = `SELECT ` + messageColumns + `, topic, group_id, acked_at, metadata FROM outbound`
)

// messageTable is where one direction's rows are.
type messageTable struct {
	name      string
	selectAll string
	scan      func(*row) exchange.Message
}

func tableOf(direction exchange.Direction) messageTable {
	if direction == exchange.Inbound {
		return messageTable{"inbound", selectInbound, scanInbound}
	}
	return messageTable{"outbound", selectOutbound, scanOutbound}
}

func scanMessage(r *row, direction exchange.Direction) exchange.Message {
	return exchange.Message{
		Direction: direction, Seq: r.int64(), ID: exchange.MessageID(r.text()), Partner: exchange.PartnerID(r.text()),
		Type: r.text(), ContentType: r.text(), TypeParameters: r.text(), PartnerTopic: r.text(), PartnerReference: r.text(),
		StoredAt: r.time(), CollectedAt: r.time(),
	}
}

func scanInbound(r *row) exchange.Message {
	m := scanMessage(r, exchange.Inbound)
	m.Size, m.Status, m.ScanReason = r.int64(), exchange.ScanStatus(r.text()), r.text()
	m.Route, m.RouteClosed = fromJSON[*exchange.Route](r), r.bool()
	return m
}

func scanOutbound(r *row) exchange.Message {
	m := scanMessage(r, exchange.Outbound)
	m.Topic, m.Group, m.AckedAt, m.Metadata = r.text(), r.text(), r.time(), fromJSON[map[string]string](r)
	return m
}

func (c *conn) claim(key exchange.Key) *exchange.Claim {
	for r := range c.rows(`SELECT owner, digest, size, stored, adopted, etag, trace, version
		FROM claim WHERE direction = ? AND id = ?`, key.Direction, key.ID) {
		return &exchange.Claim{
			Owner: exchange.PartnerID(r.text()), Digest: r.hash(), Size: r.int64(), Stored: r.bool(), Adopted: r.bool(),
			ETag: blob.ETag(r.text()), TraceParent: r.text(), Version: exchange.Version(r.int64()),
		}
	}
	return nil
}

func (c *conn) claimVersion(key exchange.Key) exchange.Version {
	return exchange.Version(c.number(`SELECT version FROM claim WHERE direction = ? AND id = ?`, key.Direction, key.ID))
}

// MessageGet implements exchange.Store.
func (s *Store) MessageGet(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	table := tableOf(key.Direction)
	return readResult(ctx, s, func(c *conn) exchange.Record {
		record := exchange.Record{Now: c.now.time()}
		c.inSnapshot(func() {
			record.Claim = c.claim(key)
			for r := range c.rows(table.selectAll+` WHERE id = ?`, key.ID) {
				if m := table.scan(r); record.Message == nil || newer(&m, record.Message) {
					record.Message = &m
				}
			}
		})
		return record
	})
}

func newer(a, b *exchange.Message) bool {
	return cmp.Or(a.StoredAt.Compare(b.StoredAt), cmp.Compare(a.Seq, b.Seq)) > 0
}

// MessageGetLagging implements exchange.Store. There is no replica.
func (s *Store) MessageGetLagging(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	return s.MessageGet(ctx, key)
}

// MessageWrite implements exchange.Store.
func (s *Store) MessageWrite(ctx context.Context, write exchange.Write) error {
	if write.Claim == nil && write.Expect != 0 {
		return errors.New("a write that expects a claim must bring the next one")
	}
	write.Claim, write.Message = clone(write.Claim), clone(write.Message)
	write.Step, write.Event, write.Audit = clone(write.Step), clone(write.Event), clone(write.Audit)
	return s.write(ctx, func(c *conn) error {
		if c.claimVersion(write.Key) != write.Expect {
			return exchange.ErrStale
		}
		// The row goes first, because its statement holds the other guard.
		if write.Message != nil && !c.writeMessage(&write) {
			return exchange.ErrStale
		}
		if write.Message != nil {
			c.noteScan(write.Message.Seq, write.Step)
		}
		if claim := write.Claim; claim != nil {
			c.exec(`INSERT INTO claim (direction, id, owner, digest, size, stored, adopted, etag, trace, version, written_at)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET owner = excluded.owner, digest = excluded.digest, size = excluded.size,
					stored = excluded.stored, adopted = excluded.adopted, etag = excluded.etag, trace = excluded.trace,
					version = excluded.version, written_at = excluded.written_at`,
				write.Key.Direction, write.Key.ID, claim.Owner, claim.Digest[:], claim.Size,
				claim.Stored, claim.Adopted, claim.ETag, claim.TraceParent, claim.Version, c.now)
		}
		c.announce(write.Event)
		c.audit(write.Audit)
		return nil
	})
}

// clone copies what a queued change reads, because a caller who gives up
// waiting may go on to use its own.
func clone[T any](original *T) *T {
	if original == nil {
		return nil
	}
	return new(*original)
}

// writeMessage inserts or updates the row, or reports that its guard does not hold.
func (c *conn) writeMessage(write *exchange.Write) bool {
	m, id, inbound := write.Message, write.Key.ID, write.Key.Direction == exchange.Inbound
	var renewed instant
	if write.Renew {
		renewed = c.now
	}
	switch {
	case m.Seq == 0 && inbound:
		return c.insertInbound(id, m)
	case m.Seq == 0:
		return c.insertOutbound(id, m)
	case inbound:
		return c.exec(`UPDATE inbound SET type = ?, content_type = ?, type_parameters = ?, partner_topic = ?, partner_reference = ?,
				size = ?, route = ?, route_closed = ?,
				status = ?, scan_reason = ?, scan_due = nullif(?, 0), scan_leases = 0, stored_at = max(stored_at, ?)
			WHERE seq = ? AND id = ? AND status = ?`,
			m.Type, m.ContentType, m.TypeParameters, m.PartnerTopic, m.PartnerReference,
			m.Size, c.routeOf(m), m.RouteClosed,
			m.Status, m.ScanReason, c.scanDue(m), renewed, m.Seq, id, write.ExpectStatus) > 0
	default:
		return c.exec(`UPDATE outbound SET stored_at = max(stored_at, ?) WHERE seq = ? AND id = ?`, renewed, m.Seq, id) > 0
	}
}

func (c *conn) scanDue(m *exchange.Message) instant {
	if m.Status == exchange.ScanPending {
		return c.now
	}
	return 0
}

func (c *conn) insertInbound(id exchange.MessageID, m *exchange.Message) bool {
	if c.exists(`SELECT 1 FROM inbound WHERE id = ? AND partner = ?`, id, m.Partner) {
		return false
	}
	c.exec(`INSERT INTO inbound (id, partner, type, content_type, partner_topic, partner_reference, stored_at,
			type_parameters, route, route_closed, size, status, scan_reason, scan_due)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0))`,
		id, m.Partner, m.Type, m.ContentType, m.PartnerTopic, m.PartnerReference, cmp.Or(instantOf(m.StoredAt), c.now),
		m.TypeParameters, c.routeOf(m), m.RouteClosed, m.Size, m.Status, m.ScanReason, c.scanDue(m))
	return true
}

func (c *conn) insertOutbound(id exchange.MessageID, m *exchange.Message) bool {
	if c.exists(`SELECT 1 FROM outbound WHERE id = ?`, id) {
		return false
	}
	var metadata []byte
	if m.Metadata != nil {
		metadata = toJSON(c, m.Metadata)
	}
	c.exec(`INSERT INTO outbound (id, partner, type, content_type, partner_topic, partner_reference, stored_at,
			type_parameters, topic, group_id, metadata)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, m.Partner, m.Type, m.ContentType, m.PartnerTopic, m.PartnerReference, cmp.Or(instantOf(m.StoredAt), c.now),
		m.TypeParameters, m.Topic, m.Group, metadata)
	return true
}

// MessageCollected implements exchange.Store.
func (s *Store) MessageCollected(ctx context.Context, direction exchange.Direction, seq int64) error {
	return s.write(ctx, func(c *conn) error {
		c.exec(`UPDATE `+tableOf(direction).name+` SET collected_at = ? WHERE seq = ? AND collected_at = 0`, c.now, seq)
		return nil
	})
}

// MessageAck implements exchange.Store.
func (s *Store) MessageAck(ctx context.Context, seq int64, acknowledged event.Event) error {
	return s.write(ctx, func(c *conn) error {
		if c.exec(`UPDATE outbound SET acked_at = ? WHERE seq = ? AND acked_at = 0`, c.now, seq) > 0 {
			c.announce(&acknowledged)
		} else if !c.exists(`SELECT 1 FROM outbound WHERE seq = ?`, seq) {
			return exchange.ErrStale
		}
		return nil
	})
}
