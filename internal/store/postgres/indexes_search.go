package postgres

// searchIndexes serve operators' searches.
var searchIndexes = []index{}
