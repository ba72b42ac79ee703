package exchange

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// ErrAltered reports an object that does not hold the bytes that were accepted.
var ErrAltered = errors.New("the stored payload differs from the one that was accepted")

func (m *Message) object() blob.Key { return m.Key().Object(m.Partner) }

// hashObject reads an object whole.
func (x *Exchange) hashObject(ctx context.Context, key blob.Key) (Digest, blob.Info, error) {
	body, info, err := x.Blobs.Open(ctx, key)
	if err != nil {
		return Digest{}, info, err
	}
	defer body.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, body); err != nil {
		return Digest{}, info, fmt.Errorf("read the payload: %w", err)
	}
	return Digest(sum.Sum(nil)), info, nil
}

// intact describes the object of a stored claim, or returns blob.ErrNotFound or
// ErrAltered. A new ETag alone proves nothing: a slow twin of the upload may
// have written the same bytes again.
func (x *Exchange) intact(ctx context.Context, record Record) (blob.Info, error) {
	claim, key := record.Claim, record.Message.object()
	info, err := x.Blobs.Stat(ctx, key)
	if err != nil || info.ETag == claim.ETag && info.Size == claim.Size {
		return info, err
	}
	digest, info, err := x.hashObject(ctx, key)
	if err == nil && digest != claim.Digest {
		err = ErrAltered
	}
	return info, err
}

// adopt gives a row that MES wrote a claim, derived from its object. It returns
// blob.ErrNotFound if that is gone.
func (x *Exchange) adopt(ctx context.Context, record Record) (Record, error) {
	if record.Claim != nil {
		return record, nil
	}
	m := record.Message
	digest, info, err := x.hashObject(ctx, m.object())
	if err != nil {
		return record, err
	}
	// Writing the row too makes the claim depend on its still being there.
	record.Claim, err = x.write(ctx, Write{Key: m.Key(), Claim: adopted(m.Partner, digest, info), Message: m, ExpectStatus: m.Status})
	return record, err
}

func adopted(owner PartnerID, digest Digest, info blob.Info) *Claim {
	return &Claim{Owner: owner, Digest: digest, Size: info.Size, Stored: true, Adopted: true, ETag: info.ETag}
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
