package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
)

// CopyTo copies the store in srcDir to destDir with its marks, durably, and counts the objects.
// It only reads srcDir, which another process may have open. Every object that
// exists throughout the call is copied, as one whole version and with its age.
func CopyTo(ctx context.Context, srcDir, destDir string) (objects int, err error) {
	if err := At(srcDir).Check(ctx); err != nil {
		return 0, err
	}
	if sameFile(srcDir, destDir) {
		return 0, fmt.Errorf("%s is the payload folder itself; copy to another folder", destDir)
	}
	dest, err := Open(destDir)
	if err != nil {
		return 0, err
	}
	for _, shard := range shards() {
		copied, err := dest.copyShard(ctx, filepath.Join(srcDir, shard), filepath.Join(destDir, shard))
		objects += copied
		if err != nil {
			return objects, fmt.Errorf("copy payloads: %w", err)
		}
	}
	for _, bucket := range buckets {
		mark, err := At(srcDir).MarkGet(ctx, bucket)
		if err == nil {
			err = dest.MarkReplace(ctx, bucket, mark)
		}
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return objects, fmt.Errorf("copy the payloads' mark: %w", err)
		}
	}
	return objects, nil
}

func sameFile(a, b string) bool {
	statA, errA := os.Stat(a)
	statB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(statA, statB)
}

func (s *Store) copyShard(ctx context.Context, from, to string) (copied int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	err = eachFile(from, func(path string) error {
		source, err := os.Open(path)
		if err != nil {
			return durable.IgnoreAbsent(err) // It has expired since the listing.
		}
		defer source.Close()
		if err := s.copyFile(ctx, source, filepath.Join(to, filepath.Base(path))); err != nil {
			return err
		}
		copied++
		return nil
	})
	if err != nil || copied == 0 {
		return copied, err
	}
	return copied, durable.SyncDir(to)
}

func (s *Store) copyFile(ctx context.Context, source *os.File, path string) error {
	stat, err := source.Stat()
	if err != nil {
		return err
	}
	temp := s.tempPath()
	defer func() { _ = os.Remove(temp) }() // A rename has taken it already.
	file, err := copyToNew(ctx, temp, source, stat.Size())
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chtimes(temp, stat.ModTime(), stat.ModTime()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
