package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/durable"
)

const (
	// maxWatched bounds the files in a watched folder, of which each takes some memory.
	maxWatched = 1_000_000
	// The folder is listed four times within Settle, but within these bounds.
	shortestRest, longestRest = 10 * time.Millisecond, time.Second
	// restPerListing keeps the listing of a large folder to a tenth of the time.
	restPerListing = 10
	// An empty file settles for emptyFactor times as long, but for emptyExtra more at most.
	emptyFactor, emptyExtra = 10, 5 * time.Minute
	// tidyEvery is how often old records are forgotten while no file leaves.
	tidyEvery = 24 * time.Hour
)

// Watcher sends each file in a folder once, when it has stopped changing.
//
// It lists the folder and does not wait for the system's notices, which network
// file systems do not give and which are lost while nobody listens.
type Watcher struct {
	Service
	Dir string
	// Settle is how long a file must be seen unchanged. Its own time of change is not trusted: a copy can keep an old one.
	Settle time.Duration
	// MoveTo, if set, takes the files that were sent.
	MoveTo string
	// StateDir, if set, holds the record of what was sent, so that Dir need not be writable.
	StateDir string
	// SignIn tries the credential, so that a wrong one shows also while there is nothing to send.
	SignIn func(ctx context.Context) error
	// Send stores a file as the message with that id. It makes one try.
	Send func(ctx context.Context, id wire.MessageID, name string, body *io.SectionReader) (client.Stored, error)

	records sentFiles
	// folder is the origin of Dir, and listed is Dir as it was last listed.
	folder origin
	listed fs.FileInfo
	files  map[string]*watched
	// These count the listings, the tries to upload, and those that have succeeded.
	listings, tries, uploads int
	tidied                   time.Time
	// unfinished is the file whose move has begun and failed. No other is moved until it has been.
	unfinished *sentFile
	moves      retry
}

// watched is what is known of a name in the folder. It is dropped when the file changes.
type watched struct {
	name  string
	stamp stamp
	// since is when the stamp was first seen, and listing the last that had the name.
	since   time.Time
	listing int
	// sent is set once the hub has the file, and done once nothing is left to do.
	sent, done bool
	// doubts counts the failures that may have been the hub's or the file's.
	doubts int
	retry
}

