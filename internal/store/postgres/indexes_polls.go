package postgres

// pollIndexes serve partners' polls.
var pollIndexes = []index{}
