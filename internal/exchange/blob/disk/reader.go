package disk

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
)

// Reader reads the store in a folder. Unlike Open, it changes nothing there.
type Reader string

// Count counts the objects.
func (r Reader) Count(ctx context.Context) (objects int64, err error) {
	for _, shard := range shards() {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		err := eachFile(filepath.Join(string(r), shard), func(string) error {
			objects++
			return nil
		})
		if durable.IgnoreAbsent(err) != nil {
			return 0, fmt.Errorf("list the payloads: %w", err)
		}
	}
	return objects, nil
}

// Path returns where an object's file is, or would be.
func (r Reader) Path(key blob.Key) (string, error) { return At(string(r)).path(key) }

// Stat describes an object, or returns blob.ErrNotFound.
func (r Reader) Stat(key blob.Key) (blob.Info, error) {
	path, err := r.Path(key)
	if err != nil {
		return blob.Info{}, err
	}
	stat, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return blob.Info{}, blob.ErrNotFound
	} else if err != nil {
		return blob.Info{}, fmt.Errorf("read a payload: %w", err)
	}
	return describe(stat), nil
}

// File is an object that has been read whole, as the content for another store.
type File struct {
	*os.File
	size   int64
	digest [sha256.Size]byte
}

// Size implements blob.Content.
func (f *File) Size() int64 { return f.size }

// SHA256 implements blob.Content.
func (f *File) SHA256() [sha256.Size]byte { return f.digest }

// Path implements blob.Content. It is empty, because a store that linked to the
// file would change the age of both objects.
func (f *File) Path() string { return "" }

// Load opens and hashes an object that exists. The caller closes the File.
func (r Reader) Load(key blob.Key) (*File, error) {
	path, err := r.Path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read a payload: %w", err)
	}
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read a payload: %w", err), file.Close())
	}
	return &File{file, size, [sha256.Size]byte(sum.Sum(nil))}, nil
}
