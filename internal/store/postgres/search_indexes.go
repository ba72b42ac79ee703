package postgres

// searchIndexes are migration 23. Only a message that has a name, or one of two rare statuses, has an entry in them.
var searchIndexes = []index{
	{inbound.name, "waybill_inbound_name", nameIndex, false},
	{outbound.name, "waybill_outbound_name", nameIndex, false},
	{inbound.name, "waybill_inbound_waiting", `("scanStatus", "sequenceId") INCLUDE ("createdAt") WHERE ` + waitingOrErased, false},
}

const (
	nameKey         = `waybill_name_key COLLATE "C"`
	hasNameKey      = `waybill_name_key IS NOT NULL`
	nameIndex       = `(` + nameKey + `, "sequenceId") WHERE ` + hasNameKey
	waitingOrErased = `"scanStatus" IN ('WAITING', 'ERASED')`
)
