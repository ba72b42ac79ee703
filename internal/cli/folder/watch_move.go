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
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/durable"
)

// A move has two steps. No system renames a file only if it is still the one that was sent, so the
// file first gets a hidden name, under which nobody replaces it. It is checked there, and then goes on.

func (w *Watcher) hiddenPath(id wire.MessageID) string {
	return w.path(".waybill-" + string(id) + ".sent")
}

// copyPath holds a file on its way to another file system.
func (w *Watcher) copyPath(id wire.MessageID) string {
	return filepath.Join(w.MoveTo, ".waybill-"+string(id)+".part")
}

func (w *Watcher) move(ctx context.Context, f *watched, record *sentFile) error {
	if err := w.records.setStage(record, moving); err != nil {
		return err
	}
	info, err := os.Lstat(w.path(f.name))
	if err == nil && stampOf(info) != record.stamp {
		err = errChanged
	}
	if err == nil {
		err = os.Rename(w.path(f.name), w.hiddenPath(record.id))
	}
	if err != nil {
		return cmp.Or(w.records.setStage(record, sent), error(fileError{err}))
	}
	f.done, w.unfinished = true, record
	delete(w.files, f.name)
	return w.finishMove(ctx)
}

// finishMove takes the unfinished move on from wherever it stopped. A fault of the other folder holds up only the moves.
func (w *Watcher) finishMove(ctx context.Context) error {
	record := w.unfinished
	err := w.deliver(ctx, record)
	if _, own := errors.AsType[fileError](err); own && ctx.Err() == nil {
		if w.moves.postpone(pace{firstDelay: w.pace.firstPause, longestDelay: w.pace.longestPause}) {
			w.Report(Report{Kind: Postponed, ID: record.id, File: w.path(record.name),
				Detail: fmt.Sprintf("it was sent, and waits under a hidden name; no file is moved until this is over: %v", err)})
		}
		return nil
	}
	if err == nil {
		w.unfinished, w.moves = nil, retry{}
	}
	return err
}

func (w *Watcher) deliver(ctx context.Context, record *sentFile) error {
	hidden := w.hiddenPath(record.id)
	if err := w.state.sync(w.Dir); err != nil {
		return err
	}
	still, err := isStill(ctx, hidden, record)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return w.deliverCopy(record)
	case ctx.Err() != nil:
		return ctx.Err()
	case !still:
		// It was replaced at the last moment. What took its place has not been sent.
		if err := w.place(hidden, w.Dir, record); err != nil {
			return fileError{err}
		}
		return w.records.setStage(record, sent)
	case w.MoveTo == "":
		return fileError{fmt.Errorf("%s needs a run with --move-to", hidden)}
	}
	if err = w.place(hidden, w.MoveTo, record); isOtherDisk(err) {
		if err = w.copyOut(ctx, record); err == nil {
			return w.deliverCopy(record)
		}
	}
	if err != nil {
		return fileError{err}
	}
	if err := w.state.sync(w.Dir); err != nil {
		return err
	}
	return w.records.forget(record)
}

// isStill reports whether the file at a path, which has only been renamed, is the recorded one.
func isStill(ctx context.Context, path string, record *sentFile) (bool, error) {
	file, err := openPlain(path)
	if err != nil {
		return false, err
	}
	defer file.close()
	if file.stamp.size != record.stamp.size {
		return false, nil
	}
	if file.origin == record.origin {
		return file.stamp.modified == record.stamp.modified, nil
	}
	// Some file systems give a renamed file another origin. Taken for a new one, it would be sent for ever.
	content, err := file.content(ctx)
	return content.SHA256 == record.sha256, err
}

// deliverCopy ends a move whose file does not have its hidden name.
func (w *Watcher) deliverCopy(record *sentFile) error {
	copied, err := exists(w.copyPath(record.id))
	if err == nil && (!copied || w.MoveTo == "") {
		// The move had not begun, or had ended. The record stays, to tell the file from a new one.
		return w.records.setStage(record, sent)
	}
	if err == nil {
		err = w.place(w.copyPath(record.id), w.MoveTo, record)
	}
	if err != nil {
		return fileError{err}
	}
	return w.records.forget(record)
}

// place gives a file the first of its names that is free in dir, durably.
func (w *Watcher) place(from, dir string, record *sentFile) error {
	best := record.name
	for n := 0; ; n++ {
		switch err := renameNew(from, filepath.Join(dir, alternative(best, record.id, n))); {
		case err == nil:
			return w.state.sync(dir)
		case isBadName(err) && best != string(record.id):
			// A stricter file system, such as a share of Windows, must not hold up all later moves.
			best, n = string(record.id), -1
		case !errors.Is(err, fs.ErrExist):
			return err
		}
	}
}

// copyOut copies the hidden file to copyPath, and removes it only when the copy is durable.
func (w *Watcher) copyOut(ctx context.Context, record *sentFile) error {
	hidden, target := w.hiddenPath(record.id), w.copyPath(record.id)
	if err := durable.IgnoreAbsent(os.Remove(target)); err != nil {
		return err
	}
	if err := copyFile(ctx, hidden, target); err != nil {
		_ = os.Remove(target) // it only takes room, and the next try removes it too
		return err
	}
	if err := w.state.sync(w.MoveTo); err != nil {
		return err
	}
	if err := os.Remove(hidden); err != nil {
		return err
	}
	return w.state.sync(w.Dir)
}

// copyFile makes a new, synced file with the bytes, the mode and the time of another.
func copyFile(ctx context.Context, from, to string) error {
	source, err := openPlain(from)
	if err != nil {
		return err
	}
	defer source.close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, source.info.Mode().Perm())
	if err != nil {
		return err
	}
	if _, err = io.Copy(target, source.reader(ctx)); err == nil {
		_ = os.Chtimes(to, time.Time{}, source.info.ModTime()) // a share may not allow it, and the file is whole without
		err = target.Sync()
	}
	return cmp.Or(err, target.Close())
}
