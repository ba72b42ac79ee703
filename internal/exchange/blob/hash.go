package blob

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
)

// Hash reads an object whole, and returns its SHA-256.
func Hash(ctx context.Context, store Store, key Key) (digest [32]byte, info Info, err error) {
	body, info, err := store.Open(ctx, key)
	if err != nil {
		return digest, info, err
	}
	defer body.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, body); err != nil {
		return digest, info, fmt.Errorf("read the payload: %w", err)
	}
	return [32]byte(sum.Sum(nil)), info, nil
}
