package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/fieldindex"
	"github.com/waybill/waybill/internal/store/schema"
)

// EntriesFind implements [search.Store].
func (s *Store) EntriesFind(ctx context.Context, filter search.Entries, page search.Page) (search.Found[relay.Entry], error) {
	return s.EntriesFindByTerms(ctx, filter, fieldindex.Terms(filter.Fields, fieldindex.Clear), page)
}

// EntriesFindByTerms implements [sealed.Database].
func (s *Store) EntriesFindByTerms(ctx context.Context, filter search.Entries, terms []fieldindex.Term, page search.Page) (search.Found[relay.Entry], error) {
	plan, err := fieldindex.Narrow(filter, terms, page, s.lookUpFields(ctx, page))
	if err != nil {
		return search.Found[relay.Entry]{}, err
	}
	found, err := find(ctx, s.primary, selectEntries(plan.Filter, plan.Checked), page, entries)
	found.StoppedAt = cmp.Or(found.StoppedAt, plan.StoppedAt)
	return found, err
}

func selectEntries(filter search.Entries, terms []fieldindex.Term) selection {
	chosen := selection{table: "{schema}.waybill_ledger", seq: "seq", time: "created_at"}
	if filter.Seqs != nil {
		chosen.served = []term{{"seq = ANY (?::bigint[])", filter.Seqs}}
	}
	if filter.ReplyPending {
		chosen.serve("state", "?::text", unfinished, string(relay.Done))
		chosen.check("reply = 'PENDING'", nil)
	}
	for _, state := range filter.States() {
		if state == relay.Done {
			chosen.check("state = 'DONE'", nil)
		} else {
			chosen.serve("state", "?::text", unfinished, string(state))
		}
	}
	if filter.Denied {
		chosen.check("denied", nil)
	}
	if filter.Reversing {
		chosen.check("reversal = 'begun'", nil)
	}
	if filter.Target != "" {
		chosen.check("target = ?::text", printable(filter.Target))
	}
	if filter.Caller != "" {
		chosen.check("caller = ?::text", printable(filter.Caller))
	}
	if len(filter.MinAttempts) > 0 {
		least, _ := json.Marshal(filter.MinAttempts) // names and numbers
		chosen.check("(partial OR attempts >= coalesce((?::text::jsonb ->> target)::integer, 0))", string(least))
	}
	if stuck := filter.StuckPending; stuck != nil {
		lookedUp, _ := json.Marshal(stuck.LookedUp)                              // names
		old := ago(fmt.Sprintf("'%d microseconds'", stuck.After.Microseconds())) // a check takes only one value
		chosen.check("(denied OR created_at < "+old+" OR NOT ?::text::jsonb @> to_jsonb(target::text))", string(lookedUp))
	}
	if filter.StuckFor != 0 {
		chosen.check("routing IS NOT NULL AND (postponed > 0 OR updated_at < "+ago("?")+")", filter.StuckFor)
	}
	for _, term := range terms {
		chosen.check(hasTerm, [][]byte(term))
	}
	return chosen
}

// wasSeen is search.Message.Seen for a row of the inbound table. OFFSET keeps the
// planner from joining with the whole trail.
const wasSeen = `EXISTS (SELECT FROM {schema}.waybill_audit a WHERE a.subject = m."messageId" AND a.action = '` + string(audit.MessageSeen) + `'
	AND a.detail = m."scanStatus" AND a.created_at >= m."createdAt" AT TIME ZONE 'UTC' OFFSET 0)`

// searchedTable is a table of messages or of kept records.
type searchedTable struct {
	*messageTable
	listed reader[search.Message]
}

var searched = map[search.Table]searchedTable{
	{Direction: exchange.Inbound}: {inbound, reading(append(schema.Listed(inbound.messages.list), schema.Seen).Computing(column.SQL{
		"seen": `CASE WHEN m."scanStatus" IN ('SCAN_FAILED', 'THREATS_FOUND') THEN ` + wasSeen + ` ELSE false END`,
	}))},
	{Direction: exchange.Outbound}:                {outbound, reading(schema.Listed(outbound.messages.list))},
	{Direction: exchange.Inbound, Records: true}:  recordsOf(inbound),
	{Direction: exchange.Outbound, Records: true}: recordsOf(outbound),
}

// MessagesFind implements [search.Store].
func (s *Store) MessagesFind(ctx context.Context, filter search.Messages, page search.Page) (search.Found[search.Message], error) {
	return find(ctx, s.primary, selectMessages(filter), page, searched[filter.Table()].listed)
}

