package move

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

// table says how a table of SQLite becomes one of PostgreSQL.
type table struct {
	from, to string
	// join adds the tables of SQLite that PostgreSQL keeps in the same row.
	join string
	// key is the column that names a row in an error.
	key string
	// order is the order of the copy. It must be the same in every run, since a
	// run goes on after as many rows as have arrived.
	order   string
	columns []column.Spec
	// numbered is the column of PostgreSQL that draws from a sequence, and
	// highest the SQL for the highest number that SQLite has ever given there.
	numbered, highest string
}

// columnsOf returns the stored columns of a struct, after others that none of its fields holds.
func columnsOf[R any](list column.List[R], others ...column.Spec) []column.Spec {
	for _, c := range list {
		if c.Origin != column.Derived {
			others = append(others, c.Spec)
		}
	}
	return others
}

// other is a column that no struct holds.
func other(from, to string, kind column.Kind) column.Spec {
	return column.Spec{Name: from, Postgres: to, Kind: kind}
}

func autoincrement(table string) string {
	return `SELECT seq FROM sqlite_sequence WHERE name = '` + table + `'`
}

// entrySteps is an entry's history as PostgreSQL's ledger keeps it.
const entrySteps = `(SELECT json_group_array(json_object(
	'at', strftime('%Y-%m-%dT%H:%M:%S', at / 1000000, 'unixepoch') || printf('.%06dZ', at % 1000000),
	'state', state, 'attempt', attempt, 'reason', reason) ORDER BY number) FROM entry_step WHERE seq = entry.seq)`

