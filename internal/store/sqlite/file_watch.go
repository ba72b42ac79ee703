package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/store/identity"
)

// fileWatch notices that the database was deleted, replaced or cut while it is
// open. SQLite does not: it goes on committing to its log, and all of that is
// gone at the next start. So every commit is followed by a check.
//
// Commits go to the log, and only a checkpoint changes the database's file. Any
// other change of its size or time is suspect.
type fileWatch struct {
	path string

	mu        sync.Mutex
	file, log fs.FileInfo
	// content is what the file alone held after the last checkpoint.
	content fileContent
	// lost stays once it is set.
	lost error
	// overwritten means that a checkpoint would write into another's content.
	overwritten bool
}

// fileContent has what a checkpoint never takes back.
type fileContent struct {
	progress, schema int64
	store            string
}

// follows is false for an older copy, a rebuilt one, and another hub's file.
func (c fileContent) follows(earlier fileContent) bool {
	return c.progress >= earlier.progress && c.schema >= earlier.schema && (c.store == earlier.store || earlier.store == "")
}

func watchFile(path string) (w *fileWatch, err error) {
	w = &fileWatch{path: path}
	if w.log, err = os.Stat(path + "-wal"); err != nil {
		return nil, err
	}
	if w.file, err = os.Stat(path); err != nil {
		return nil, err
	}
	w.accept()
	return w, nil
}

// check is cheap enough for every commit. Its error holds identity.ErrLost if the database is.
func (w *fileWatch) check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checkLocked()
}

func (w *fileWatch) checkLocked() error {
	if w.lost != nil {
		return w.lost
	}
	file, err := os.Stat(w.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return w.lose("was deleted or moved")
	case err != nil:
		return fmt.Errorf("check the database's file: %w", err)
	case !os.SameFile(file, w.file):
		return w.lose("was replaced by another file" + w.setLogAside())
	case file.Size() != w.file.Size() || !file.ModTime().Equal(w.file.ModTime()):
		if err := w.checkContent(file); err != nil {
			return err
		}
	}
	// Readlink only looks the name up. After a Stat, Linux would write the log's inode with the next sync.
	if _, err := os.Readlink(w.path + "-wal"); errors.Is(err, fs.ErrNotExist) {
		return w.loseLog()
	}
	return nil
}

// checkFully also notices a log that is another file.
func (w *fileWatch) checkFully() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkLocked(); err != nil {
		return err
	}
	if log, err := os.Stat(w.path + "-wal"); err == nil && !os.SameFile(log, w.log) {
		return w.loseLog()
	}
	return nil
}

// checkContent tells an overwrite from what is harmless: another program's checkpoint, or a new date.
func (w *fileWatch) checkContent(file fs.FileInfo) error {
	if file.Size() == 0 {
		w.overwritten = true
		return w.lose("was cut to 0 bytes" + w.setLogAside())
	}
	// Halfway through another's checkpoint the file alone cannot be read, so only an answer counts.
	content, err := readContent(w.path)
	other := err == nil && !content.follows(w.content)
	// Every commit waits while the whole file is read, so that needs a cause.
	if !other && (err != nil || file.Size() < w.file.Size()) {
		err = withDatabase(dataSource(w.path, readOnly), func(db *sql.DB) error { return verify(context.Background(), db) })
	}
	switch {
	case other, errors.Is(err, errDamaged):
		w.overwritten = true
		return w.lose("was overwritten or cut short" + w.setLogAside())
	case err != nil:
		return fmt.Errorf("check the database's file: %w", err)
	}
	w.accept()
	return nil
}

// during runs a checkpoint, unless that would hide a loss.
func (w *fileWatch) during(checkpoint func() bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checkLocked() != nil {
		return false
	}
	defer w.accept()
	return checkpoint()
}

// accept takes the file's present size and time for its own. What it cannot read, the next check finds.
func (w *fileWatch) accept() {
	if file, err := os.Stat(w.path); err == nil && os.SameFile(file, w.file) && file.Size() > 0 {
		w.file = file
	}
	if content, err := readContent(w.path); err == nil {
		w.content = content
	}
}

// readContent reads the file without its log.
func readContent(path string) (content fileContent, err error) {
	c, err := connect(context.Background(), dataSource(path, readOnly)+"&immutable=1")
	if err != nil {
		return content, err
	}
	if content.schema = c.number(`PRAGMA schema_version`); c.exists(hasTable, "progress") {
		content.progress = c.number(`SELECT max(counter) FROM progress`)
		for r := range c.rows(`SELECT id FROM store`) {
			content.store = r.text()
		}
	}
	return content, c.close()
}

func (w *fileWatch) lose(how string) error {
	w.lost = fmt.Errorf("%w: %s %s", identity.ErrLost, w.path, how)
	return w.lost
}

func (w *fileWatch) loseLog() error {
	return w.lose("has had its log deleted or replaced; stop the hub with SIGTERM, which saves what that held")
}

// setLogAside keeps the next start from applying the log to a file that it does
// not belong to, or from deleting it. It returns a remark on where the log is.
func (w *fileWatch) setLogAside() string {
	if log, err := os.Stat(w.path + "-wal"); err != nil || !os.SameFile(log, w.log) {
		return ""
	}
	aside, err := SetLogAside(w.path)
	if err != nil {
		return fmt.Sprintf(" (remove its log before the next start: %v)", err)
	}
	return " (its log is kept as " + aside + ")"
}

// SetLogAside renames the log of a database that is gone, and returns the new path.
func SetLogAside(path string) (string, error) {
	aside := path + "-wal.orphan-" + time.Now().UTC().Format("20060102T150405.000")
	return aside, os.Rename(path+"-wal", aside)
}

// mayCheckpoint is false where closing the last connection would do harm.
func (w *fileWatch) mayCheckpoint() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.checkLocked() // only what it finds out counts
	return !w.overwritten
}

// commit acknowledges a batch only if the database was still in its place afterwards.
func (s *Store) commit(changes []change, errs []error) {
	err := s.file.known()
	if err == nil {
		s.writer.commit(changes, errs)
		err = s.file.check()
	}
	if err != nil {
		for i := range errs {
			errs[i] = err
		}
	}
}

// known returns the loss that an earlier check has found.
func (w *fileWatch) known() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}
