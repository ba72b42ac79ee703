package disk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
)

// Delete implements blob.Store. It needs no keys.
func (s *Store) Delete(ctx context.Context, key blob.Key) error {
	path, err := s.path(key)
	if err != nil {
		return err
	}
	unlock, err := s.locks.Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	if err := removeObject(path); err != nil {
		return fmt.Errorf("delete a payload: %w", err)
	}
	return nil
}

func removeObject(path string) error {
	// Of two files, the one that counts goes last, so that no reader gets the older one.
	files := []string{path, path + encryptedSuffix}
	if current, err := statObject(path); err == nil && !isEncrypted(current.Name()) {
		slices.Reverse(files)
	}
	for _, file := range files {
		if err := durable.IgnoreAbsent(os.Remove(file)); err != nil {
			return err
		}
	}
	// Also for an absent object: an earlier call may have failed here, and Sweep does not sync.
	return durable.SyncDir(filepath.Dir(path))
}
