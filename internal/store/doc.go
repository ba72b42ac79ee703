// Package store names all that the hub asks of a database. Start reading at [Store]:
// each of its parts is defined, with its contract, by the package that uses it.
//
// The packages below this one are:
//
//   - sqlite and postgres, the two databases. Each has its own SQL and migrations.
//   - storetest, the suite that defines what both must do.
//   - schema, which says for both which column holds which field, by means of column.
//   - paging, the bounds of one page of an operator's search.
//   - groupcommit, which lets concurrent writes share a commit.
//   - identity, which tells whether a database, payloads and a data folder belong together.
package store
