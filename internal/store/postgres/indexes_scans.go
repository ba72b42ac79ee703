package postgres

// scanIndexes serve scans and sinks.
var scanIndexes = []index{}
