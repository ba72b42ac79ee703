package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/store/identity"
)

// buckets is how many marks a payload store has.
const buckets = 2

// payloadStore is where a hub's payloads are, or are to be.
type payloadStore interface {
	fmt.Stringer
	// marks changes nothing, and neither does checkEmpty, which passes over marks.
	marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error)
	checkEmpty(ctx context.Context) error
	// open prepares the store as a hub's start does.
	open(ctx context.Context) (store blob.Marked, release func(), err error)
}

// s3Buckets are the buckets that a config names.
type s3Buckets s3.Options

func (s3Buckets) String() string { return "the buckets of storage.s3" }

func (b s3Buckets) marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error) {
	store, err := s3.At(ctx, s3.Options(b))
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.Check(ctx); err != nil {
		return nil, fmt.Errorf("storage.s3: %w", err)
	}
	return identity.ReadMarks(ctx, store)
}

func (b s3Buckets) checkEmpty(ctx context.Context) error {
	err := s3.CheckEmpty(ctx, s3.Options(b), blob.MarkName)
	if _, used := errors.AsType[*s3.NotEmptyError](err); used {
		return fmt.Errorf("%w; name empty buckets", err)
	}
	return err
}

func (b s3Buckets) open(ctx context.Context) (blob.Marked, func(), error) {
	store, err := s3.Open(ctx, s3.Options(b))
	if err != nil {
		return nil, nil, fmt.Errorf("storage.s3: %w", err)
	}
	return store, store.Close, nil
}

// diskFolder is the path of a data folder's payloads.
type diskFolder string

func (f diskFolder) String() string { return string(f) }

func (f diskFolder) marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error) {
	return identity.ReadMarks(ctx, disk.At(string(f)))
}

func (f diskFolder) checkEmpty(ctx context.Context) error {
	if files, err := disk.Reader(f).Count(ctx); err != nil || files > 0 {
		return cmp.Or(err, fmt.Errorf("the config's data folder is not empty: %s holds payloads; name an empty folder", f))
	}
	return nil
}

func (f diskFolder) open(context.Context) (blob.Marked, func(), error) {
	store, err := disk.Open(string(f))
	return store, func() {}, err
}

// mark gives the folder's buckets a mark, whatever they had.
func (f diskFolder) mark(ctx context.Context, mark identity.Mark) error {
	return identity.ReplaceMarks(ctx, disk.At(string(f)), mark)
}
