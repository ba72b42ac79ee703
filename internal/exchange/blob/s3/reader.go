package s3

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// readPast is the longest move forwards for which reading on is cheaper than a new request.
const readPast = 256 << 10

// reader reads one version of an object. A move costs nothing until the next Read.
type reader struct {
	ctx    context.Context
	client *awss3.Client
	object
	info blob.Info
	// body is the answer that is being read, which stands at bodyOffset.
	body               io.ReadCloser
	offset, bodyOffset int64
}

func (r *reader) Close() error { return r.body.Close() }

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.info.Size
	}
	if offset < 0 {
		return 0, fmt.Errorf("an object has no offset %d", offset)
	}
	r.offset = offset
	return offset, nil
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset != r.bodyOffset {
		if r.offset >= r.info.Size {
			return 0, io.EOF
		}
		if err := r.moveBody(); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p)
	r.offset += int64(n)
	r.bodyOffset = r.offset
	return n, err
}

// moveBody makes the body stand at the offset.
func (r *reader) moveBody() error {
	if gap := r.offset - r.bodyOffset; gap > 0 && gap <= readPast {
		n, err := io.CopyN(io.Discard, r.body, gap)
		r.bodyOffset += n
		return err
	}
	// A version id would pin it too, but needs a further permission.
	out, err := r.client.GetObject(r.ctx, &awss3.GetObjectInput{
		Bucket: &r.bucket, Key: &r.key, Range: new(fmt.Sprintf("bytes=%d-", r.offset)), IfMatch: new(`"` + string(r.info.ETag) + `"`),
	})
	if err != nil {
		return readFailure(r.ctx, r.bucket, err)
	}
	if unquote(out.ETag) != r.info.ETag || !strings.HasPrefix(aws.ToString(out.ContentRange), fmt.Sprintf("bytes %d-", r.offset)) {
		_ = out.Body.Close() // it was not read
		return fmt.Errorf("the S3 bucket %q ignores Range or If-Match on a read", r.bucket)
	}
	_ = r.body.Close() // the rest of it is not wanted
	r.body, r.bodyOffset = out.Body, r.offset
	return nil
}
