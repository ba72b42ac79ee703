package encryption

import (
	"bytes"
	"encoding/hex"
	"testing"
)

// Under another digest, no search would find what is indexed already. The
// value was computed by Python's hmac, as the manual describes the format.
func TestTheDigestIsAStoredFormat(t *testing.T) {
	const want = "e30fe55674ebbe729b8b00dcb9344d68ee3ebbbead496b28bbc76a2b1fde0b48"
	key := &dataKey{secret: bytes.Repeat([]byte{7}, KeySize)}
	if got := hex.EncodeToString(key.digest()([]byte("amount\x00100"))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
