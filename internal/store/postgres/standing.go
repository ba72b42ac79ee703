package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// unconfirmed selects the rows of the partner g. With "=" in place of the range,
// the planner may walk the primary key through every other partner's rows.
const unconfirmed = ` FROM {table} m WHERE "bpId" >= g.partner AND "bpId" <= g.partner AND waybill_acked_at IS NULL AND waybill_erased_at IS NULL`

var countMailboxes = outbound.sql(`
	SELECT newest.*, (SELECT {storedAt} AT TIME ZONE 'UTC'` + unconfirmed + ` ORDER BY "bpId", "sequenceId" LIMIT 1)
	FROM unnest($1::text[]) WITH ORDINALITY AS g (partner, place), LATERAL (
		SELECT count(*), count(*) FILTER (WHERE waybill_collected_at IS NULL)
		FROM (SELECT waybill_collected_at` + unconfirmed + ` ORDER BY "bpId" DESC, "sequenceId" DESC LIMIT $2::bigint) counted
	) newest
	ORDER BY place`)

// MailboxesCount implements [standing.Store].
func (s *Store) MailboxesCount(ctx context.Context, partners []exchange.PartnerID, limit int) (mailboxes []standing.Mailbox, _ error) {
	counting := statement{sql: countMailboxes, args: []any{mapped(partners, printable), limit}, followsIndex: true}
	return store.Result(&mailboxes, s.primary.read(ctx, collect(counting, &mailboxes, func(row pgx.CollectableRow) (m standing.Mailbox, err error) {
		var oldest *time.Time
		if err = row.Scan(&m.Unconfirmed, &m.Uncollected, &oldest); oldest != nil {
			m.Oldest = oldest.UTC()
		}
		return m, err
	})))
}

// WaitingCount implements [standing.Store].
func (s *Store) WaitingCount(ctx context.Context) (files standing.WaitingFiles, _ error) {
	return store.Result(&files, s.primary.read(ctx, query(inbound.sql(`
		SELECT count(*), `+since(`min({storedAt}) AT TIME ZONE 'UTC'`)+` FROM {table} m WHERE "scanStatus" = 'WAITING'`)).into(&files.Count, &files.Oldest)))
}

// CallersBacklog implements [standing.Store].
func (s *Store) CallersBacklog(ctx context.Context, state relay.State, limit int) ([]standing.Backlog, error) {
	// With ANY the state stays part of the order, which only the index of unfinished rows has.
	return rowsOf(ctx, s.primary.search, func(row pgx.CollectableRow) (b standing.Backlog, err error) {
		err = row.Scan(&b.Caller, &b.Count, &b.Oldest)
		b.Oldest = b.Oldest.UTC()
		return b, err
	}, `
		SELECT caller, count(*), min(created_at) FROM (
			SELECT caller, created_at FROM {schema}.waybill_ledger
			WHERE `+unfinished+` AND state = ANY (ARRAY[$1::text]) ORDER BY state, seq LIMIT $2::bigint
		) counted GROUP BY caller`, string(state), limit)
}

// PartnersOverdue implements [standing.Store]. The limits count in nanoseconds.
func (s *Store) PartnersOverdue(ctx context.Context) ([]standing.Overdue, error) {
	return rowsOf(ctx, s.primary.search, func(row pgx.CollectableRow) (o standing.Overdue, err error) {
		err = row.Scan(&o.ID, &o.DueAt)
		o.DueAt = o.DueAt.UTC()
		return o, err
	}, `
		SELECT name, due FROM (
			SELECT name, coalesce(last_sent, created_at) + (limits ->> 'expectEvery')::bigint / 1000 * interval '1 microsecond' AS due
			FROM {schema}.waybill_accounts WHERE kind = 'partner' AND NOT disabled OFFSET 0
		) expected WHERE due < statement_timestamp()`)
}
