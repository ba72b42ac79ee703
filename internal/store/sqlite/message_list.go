package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/schema"
)

// MessagesList implements exchange.Store.
func (s *Store) MessagesList(ctx context.Context, filter exchange.Filter) ([]exchange.Message, error) {
	if filter.Status != "" && filter.Direction != exchange.Inbound {
		return nil, nil // only inbound rows have a status
	}
	table := tableOf(filter.Direction)
	from := table.from
	if filter.Status != "" && !filter.Status.Deliverable(true) {
		from += " INDEXED BY inbound_status" // blocked rows are fewer than a partner's
	}
	return readResult(ctx, s, func(c *conn) []exchange.Message {
		var where conditions
		addSet(&where, "partner = ?", filter.Partner)
		addSet(&where, "status = ?", filter.Status)
		if filter.Since != 0 {
			timeline{table.name, "stored_at"}.restrict(c, &where, ">=", c.ago(filter.Since), plenty, 0, filter.BeforeSeq)
		} else {
			addSet(&where, "seq < ?", filter.BeforeSeq)
		}
		query, args := where.page(from, "seq DESC", filter.Limit)
		return table.all(c, query, args...)
	})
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
