// Package hostkey reads and makes the file by which an SSH server proves who it is.
// Its errors never quote the content.
package hostkey

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

var keyBegins = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----`)

// Keys are a server's private keys, at most one of each type.
type Keys []ssh.Signer

// String gives each key's type and fingerprint, as a client shows them at its first visit.
func (keys Keys) String() string {
	described := make([]string, len(keys))
	for i, key := range keys {
		described[i] = key.PublicKey().Type() + " " + ssh.FingerprintSHA256(key.PublicKey())
	}
	return strings.Join(described, ", ")
}

// Read reads a file of one or more private keys. The error matches fs.ErrNotExist if there is none.
func Read(path string) (Keys, error) {
	content, err := plaintext.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// ReadOrCreate is Read, but first makes the file if it is absent. Processes that
// do so at the same time all get the same key.
func ReadOrCreate(path string) (Keys, error) {
	if keys, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		return keys, err
	}
	if err := create(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make %s: %w", path, err)
	}
	return Read(path)
}

// create makes an ECDSA key, the one type that old and new clients share: Debian's JSch
// lacks Ed25519, and libssh2 before 1.11 knows RSA only with SHA-1.
func create(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return durable.CreateFile(path, pem.EncodeToMemory(block))
}

func parse(content []byte) (keys Keys, err error) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue // openssl puts a curve's parameters before its key
		}
		key, err := ssh.ParsePrivateKey(pem.EncodeToMemory(block))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked || block.Type == "ENCRYPTED PRIVATE KEY" {
			return nil, errors.New("a key has a passphrase: remove it with ssh-keygen -p")
		} else if err != nil {
			return nil, fmt.Errorf("key %d is damaged, or of a type that SSH does not know", len(keys)+1)
		}
		keyType := key.PublicKey().Type()
		if slices.ContainsFunc(keys, func(other ssh.Signer) bool { return other.PublicKey().Type() == keyType }) {
			return nil, fmt.Errorf("it holds two keys of the type %s, and a server can show only one", keyType)
		}
		keys = append(keys, key)
	}
	if len(keys) < len(keyBegins.FindAllIndex(content, -1)) { // pem.Decode passes over what it cannot read
		return nil, errors.New("a key is damaged or cut short")
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no private key: give the file that ssh-keygen writes without .pub")
	}
	return keys, nil
}
