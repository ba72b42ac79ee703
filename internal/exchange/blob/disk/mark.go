package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/durable"
)

// markPath lies above the shards, where Sweep does not look.
func (s *Store) markPath(bucket blob.Bucket) string {
	return filepath.Join(s.dir, string(bucket), blob.MarkName)
}

// MarkGet implements blob.Marker. A folder that is absent has no mark.
func (s *Store) MarkGet(_ context.Context, bucket blob.Bucket) ([]byte, error) {
	mark, err := os.ReadFile(s.markPath(bucket))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.ErrNotFound
	}
	return mark, err
}

// MarkCreate implements blob.Marker.
func (s *Store) MarkCreate(_ context.Context, bucket blob.Bucket, mark []byte) error {
	err := durable.CreateFile(s.markPath(bucket), mark)
	if errors.Is(err, fs.ErrExist) {
		return blob.ErrExists
	}
	return err
}

// MarkReplace implements blob.Marker.
func (s *Store) MarkReplace(_ context.Context, bucket blob.Bucket, mark []byte) error {
	return durable.WriteFile(s.markPath(bucket), mark)
}
