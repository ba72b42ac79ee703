package exchange

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// MoveTo makes the next Read begin at offset, forwards or backwards. From the end on,
// Read gives io.EOF. A move reads nothing, and what it passes over is read only if the
// last byte is asked for, which is still given only once the whole has the right digest.
// Like Read, it is not for concurrent use.
func (p *Payload) MoveTo(offset int64) error {
	if offset < 0 {
		return fmt.Errorf("a payload has no offset %d", offset)
	}
	if v, ok := p.ReadCloser.(*verifier); ok {
		v.offset = offset
		return nil
	}
	return blob.MoveTo(p.ReadCloser, offset)
}

// HashSkipped reads at once what MoveTo has passed over. Whoever is going to read
// to the end calls it first, which spares reading the rest a second time.
func (p *Payload) HashSkipped() error {
	if v, ok := p.ReadCloser.(*verifier); ok {
		return v.hashSkipped()
	}
	return nil
}

// verifier reads an object and checks its digest. On a mismatch it withholds
// the last bytes, so that no reader takes the content for whole.
type verifier struct {
	body io.ReadCloser
	want Digest
	size int64
	// offset is where the next Read begins, and bodyOffset where body stands.
	offset, bodyOffset int64
	// sum has the object's first hashed bytes. It is nil if the store vouches for the digest.
	sum    hash.Hash
	hashed int64
	// verified is set once the last byte has been given.
	verified bool
	// err is the first fault, which no move clears.
	err error
}

// verify returns a reader of the claim's bytes. Where the object is known to hold
// others before it is read, the error is ErrAltered, and the caller closes body.
func verify(body io.ReadCloser, size int64, claim *Claim) (*verifier, error) {
	v := &verifier{body: body, want: claim.Digest, size: claim.Size}
	known, authenticated := body.(blob.Authenticated)
	if size != claim.Size || authenticated && known.SHA256() != claim.Digest {
		return nil, ErrAltered
	}
	if !authenticated {
		v.sum = sha256.New()
	}
	return v, nil
}

func (v *verifier) Close() error { return v.body.Close() }

func (v *verifier) Read(p []byte) (n int, err error) {
	if v.err != nil {
		return 0, v.err
	}
	left := v.size - v.offset
	if left <= 0 && v.size > 0 {
		return 0, io.EOF
	}
	if int64(len(p)) >= left {
		if err := v.hashSkipped(); err != nil {
			return 0, err
		}
	}
	if left > 0 {
		n, v.err = v.readAt(p[:min(int64(len(p)), left)], v.offset)
		v.offset += int64(n)
	}
	if v.offset < v.size {
		return n, v.err
	}
	if v.sum != nil && Digest(v.sum.Sum(nil)) != v.want {
		v.err = ErrAltered
		return 0, v.err
	}
	v.verified = true
	return n, io.EOF
}

// hashSkipped brings the sum up to the offset.
func (v *verifier) hashSkipped() error {
	const step = 128 << 10
	end := min(v.offset, v.size)
	if v.sum == nil || v.hashed >= end {
		return v.err
	}
	buffer := make([]byte, min(step, end-v.hashed))
	for v.err == nil && v.hashed < end {
		_, v.err = v.readAt(buffer[:min(step, end-v.hashed)], v.hashed)
	}
	return v.err
}

// readAt reads once from the object, and hashes what continues the sum. It never returns io.EOF.
func (v *verifier) readAt(p []byte, offset int64) (int, error) {
	if offset != v.bodyOffset {
		if err := blob.MoveTo(v.body, offset); err != nil {
			return 0, err
		}
	}
	n, err := v.body.Read(p)
	v.bodyOffset = offset + int64(n)
	if v.sum != nil && offset <= v.hashed && v.hashed < v.bodyOffset {
		v.sum.Write(p[v.hashed-offset : n])
		v.hashed = v.bodyOffset
	}
	switch {
	case v.bodyOffset == v.size:
		return n, nil
	case errors.Is(err, io.EOF):
		return 0, ErrAltered
	}
	return n, err
}
