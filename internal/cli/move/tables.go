package move

// table says how a table of SQLite becomes one of PostgreSQL.
type table struct {
	from, to string
	// key is the column that names a row in an error.
	key string
	// order is the order of the copy. It must be the same in every run, since a
	// run goes on after as many rows as have arrived.
	order   string
	columns []column
	// numbered is the column of PostgreSQL that draws from a sequence, and
	// highest the SQL for the highest number that SQLite has ever given there.
	numbered, highest string
}

// column says how one value is carried over. from is a column or an expression.
type column struct {
	from, to string
	kind     kind
}

func autoincrement(table string) string {
	return `SELECT seq FROM sqlite_sequence WHERE name = '` + table + `'`
}

// ofEntry reads a column of a table that has at most one row for each entry.
func ofEntry(table, column string) string {
	return `(SELECT ` + column + ` FROM ` + table + ` WHERE seq = entry.seq)`
}

// entrySteps is an entry's history as PostgreSQL's ledger keeps it.
const entrySteps = `(SELECT json_group_array(json_object(
	'at', strftime('%Y-%m-%dT%H:%M:%S', at / 1000000, 'unixepoch') || printf('.%06dZ', at % 1000000),
	'state', state, 'attempt', attempt, 'reason', reason) ORDER BY number) FROM entry_step WHERE seq = entry.seq)`

