// Package disk keeps payloads as files in a local folder.
//
// A file's bytes never change once it has its name: a write is prepared under a
// temporary name and then moved into place. A file's modification time is the
// time of that write, and gives the object its age and its ETag. Start with
// write.go; layout.go says where the files lie, and form.go which are encrypted.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/keylock"
)

// Store is a blob.Store in a folder. It drops attributes.
type Store struct {
	dir string
	// keys encrypt all that is written. Without them, nothing is.
	keys  *encryption.Ring
	locks keylock.Locks[string] // by the object's path
	// allEncrypted has the shards in which EncryptClear has left no clear file. None can appear.
	allEncrypted sync.Map
}

var _ blob.Marked = (*Store)(nil)

// At returns the store in dir as it is. Unlike Open it makes and removes
// nothing, so another process may have the folder open.
func At(dir string) *Store { return &Store{dir: dir} }

// Open makes the store in dir if it is absent, and removes the unfinished
// writes that a crash left. Only one process may have a folder open.
func Open(dir string) (*Store, error) { return OpenWithKeys(dir, nil) }

// OpenWithKeys is Open for a store that encrypts what it writes, unless keys is nil.
func OpenWithKeys(dir string, keys *encryption.Ring) (*Store, error) {
	s := &Store{dir: dir, keys: keys}
	if err := s.makeFolders(); err != nil {
		return nil, fmt.Errorf("prepare the payload folder: %w", err)
	}
	remove := func(path string) error { return durable.IgnoreAbsent(os.Remove(path)) }
	if err := eachFile(filepath.Join(dir, tempFolder), remove); err != nil {
		return nil, fmt.Errorf("remove unfinished payloads: %w", err)
	}
	return s, nil
}

// body is an object that is open, in either form.
type body interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Open implements blob.Store. The reader of an encrypted object is blob.Authenticated.
func (s *Store) Open(ctx context.Context, key blob.Key) (io.ReadCloser, blob.Info, error) {
	path, err := s.path(key)
	if err != nil {
		return nil, blob.Info{}, err
	}
	file, stat, err := openObject(path)
	if err != nil {
		return nil, blob.Info{}, readError(path, err)
	}
	body, err := s.bodyOf(ctx, file, stat)
	if err != nil {
		return nil, blob.Info{}, fmt.Errorf("read a payload: %w", err)
	}
	return body, describe(stat), nil
}

// bodyOf takes over an object's file, and closes it if it fails.
func (s *Store) bodyOf(ctx context.Context, file *os.File, stat fs.FileInfo) (body, error) {
	if !isEncrypted(stat.Name()) {
		return file, nil
	}
	return s.decrypt(ctx, file, stat)
}

// Stat implements blob.Store. It needs no keys.
func (s *Store) Stat(_ context.Context, key blob.Key) (blob.Info, error) {
	path, err := s.path(key)
	if err != nil {
		return blob.Info{}, err
	}
	stat, err := statObject(path)
	if err != nil {
		return blob.Info{}, readError(path, err)
	}
	return describe(stat), nil
}

// Tags implements blob.Store. An object on disk has none.
func (s *Store) Tags(ctx context.Context, key blob.Key) (blob.Tags, error) {
	if _, err := s.Stat(ctx, key); err != nil {
		return nil, err
	}
	return blob.Tags{}, nil
}

// SetTag implements blob.Store. It only checks that the object exists.
func (s *Store) SetTag(ctx context.Context, key blob.Key, _, _ string) error {
	_, err := s.Stat(ctx, key)
	return err
}

// Check implements blob.Store.
func (s *Store) Check(context.Context) error {
	for _, name := range topFolders {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err != nil {
			return fmt.Errorf("reach the payload folder: %w", err)
		}
	}
	return nil
}

// readError tells an absent object from an absent store, such as a volume that
// is no longer mounted.
func readError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Stat(filepath.Dir(path)); err == nil {
			return blob.ErrNotFound
		}
	}
	return fmt.Errorf("read a payload: %w", err)
}
