package postgres

// ledgerIndexes serve the ledger's background work.
var ledgerIndexes = []index{}
