package sqlite

import (
	"context"
	"fmt"
	"os"
	"time"
)

// A change is one write inside a shared transaction. It checks its guards
// before it writes anything, and returns a refusal if one does not hold. Faults
// stay on the connection. It may be run again after a rollback.
type change func(*conn) (refusal error)

const pageSize = 4096

// logLimit is the size at which the log is folded into the database: 10,000
// pages, so that a page written again and again is copied once.
const logLimit = 10_000 * pageSize

// looksPerLog is about how often the log's size is looked at while it fills. On
// Linux each look makes the next sync write the file's inode as well.
const looksPerLog = 32

// writer owns the writing connection. Only the queue's one worker uses it.
type writer struct {
	conn     *conn
	readers  *readers
	file     *fileWatch
	logPath  string
	logLimit int64
	// resetAbove is the log's size above which the next reset is tried.
	resetAbove int64
	// unmeasured estimates the bytes written since the size was last looked at.
	unmeasured int64
	fault      commitFault
}

func openWriter(ctx context.Context, path string, logLimit int64, readers *readers) (*writer, error) {
	// A larger cache is slower: after a page split, the commit walks all of it.
	c, err := connect(ctx, dataSource(path, readWrite, "cache_size = -8192",
		"wal_autocheckpoint = 0", fmt.Sprint("journal_size_limit = ", logLimit)))
	if err != nil {
		return nil, err
	}
	return &writer{conn: c, readers: readers, logPath: path + "-wal", logLimit: logLimit, resetAbove: logLimit}, nil
}

// commit runs a batch in one transaction. There is no savepoint for each
// change: in the rare case of a fault, all are rolled back and run singly.
func (w *writer) commit(changes []change, errs []error) {
	w.boundLog()
	if w.transact(changes, errs) || len(changes) == 1 {
		return
	}
	for i := range changes {
		w.transact(changes[i:i+1], errs[i:i+1])
	}
}

// transact runs changes and sets their errors. It returns false if one of them
// failed; COMMIT was then never sent, so nothing of any is kept.
func (w *writer) transact(changes []change, errs []error) (final bool) {
	c := w.conn
	c.changed, c.bound = 0, 0
	c.run("BEGIN IMMEDIATE")
	if c.fault != nil {
		w.abandon(errs)
		return true
	}
	for i, apply := range changes {
		c.now = instantOf(time.Now())
		before := c.changed
		if errs[i] = apply(c); errs[i] != nil && c.changed != before {
			c.fail(fmt.Errorf("a write was refused after it had begun: %s", errs[i].Error()))
		}
		if c.fault != nil {
			w.abandon(errs)
			return false
		}
	}
	c.run("COMMIT")
	if c.fault != nil {
		w.abandon(errs)
		w.fault.set(errs[0])
		// A log that cannot grow on a full disk can still be written from its start.
		w.resetLog()
		return true
	}
	if c.changed > 0 {
		w.fault.clear()
	}
	w.unmeasured += int64(c.changed*pageSize + c.bound)
	return true
}

// abandon rolls back and gives every change the fault. That replaces refusals
// too, which may rest on an earlier change of the batch.
func (w *writer) abandon(errs []error) {
	w.conn.rollback()
	fault := w.conn.takeFault()
	for i := range errs {
		errs[i] = fault
	}
}

// boundLog resets the log once it has passed its limit. The file's size tells,
// because the first commit after a reset cuts the file back to the limit.
func (w *writer) boundLog() {
	if w.unmeasured < w.logLimit/looksPerLog {
		return
	}
	w.unmeasured = 0
	log, err := os.Stat(w.logPath)
	if err != nil || log.Size() <= w.resetAbove {
		return
	}
	if w.resetLog() {
		w.resetAbove = w.logLimit
	} else {
		// A backup is reading, or the disk is full. Do not try at every batch.
		w.resetAbove = log.Size() + w.logLimit/4
	}
}

// resetLog copies the log into the database, so that the next commit starts it
// over. SQLite's automatic checkpoint never gets that far while reads overlap.
// A failure loses nothing: the log stays as it is.
func (w *writer) resetLog() bool { return w.file.during(w.checkpoint) }

func (w *writer) checkpoint() bool {
	c := w.conn
	c.run("PRAGMA wal_checkpoint(PASSIVE)") // most of the work, with reads going on

	w.readers.gate.Lock()
	c.pragma("busy_timeout = 0") // whoever still reads is not ours, and may take long
	blocked := c.number("PRAGMA wal_checkpoint(RESTART)") != 0
	w.readers.gate.Unlock()

	failed := c.takeFault() != nil
	c.pragma(waitForLocks)
	return c.takeFault() == nil && !failed && !blocked
}

// pragma changes a setting. That happens when the statement is prepared, so it
// is not kept.
func (c *conn) pragma(setting string) {
	query := "PRAGMA " + setting
	c.run(query)
	if prepared, ok := c.statements[query]; ok {
		c.fail(prepared.Close())
		delete(c.statements, query)
	}
}
