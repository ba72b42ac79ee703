package folder

import (
	"database/sql"
	"time"

	"github.com/waybill/waybill/client/wire"
)

const (
	// forgetAfter is how long a file is remembered once it has left a watched folder.
	forgetAfter = 30 * 24 * time.Hour
	// copyPrecision is how much of a file's time a copy may drop. tar keeps whole seconds.
	copyPrecision = time.Second
)

// sendStage is how far a file has come. Each is written before the step that it names.
type sendStage string

const (
	sending sendStage = "sending" // it has its id, and the hub may have it
	sent    sendStage = "sent"    // the hub has it
	moving  sendStage = "moving"  // it may have left its name for --move-to
)

// sentFile is the record of a file under one name.
type sentFile struct {
	id     wire.MessageID
	name   string
	stage  sendStage
	stamp  stamp
	origin origin
	sha256 string
	// folder is the origin of the watched folder. In a copy of that, all files have other origins.
	folder origin
	// left is when the name was found gone or given to another file, in Unix seconds, or zero.
	left int64
}

const sentTables = `
CREATE TABLE file (
	id TEXT NOT NULL, name TEXT NOT NULL, stage TEXT NOT NULL,
	size INTEGER NOT NULL, modified INTEGER NOT NULL, changed INTEGER NOT NULL,
	inode INTEGER NOT NULL, born INTEGER NOT NULL, sha256 TEXT NOT NULL,
	folder_inode INTEGER NOT NULL, folder_born INTEGER NOT NULL, left_at INTEGER NOT NULL,
	PRIMARY KEY (id, name)
) WITHOUT ROWID;
CREATE INDEX file_by_name ON file (name, modified);
CREATE INDEX file_by_inode ON file (inode, modified);
CREATE INDEX file_by_leaving ON file (left_at, name)`

// columns are in the table's order.
func (f *sentFile) columns() []any {
	return []any{
		&f.id, &f.name, &f.stage, &f.stamp.size, &f.stamp.modified, &f.stamp.changed,
		&f.origin.inode, &f.origin.born, &f.sha256, &f.folder.inode, &f.folder.born, &f.left,
	}
}

// isUntouched reports whether found is the recorded file for certain, without a look at its bytes.
func (f *sentFile) isUntouched(found *sentFile) bool {
	return f.name == found.name && f.stamp == found.stamp
}

// isSame reports whether found is the recorded file, though it was renamed, given another mode, or
// copied along with its folder. Equal bytes alone do not make it so: they may be tomorrow's payment.
func (f *sentFile) isSame(found *sentFile) bool {
	switch {
	case f.sha256 != found.sha256:
		return false
	case f.folder != found.folder:
		lost := time.Duration(f.stamp.modified - found.stamp.modified)
		return f.name == found.name && lost >= 0 && lost < copyPrecision
	case f.origin != found.origin || f.stamp.modified != found.stamp.modified:
		return false
	}
	// Without a time of birth, the inode may have gone to another file.
	return f.origin.born != 0 || f.name == found.name && f.left == 0
}

// sentFiles is a Watcher's view of its state.
type sentFiles struct{ *state }

func (s sentFiles) where(condition string, args ...any) ([]sentFile, error) {
	return readAll(s.state, func(rows *sql.Rows) (f sentFile, err error) {
		err = rows.Scan(f.columns()...)
		return f, err
	}, `SELECT * FROM file WHERE `+condition, args...)
}

// like returns the records that found could be, with those that are still in the folder first.
func (s sentFiles) like(found *sentFile) ([]sentFile, error) {
	return s.where(`(name = ?1 AND modified BETWEEN ?3 AND ?3 + ?4) OR (inode = ?2 AND modified = ?3) ORDER BY left_at <> 0, left_at DESC`,
		found.name, found.origin.inode, found.stamp.modified, copyPrecision.Nanoseconds())
}

// put records a file as the one that has its name now.
func (s sentFiles) put(f *sentFile) error {
	return s.writeAll(func(exec execFunc) {
		exec(`UPDATE file SET left_at = ? WHERE name = ? AND left_at = 0`, time.Now().Unix(), f.name)
		exec(`REPLACE INTO file VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, f.columns()...)
	})
}

// markSent covers all of the file's names.
func (s sentFiles) markSent(f *sentFile) error {
	f.stage = sent
	return s.write(`UPDATE file SET stage = ?, sha256 = ? WHERE id = ?`, sent, f.sha256, f.id)
}

func (s sentFiles) setStage(f *sentFile, stage sendStage) error {
	f.stage = stage
	return s.write(`UPDATE file SET stage = ? WHERE id = ? AND name = ?`, stage, f.id, f.name)
}

// forget is for a file that was moved away. If it is put back, it is sent again.
func (s sentFiles) forget(f *sentFile) error {
	return s.write(`DELETE FROM file WHERE id = ? AND (name = ? OR left_at <> 0)`, f.id, f.name)
}

// noteLeft marks the records whose names are no longer there, and forgets those that left long ago.
func (s sentFiles) noteLeft(isThere func(name string) bool, now time.Time) error {
	names, err := readAll(s.state, func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name)
		return name, err
	}, `SELECT name FROM file WHERE left_at = 0`)
	if err != nil {
		return err
	}
	return s.writeAll(func(exec execFunc) {
		for _, name := range names {
			if !isThere(name) {
				exec(`UPDATE file SET left_at = ? WHERE name = ? AND left_at = 0`, now.Unix(), name)
			}
		}
		exec(`DELETE FROM file WHERE left_at BETWEEN 1 AND ?`, now.Add(-forgetAfter).Unix())
	})
}
