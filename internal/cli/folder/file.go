package folder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
)

// stamp changes whenever a file is written to.
type stamp struct {
	size, modified int64
	// changed is a time that no program can set. It also moves when the file is renamed or given another owner or mode.
	changed int64
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// origin tells a file from all others on its file system, whatever is done to it.
type origin struct {
	// inode alone is not enough: it goes to the next file once this one is removed.
	inode int64
	// born is zero where the file system does not keep it.
	born int64
}

var (
	errChanged  = errors.New("the file has changed")
	errNotPlain = errors.New("it is not a plain file")
)

// plainFile is a file that is open for reading, as it was when it was opened.
type plainFile struct {
	file   *os.File
	info   fs.FileInfo
	stamp  stamp
	origin origin
}

// openPlain follows no link and waits for no pipe, since others may write to the folder.
func openPlain(path string) (*plainFile, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: errNotPlain}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &plainFile{file, info, stampOf(info), originOf(file, info)}, nil
}

func (f *plainFile) close() { _ = f.file.Close() } // nothing was written

// reader reads the file, and holds its last bytes back with errChanged if it has changed since it was opened.
func (f *plainFile) reader(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(steadyReader{ctx, f}, 0, f.stamp.size)
}

type steadyReader struct {
	ctx context.Context
	*plainFile
}

func (r steadyReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.file.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, &readError{err}
	}
	if err != nil || offset+int64(n) == r.stamp.size {
		now, statErr := r.file.Stat()
		if statErr != nil {
			return 0, &readError{statErr}
		}
		if err != nil || stampOf(now) != r.stamp {
			return 0, errChanged
		}
	}
	return n, nil
}

// readError marks a fault of the file on its way through the hub's client.
type readError struct{ error }

func (e *readError) Unwrap() error { return e.error }

func (f *plainFile) content(ctx context.Context) (Content, error) {
	digest := sha256.New()
	size, err := io.Copy(digest, f.reader(ctx))
	return Content{size, hex.EncodeToString(digest.Sum(nil))}, err
}

// exists reports whether a name is in use, by anything.
func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// isSameFile reports whether two names are links to one file.
func isSameFile(a, b string) bool {
	first, errA := os.Lstat(a)
	second, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// isSameFolder is isSameFile, but follows symbolic links.
func isSameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// eachEntry reads a folder in pieces, so that a large one is never in memory twice.
func eachEntry(dir *os.File, visit func(fs.DirEntry) error) error {
	for {
		entries, err := dir.ReadDir(1000)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
}
