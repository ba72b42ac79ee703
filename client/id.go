package client

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/waybill/waybill/client/wire"
)

// NewGUID returns a random GUID. Store it before the first call that uses it:
// after a crash, it is the only way to learn what became of the request.
func NewGUID() wire.GUID { return wire.GUID(randomUUID()) }

// NewMessageID returns a random message id.
func NewMessageID() wire.MessageID { return wire.MessageID(randomUUID()) }

func randomUUID() string {
	var bits [16]byte
	rand.Read(bits[:]) // it never fails
	return formatUUID(bits, 4)
}

// idSpace is the namespace of derived ids, the UUID 5d1f0c52-8a7e-4b39-9c64-2e7b1f3a6d08.
const idSpace = "\x5d\x1f\x0c\x52\x8a\x7e\x4b\x39\x9c\x64\x2e\x7b\x1f\x3a\x6d\x08"

// derivedID is a name-based UUID of version 8 (RFC 9562) over the upload's key
// or, without one, its content's digest. Hubs store these ids, so the derivation
// may never change: every file that was sent would become a second message.
func (u *Upload) derivedID(digest []byte) wire.MessageID {
	// Hexadecimal parts cannot run into each other, and no digest reads "key/".
	last := fmt.Sprintf("%x", digest)
	if u.Key != "" {
		last = fmt.Sprintf("key/%x", u.Key)
	}
	sum := sha256.Sum256(fmt.Appendf([]byte(idSpace), "%x/%x/%x/%s", u.Partner, u.Type, u.Topic, last))
	return wire.MessageID(formatUUID([16]byte(sum[:]), 8))
}

func formatUUID(bits [16]byte, version byte) string {
	bits[6] = bits[6]&0x0f | version<<4
	bits[8] = bits[8]&0x3f | 0x80 // the variant of RFC 9562
	return fmt.Sprintf("%x-%x-%x-%x-%x", bits[:4], bits[4:6], bits[6:8], bits[8:10], bits[10:])
}
