package spool

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/waybill/waybill/internal/exchange/blob/agefile"
	"github.com/waybill/waybill/internal/lib/durable"
)

const (
	// MemoryLimit is the size of the largest body that stays in memory.
	MemoryLimit = 1 << 20

	firstGuess = 512 // bytes for a body of unknown length
	chunkSize  = 512 << 10
	hastenStep = 8 << 20
)

var (
	errTooLong = errors.New("it is longer than its declared length")

	chunkPairs = sync.Pool{New: func() any { return new([2][chunkSize]byte) }}
)

// ReadError means that the sender's stream broke, or did not have the declared
// length. It is the sender's fault, not the disk's.
type ReadError struct{ Err error }

// Error names the cause.
func (e *ReadError) Error() string { return "the body did not arrive whole: " + e.Err.Error() }

// Unwrap returns the cause: io.ErrUnexpectedEOF for a body that ended early.
func (e *ReadError) Unwrap() error { return e.Err }

// Read takes in all of r. Declared is the length that the sender announced, or
// -1; limit is the largest size allowed. The caller closes the body.
//
// The error is ErrTooLarge, ErrFull, a *ReadError, or else a fault of the
// disk. Nothing is left behind then. A declared length that does not fit is
// refused before any byte is read.
func (s *Spool) Read(r io.Reader, declared, limit int64) (*Body, error) {
	if declared > limit {
		return nil, ErrTooLarge
	}
	src := &source{reader: r, declared: declared, limit: limit}
	var head []byte
	if declared <= MemoryLimit {
		var err error
		if head, err = readHead(src); err != nil {
			return nil, err
		}
		if len(head) <= MemoryLimit {
			return FromBytes(head), nil
		}
	}
	body := &Body{spool: s}
	if err := body.spill(head, src); err != nil {
		return nil, errors.Join(err, body.Close())
	}
	return body, nil
}

// readHead reads until src ends or has given more than MemoryLimit.
func readHead(src *source) ([]byte, error) {
	var head []byte
	room := firstGuess
	if src.declared >= 0 {
		room = int(src.declared) + 1 // The spare byte is to see the end.
	}
	for !src.ended && len(head) <= MemoryLimit {
		head = slices.Grow(head, room)
		n, err := src.fill(head[len(head):cap(head)])
		if err != nil {
			return nil, err
		}
		head = head[:len(head)+n]
		room = min(len(head), MemoryLimit+1-len(head))
	}
	return head, nil
}

// spill writes head and the rest of src to a new file.
func (b *Body) spill(head []byte, src *source) error {
	if err := b.reserveUpTo(src.declared); err != nil {
		return err
	}
	to, err := b.create()
	if err != nil {
		return err
	}
	if err := b.copy(to, head, src); err != nil {
		return err
	}
	return b.finish(to)
}

// create gives the body its file, and returns what writes to it.
func (b *Body) create() (_ io.Writer, err error) {
	if b.file, err = b.spool.createFile(); err != nil {
		return nil, fmt.Errorf("create a spool file: %w", err)
	}
	if !b.spool.encrypted {
		return b.file, nil
	}
	encrypting, err := agefile.NewWriter(b.file)
	if err != nil {
		return nil, writeError(err)
	}
	return encrypting, nil
}

// finish ends the writer that create returned. The digest must be set.
func (b *Body) finish(to io.Writer) (err error) {
	encrypting, ok := to.(*agefile.Writer)
	if !ok {
		return nil
	}
	if b.draft, err = encrypting.Finish(b.digest); err == nil {
		b.decrypted, err = b.draft.Open()
	}
	if err != nil {
		return writeError(err)
	}
	return nil
}

func writeError(err error) error { return fmt.Errorf("write a spool file: %w", err) }

// copy writes chunk and the rest of src. Each chunk is hashed on a second
// goroutine while it is written and the next one is read.
func (b *Body) copy(to io.Writer, chunk []byte, src *source) error {
	buffers := chunkPairs.Get().(*[2][chunkSize]byte)
	defer chunkPairs.Put(buffers)
	hash := sha256.New()
	var hashing sync.WaitGroup
	defer hashing.Wait()

	// The two buffers take turns: one is filled while the other is still being hashed.
	for turn := 0; ; turn ^= 1 {
		hashing.Wait()
		current := chunk
		hashing.Go(func() { hash.Write(current) })
		if err := b.write(to, chunk); err != nil {
			return err
		}
		if src.ended {
			hashing.Wait()
			hash.Sum(b.digest[:0])
			return nil
		}
		n, err := src.fill(buffers[turn][:])
		if err != nil {
			return err
		}
		chunk = buffers[turn][:n]
	}
}

func (b *Body) write(to io.Writer, chunk []byte) error {
	b.size += int64(len(chunk))
	if err := b.reserveUpTo(b.size); err != nil {
		return err
	}
	if _, err := to.Write(chunk); err != nil {
		return writeError(err)
	}
	if b.spool.Hasten && b.size/hastenStep != (b.size-int64(len(chunk)))/hastenStep {
		durable.Hasten(b.file)
	}
	return nil
}

// source holds a sender's stream to its declared length and to the limit.
type source struct {
	reader          io.Reader
	declared, limit int64
	count           int64
	ended           bool
}

// fill reads until p is full or the stream ends. Unlike io.ReadFull it tells a
// clean end from a broken stream, which HTTP reports as io.ErrUnexpectedEOF.
func (s *source) fill(p []byte) (int, error) {
	filled := 0
	for filled < len(p) && !s.ended {
		n, err := s.reader.Read(p[filled:])
		filled += n
		s.count += int64(n)
		s.ended = err == io.EOF // Only a bare EOF is a clean end.
		switch {
		case s.count > s.limit:
			return 0, ErrTooLarge
		case err != nil && !s.ended:
			return 0, &ReadError{err}
		case s.declared >= 0 && s.count > s.declared:
			return 0, &ReadError{errTooLong}
		case s.ended && s.count < s.declared:
			return 0, &ReadError{io.ErrUnexpectedEOF}
		}
	}
	return filled, nil
}
