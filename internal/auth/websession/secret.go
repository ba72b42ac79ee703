package websession

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Secret is all that a browser holds of a session.
type Secret string

// FormToken proves that a request comes from a page of this session. A page may show it.
func (s Secret) FormToken() string { return hex.EncodeToString(s.derive("form token")) }

func (s Secret) id() ID { return ID(hex.EncodeToString(s.derive("row"))) }

func (s Secret) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.derive("proof"))   // the key has 32 bytes
	aead, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return aead
}

func (s Secret) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
