package exchange

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// ErrAltered reports an object that does not hold the bytes that were accepted.
var ErrAltered = errors.New("the stored payload differs from the one that was accepted")

// Object returns where the message's payload is kept.
func (m *Message) Object() blob.Key { return m.Key().Object(m.Partner) }

func (x *Exchange) attributes(m *Message, savedAt time.Time) blob.Attributes {
	return blob.Attributes{ContentType: m.ContentType, Tags: x.Legacy.Tags(m, savedAt)}
}

// StoredAttributes returns what a stored message's object carries, for a copy
// of it in another store: what its upload wrote, with its present status.
func (x *Exchange) StoredAttributes(m *Message) blob.Attributes { return x.attributes(m, m.StoredAt) }

// Intact describes the object of a stored claim, or returns blob.ErrNotFound or
// ErrAltered. A new ETag alone proves nothing: a slow duplicate of the upload
// may have written the same bytes again.
func (x *Exchange) Intact(ctx context.Context, record Record) (blob.Info, error) {
	claim, key := record.Claim, record.Message.Object()
	info, err := x.Blobs.Stat(ctx, key)
	if err != nil || info.ETag == claim.ETag && info.Size == claim.Size {
		return info, err
	}
	digest, info, err := blob.Hash(ctx, x.Blobs, key)
	if err == nil && digest != claim.Digest {
		err = ErrAltered
	}
	return info, err
}

// verifier reads an object and checks its digest. On a mismatch it withholds
// the last bytes, so that no reader takes the content for whole.
type verifier struct {
	io.ReadCloser
	want     Digest
	left     int64
	sum      hash.Hash
	verified bool
	err      error
}

func verify(body io.ReadCloser, claim *Claim) *verifier {
	return &verifier{ReadCloser: body, want: claim.Digest, left: claim.Size, sum: sha256.New()}
}

func (v *verifier) Read(p []byte) (n int, err error) {
	if v.err != nil {
		return 0, v.err
	}
	if v.left > 0 {
		n, err = v.ReadCloser.Read(p[:min(int64(len(p)), v.left)])
		v.sum.Write(p[:n])
		v.left -= int64(n)
	}
	switch {
	case v.left == 0 && Digest(v.sum.Sum(nil)) == v.want:
		v.verified, v.err = true, io.EOF
	case v.left == 0, err == io.EOF:
		n, v.err = 0, ErrAltered
	default:
		v.err = err
	}
	return n, v.err
}
