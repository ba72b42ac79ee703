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

// pollWindow reads the matches among the rows that one index holds next. If that
// index does not cover every filter, only a window of its rows is examined, so that
// a poll's work has a bound; reached then tells the next poll where to go on.
func (c *conn) pollWindow(poll *exchange.Poll, after, highest int64) (messages []exchange.Message, reached exchange.Position) {
	index, sufficient := poll.Index()
	name, condition, values := followIndex(index, poll)
	from, where := "FROM outbound INDEXED BY "+name, conditions{[]string{condition}, values}
	where.add("partner = ? AND seq > ?", poll.Partner, after)
	if !sufficient {
		query, args := where.page(`SELECT seq, id `+from, "seq", 1)
		for r := range c.rows(query+` OFFSET ?`, append(args, exchange.PollWindow-1)...) {
			reached = exchange.Position{Seq: r.int64(), ID: exchange.MessageID(r.text())}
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
	where.add("seq <= ? AND +erased_at = 0", highest)
	messages = outbound.page(c, from, where, "seq", poll.Limit)
	if len(messages) == poll.Limit {
		return messages, exchange.Position{} // a full page has not reached the window's end
	}
	return messages, reached
}

// followIndex returns an index's name, and the conditions under which it can be
// used. A partial index needs its own condition word for word.
func followIndex(index exchange.PollIndex, poll *exchange.Poll) (name, condition string, args []any) {
	switch index {
	case exchange.ByUnacked:
		return "outbound_unacked", "acked_at = 0", nil
	case exchange.ByTopic:
		return "outbound_topic", "topic = ?", []any{poll.Topic}
	case exchange.ByUnackedTopic:
		return "outbound_topic_unacked", "topic = ? AND acked_at = 0", []any{poll.Topic}
	case exchange.ByGroup:
		return "outbound_group", "group_id = ? AND group_id <> ''", []any{poll.Group}
	case exchange.ByPartnerTopic:
		return "outbound_partner_topic", "partner_topic = ? AND partner_topic <> ''", []any{poll.PartnerTopic}
	case exchange.ByReference:
		return "outbound_reference", "partner_reference = ? AND partner_reference <> ''", []any{poll.PartnerReference}
	}
	return "outbound_partner", "true", nil
}
