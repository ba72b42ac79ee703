package sqlite

import (
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// advice is the next step for each of SQLite's primary result codes that has one.
var advice = map[int]string{
	sqlite3.SQLITE_FULL:     "; free some space on the disk of the data folder",
	sqlite3.SQLITE_IOERR:    "; check the disk of the data folder and its free space",
	sqlite3.SQLITE_BUSY:     "; another process is writing to the database",
	sqlite3.SQLITE_CORRUPT:  "; restore a backup",
	sqlite3.SQLITE_NOTADB:   "; restore a backup",
	sqlite3.SQLITE_CANTOPEN: "; check that this user may write to the data folder and its files",
	sqlite3.SQLITE_READONLY: "; check that this user may write to the data folder and its files",
}

// resultCode returns the primary result code of the driver's error, and zero for any other.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// explain replaces an error of the driver by one that names the next step.
func explain(err error) error {
	if code := resultCode(err); code != 0 {
		return errors.New("SQLite: " + err.Error() + advice[code])
	}
	return err
}
