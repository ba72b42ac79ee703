package postgres

// ledgerIndexes serve the ledger's background work. A request that goes well has
// no entry in them.
var ledgerIndexes = []index{
	{"waybill_ledger", "waybill_ledger_waiting_age", `(state, target, attempts, created_at) WHERE ` + waiting, false},
	{"waybill_ledger", "waybill_ledger_waiting_due", `(state, target, attempts, ` + waitingSince + `) WHERE ` + waiting, false},
}
