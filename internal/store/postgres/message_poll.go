package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

// MessagesPoll implements [exchange.Store]. Nearly every poll finds nothing, so it
// first probes for any message at all, in a statement that many polls share.
func (s *Store) MessagesPoll(ctx context.Context, poll exchange.Poll) (exchange.Page, error) {
	if !poll.Fresh && !poll.Unacked {
		// A cursor that the replica does not know may be a message that it has yet to get.
		if page, ok := s.pollReplica(ctx, poll); ok && (page.CursorKnown || poll.After == "") {
			return page, nil
		}
	}
	p := probeFor(poll)
	if err := submit(ctx, s.primary, s.probes.Submit, p); err != nil {
		return exchange.Page{}, err
	}
	if !p.more {
		return exchange.Page{CursorKnown: p.cursorKnown}, nil
	}
	unlock, err := s.pollers.Lock(ctx, poll.Partner)
	if err != nil {
		return exchange.Page{}, err
	}
	defer unlock()
	var page exchange.Page
	return store.Result(&page, s.primary.read(ctx, pollPage(poll, &page)))
}

// pollReplica is MessagesPoll on the replica, and reports whether that answered. Each
// of the two reads has its own time limit, because the wait for the partner's other
// polls, which lies between them, must not count as a failure of the replica.
func (s *Store) pollReplica(ctx context.Context, poll exchange.Poll) (page exchange.Page, ok bool) {
	r, p := s.replica, probeFor(poll)
	if !r.answers(ctx, func(ctx context.Context) error { return submit(ctx, r.database, r.probes.Submit, p) }) {
		return page, false
	}
	if !p.more {
		return exchange.Page{CursorKnown: p.cursorKnown}, true
	}
	unlock, err := s.pollers.Lock(ctx, poll.Partner)
	if err != nil {
		return page, false
	}
	defer unlock()
	ok = r.answers(ctx, func(ctx context.Context) error { return r.read(ctx, pollPage(poll, &page)) })
	return page, ok
}

// probe asks whether a partner has any message after a cursor.
type probe struct {
	partner, after string
	unacked        bool

	// These are the answer.
	cursorKnown, more bool
}

func probeFor(poll exchange.Poll) *probe {
	return &probe{partner: printable(poll.Partner), after: printable(poll.After), unacked: poll.Unacked}
}

// position is the SQL for the sequence number of a partner's cursor, or NULL. The
// cursor's message may have expired, and then waybill_cursors has its number.
func position(partner, id string) string {
	return `coalesce(
		(SELECT "sequenceId" FROM {table} WHERE "messageId" = ` + id + ` AND "bpId" IS NOT DISTINCT FROM ` + partner + `),
		(SELECT seq FROM {schema}.waybill_cursors WHERE message_id = ` + id + ` AND partner IS NOT DISTINCT FROM ` + partner + `))`
}

// nextIsPartners is the SQL for whether the probe g has a message. It reads the one
// index entry after the cursor, and tests that this is still the same partner's. With
// no upper bound in the query, no other index competes, whatever the statistics say.
func nextIsPartners(condition string) string {
	return `(SELECT "bpId" FROM {table} WHERE ("bpId", "sequenceId") > (g.partner, coalesce(g.seq, 0)) AND ` + condition + `
		ORDER BY "bpId", "sequenceId" LIMIT 1) IS NOT DISTINCT FROM g.partner`
}

var probesSQL = outbound.sql(`
	SELECT place, seq IS NOT NULL,
		CASE WHEN unacked THEN ` + nextIsPartners("waybill_acked_at IS NULL") + ` ELSE ` + nextIsPartners("true") + ` END
	FROM (
		SELECT g.*, ` + position("g.partner", "g.after") + ` AS seq
		FROM unnest($1::text[], $2::text[], $3::boolean[]) WITH ORDINALITY AS g (partner, after, unacked, place) OFFSET 0
	) g`)

// probeAll answers many probes by one statement. place says which one a row is for.
func probeAll(probes []*probe) statement {
	var place int64
	var cursorKnown, more bool
	return query(probesSQL,
		mapped(probes, func(p *probe) string { return p.partner }),
		mapped(probes, func(p *probe) string { return p.after }),
		mapped(probes, func(p *probe) bool { return p.unacked }),
	).each(func(row pgx.Rows) error {
		if err := row.Scan(&place, &cursorKnown, &more); err != nil {
			return err
		}
		probes[place-1].cursorKnown, probes[place-1].more = cursorKnown, more
		return nil
	})
}

