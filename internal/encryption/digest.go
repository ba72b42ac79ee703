package encryption

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
)

// Digest is HMAC-SHA256 under a key that comes from a data key. It makes a value
// searchable, and nobody without the keys can test a guess against it.
type Digest = func(text []byte) []byte

func (d *dataKey) digest() Digest {
	key := derive(d.secret, nil, "waybill index")
	return func(text []byte) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write(text)
		return mac.Sum(nil)
	}
}

// Digest returns that of the data key with which the ring seals.
func (r *Ring) Digest() Digest { return r.sealer.Load().digest }

// Digests returns one for each data key. It reads those again, since another node may have
// just begun to seal with a new one. allSealed is as in [DataKey].
func (r *Ring) Digests(ctx context.Context) (digests []Digest, allSealed bool, _ error) {
	stored, err := r.read(ctx)
	if err != nil {
		return nil, false, err
	}
	for _, key := range r.all() {
		digests = append(digests, key.digest())
	}
	return digests, AllSealed(stored), nil
}
