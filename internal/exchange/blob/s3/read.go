package s3

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Open implements blob.Store. The reader fails once ctx has ended.
func (s *Store) Open(ctx context.Context, key blob.Key) (io.ReadCloser, blob.Info, error) {
	at, err := s.locate(key)
	if err != nil {
		return nil, blob.Info{}, err
	}
	out, err := s.client.GetObject(ctx, &awss3.GetObjectInput{Bucket: &at.bucket, Key: &at.key})
	if err != nil {
		return nil, blob.Info{}, readFailure(ctx, at.bucket, err)
	}
	info := describe(out.ContentLength, out.ETag, out.ContentType)
	return &reader{ctx: ctx, client: s.client, object: at, info: info, body: out.Body}, info, nil
}

// Stat implements blob.Store.
func (s *Store) Stat(ctx context.Context, key blob.Key) (blob.Info, error) {
	at, err := s.locate(key)
	if err != nil {
		return blob.Info{}, err
	}
	out, err := s.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &at.bucket, Key: &at.key})
	if err == nil {
		return describe(out.ContentLength, out.ETag, out.ContentType), nil
	}
	if httpStatus(err) != http.StatusNotFound {
		return blob.Info{}, readFailure(ctx, at.bucket, err)
	}
	// Only the answer to GET says whether the key or the bucket is missing.
	body, info, err := s.Open(ctx, key)
	if err != nil {
		return blob.Info{}, err
	}
	_ = body.Close() // The object has arrived since, and its headers suffice.
	return info, nil
}

func describe(size *int64, etag, contentType *string) blob.Info {
	return blob.Info{Size: aws.ToInt64(size), ETag: unquote(etag), ContentType: aws.ToString(contentType)}
}

func unquote(etag *string) blob.ETag {
	return blob.ETag(strings.Trim(aws.ToString(etag), `"`))
}
