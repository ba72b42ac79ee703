package spool

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"sync"
)

// Body is a whole body with its digest. It never changes, and is safe for
// concurrent use.
type Body struct {
	size   int64
	digest [sha256.Size]byte
	memory []byte

	// The rest is set only for a body in a file.
	file     *os.File
	spool    *Spool
	reserved int64
	closing  sync.Once
}

// FromBytes makes a body in memory. It keeps data, which must not change.
func FromBytes(data []byte) *Body {
	return &Body{size: int64(len(data)), digest: sha256.Sum256(data), memory: data}
}

// Size returns the length in bytes.
func (b *Body) Size() int64 { return b.size }

// SHA256 returns the digest of the whole body.
func (b *Body) SHA256() [sha256.Size]byte { return b.digest }

// ReadAt implements io.ReaderAt.
func (b *Body) ReadAt(p []byte, offset int64) (int, error) {
	if b.file != nil {
		return b.file.ReadAt(p, offset)
	}
	return bytes.NewReader(b.memory).ReadAt(p, offset)
}

// Reader reads the body from its start.
func (b *Body) Reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.size) }

// Path names the file that holds the body until Close, or is "" for a body in
// memory. The file is not synced. It is never written again, so it may be
// hard-linked instead of copied.
func (b *Body) Path() string {
	if b.file == nil {
		return ""
	}
	return b.file.Name()
}

// Close removes the file, if any, and returns its share of the quota. Calling
// it again does nothing.
func (b *Body) Close() (err error) {
	if b.spool == nil {
		return nil
	}
	b.closing.Do(func() {
		if b.file != nil {
			err = errors.Join(b.file.Close(), remove(b.file.Name()))
		}
		b.spool.quota.Release(b.reserved)
	})
	return err
}

// reserveUpTo raises the body's share of the quota to size.
func (b *Body) reserveUpTo(size int64) error {
	if size <= b.reserved {
		return nil
	}
	if !b.spool.quota.TryAcquire(size - b.reserved) {
		return ErrFull
	}
	b.reserved = size
	return nil
}
