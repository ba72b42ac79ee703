package postgres

// searchIndexes serve operators' searches.
var searchIndexes = []index{
	{inbound.name, "waybill_inbound_partner", `("bpId", "sequenceId")`, false},
	{inbound.name, "waybill_inbound_reference_folded", referenceIndex, false},
	{outbound.name, "waybill_outbound_reference_folded", referenceIndex, false},
}

var referenceIndex = `((` + folded(`"partnerExternalReference"`) + `), "sequenceId") WHERE ` + hasReference

const hasReference = `"partnerExternalReference" <> ''`

// folded is the SQL for a reference as it is compared. Under the collation "C"
// only ASCII letters change, as in SQLite. 200 is search.ReferenceLength, which
// keeps the longest reference that MES may store within an index's row.
func folded(text string) string { return `lower(left(` + text + ` COLLATE "C", 200))` }
