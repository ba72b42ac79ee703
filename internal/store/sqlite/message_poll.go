package sqlite

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
)

// findCursor gives the cursor's position, or NULL, and the partner's highest.
// Most polls end here, with nothing new.
const findCursor = `SELECT
	coalesce((SELECT seq FROM outbound INDEXED BY outbound_key WHERE id = ?2 AND partner = ?1),
		(SELECT seq FROM expired_cursor WHERE id = ?2 AND partner = ?1)) AS after,
	(SELECT max(seq) FROM outbound INDEXED BY outbound_partner WHERE partner = ?1) AS highest`

// MessagesPoll implements exchange.Store.
func (s *Store) MessagesPoll(ctx context.Context, poll exchange.Poll) (exchange.Page, error) {
	unlock, err := s.readers.pollers.Lock(ctx, poll.Partner)
	if err != nil {
		return exchange.Page{}, err
	}
	defer unlock()
	return readResult(ctx, s, func(c *conn) exchange.Page {
		var after, highest int64
		for r := range c.rows(findCursor, poll.Partner, poll.After) {
			after, highest = r.int64(), r.int64()
		}
		page := exchange.Page{CursorKnown: after != 0}
		if poll.From.Seq > after && c.exists(`SELECT 1 FROM outbound WHERE seq = ? AND id = ?`, poll.From.Seq, poll.From.ID) {
			after = poll.From.Seq
		}
		if highest > after {
			page.Messages, page.Reached = c.pollWindow(&poll, after, highest)
		}
		return page
	})
}

// pollWindow reads the matches among the rows that one index holds next.
func (c *conn) pollWindow(poll *exchange.Poll, after, highest int64) (messages []exchange.Message, reached exchange.Mark) {
	index, sufficient := poll.Index()
	indexedBy, where := followIndex(index, poll)
	where.add("partner = ? AND seq > ?", poll.Partner, after)
	if !sufficient {
		query, args := where.page(`SELECT seq, id FROM outbound`+indexedBy, "seq", 1)
		for r := range c.rows(query+` OFFSET ?`, append(args, exchange.PollWindow-1)...) {
			reached = exchange.Mark{Seq: r.int64(), ID: exchange.MessageID(r.text())}
			highest = reached.Seq
		}
		// The plus makes each a mere test of the rows that the index gives.
		addSet(&where, "+topic = ?", poll.Topic)
		addSet(&where, "+group_id = ?", poll.Group)
		addSet(&where, "+partner_topic = ?", poll.PartnerTopic)
		addSet(&where, "+partner_reference = ?", poll.PartnerReference)
		if poll.Unacked {
			where.add("+acked_at = 0")
		}
	}
	where.add("seq <= ?", highest)
	query, args := where.page(outbound.from+indexedBy, "seq", poll.Limit)
	if messages = outbound.all(c, query, args...); len(messages) == poll.Limit {
		return messages, exchange.Mark{}
	}
	return messages, reached
}

// followIndex returns an index's clause, and the conditions under which it can be used.
func followIndex(index exchange.PollIndex, poll *exchange.Poll) (indexedBy string, where conditions) {
	name := "outbound_partner"
	switch index {
	case exchange.ByPartner:
	case exchange.ByUnacked:
		name = "outbound_unacked"
		where.add("acked_at = 0")
	case exchange.ByTopic:
		name = "outbound_topic"
		where.add("topic = ?", poll.Topic)
	case exchange.ByUnackedTopic:
		name = "outbound_topic_unacked"
		where.add("topic = ? AND acked_at = 0", poll.Topic)
	case exchange.ByGroup:
		name = "outbound_group"
		where.add("group_id = ? AND group_id <> ''", poll.Group)
	case exchange.ByPartnerTopic:
		name = "outbound_partner_topic"
		where.add("partner_topic = ? AND partner_topic <> ''", poll.PartnerTopic)
	case exchange.ByReference:
		name = "outbound_reference"
		where.add("partner_reference = ? AND partner_reference <> ''", poll.PartnerReference)
	}
	return " INDEXED BY " + name, where
}
