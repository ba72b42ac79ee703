package s3

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// ErrUnreached reports a bucket that Probe could not try.
var ErrUnreached = errors.New("the bucket cannot be reached")

// Reach reports whether both buckets can be reached. Unlike Open, it writes nothing.
func Reach(ctx context.Context, options Options) error {
	s, err := connect(ctx, options, stallTimeout)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Check(ctx)
}

// Probe tries in one bucket what Open does: it writes one small object, which it
// must then be unable to overwrite, reads it and deletes it. The error is
// blob.ErrDenied if only the read was refused.
func Probe(ctx context.Context, options Options, bucket blob.Bucket) error {
	s, err := connect(ctx, options, stallTimeout)
	if err == nil {
		defer s.Close()
		err = s.reach(ctx, s.buckets[bucket])
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreached, err)
	}
	return s.probe(ctx, s.buckets[bucket])
}
