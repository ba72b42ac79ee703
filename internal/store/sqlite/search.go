package sqlite

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/fieldindex"
	"github.com/waybill/waybill/internal/store/schema"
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

// searchedTable is a table of messages or of kept records.
type searchedTable struct {
	name string
	reader[search.Message]
}

var searched = map[search.Table]searchedTable{
	{Direction: exchange.Inbound}: {inbound.name, reading(append(schema.Listed(schema.Inbound), schema.Seen).Computing(column.SQL{
		"seen": `CASE WHEN status IN ('SCAN_FAILED', 'THREATS_FOUND') THEN ` + wasSeen + ` ELSE 0 END`,
	}))},
	{Direction: exchange.Outbound}:                {outbound.name, reading(schema.Listed(schema.Outbound))},
	{Direction: exchange.Inbound, Records: true}:  {"inbound_record", reading(schema.InboundRecord)},
	{Direction: exchange.Outbound, Records: true}: {"outbound_record", reading(schema.OutboundRecord)},
}

// MessagesFind implements search.Store.
func (s *Store) MessagesFind(ctx context.Context, filter search.Messages, page search.Page) (search.Found[search.Message], error) {
	return readResult(ctx, s, func(c *conn) search.Found[search.Message] {
		return find(c, selectMessages(filter), page, searched[filter.Table()].reader)
	})
}

func selectMessages(filter search.Messages) selection {
	table := searched[filter.Table()]
	chosen := selection{timeline: timeline{table.name, "stored_at"}, renewed: true}
	if filter.Name != "" {
		chosen.serve(" INDEXED BY "+table.name+"_name", "name_key <> '' AND name_key = ?", filename.Key(filter.Name))
	}
	if filter.Reference != "" {
		chosen.serve(" INDEXED BY "+table.name+"_reference_folded",
			"partner_reference <> '' AND lower(substr(partner_reference, 1, 200)) = lower(substr(?, 1, 200))", filter.Reference)
	}
	blocked := filter.Status != "" && !filter.Status.Deliverable(true) && !filter.Records
	if blocked { // such rows are fewer than a partner's
		chosen.serve(" INDEXED BY inbound_status", "status = ?", filter.Status)
	}
	if filter.Partner != "" {
		chosen.serve(" INDEXED BY "+table.name+"_partner", "partner = ?", filter.Partner)
	}
	if filter.Records {
		addSet(&chosen.checked, "status = ?", filter.Status)
	} else if filter.Status != "" && !blocked {
		chosen.serve(" INDEXED BY inbound_status", "status = ?", filter.Status)
	}
	addSet(&chosen.checked, "instr(name_key, ?) = 1", filename.Key(filter.NamePrefix))
	addSet(&chosen.checked, "door = ?", filter.Door)
	if filter.Unseen {
		chosen.checked.add("erased_at = 0 AND NOT " + wasSeen)
	}
	if filter.OlderThan != 0 {
		chosen.checked.add("+stored_at < ?", ago(filter.OlderThan))
	}
	return chosen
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
func (s *Store) MessagesByID(ctx context.Context, in search.Table, first, last exchange.MessageID, limit int) ([]search.Message, error) {
	table, order := searched[in], "id"
	if in.Records {
		order = "id, stored_at DESC"
	}
	return table.read(ctx, s, `FROM `+table.name+` WHERE id BETWEEN ? AND ? ORDER BY `+order+limitClause, first, last, limit)
}

// MessagesByName implements search.Store.
func (s *Store) MessagesByName(ctx context.Context, in search.Table, prefix string, limit int) ([]search.Message, error) {
	table, key := searched[in], filename.Key(prefix)
	return table.read(ctx, s, `FROM `+table.name+` INDEXED BY `+table.name+`_name
		WHERE name_key <> '' AND name_key > ? AND name_key < ? ORDER BY name_key DESC, seq DESC`+limitClause, key, search.AfterName(key), limit)
}

// PartnersList implements search.Store.
func (s *Store) PartnersList(ctx context.Context, direction exchange.Direction, limit int) ([]exchange.PartnerID, error) {
	least := `SELECT min(partner) FROM ` + tableOf(direction).name
	return readList(ctx, s, func(r *row) exchange.PartnerID { return exchange.PartnerID(r.text()) }, `
		WITH RECURSIVE known (name) AS (
			SELECT (`+least+`) UNION ALL SELECT (`+least+` WHERE partner > name) FROM known WHERE name IS NOT NULL`+limitClause+`)
		SELECT name FROM known WHERE name IS NOT NULL`, limit)
}
