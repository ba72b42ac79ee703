package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/lib/durable"
)

// maxSnapshot stops an endless input before it fills the disk.
const maxSnapshot = 8 << 30

// Snapshot is a private copy of some content. An id derived from its digest
// stays true even if the source is written to during the upload.
type Snapshot struct {
	*io.SectionReader
	SHA256 []byte
	file   *os.File
}

// scratch returns a temporary file that, where the system allows it, has no
// name and so cannot be left behind.
func scratch() (*os.File, error) {
	file, err := os.CreateTemp("", "waybill-*")
	if err == nil {
		_ = os.Remove(file.Name()) // discard tries again, for Windows
	}
	return file, err
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// TakeSnapshot reads source to its end.
func TakeSnapshot(source io.Reader) (*Snapshot, error) {
	file, err := scratch()
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, digest), io.LimitReader(source, maxSnapshot+1))
	if size > maxSnapshot {
		err = &InputError{fmt.Sprintf("the input is larger than %d GiB", maxSnapshot>>30)}
	}
	if err != nil {
		discard(file)
		return nil, err
	}
	return &Snapshot{io.NewSectionReader(file, 0, size), digest.Sum(nil), file}, nil
}

// Close deletes the copy.
func (s *Snapshot) Close() { discard(s.file) }

// Save puts a message at path, whole and durably or not at all.
func (c *Client) Save(ctx context.Context, download Download, path string) (size int64, err error) {
	mode := os.FileMode(0o666)
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return 0, &InputError{path + " is not a plain file"}
	} else if err == nil {
		// What is replaced keeps its links, and is no more public than before.
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return 0, err
		}
		mode = old.Mode().Perm()
	}
	dir := filepath.Dir(path)
	part, err := os.OpenFile(filepath.Join(dir, ".waybill-"+rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return 0, fmt.Errorf("%s cannot be written: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer discard(part)
	if size, err = c.fetch(ctx, download, part); err != nil {
		return 0, err
	}
	if err := cmp.Or(part.Sync(), part.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(part.Name(), path); err != nil {
		return 0, err
	}
	return size, durable.SyncDir(dir)
}

// Copy writes a message to out once all of it has come, since what was written
// cannot be taken back.
func (c *Client) Copy(ctx context.Context, download Download, out io.Writer) (size int64, err error) {
	file, err := scratch()
	if err != nil {
		return 0, err
	}
	defer discard(file)
	if size, err = c.fetch(ctx, download, file); err != nil {
		return 0, err
	}
	return io.Copy(out, io.NewSectionReader(file, 0, size))
}
