package sqlite

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/fieldindex"
)

// EntriesFind implements search.Store.
func (s *Store) EntriesFind(ctx context.Context, filter search.Entries, page search.Page) (search.Found[relay.Entry], error) {
	return s.EntriesFindByTerms(ctx, filter, fieldindex.Terms(filter.Fields, fieldindex.Clear), page)
}

// EntriesFindByTerms implements sealed.Database.
func (s *Store) EntriesFindByTerms(ctx context.Context, filter search.Entries, terms []fieldindex.Term, page search.Page) (search.Found[relay.Entry], error) {
	plan, err := fieldindex.Narrow(filter, terms, page, s.lookUpFields(ctx, page))
	if err != nil {
		return search.Found[relay.Entry]{}, err
	}
	return readResult(ctx, s, func(c *conn) search.Found[relay.Entry] {
		found := find(c, selectEntries(plan.Filter, plan.Checked), page, entries)
		found.StoppedAt = cmp.Or(found.StoppedAt, plan.StoppedAt)
		return found
	})
}

func selectEntries(filter search.Entries, terms []fieldindex.Term) selection {
	// The index that yields the fewest rows comes first. A partial one needs its condition word for word.
	chosen := selection{timeline: timeline{"entry", "created_at"}}
	if filter.Seqs != nil {
		chosen.serve(" NOT INDEXED", "seq IN (SELECT value FROM json_each(?))", toJSON(filter.Seqs))
	}
	if filter.ReplyPending {
		chosen.serve(" INDEXED BY entry_reply", "reply = 'PENDING'")
	}
	for _, state := range filter.States() {
		if state == relay.Done {
			chosen.checked.add("state = 'DONE'")
		} else {
			chosen.serve(" INDEXED BY entry_unfinished", "state <> 'DONE' AND state = CAST(? AS TEXT)", state)
		}
	}
	if filter.Denied {
		chosen.checked.add("denied")
	}
	if filter.Reversing {
		chosen.checked.add("reversal = 'begun'")
	}
	if filter.Target != "" {
		chosen.serve(" INDEXED BY entry_target", "target = ?", filter.Target)
	}
	addSet(&chosen.checked, "caller = ?", filter.Caller)
	if len(filter.MinAttempts) > 0 {
		chosen.checked.add("(partial OR attempts >= coalesce((SELECT value FROM json_each(?) WHERE key = target), 0))", toJSON(filter.MinAttempts))
	}
	if stuck := filter.StuckPending; stuck != nil {
		chosen.checked.add("(denied OR created_at < ? OR NOT EXISTS (SELECT 1 FROM json_each(?) WHERE value = target))", ago(stuck.After), toJSON(stuck.LookedUp))
	}
	if filter.StuckFor != 0 {
		chosen.checked.add("routing IS NOT NULL AND (postponed > 0 OR updated_at < ?)", ago(filter.StuckFor))
	}
	for _, term := range terms {
		chosen.checked.add(hasTerm, keysOf(term))
	}
	return chosen
}

// wasSeen is search.Message.Seen for a row of inbound.
const wasSeen = `EXISTS (SELECT 1 FROM audit INDEXED BY audit_subject
	WHERE subject = id AND action = '` + string(audit.MessageSeen) + `' AND detail = status AND at >= stored_at)`

// MessagesFind implements search.Store.
func (s *Store) MessagesFind(ctx context.Context, filter search.Messages, page search.Page) (search.Found[search.Message], error) {
	return readResult(ctx, s, func(c *conn) search.Found[search.Message] {
		found := find(c, selectMessages(filter), page, tableOf(filter.Direction).reader)
		return search.Found[search.Message]{Rows: c.withSeen(found.Rows), Count: found.Count, StoppedAt: found.StoppedAt}
	})
}

func selectMessages(filter search.Messages) selection {
	table := tableOf(filter.Direction)
	chosen := selection{timeline: timeline{table.name, "stored_at"}, renewed: true}
	if filter.Reference != "" {
		chosen.serve(" INDEXED BY "+table.name+"_reference_folded",
			"partner_reference <> '' AND lower(substr(partner_reference, 1, 200)) = lower(substr(?, 1, 200))", filter.Reference)
	}
	blocked := filter.Status != "" && !filter.Status.Deliverable(true)
	if blocked { // such rows are fewer than a partner's
		chosen.serve(" INDEXED BY inbound_status", "status = ?", filter.Status)
	}
	if filter.Partner != "" {
		chosen.serve(" INDEXED BY "+table.name+"_partner", "partner = ?", filter.Partner)
	}
	if filter.Status != "" && !blocked {
		chosen.serve(" INDEXED BY inbound_status", "status = ?", filter.Status)
	}
	if filter.Unseen {
		chosen.checked.add("NOT " + wasSeen)
	}
	return chosen
}

func (c *conn) withSeen(messages []exchange.Message) (listed []search.Message) {
	for _, m := range messages {
		held := m.Status == exchange.ThreatsFound || m.Status == exchange.ScanFailed
		listed = append(listed, search.Message{Message: m, Seen: held && c.exists(`SELECT 1 FROM inbound WHERE seq = ? AND `+wasSeen, m.Seq)})
	}
	return listed
}

// AuditFind implements search.Store.
func (s *Store) AuditFind(ctx context.Context, subject string, page search.Page) (search.Found[audit.Entry], error) {
	return readResult(ctx, s, func(c *conn) search.Found[audit.Entry] { return find(c, selectAudit(subject), page, auditEntries) })
}

func selectAudit(subject string) selection {
	chosen := selection{timeline: timeline{"audit", "at"}}
	if subject != "" {
		chosen.serve(" INDEXED BY audit_subject", "subject = ?", subject)
	}
	return chosen
}

// EntriesByPrefix implements search.Store. DEL follows every character of a GUID.
func (s *Store) EntriesByPrefix(ctx context.Context, prefix string, limit int) ([]relay.Entry, error) {
	return entries.read(ctx, s, `FROM entry WHERE guid >= ? AND guid < ? ORDER BY guid`+limitClause, prefix, prefix+"\x7f", limit)
}

// MessagesByID implements search.Store.
func (s *Store) MessagesByID(ctx context.Context, direction exchange.Direction, first, last exchange.MessageID, limit int) ([]search.Message, error) {
	return readResult(ctx, s, func(c *conn) []search.Message {
		table := tableOf(direction)
		return c.withSeen(table.all(c, table.from+` WHERE id BETWEEN ? AND ? ORDER BY id`+limitClause, first, last, limit))
	})
}

// PartnersList implements search.Store.
func (s *Store) PartnersList(ctx context.Context, direction exchange.Direction, limit int) ([]exchange.PartnerID, error) {
	least := `SELECT min(partner) FROM ` + tableOf(direction).name
	return readList(ctx, s, func(r *row) exchange.PartnerID { return exchange.PartnerID(r.text()) }, `
		WITH RECURSIVE known (name) AS (
			SELECT (`+least+`) UNION ALL SELECT (`+least+` WHERE partner > name) FROM known WHERE name IS NOT NULL`+limitClause+`)
		SELECT name FROM known WHERE name IS NOT NULL`, limit)
}