func selectMessages(filter search.Messages) selection {
	table := searched[filter.Table()]
	// The index that yields the fewest rows comes first.
	chosen := selection{table: table.sql("{table}"), seq: `m."sequenceId"`, time: table.storedAt, zone: ` AT TIME ZONE 'UTC'`, renewed: true}
	if filter.Name != "" {
		chosen.serve(nameKey, "?::text", hasNameKey, filename.Key(filter.Name))
	}
	if filter.Reference != "" {
		chosen.serve(folded(`m."partnerExternalReference"`), folded("?::text"), hasReference, filter.Reference)
	}
	switch status := filter.Status; {
	case status == "":
	case !filter.Records && (status == exchange.ScanPending || status == exchange.ScanFailed || status == exchange.ThreatsFound):
		chosen.serve(table.status, "?::text", `m."scanStatus" IN ('SCAN_PENDING', 'SCAN_FAILED', 'THREATS_FOUND')`, string(filter.Status))
	case !filter.Records && (status == exchange.Waiting || status == exchange.Erased):
		chosen.serve(table.status, "?::text", waitingOrErased, string(filter.Status))
	default:
		chosen.check(table.status+" = ?::text", printable(filter.Status))
	}
	if filter.Partner != "" {
		chosen.serve(`m."bpId"`, "?::text", "", string(filter.Partner))
	}
	if filter.NamePrefix != "" {
		// strpos keeps the planner off the index of names, which would have to be sorted.
		chosen.check("strpos("+nameKey+", ?::text) = 1", printable(filename.Key(filter.NamePrefix)))
	}
	if filter.Door != "" {
		chosen.check("m.waybill_door = ?::text", printable(filter.Door))
	}
	if filter.Unseen {
		chosen.check("m.waybill_erased_at IS NULL AND NOT "+wasSeen, nil)
	}
	if filter.OlderThan != 0 {
		// IS TRUE keeps the planner off the index on the time.
		chosen.check("("+table.storedAt+" < "+ago("?")+" AT TIME ZONE 'UTC') IS TRUE", filter.OlderThan)
	}
	return chosen
}

// AuditFind implements [search.Store].
func (s *Store) AuditFind(ctx context.Context, subject string, page search.Page) (search.Found[audit.Entry], error) {
	return find(ctx, s.primary, selectAudit(subject), page, auditEntries)
}

func selectAudit(subject string) selection {
	chosen := selection{table: "{schema}.waybill_audit", seq: "seq", time: "created_at"}
	if subject != "" {
		chosen.serve("subject", "?::text", "", subject)
	}
	return chosen
}

// EntriesByPrefix implements [search.Store]. DEL follows every character of a GUID.
func (s *Store) EntriesByPrefix(ctx context.Context, prefix string, limit int) ([]relay.Entry, error) {
	return entries.all(ctx, s.primary.search, `FROM {schema}.waybill_ledger
		WHERE guid >= $1::text AND guid < $2::text ORDER BY guid LIMIT $3::bigint`, printable(prefix), printable(prefix)+"\x7f", limit)
}

// MessagesByID implements [search.Store]. MES's index has the database's collation,
// under which ids keep their order because they all have the same shape.
func (s *Store) MessagesByID(ctx context.Context, in search.Table, first, last exchange.MessageID, limit int) ([]search.Message, error) {
	table, order := searched[in], `m."messageId"`
	if in.Records {
		order += ", {storedAt} DESC"
	}
	return table.listed.all(ctx, s.primary.search, table.sql(`FROM {table} m
		WHERE m."messageId" BETWEEN $1::text AND $2::text ORDER BY `+order+` LIMIT $3::bigint`), printable(first), printable(last), limit)
}

// MessagesByName implements [search.Store].
func (s *Store) MessagesByName(ctx context.Context, in search.Table, prefix string, limit int) ([]search.Message, error) {
	table, key := searched[in], printable(filename.Key(prefix))
	return table.listed.all(ctx, s.primary.search, table.sql(`FROM {table} m WHERE `+nameKey+` > $1::text AND `+nameKey+` < $2::text AND `+hasNameKey+`
		ORDER BY `+nameKey+` DESC, m."sequenceId" DESC LIMIT $3::bigint`), key, search.AfterName(key), limit)
}

// PartnersList implements [search.Store].
func (s *Store) PartnersList(ctx context.Context, direction exchange.Direction, limit int) ([]exchange.PartnerID, error) {
	return rowsOf(ctx, s.primary.search, pgx.RowTo[exchange.PartnerID], tableOf(direction).sql(`
		WITH RECURSIVE known (name) AS (
			(SELECT "bpId" FROM {table} ORDER BY 1 LIMIT 1)
			UNION ALL
			SELECT (SELECT "bpId" FROM {table} WHERE "bpId" > name ORDER BY 1 LIMIT 1) FROM known WHERE name IS NOT NULL
		)
		SELECT name FROM known WHERE name IS NOT NULL LIMIT $1::bigint`), limit)
}
