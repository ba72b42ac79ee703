package postgres

// scanIndexes serve scans and sinks.
var scanIndexes = []index{
	{inbound.name, "waybill_inbound_scan_overdue", `("createdAt", "sequenceId") WHERE "scanStatus" = 'SCAN_PENDING'`, false},
	{"waybill_parked", "waybill_parked_retrying", `(sink, seq) WHERE retrying`, false},
	{"waybill_parked", "waybill_parked_message", `(message_id)`, false},
}
