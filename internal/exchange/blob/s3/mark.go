package s3

import (
	"context"
	"io"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// maxMark bounds the read of an object that someone else may have written.
const maxMark = 64 << 10

var markAttributes = blob.Attributes{ContentType: "application/json"}

func markKey(bucket blob.Bucket) blob.Key { return blob.Key{Bucket: bucket, Name: blob.MarkName} }

// MarkGet implements blob.Marker.
func (s *Store) MarkGet(ctx context.Context, bucket blob.Bucket) ([]byte, error) {
	body, _, err := s.Open(ctx, markKey(bucket))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxMark))
}

// MarkCreate implements blob.Marker.
func (s *Store) MarkCreate(ctx context.Context, bucket blob.Bucket, mark []byte) error {
	_, err := s.Create(ctx, markKey(bucket), spool.FromBytes(mark), markAttributes)
	return err
}

// MarkReplace implements blob.Marker.
func (s *Store) MarkReplace(ctx context.Context, bucket blob.Bucket, mark []byte) error {
	_, err := s.Replace(ctx, markKey(bucket), spool.FromBytes(mark), markAttributes)
	return err
}
