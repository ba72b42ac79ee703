// Package schema says once, for both databases, which column holds which field.
// The SQLite and PostgreSQL stores make their select lists, scans and inserts from
// these lists, and `waybill migrate --from` its copy. The tables themselves are
// made by each store's migrations.
//
// A column is named as in SQLite, and says so where PostgreSQL names it otherwise.
// Start reading at [Entry].
package schema
