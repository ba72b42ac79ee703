package auth

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/lib/durable"
)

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