// tables is all that a database's move copies, in the order of the copy. A test
// holds it against both schemas, and lists what is left out on purpose.
var tables = []table{
	{from: "data_key", to: "waybill_data_keys", key: "number", order: "number", columns: columnsOf(schema.DataKey)},
	{from: "claim", to: "waybill_claims", key: "id", order: "rowid", columns: columnsOf(schema.Claim,
		other("direction", "direction", column.KindName),
		other("id", "message_id", column.KindName),
		other("written_at", "changed_at", column.KindTime))},
	{from: "inbound", to: "inbound_message", key: "id", order: "seq", numbered: "sequenceId", highest: autoincrement("inbound"),
		columns: columnsOf(schema.Inbound,
			column.Spec{Name: "scan_due", Postgres: "waybill_scan_due", Kind: column.KindTime, ZeroIsNull: true},
			other("scan_leases", "waybill_scan_leases", column.KindInt))},
	{from: "scan_step", to: "waybill_scan_steps", key: "seq", order: "id", numbered: "id", highest: `SELECT max(id) FROM scan_step`,
		columns: columnsOf(schema.ScanStep, other("id", "id", column.KindInt), other("seq", "seq", column.KindInt))},
	{from: "outbound", to: "b2bhub_db_table", key: "id", order: "seq", numbered: "sequenceId", highest: autoincrement("outbound"),
		columns: columnsOf(schema.Outbound)},
	{from: "inbound_record", to: "waybill_inbound_records", key: "id", order: "seq", columns: columnsOf(schema.InboundRecord)},
	{from: "outbound_record", to: "waybill_outbound_records", key: "id", order: "seq", columns: columnsOf(schema.OutboundRecord)},
	{from: "expired_cursor", to: "waybill_cursors", key: "id", order: "seq", columns: []column.Spec{
		other("seq", "seq", column.KindInt),
		other("id", "message_id", column.KindName),
		other("partner", "partner", column.KindName),
		other("expired_at", "expired_at", column.KindTime)}},
	{from: "entry", to: "waybill_ledger", key: "guid", order: "seq", numbered: "seq",
		join:    ` LEFT JOIN entry_request USING (seq) LEFT JOIN entry_answer USING (seq)`,
		highest: `SELECT max(highest_purged, coalesce((SELECT max(seq) FROM entry), 0)) FROM entry_tally`,
		columns: columnsOf(
			// Zero is due at once. PostgreSQL has the time of the last change for that.
			slices.Concat(schema.Entry, schema.EntryRequest, schema.EntryAnswer).Computing(column.SQL{"next_at": `iif(next_at = 0, updated_at, next_at)`}),
			column.Spec{Expression: entrySteps, Postgres: "steps", Kind: column.KindDocument})},
	{from: "entry_field", to: "waybill_ledger_fields", key: "seq", order: "block, key, seq",
		columns: []column.Spec{other("seq", "seq", column.KindInt), other("key", "key", column.KindBytes)}},
	{from: "event", to: "waybill_events", key: "cursor", order: "cursor", numbered: "id", highest: autoincrement("event"),
		columns: columnsOf(schema.Event, other("cursor", "id", column.KindInt), other("at", "created_at", column.KindTime))},
	{from: "event_gap", to: "waybill_event_gaps", key: "first", order: "rowid",
		columns: []column.Spec{other("first", "first", column.KindInt), other("length", "length", column.KindInt)}},
	{from: "sink", to: "waybill_sinks", key: "name", order: "name", columns: columnsOf(schema.Sink)},
	{from: "parked", to: "waybill_parked", key: "cursor", order: "rowid", columns: columnsOf(schema.Parked)},
	{from: "parked_step", to: "waybill_parked_steps", key: "cursor", order: "id", numbered: "id", highest: `SELECT max(id) FROM parked_step`,
		columns: columnsOf(schema.ParkedStep, other("id", "id", column.KindInt), other("message_id", "message_id", column.KindName))},
	{from: "pause", to: "waybill_pauses", key: "target", order: "target", columns: columnsOf(schema.Pause)},
	{from: "guid_rule", to: "waybill_guid_rules", key: "target", order: "target", columns: columnsOf(schema.GUIDRule)},
	{from: "revocation", to: "waybill_revocations", key: "name", order: "kind, name", columns: columnsOf(schema.Revocation)},
	{from: "approval", to: "waybill_approvals", key: "id", order: "id", columns: columnsOf(slices.Concat(schema.Approval, schema.ApprovalBody),
		column.Spec{Name: "reported_at", Postgres: "reported_at", Kind: column.KindTime, ZeroIsNull: true})},
	{from: "approval_result", to: "waybill_approval_results", key: "approval", order: "approval, number",
		columns: columnsOf(schema.JobResult, other("approval", "approval", column.KindName))},
	{from: "account_version", to: "waybill_account_versions", key: "number", order: "number", columns: columnsOf(schema.AccountVersion)},
	{from: "account", to: "waybill_accounts", key: "name", order: "kind, name", columns: columnsOf(schema.Account)},
	{from: "credential", to: "waybill_credentials", key: "id", order: "id", columns: columnsOf(schema.Credential,
		other("owner_kind", "owner_kind", column.KindName),
		other("owner_name", "owner_name", column.KindName),
		other("added_in", "added_in", column.KindInt))},
	{from: "account_send", to: "waybill_account_sends", key: "partner", order: "partner, number", columns: []column.Spec{
		other("partner", "partner", column.KindName),
		other("number", "number", column.KindInt),
		other("message_id", "message_id", column.KindName),
		other("at", "at", column.KindTime)}},
	{from: "audit", to: "waybill_audit", key: "seq", order: "seq", numbered: "seq", highest: autoincrement("audit"), columns: columnsOf(schema.Audit)},
}

// each returns a name or an expression for each of the table's columns.
func (t *table) each(of func(column.Spec) string) (all []string) {
	for _, c := range t.columns {
		all = append(all, of(c))
	}
	return all
}

// query returns the SQL that reads a table's key and then its columns from SQLite.
func (t *table) query() string {
	expressions := t.each(func(c column.Spec) string { return cmp.Or(c.Expression, c.Name) })
	return `SELECT ` + t.key + `, ` + strings.Join(expressions, ", ") + ` FROM ` + t.from + t.join + ` ORDER BY ` + t.order
}
