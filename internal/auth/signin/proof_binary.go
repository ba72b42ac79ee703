package signin

import (
	"errors"

	"github.com/waybill/waybill/internal/auth/account"
)

// The first byte of a proof's binary form. They are stored.
const (
	binaryToken = 't'
	binaryKey   = 'k'
)

var errNotKept = errors.New("only a token or an API key, without a name, can be kept")

// MarshalBinary lets a session keep its proof between requests. The result signs in
// as the proof does, so it must be encrypted. Of a key it has only the digest.
func (p Proof) MarshalBinary() ([]byte, error) {
	switch {
	case p.named:
	case p.token != "":
		return append([]byte{binaryToken}, p.token...), nil
	case p.kind == account.APIKey:
		return append([]byte{binaryKey}, p.digest[:]...), nil
	}
	return nil, errNotKept
}

// UnmarshalBinary reads what MarshalBinary wrote, and must never be given a client's bytes.
func (p *Proof) UnmarshalBinary(data []byte) error {
	switch {
	case len(data) > 1 && data[0] == binaryToken:
		*p = Token(string(data[1:]))
	case len(data) == 1+len(p.digest) && data[0] == binaryKey:
		*p = Proof{kind: account.APIKey, digest: account.Digest(data[1:])}
	default:
		return errNotKept
	}
	return nil
}
