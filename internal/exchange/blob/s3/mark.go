package s3

import (
	"context"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// maxMark bounds the read of an object that someone else may have written.
const maxMark = 64 << 10

var _ blob.Marked = (*Store)(nil)

// At returns the store in the buckets as they are. Unlike Open it sends no request.
func At(ctx context.Context, options Options) (*Store, error) {
	return connect(ctx, options, stallTimeout)
}

// MarkGet implements blob.Marker.
func (s *Store) MarkGet(ctx context.Context, bucket blob.Bucket) ([]byte, error) {
	body, _, err := s.Open(ctx, blob.Key{Bucket: bucket, Name: blob.MarkName})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxMark))
}

// MarkCreate implements blob.Marker.
func (s *Store) MarkCreate(ctx context.Context, bucket blob.Bucket, mark []byte) error {
	return s.writeMark(ctx, bucket, mark, aws.String("*"))
}

// MarkReplace implements blob.Marker.
func (s *Store) MarkReplace(ctx context.Context, bucket blob.Bucket, mark []byte) error {
	return s.writeMark(ctx, bucket, mark, nil)
}

// writeMark sets no tag, since the lifecycle rule goes by one.
func (s *Store) writeMark(ctx context.Context, bucket blob.Bucket, mark []byte, ifNoneMatch *string) error {
	at, err := s.locate(blob.Key{Bucket: bucket, Name: blob.MarkName})
	if err != nil {
		return err
	}
	_, err = s.send(ctx, upload{object: at, content: spool.FromBytes(mark), contentType: aws.String("application/json"), ifNoneMatch: ifNoneMatch})
	return err
}
