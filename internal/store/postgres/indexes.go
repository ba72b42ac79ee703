package postgres

import "github.com/waybill/waybill/internal/store/schema"

// index is an index on a table that may be large and in use.
type index struct {
	table, name, definition string
	primaryKey              bool
}

// messageIndexes are migration 4. Like any released migration, the list never changes.
var messageIndexes = []index{
	{outbound.name, "pk_sequenceid", `("sequenceId")`, true},
	{outbound.name, "b2bhub_db_table_bpid_idx", `("bpId")`, false},
	{outbound.name, "b2bhub_db_table_topicname_idx", `("topicName")`, false},
	{outbound.name, "b2bhub_db_table_groupid_idx", `("groupId")`, false},
	{outbound.name, "b2bhub_db_table_partnertopic_idx", `("partnerTopic")`, false},
	{outbound.name, "b2bhub_db_table_datepublished_idx", `("datePublished")`, false},
	{outbound.name, "b2bhub_db_table_partnerexternalreference_idx", `("partnerExternalReference")`, false},
	{outbound.name, "b2bhub_db_table_bpid_sequenceid_idx", `("bpId", "sequenceId")`, false},
	{outbound.name, "waybill_outbound_unacked", `("bpId", "sequenceId") WHERE waybill_acked_at IS NULL`, false},

	{inbound.name, "inbound_message_pkey", `("sequenceId")`, true},
	{inbound.name, "inbound_message_createdat_idx", `("createdAt")`, false},
	{inbound.name, "inbound_message_messageid_idx", `("messageId")`, false},
	{inbound.name, "inbound_message_bpid_messageid_idx", `("bpId", "messageId")`, false},
	{inbound.name, "waybill_inbound_blocked", `("scanStatus", "sequenceId") INCLUDE ("createdAt")
		WHERE "scanStatus" IN ('SCAN_PENDING', 'SCAN_FAILED', 'THREATS_FOUND')`, false},
	{inbound.name, "waybill_inbound_scan_due", `("bpId" COLLATE "C", (coalesce(waybill_scan_due, '-infinity')), "sequenceId")
		WHERE "scanStatus" = 'SCAN_PENDING'`, false},
}

// queryIndexes are migration 11.
var queryIndexes = []index{
	// Partners' polls. A publish adds to the two on the topic, and to one more for each optional
	// label that it has. Their collation sets them apart from MES's indexes: see followIndex.
	byLabel("waybill_outbound_topic", `"topicName"`, `"topicName" <> ''`),
	byLabel("waybill_outbound_topic_unacked", `"topicName"`, `waybill_acked_at IS NULL`),
	byLabel("waybill_outbound_group", `"groupId"`, `"groupId" <> ''`),
	byLabel("waybill_outbound_partner_topic", `"partnerTopic"`, `"partnerTopic" <> ''`),
	byLabel("waybill_outbound_reference", `"partnerExternalReference"`, hasReference),

	// Routes, scans and sinks.
	{inbound.name, "waybill_inbound_promised", `(("sequenceId" + 0)) WHERE ` + assigned, false},
	{inbound.name, "waybill_inbound_scan_overdue", `("createdAt", "sequenceId") WHERE "scanStatus" = 'SCAN_PENDING'`, false},
	{"waybill_parked", "waybill_parked_retrying", `(sink, seq) WHERE retrying`, false},
	{"waybill_parked", "waybill_parked_message", `(message_id)`, false},

	// The ledger's background work. A request that goes well has no entry in these.
	{"waybill_ledger", "waybill_ledger_waiting_age", `(state, target, attempts, created_at) WHERE ` + waiting, false},
	{"waybill_ledger", "waybill_ledger_waiting_due", `(state, target, attempts, ` + waitingSince + `) WHERE ` + waiting, false},

	// Operators' searches.
	{inbound.name, "waybill_inbound_partner", `("bpId", "sequenceId")`, false},
	{inbound.name, "waybill_inbound_reference_folded", referenceIndex, false},
	{outbound.name, "waybill_outbound_reference_folded", referenceIndex, false},
}

// followUpIndexes are migration 16. A request that goes well at once has no entry in them.
var followUpIndexes = []index{
	{"waybill_ledger", "waybill_ledger_pending", `(target, next_at) WHERE ` + schema.EntryPending, false},
	{"waybill_ledger", "waybill_ledger_reversible", `(target, reversal, ` + schema.ReversalDue + `) WHERE ` + schema.EntryReversible, false},
}

// fileIndexes are migration 21. Only a message that has a name, or was erased, has an entry in them.
var fileIndexes = []index{
	{inbound.name, "waybill_inbound_file", `("bpId" COLLATE "C", "messageType" COLLATE "C", waybill_file_name COLLATE "C", (` + arrivedAt + `), "sequenceId") WHERE ` + hasName, false},
	{outbound.name, "waybill_outbound_file", `(waybill_file_name COLLATE "C", "bpId" COLLATE "C", "sequenceId") WHERE ` + namedAndUnconfirmed, false},
	{inbound.name, "waybill_inbound_erased", `(("sequenceId" + 0)) WHERE waybill_erased_at IS NOT NULL`, false},
	{outbound.name, "waybill_outbound_erased", `(("sequenceId" + 0)) WHERE waybill_erased_at IS NOT NULL`, false},
}

const (
	arrivedAt           = `greatest("createdAt", waybill_repeated_at AT TIME ZONE 'UTC')`
	hasName             = `waybill_file_name IS NOT NULL`
	namedAndUnconfirmed = hasName + ` AND num_nulls(waybill_acked_at, waybill_erased_at) = 2`
)

func byLabel(name, column, condition string) index {
	return index{table: outbound.name, name: name, definition: `(` + column + ` COLLATE "C", "bpId" COLLATE "C", "sequenceId") WHERE ` + condition}
}

var referenceIndex = `((` + folded(`"partnerExternalReference"`) + `), "sequenceId") WHERE ` + hasReference

const hasReference = `"partnerExternalReference" <> ''`

// folded is the SQL for a reference as it is compared. Under the collation "C"
// only ASCII letters change, as in SQLite. 200 is search.ReferenceLength, which
// keeps the longest reference that MES may store within an index's row.
func folded(text string) string { return `lower(left(` + text + ` COLLATE "C", 200))` }