// Run works until ctx ends, unless it was started wrongly.
func (w *Watcher) Run(ctx context.Context) error {
	if err := w.prepare(); err != nil {
		return &StartError{err}
	}
	// The state's lock does not keep out a watcher with another state. This one does, where a folder can be locked.
	lock := flock.New(w.Dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, err := lock.TryLock(); err == nil && !locked {
		return &StartError{fmt.Errorf("%s: %w", w.Dir, ErrInUse)}
	}
	return w.run(ctx, w, true)
}

func (w *Watcher) prepare() error {
	w.state.dir, w.state.name, w.state.tables = cmp.Or(w.StateDir, filepath.Join(w.Dir, stateFolder)), "sent", sentTables
	w.records, w.files = sentFiles{&w.state}, map[string]*watched{}
	dir, err := os.Stat(w.Dir)
	if err != nil {
		return err
	}
	if !dir.IsDir() {
		return fmt.Errorf("%s is not a folder", w.Dir)
	}
	for _, other := range []string{w.MoveTo, w.StateDir} {
		if isSameFolder(other, w.Dir) {
			return fmt.Errorf("%s is the watched folder itself, so what is put there would be sent", other)
		}
	}
	if w.MoveTo != "" {
		return durable.MkdirAllShared(w.MoveTo)
	}
	return nil
}

func (w *Watcher) recover() error {
	// The state may be another than before, and has the last word on every file.
	for _, f := range w.files {
		if f.sent {
			f.sent, f.done = false, false
		}
	}
	w.folder, w.tidied, w.unfinished = origin{}, time.Time{}, nil
	begun, err := w.records.where(`stage = ?`, moving)
	if len(begun) > 0 {
		w.unfinished = &begun[0]
	}
	return err
}

func (w *Watcher) round(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if err := w.list(); err != nil {
		return 0, err
	}
	rest := max(min(max(w.Settle/4, shortestRest), longestRest), restPerListing*time.Since(began))
	if !w.admitted && w.isIdle() {
		if err := w.SignIn(ctx); err != nil {
			return 0, hubError{err}
		}
		w.admitted = true
	}
	if w.unfinished != nil && w.moves.isDue() {
		if err := w.finishMove(ctx); err != nil {
			return 0, err
		}
	}
	return rest, w.sendAll(ctx, w.settled(began))
}

// isIdle reports that no file waits for its first try.
func (w *Watcher) isIdle() bool {
	for _, f := range w.files {
		if !f.sent && !f.done && f.failures == 0 {
			return false
		}
	}
	return true
}

// settled returns the files that are due, the oldest first.
func (w *Watcher) settled(listedAt time.Time) (due []*watched) {
	for _, f := range w.files {
		waitsForMove := f.sent && w.unfinished != nil
		if !f.done && !waitsForMove && listedAt.Sub(f.since) >= w.settleTime(f) && f.isDue() {
			due = append(due, f)
		}
	}
	slices.SortFunc(due, func(a, b *watched) int {
		return cmp.Or(cmp.Compare(a.stamp.modified, b.stamp.modified), cmp.Compare(a.name, b.name))
	})
	return due
}

// settleTime is longer for an empty file. It may say "nothing today", but a shell also makes one well before its program writes.
func (w *Watcher) settleTime(f *watched) time.Duration {
	if f.stamp.size > 0 {
		return w.Settle
	}
	return min(emptyFactor*w.Settle, w.Settle+emptyExtra)
}

// list brings files up to date with the folder.
func (w *Watcher) list() error {
	dir, err := os.Open(w.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if w.listed, err = dir.Stat(); err != nil {
		return err
	}
	w.listings++
	found := 0
	err = eachEntry(dir, func(entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || isLeftAlone(entry.Name()) {
			return nil
		}
		if found++; found > maxWatched {
			clear(w.files)
			return fmt.Errorf("%s has more than %d files: move those that were sent away", w.Dir, maxWatched)
		}
		w.observe(entry)
		return nil
	})
	if err == nil {
		err = w.noteFolder(originOf(dir, w.listed), found)
	}
	if err != nil {
		return err
	}
	return w.dropAbsent()
}

func (w *Watcher) observe(entry fs.DirEntry) {
	// Without a stamp the file is still opened in its turn, which names the fault.
	var now stamp
	if info, err := os.Lstat(filepath.Join(w.Dir, entry.Name())); err == nil {
		now = stampOf(info)
	} else if errors.Is(err, fs.ErrNotExist) {
		return
	}
	f := w.files[entry.Name()]
	if f == nil || f.stamp != now {
		f = &watched{name: entry.Name(), stamp: now, since: time.Now()}
		w.files[f.name] = f
	}
	f.listing = w.listings
}

// noteFolder refuses an empty folder that stands in the place of the known one, as a bare mount point does.
func (w *Watcher) noteFolder(now origin, files int) error {
	if now == w.folder {
		return nil
	}
	known, err := w.state.setting("folder")
	if text := fmt.Sprint(now.inode, now.born); err == nil && known != text {
		// A state within the folder shows that the folder is there.
		if known != "" && files == 0 && w.StateDir != "" {
			return fmt.Errorf("%s is empty, and not the folder that it was: is its disk mounted?", w.Dir)
		}
		err = w.state.set("folder", text)
	}
	if err == nil {
		w.folder = now
	}
	return err
}

func (w *Watcher) dropAbsent() error {
	left := false
	for name, f := range w.files {
		if f.listing != w.listings {
			left = true
			delete(w.files, name)
		}
	}
	if !left && time.Since(w.tidied) < tidyEvery {
		return nil
	}
	if err := w.checkInPlace(); err != nil {
		return err
	}
	w.tidied = time.Now()
	return w.records.noteLeft(func(name string) bool {
		return w.files[name] != nil || w.unfinished != nil && w.unfinished.name == name
	}, w.tidied)
}

// checkInPlace fails if the folder or the state is no longer the one that was listed.
func (w *Watcher) checkInPlace() error {
	now, err := os.Stat(w.Dir)
	if err != nil {
		return err
	}
	if !os.SameFile(now, w.listed) {
		return fmt.Errorf("%s: %w", w.Dir, errReplaced)
	}
	return w.state.check()
}
