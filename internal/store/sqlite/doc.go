// Package sqlite is the embedded store: one file in WAL mode, one writing
// connection whose callers share commits, and a few reading connections. With one
// writer there are no races inside a write, so a method may read, decide and write.
// Its clock is time.Now, kept as microseconds and returned in UTC.
//
// Start reading at [Open], and then at [Store.EntryInsert] for a typical method.
//
//   - conn.go runs statements, and columns.go maps their rows to structs.
//   - writer.go commits batches and bounds the log; readers.go is the pool of readers.
//   - file_watch.go notices a file that is deleted or replaced while it is open.
//   - The other files hold the methods of the store, by subject.
package sqlite
