package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
)

// copyStep is how much is copied between two looks at the context.
const copyStep = 8 << 20

// Create implements blob.Store.
func (s *Store) Create(ctx context.Context, key blob.Key, content blob.Content, _ blob.Attributes) (blob.ETag, error) {
	return s.write(ctx, key, content, true)
}

// Replace implements blob.Store.
func (s *Store) Replace(ctx context.Context, key blob.Key, content blob.Content, _ blob.Attributes) (blob.ETag, error) {
	return s.write(ctx, key, content, false)
}

func (s *Store) write(ctx context.Context, key blob.Key, content blob.Content, onlyIfAbsent bool) (blob.ETag, error) {
	path, err := s.path(key)
	if err != nil {
		return "", err
	}
	unlock, err := s.locks.Lock(ctx, path)
	if err != nil {
		return "", err
	}
	defer unlock()

	var previous time.Time
	switch old, err := os.Stat(path); {
	case err == nil && onlyIfAbsent:
		return "", blob.ErrExists
	case err == nil:
		previous = old.ModTime()
	case !errors.Is(err, fs.ErrNotExist):
		return "", writeError(err)
	}

	temp := s.tempPath()
	defer func() { _ = os.Remove(temp) }() // If this fails, Sweep takes it.
	stat, err := stage(ctx, temp, content, previous)
	if err != nil {
		return "", writeError(err)
	}
	// A link never replaces a file, so a create is safe even from a writer that lacks the lock.
	if onlyIfAbsent {
		err = os.Link(temp, path)
	} else {
		err = os.Rename(temp, path)
	}
	if onlyIfAbsent && errors.Is(err, fs.ErrExist) {
		return "", blob.ErrExists
	}
	if err == nil {
		err = durable.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return "", writeError(err)
	}
	return describe(stat).ETag, nil
}

func writeError(err error) error { return fmt.Errorf("write a payload: %w", err) }

// stage makes temp a durable file that holds content and is newer than previous.
func stage(ctx context.Context, temp string, content blob.Content, previous time.Time) (stat fs.FileInfo, err error) {
	file, err := linkContent(temp, content)
	if err != nil { // The content is in memory, say, or on another file system.
		file, err = copyToNew(ctx, temp, io.NewSectionReader(content, 0, content.Size()), content.Size())
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if stat, err = stamp(file, previous); err != nil {
		return nil, err
	}
	if stat.Size() != content.Size() {
		return nil, fmt.Errorf("the file holds %d bytes in place of %d", stat.Size(), content.Size())
	}
	return stat, file.Sync()
}

// linkContent gives the content's own file the name temp, which saves a copy.
func linkContent(temp string, content blob.Content) (*os.File, error) {
	// Windows cannot rename or remove a file that the content still has open.
	if content.Path() == "" || runtime.GOOS == "windows" {
		return nil, errors.ErrUnsupported
	}
	if err := os.Link(content.Path(), temp); err != nil {
		return nil, err
	}
	if err := os.Chmod(temp, 0o600); err != nil {
		return nil, err
	}
	return os.Open(temp)
}

// copyToNew makes the file at path from size bytes of from, and leaves it open.
func copyToNew(ctx context.Context, path string, from io.Reader, size int64) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	for left := size; left > 0 && err == nil; left -= copyStep {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(file, from, min(left, copyStep))
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// stamp dates the file now, and in any case later than previous: the ETag must
// change even where file times are coarse or the clock has been set back.
func stamp(file *os.File, previous time.Time) (fs.FileInfo, error) {
	for _, at := range []time.Time{time.Now(), previous.Add(time.Microsecond), previous.Add(2 * time.Second)} {
		if err := os.Chtimes(file.Name(), at, at); err != nil {
			return nil, err
		}
		if stat, err := file.Stat(); err != nil || stat.ModTime().After(previous) {
			return stat, err
		}
	}
	return nil, errors.New("the file system does not keep modification times; move the data folder to one that does")
}
