package encryption

import (
	"context"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
)

// A sealed value is a stored format:
//
//	1 byte    the format's number
//	8 bytes   the data key's id
//	8 bytes   a salt
//	the rest  AES-256-GCM's nonce, ciphertext and tag, with the place as associated data
//
// The AES key is HKDF-SHA256 of the data key and the salt.
const (
	format     = 1
	saltAt     = 1 + 8
	prefixSize = saltAt + 8
	// Overhead is how much longer a value is when it is sealed.
	Overhead = prefixSize + 12 + 16
)

// sealsPerSalt keeps each AES key far below the 2^32 random nonces that GCM
// allows, which a busy hub would use up within days.
const sealsPerSalt = 1 << 24

// ErrUnreadable reports a sealed value that was changed, cut or moved to another
// place, or whose data key this node does not have.
var ErrUnreadable = errors.New("it cannot be decrypted")

// sealer is the AES key of one data key and one salt.
type sealer struct {
	from   *dataKey
	prefix [prefixSize]byte
	aead   cipher.AEAD
	digest Digest
	seals  atomic.Int64
}

func newSealer(from *dataKey) *sealer {
	s := &sealer{from: from, prefix: [prefixSize]byte{format}, digest: from.digest()}
	binary.BigEndian.PutUint64(s.prefix[1:], uint64(from.id))
	copy(s.prefix[saltAt:], random(prefixSize-saltAt))
	s.aead = from.aead(s.prefix[saltAt:])
	return s
}

func (d *dataKey) aead(salt []byte) cipher.AEAD {
	return newAEAD(derive(d.secret, salt, "waybill value"))
}

// Seal encrypts a value. The place names where it is stored, such as a row and
// a column, and Open gives it back for no other. The result is never empty.
func (r *Ring) Seal(plain, place []byte) []byte {
	s := r.sealer.Load()
	if s.seals.Add(1) == sealsPerSalt {
		r.sealer.CompareAndSwap(s, newSealer(s.from))
	}
	return s.aead.Seal(append(make([]byte, 0, Overhead+len(plain)), s.prefix[:]...), nil, plain, place)
}

// Open is the inverse of Seal, and gives nil for an empty value. It reads the
// data keys again if the value names one that is new to this node. An error
// other than ErrUnreadable is the database's, and another try may succeed.
// A nil Ring opens nothing.
func (r *Ring) Open(ctx context.Context, sealed, place []byte) ([]byte, error) {
	if r == nil {
		return nil, fmt.Errorf("%w: encryption.key_files names no key", ErrUnreadable)
	}
	plain, err := r.open(ctx, sealed, place)
	if errors.Is(err, ErrUnreadable) {
		r.refused.Add(1)
	}
	return plain, err
}

// Verify fails as Open does, for a value that a client has sent back. It counts no
// refusal, which would say that something stored is damaged.
func (r *Ring) Verify(ctx context.Context, sealed, place []byte) error {
	_, err := r.open(ctx, sealed, place)
	return err
}

func (r *Ring) open(ctx context.Context, sealed, place []byte) ([]byte, error) {
	if len(sealed) < Overhead || sealed[0] != format {
		return nil, fmt.Errorf("%w: it is cut short, or was not encrypted by this release", ErrUnreadable)
	}
	aead, err := r.aeadOf(ctx, [prefixSize]byte(sealed))
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed[prefixSize:], place)
	if err != nil {
		return nil, fmt.Errorf("%w: it was changed, or belongs elsewhere", ErrUnreadable)
	}
	return plain, nil
}

func (r *Ring) aeadOf(ctx context.Context, prefix [prefixSize]byte) (cipher.AEAD, error) {
	if s := r.sealer.Load(); s != nil && s.prefix == prefix {
		return s.aead, nil
	}
	key, err := r.dataKey(ctx, DataKeyID(binary.BigEndian.Uint64(prefix[1:])))
	if err != nil {
		return nil, err
	}
	return key.aead(prefix[saltAt:]), nil
}
