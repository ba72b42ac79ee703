package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/waybill/waybill/internal/relay/field"
)

// These bound the readings of a body that wasFingerprinted tries.
const (
	maxReadings     = 64
	maxReadingBytes = 1 << 20
)

// fingerprint takes a request as it is stored, so without its NeverStore fields.
// It is stored too: wasFingerprinted must know every input that it has ever had.
func (p *Policy) fingerprint(caller Caller, request *Request) Fingerprint {
	if len(p.IgnoreFields) == 0 {
		return p.digest(caller, request, request.Body)
	}
	return p.digest(caller, request, field.Without(request.Body, p.mediaType(request.Header), p.IgnoreFields))
}

// digest takes body in place of the request's. Its input may never change between releases.
func (p *Policy) digest(caller Caller, request *Request, body []byte) Fingerprint {
	var room [256]byte
	head := room[:0]
	for _, part := range [...]string{string(caller), string(p.Name), request.Method, request.Path} {
		head = append(binary.AppendUvarint(head, uint64(len(part))), part...)
	}
	hash := sha256.New()
	hash.Write(head)
	hash.Write(body)
	var sum Fingerprint
	hash.Sum(sum[:0])
	return sum
}

// wasFingerprinted reports whether a whole request gave a stored fingerprint while
// NeverStore named fewer fields, or under a release that read no fields in forms.
// Either left more of the body in, so neither takes two different requests for one.
func (p *Policy) wasFingerprinted(stored Fingerprint, caller Caller, whole *Request) bool {
	if len(p.NeverStore) == 0 && len(p.IgnoreFields) == 0 {
		return false
	}
	mediaType := p.mediaType(whole.Header)
	gives := func(body []byte, mediaType string) bool {
		return p.digest(caller, whole, field.Without(body, mediaType, p.IgnoreFields)) == stored
	}
	readings := [][]byte{whole.Body}
	for _, path := range p.NeverStore {
		for _, body := range readings {
			if len(readings) == maxReadings || len(readings)*len(whole.Body) > maxReadingBytes {
				break
			}
			if rest := field.Without(body, mediaType, []field.Path{path}); !bytes.Equal(rest, body) {
				readings = append(readings, rest)
			}
		}
	}
	return gives(whole.Body, "") || slices.ContainsFunc(readings, func(body []byte) bool { return gives(body, mediaType) })
}
