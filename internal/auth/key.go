package auth

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const maxKeyFileSize = 64 << 10

// LoadOrCreateKey returns the Ed25519 key in a PEM file, which it creates if absent, for its owner
// only. Processes that race all get the same key, and a damaged file is never replaced.
func LoadOrCreateKey(path string) (ed25519.PrivateKey, error) {
	key, err := readKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("create the token key %s: %w", path, err)
		}
		key, err = readKey(path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the token key %s: %w", path, err)
	}
	return key, nil
}

func readKey(path string) (ed25519.PrivateKey, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxKeyFileSize))
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(bytes.TrimSpace(plaintext.Decode(text))); block != nil {
		parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok && err == nil {
			return key, nil
		}
	}
	return nil, errors.New("not an Ed25519 private key in PEM: restore the file, or remove it and mint every token again")
}

// createKey makes a key, and keeps the file of another process that was faster.
func createKey(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	err = durable.CreateFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// CopyKey copies a token key's file. It keeps a key that is there already, which
// may have replaced the other on purpose, and reports whether that one differs.
func CopyKey(from, to string) (otherKept bool, err error) {
	key, err := os.ReadFile(from)
	if err != nil {
		return false, err
	}
	if present, err := os.ReadFile(to); !errors.Is(err, fs.ErrNotExist) {
		return !bytes.Equal(present, key), err
	}
	if err := durable.MkdirAll(filepath.Dir(to)); err != nil {
		return false, err
	}
	return false, durable.WriteFile(to, key)
}
