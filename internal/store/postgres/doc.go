// Package postgres is the store of a cluster. It keeps messages in MES's
// tables, and all else in tables named waybill_*.
//
// Every write is one pipelined round trip, which PostgreSQL runs as one
// transaction, so no lock waits for an answer from this process. Nothing
// depends on a session, so a pooler in transaction mode may stand in between.
//
// Start reading at [Open], and then at send.go, through which every call goes.
//
//   - statement.go is SQL with its arguments; columns_read.go and columns_write.go map rows to structs.
//   - batch.go and write_queue.go let concurrent calls share a statement or a commit.
//   - standby.go holds a result back until no failover can undo it.
//   - replica.go sends some reads to a replica, and pool.go and acquire.go manage connections.
//   - migrate.go and indexes.go change the schema, while MES may be running.
//   - The other files hold the methods of the store, by subject.
package postgres
