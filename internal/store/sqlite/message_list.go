package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

// MessagesList implements exchange.Store.
func (s *Store) MessagesList(ctx context.Context, filter exchange.Filter) ([]exchange.Message, error) {
	if filter.Status != "" && filter.Direction != exchange.Inbound {
		return nil, nil // only inbound rows have a status
	}
	chosen := selectMessages(search.Messages{Direction: filter.Direction, Partner: filter.Partner, Status: filter.Status})
	return listPage(ctx, s, chosen, search.Page{PastSeq: filter.BeforeSeq, Limit: filter.Limit}, tableOf(filter.Direction).reader)
}

// MessagesBacklog implements exchange.Store.
func (s *Store) MessagesBacklog(ctx context.Context) ([]exchange.Backlog, error) {
	return readList(ctx, s, func(r *row) exchange.Backlog {
		return exchange.Backlog{Status: exchange.ScanStatus(r.text()), Count: r.int(), Oldest: r.conn.now.since(r.instant())}
	}, `SELECT status, count(*), min(stored_at) FROM inbound WHERE status IN (?, ?, ?) GROUP BY status`,
		exchange.ScanPending, exchange.ScanFailed, exchange.ThreatsFound)
}

var dueScans = reading(schema.Inbound.Pick("seq", "id", "partner"))

// ScansLease implements exchange.Store.
func (s *Store) ScansLease(ctx context.Context, from exchange.PartnerID, limit int) ([]exchange.DueScan, error) {
	return writeResult(ctx, s, func(c *conn) (leased []exchange.DueScan, _ error) {
		// Each lease lasts twice as long as the one before, from a second to half a minute.
		for _, m := range dueScans.all(c, `FROM inbound INDEXED BY inbound_scan
			WHERE partner >= ? AND scan_due <= ? ORDER BY partner, scan_due`+limitClause, from, c.now, limit) {
			c.exec(`UPDATE inbound SET scan_due = ? + min(1 << min(scan_leases, 5), 30) * 1000000, scan_leases = scan_leases + 1
				WHERE seq = ?`, c.now, m.Seq)
			leased = append(leased, exchange.DueScan{Partner: m.Partner, ID: m.ID})
		}
		return leased, nil
	})
}

// MessagesAssigned implements exchange.Store.
func (s *Store) MessagesAssigned(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	return readSnapshot(ctx, s, func(c *conn) []exchange.Record {
		return c.withClaims(inbound.all(c, `FROM inbound INDEXED BY inbound_promised
				WHERE route IS NOT NULL AND route_closed = 0 AND status IN ('NOT_SCANNED', 'NO_THREATS_FOUND')
					AND seq > ? ORDER BY seq`+limitClause, afterSeq, limit))
	})
}

// MessageRouted implements exchange.Store.
func (s *Store) MessageRouted(ctx context.Context, seq int64) error {
	return s.update(ctx, nil, `UPDATE inbound SET route_closed = 1 WHERE seq = ? AND route_closed = 0`, seq)
}