// tables is all that a database's move copies, in the order of the copy. A test
// holds it against both schemas, and lists what is left out on purpose.
var tables = []table{
	{from: "claim", to: "waybill_claims", key: "id", order: "rowid", columns: []column{
		{"direction", "direction", name},
		{"id", "message_id", name},
		{"owner", "owner", name},
		{"digest", "digest", binary},
		{"size", "size", integer},
		{"stored", "stored", boolean},
		{"adopted", "adopted", boolean},
		{"etag", "etag", name},
		{"trace", "trace", prose},
		{"version", "version", integer},
		{"written_at", "changed_at", instant},
	}},
	{from: "inbound", to: "inbound_message", key: "id", order: "seq", numbered: "sequenceId", highest: autoincrement("inbound"), columns: []column{
		{"seq", "sequenceId", integer},
		{"id", "messageId", name},
		{"partner", "bpId", name},
		{"type", "messageType", nameOrNull},
		{"content_type", "contentType", nameOrNull},
		{"type_parameters", "waybill_type_parameters", nameOrNull},
		{"partner_topic", "partnerTopic", nameOrNull},
		{"partner_reference", "partnerExternalReference", nameOrNull},
		{"stored_at", "createdAt", instant},
		{"collected_at", "waybill_collected_at", instantOrNull},
		{"size", "contentLength", integer},
		{"status", "scanStatus", nameOrNull},
		{"scan_reason", "waybill_scan_reason", proseOrNull},
		{"scan_due", "waybill_scan_due", instantOrNull},
		{"scan_leases", "waybill_scan_leases", integer},
		{"route", "waybill_route", document},
		{"route_closed", "waybill_route_closed", boolean},
	}},
	{from: "scan_step", to: "waybill_scan_steps", key: "seq", order: "id", numbered: "id", highest: `SELECT max(id) FROM scan_step`, columns: []column{
		{"id", "id", integer},
		{"seq", "seq", integer},
		{"at", "created_at", instant},
		{"kind", "kind", name},
		{"status", "status", name},
		{"reason", "reason", prose},
		{"applied", "applied", boolean},
	}},
	{from: "outbound", to: "b2bhub_db_table", key: "id", order: "seq", numbered: "sequenceId", highest: autoincrement("outbound"), columns: []column{
		{"seq", "sequenceId", integer},
		{"id", "messageId", name},
		{"partner", "bpId", name},
		{"type", "messageType", name},
		{"content_type", "contentType", name},
		{"type_parameters", "waybill_type_parameters", nameOrNull},
		{"partner_topic", "partnerTopic", nameOrNull},
		{"partner_reference", "partnerExternalReference", nameOrNull},
		{"stored_at", "datePublished", instant},
		{"collected_at", "waybill_collected_at", instantOrNull},
		{"topic", "topicName", name},
		{"group_id", "groupId", nameOrNull},
		{"acked_at", "waybill_acked_at", instantOrNull},
		{"metadata", "metadata", document},
	}},
	{from: "expired_cursor", to: "waybill_cursors", key: "id", order: "seq", columns: []column{
		{"seq", "seq", integer},
		{"id", "message_id", name},
		{"partner", "partner", name},
		{"expired_at", "expired_at", instant},
	}},
	{
		from: "entry", to: "waybill_ledger", key: "guid", order: "seq", numbered: "seq",
		highest: `SELECT max(highest_purged, coalesce((SELECT max(seq) FROM entry), 0)) FROM entry_tally`,
		columns: []column{
			{"seq", "seq", integer},
			{"guid", "guid", name},
			{"target", "target", name},
			{"caller", "caller", name},
			{"fingerprint", "fingerprint", binary},
			{"state", "state", name},
			{"code", "code", prose},
			{"outcome", "outcome", name},
			{"reason", "reason", prose},
			{"attempts", "attempts", integer},
			{"async", "async", boolean},
			{"method", "method", name},
			{"path", "path", name},
			{"created_at", "created_at", instant},
			{"updated_at", "updated_at", instant},
			{"sent_at", "sent_at", instantOrNull},
			{"deadline", "deadline", instantOrNull},
			{"resolve_after", "resolve_after", instantOrNull},
			// Zero is due at once. PostgreSQL has the time of the last change for that.
			{"iif(next_at = 0, updated_at, next_at)", "next_at", instant},
			{"postponed", "postponed", integer},
			{"settled_by", "settled_by", name},
			{"status", "answer_status", integer},
			{"too_large", "answer_too_large", boolean},
			{"routing", "routing", document},
			{"reply", "reply", name},
			{entrySteps, "steps", document},
			{ofEntry("entry_request", "header"), "request_header", binary},
			{ofEntry("entry_request", "body"), "request_body", binary},
			{ofEntry("entry_answer", "header"), "answer_header", binary},
			{ofEntry("entry_answer", "body"), "answer_body", binary},
		},
	},
	{from: "event", to: "waybill_events", key: "cursor", order: "cursor", numbered: "id", highest: autoincrement("event"), columns: []column{
		{"cursor", "id", integer},
		{"cursor", "seq", integer},
		{"message_id", "message_id", name},
		{"at", "created_at", instant},
		{"body", "body", prose},
	}},
	{from: "event_gap", to: "waybill_event_gaps", key: "first", order: "rowid", columns: []column{
		{"first", "first", integer},
		{"length", "length", integer},
	}},
	{from: "sink", to: "waybill_sinks", key: "name", order: "name", columns: []column{
		{"name", "name", name},
		{"position", "seq", integer},
		{"fault", "fault", prose},
	}},
	{from: "parked", to: "waybill_parked", key: "cursor", order: "rowid", columns: []column{
		{"sink", "sink", name},
		{"cursor", "seq", integer},
		{"message_id", "message_id", name},
		{"reason", "reason", prose},
		{"at", "parked_at", instant},
		{"retrying", "retrying", boolean},
		{"body", "body", prose},
	}},
	{from: "parked_step", to: "waybill_parked_steps", key: "cursor", order: "id", numbered: "id", highest: `SELECT max(id) FROM parked_step`, columns: []column{
		{"id", "id", integer},
		{"message_id", "message_id", name},
		{"sink", "sink", name},
		{"cursor", "seq", integer},
		{"type", "type", name},
		{"at", "created_at", instant},
		{"outcome", "outcome", name},
		{"reason", "reason", prose},
	}},
	{from: "pause", to: "waybill_pauses", key: "target", order: "target", columns: []column{
		{"target", "target", name},
		{"since", "since", instant},
		{"actor", "actor", prose},
		{"reason", "reason", prose},
		{"after_restore", "after_restore", boolean},
	}},
	{from: "revocation", to: "waybill_revocations", key: "name", order: "kind, name", columns: []column{
		{"kind", "kind", name},
		{"name", "name", name},
		{"at", "revoked_at", instant},
	}},
	{from: "audit", to: "waybill_audit", key: "seq", order: "seq", numbered: "seq", highest: autoincrement("audit"), columns: []column{
		{"seq", "seq", integer},
		{"at", "created_at", instant},
		{"actor", "actor", prose},
		{"action", "action", prose},
		{"subject", "subject", prose},
		{"reason", "reason", prose},
		{"detail", "detail", prose},
	}},
}
