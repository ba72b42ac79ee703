// Package mes lets the exchange take over from the jEAP Message Exchange Service,
// and run beside it. docs/mes.md describes the cut-over.
//
// MES leaves three kinds of message that the hub would not write: a row without a
// claim, an old row without a status or type, and an object whose tags stand in
// for its row. [Legacy] reads each of them for the exchange, and keeps the tags
// that MES reads. [Readopt] repairs claims after MES has written over them.
package mes
