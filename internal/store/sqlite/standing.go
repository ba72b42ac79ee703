package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

const (
	unconfirmed  = ` FROM outbound INDEXED BY outbound_unacked WHERE partner = ?1 AND acked_at = 0 AND erased_at = 0 ORDER BY seq`
	countMailbox = `SELECT count(*), sum(collected_at = 0), (SELECT stored_at` + unconfirmed + ` LIMIT 1)
		FROM (SELECT collected_at` + unconfirmed + ` DESC LIMIT max(?2, 0))`
)

// MailboxesCount implements standing.Store.
func (s *Store) MailboxesCount(ctx context.Context, partners []exchange.PartnerID, limit int) ([]standing.Mailbox, error) {
	return readResult(ctx, s, func(c *conn) []standing.Mailbox {
		mailboxes := make([]standing.Mailbox, len(partners))
		for i, partner := range partners {
			for r := range c.rows(countMailbox, partner, limit) {
				mailboxes[i] = standing.Mailbox{Unconfirmed: r.int(), Uncollected: r.int(), Oldest: r.time()}
			}
		}
		return mailboxes
	})
}

// WaitingCount implements standing.Store.
func (s *Store) WaitingCount(ctx context.Context) (standing.WaitingFiles, error) {
	return readResult(ctx, s, func(c *conn) (files standing.WaitingFiles) {
		for r := range c.rows(`SELECT count(*), coalesce(min(stored_at), ?) FROM inbound INDEXED BY inbound_status WHERE status = ?`, c.now, exchange.Waiting) {
			files = standing.WaitingFiles{Count: r.int(), Oldest: c.now.since(r.instant())}
		}
		return files
	})
}

// CallersBacklog implements standing.Store.
func (s *Store) CallersBacklog(ctx context.Context, state relay.State, limit int) ([]standing.Backlog, error) {
	return readList(ctx, s, func(r *row) standing.Backlog {
		return standing.Backlog{Caller: relay.Caller(r.text()), Count: r.int(), Oldest: r.time()}
	}, `SELECT caller, count(*), min(created_at) FROM (
			SELECT caller, created_at FROM entry INDEXED BY entry_unfinished
			WHERE state <> 'DONE' AND state = CAST(? AS TEXT) ORDER BY seq`+limitClause+`)
		GROUP BY caller`, state, limit)
}

// PartnersOverdue implements standing.Store. The limits count in nanoseconds.
func (s *Store) PartnersOverdue(ctx context.Context) ([]standing.Overdue, error) {
	return readList(ctx, s, func(r *row) standing.Overdue {
		return standing.Overdue{ID: exchange.PartnerID(r.text()), DueAt: r.time()}
	}, `SELECT name, iif(last_sent, last_sent, created_at) + (CAST(limits AS TEXT) ->> 'expectEvery') / 1000 AS due
		FROM account WHERE kind = 'partner' AND NOT disabled AND due < ?`, ago(0))
}
