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

	"github.com/waybill/waybill/internal/store/groupcommit"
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

	mu sync.Mutex
	// file and log are as this process last left them.
	file, log fs.FileInfo
	// content is what the file alone held after the last checkpoint.
	content fileContent
	// lost is the loss that was found. It stays, since commits may have gone with it
	// even if the file comes back.
	lost error
	// overwritten means that the open file holds other content, which a checkpoint
	// would damage with this process's pages.
	overwritten bool
}

// fileContent is three values from the file by which its content is recognised: the
// highest progress counter, the schema's version and the store's id.
type fileContent struct {
	progress, schema int64
	store            string
}

// follows reports whether checkpoints alone can have led from earlier to c. It is
// false for an older copy, a rebuilt one, and another hub's file.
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
	w.remember()
	return w, nil
}

// check returns an error that wraps [identity.ErrLost] if the database is lost. It
// makes two system calls, which is cheap enough for every commit.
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
		return w.lose("was replaced by another file" + w.keepLog())
	case file.Size() != w.file.Size() || !file.ModTime().Equal(w.file.ModTime()):
		if err := w.checkContent(file); err != nil {
			return err
		}
	}
	// The log must still exist. Readlink tells that without reading its inode: after a
	// Stat, Linux would write the inode with the next sync, and slow every commit.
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

// checkContent judges a file whose size or time has changed. That is harmless after
// another program's checkpoint or a touch, and a loss after an overwrite.
func (w *fileWatch) checkContent(file fs.FileInfo) error {
	if file.Size() == 0 {
		w.overwritten = true
		return w.lose("was cut to 0 bytes" + w.keepLog())
	}
	// Halfway through another program's checkpoint the file alone cannot be read, so
	// a failure to read it proves nothing.
	content, err := readContent(w.path)
	other := err == nil && !content.follows(w.content)
	// A full verification holds up every commit, so it is only for a file that has
	// shrunk or cannot be read.
	if !other && (err != nil || file.Size() < w.file.Size()) {
		err = withDatabase(dataSource(w.path, readOnly), func(db *sql.DB) error { return verify(context.Background(), db) })
	}
	switch {
	case other, errors.Is(err, errDamaged):
		w.overwritten = true
		return w.lose("was overwritten or cut short" + w.keepLog())
	case err != nil:
		return fmt.Errorf("check the database's file: %w", err)
	}
	w.remember()
	return nil
}

// aroundCheckpoint runs one of this process's checkpoints, and takes the change that
// it makes as expected. It checks first, since that change would hide an earlier one.
func (w *fileWatch) aroundCheckpoint(checkpoint func() bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checkLocked() != nil {
		return false
	}
	defer w.remember()
	return checkpoint()
}

// remember notes the file's present size, time and content as the expected ones. If it
// cannot read them, the earlier ones stay, and the next check finds out why.
func (w *fileWatch) remember() {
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
	content.schema = c.number(`PRAGMA schema_version`)
	if c.exists(hasTable, "progress") {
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

// keepLog renames the log. That keeps the next start from applying it to a file that
// it does not belong to, or from deleting it. It returns a remark on where the log is.
func (w *fileWatch) keepLog() string {
	if log, err := os.Stat(w.path + "-wal"); err != nil || !os.SameFile(log, w.log) {
		return ""
	}
	renamed, err := RenameOrphanLog(w.path)
	if err != nil {
		return fmt.Sprintf(" (remove its log before the next start: %v)", err)
	}
	return " (its log is kept as " + renamed + ")"
}

// RenameOrphanLog renames the log of a database that is gone, and returns the new path.
func RenameOrphanLog(path string) (string, error) {
	renamed := path + "-wal.orphan-" + time.Now().UTC().Format("20060102T150405.000")
	return renamed, os.Rename(path+"-wal", renamed)
}

// safeToCheckpoint is false if the file was overwritten. The connections must then stay
// open, because SQLite makes a checkpoint when the last one closes.
func (w *fileWatch) safeToCheckpoint() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.checkLocked() // it is called to set overwritten
	return !w.overwritten
}

// commit acknowledges a batch only if the database was still in its place afterwards.
func (s *Store) commit(changes []change, errs []error) {
	err := s.file.knownLoss()
	if err == nil {
		s.writer.commit(changes, errs)
		err = s.file.check()
	}
	if err != nil {
		groupcommit.Fill(errs, err)
	}
}

// knownLoss returns the loss that an earlier check has found.
func (w *fileWatch) knownLoss() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}