// pollPage finds the cursor and the messages in one snapshot. It gives one row
// even when there is no message, to say whether the cursor is known.
//
// One index yields the candidates. If it does not cover every filter, only a window
// of its rows is read and then tested, so that a poll's work has a bound. The
// window's last row comes back even if it does not match: as [exchange.Page.Reached]
// it tells the next poll where to go on, which the SQL calls "passed".
func pollPage(poll exchange.Poll, page *exchange.Page) statement {
	index, sufficient := poll.Index()
	read := conditions{args: []any{printable(poll.Partner), printable(poll.After), poll.From.Seq, string(poll.From.ID)}}
	order := read.followIndex(index, &poll)
	read.add(notErased)
	window := exchange.PollWindow
	if sufficient {
		window = poll.Limit
	}
	bound := read.bind(window) + "::bigint"

	match := conditions{args: read.args, clauses: []string{"true"}}
	match.equal(`"topicName"`, poll.Topic)
	match.equal(`"groupId"`, poll.Group)
	match.equal(`"partnerTopic"`, poll.PartnerTopic)
	match.equal(`"partnerExternalReference"`, poll.PartnerReference)
	if poll.Unacked {
		match.add(`waybill_acked_at IS NULL`)
	}
	sql := outbound.sql(`
		WITH position AS MATERIALIZED (SELECT ` + position("$1::text", "$2::text") + ` AS seq,
			(SELECT "sequenceId" FROM {table} WHERE "sequenceId" = $3::bigint AND "messageId" IS NOT DISTINCT FROM $4::text) AS passed)
		` + outbound.messages.selected + `, position.seq IS NOT NULL, m.matches IS TRUE, m.last IS TRUE FROM position
		LEFT JOIN LATERAL (
			SELECT * FROM (
				SELECT *, ` + strings.Join(match.clauses, " AND ") + ` AS matches,
					row_number() OVER (ORDER BY ` + order + ` ROWS CURRENT ROW) = ` + bound + ` AS last
				FROM {table}` + read.where() + ` ORDER BY ` + order + ` LIMIT ` + bound + `
			) seen WHERE matches OR last` + match.limit(poll.Limit) + `
		) m ON true
		ORDER BY m."sequenceId"`)
	var matches, last bool
	s := outbound.messages.each(statement{sql: sql, args: match.args, followsIndex: true}, func(m *exchange.Message) {
		if matches {
			page.Messages = append(page.Messages, *m)
		}
		if last && len(page.Messages) < poll.Limit {
			page.Reached = exchange.Position{Seq: m.Seq, ID: m.ID}
		}
	}, &page.CursorKnown, &matches, &last)
	return s.afresh(func() { *page = exchange.Page{} })
}

// followIndex selects the partner's rows after the position as one index holds
// them, and returns their order. Each condition is written so that no other index
// serves it, since the planner cannot know which values are rare for one partner.
func (c *conditions) followIndex(index exchange.PollIndex, poll *exchange.Poll) (order string) {
	partner := `"bpId" COLLATE "C"`
	label := func(column, value string) {
		c.equal(column+` COLLATE "C"`, value)
		if index != exchange.ByUnackedTopic {
			c.add(column + ` <> ''`)
		}
	}
	switch index {
	case exchange.ByPartner, exchange.ByUnacked:
		partner = `"bpId"`
	case exchange.ByTopic, exchange.ByUnackedTopic:
		label(`"topicName"`, poll.Topic)
	case exchange.ByGroup:
		label(`"groupId"`, poll.Group)
	case exchange.ByPartnerTopic:
		label(`"partnerTopic"`, poll.PartnerTopic)
	case exchange.ByReference:
		label(`"partnerExternalReference"`, poll.PartnerReference)
	}
	if index == exchange.ByUnacked || index == exchange.ByUnackedTopic {
		c.add(`waybill_acked_at IS NULL`)
	}
	// With "=" in place of this range, the planner may walk the primary key
	// through every other partner's rows.
	c.add(`(` + partner + `, "sequenceId") > ($1::text, coalesce(greatest(position.seq, position.passed), 0)) AND ` + partner + ` <= $1::text`)
	return partner + `, "sequenceId"`
}
