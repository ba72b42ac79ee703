package folder

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/filelock"
)

const (
	// stateFolder is within the folder that it describes, so that the two are moved, mounted and backed up together.
	stateFolder = ".waybill"
	// stateVersion is that of the tables. A release that changes them raises it, and converts older ones.
	stateVersion = 1
)

// ErrInUse reports that another process does the same work on a folder.
var ErrInUse = errors.New("another waybill command is at work on this folder")

// state is a service's database, and the lock that makes it the only one to use it.
type state struct {
	dir string
	// name is that of the two files, without their extensions.
	name   string
	tables string

	unlock func() error
	// locked is the lock's file. It shows whether dir is still the folder that was opened.
	locked fs.FileInfo
	db     *sql.DB
	// existed forbids to begin with an empty database, which would do everything again.
	existed bool

	// atStep, if set, is called before and after each durable step. Tests crash in it.
	atStep func()
}

func (s *state) path(extension string) string { return filepath.Join(s.dir, s.name+extension) }

func (s *state) isOpen() bool { return s.db != nil }

// lock takes the lock unless it is held already.
func (s *state) lock() error {
	if s.unlock != nil {
		return nil
	}
	if !s.existed {
		if err := durable.MkdirAll(s.dir); err != nil {
			return err
		}
		if filepath.Base(s.dir) == stateFolder {
			hide(s.dir)
		}
	} else if _, err := os.Stat(s.path(".db")); err != nil {
		return s.missing(err)
	}
	unlock, err := filelock.TryLock(s.path(".lock"))
	if errors.Is(err, filelock.ErrHeld) {
		return fmt.Errorf("%w: it holds %s", ErrInUse, s.path(".lock"))
	} else if err != nil {
		return err
	}
	if s.locked, err = os.Stat(s.path(".lock")); err != nil {
		return errors.Join(err, unlock())
	}
	s.unlock = unlock
	return nil
}

var errReplaced = errors.New("it has been replaced")

func (s *state) missing(cause error) error {
	return fmt.Errorf("%s is gone, with the record of what was done (%w): is its disk mounted? To begin without it, restart the command", s.dir, cause)
}

// check fails if the folder has been removed, renamed, unmounted or mounted over since it was locked.
func (s *state) check() error {
	now, err := os.Stat(s.path(".lock"))
	if err == nil && !os.SameFile(now, s.locked) {
		err = errReplaced
	}
	if err != nil {
		return s.missing(err)
	}
	return nil
}

func (s *state) open() error {
	if err := s.lock(); err != nil {
		return err
	}
	path, err := filepath.Abs(s.path(".db"))
	if err != nil {
		return err
	}
	// With exclusive locking the log needs no shared memory, which a network's file system cannot give.
	options := url.Values{"_pragma": {"locking_mode(EXCLUSIVE)", "synchronous(FULL)", "fullfsync(ON)"}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	if s.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	var version int
	if _, err := s.db.Exec("PRAGMA journal_mode = WAL"); err != nil {
		return s.explain(err)
	}
	if err := s.read("PRAGMA user_version").Scan(&version); err != nil {
		return s.explain(err)
	}
	switch version {
	case stateVersion:
	case 0:
		err = s.write(fmt.Sprintf("%s; %s; PRAGMA user_version = %d", settingTable, s.tables, stateVersion))
	default:
		err = fmt.Errorf("%s was written by a later release", s.path(".db"))
	}
	if err != nil {
		return err
	}
	s.existed = true
	return s.sync(s.dir)
}

// reset closes the database. It keeps the lock, unless that is no longer the folder's.
func (s *state) reset() {
	if s.db != nil {
		_ = s.db.Close() // every write has been synced
		s.db = nil
	}
	if s.unlock != nil && s.check() != nil {
		s.release()
	}
}

func (s *state) close() {
	s.reset()
	s.release()
}

func (s *state) release() {
	if s.unlock != nil {
		_ = s.unlock() // it also ends with its file
		s.unlock = nil
	}
}

func (s *state) read(query string, args ...any) *sql.Row { return s.db.QueryRow(query, args...) }

// readAll returns what scan makes of each row.
func readAll[Row any](s *state, scan func(*sql.Rows) (Row, error), query string, args ...any) (all []Row, _ error) {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		row, err := scan(rows)
		if err != nil {
			return nil, s.explain(err)
		}
		all = append(all, row)
	}
	return all, s.explain(rows.Err())
}

// write runs one statement, durably. It takes no context: a step that has begun is finished.
func (s *state) write(statement string, args ...any) error {
	return s.writeAll(func(exec execFunc) { exec(statement, args...) })
}

// execFunc runs a statement, unless an earlier one has failed.
type execFunc func(statement string, args ...any)

// writeAll runs statements as one durable step.
func (s *state) writeAll(statements func(execFunc)) error {
	return s.step(func() error {
		tx, err := s.db.Begin()
		if err != nil {
			return s.explain(err)
		}
		statements(func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, args...)
			}
		})
		if err != nil {
			_ = tx.Rollback() // the caller closes the database, which does the same
			return s.explain(err)
		}
		return s.explain(tx.Commit())
	})
}

// sync makes durable what was renamed or removed in a folder.
func (s *state) sync(dir string) error {
	return s.step(func() error { return durable.SyncDir(dir) })
}

func (s *state) step(do func() error) error {
	if s.atStep == nil {
		return do()
	}
	s.atStep()
	err := do()
	s.atStep()
	return err
}

func (s *state) explain(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", s.path(".db"), err)
	}
	return nil
}

const settingTable = `CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL)`

// setting is blank if it was never set.
func (s *state) setting(name string) (value string, _ error) {
	err := s.read(`SELECT coalesce(max(value), '') FROM setting WHERE name = ?`, name).Scan(&value)
	return value, s.explain(err)
}

func (s *state) set(name, value string) error {
	return s.write(`REPLACE INTO setting VALUES (?, ?)`, name, value)
}
