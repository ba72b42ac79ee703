package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// These functions are for commands that look at the buckets once, without a running store.

// ErrUnreached reports a bucket that Probe could not try.
var ErrUnreached = errors.New("the bucket cannot be reached")

// Reach reports whether both buckets can be reached. Unlike Open, it writes nothing.
func Reach(ctx context.Context, options Options) error {
	s, err := At(ctx, options)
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
	s, err := At(ctx, options)
	if err == nil {
		defer s.Close()
		err = s.reach(ctx, s.buckets[bucket])
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreached, err)
	}
	return s.probe(ctx, s.buckets[bucket])
}

// NotEmptyError names an object in a bucket that should have none.
type NotEmptyError struct{ Bucket, Key string }

func (e *NotEmptyError) Error() string {
	return fmt.Sprintf("the S3 bucket %q is not empty: it holds %q", e.Bucket, e.Key)
}

// CheckEmpty returns a *NotEmptyError if a bucket holds any object but those
// named and what a probe has left. It writes nothing.
func CheckEmpty(ctx context.Context, options Options, except ...string) error {
	s, err := At(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.eachBucket(ctx, func(ctx context.Context, bucket string) error {
		if err := s.reach(ctx, bucket); err != nil {
			return err
		}
		for pages := awss3.NewListObjectsV2Paginator(s.client, &awss3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return failure(ctx, "list", bucket, err)
			}
			for _, object := range page.Contents {
				if key := aws.ToString(object.Key); !strings.HasPrefix(key, probePrefix) && !slices.Contains(except, key) {
					return &NotEmptyError{bucket, key}
				}
			}
		}
		return nil
	})
}

// TryTags finds out with a test object whether the server takes these tags.
// Servers differ in which characters they allow.
func TryTags(ctx context.Context, options Options, tags blob.Tags) error {
	s, err := At(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()
	at := object{bucket: options.PartnerBucket, key: probePrefix + rand.Text()}
	defer s.deleteProbe(ctx, at)
	_, err = s.send(ctx, upload{object: at, content: spool.FromBytes([]byte("tags")), tagging: s.taggingHeader(tags)})
	return err
}
