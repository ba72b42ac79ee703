package spool

import (
	"container/heap"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"sync"
)

var (
	errAborted  = &ReadError{errors.New("it was given up")}
	errFinished = errors.New("the body is finished already")
)

// Assembly takes in a body as writes in any order, as SFTP delivers them. Each
// byte must be written exactly once. It is safe for concurrent use.
//
// A write that continues the body is hashed and stored at once. One that comes
// early is kept as pieces until the bytes before it have come.
//
// After one failure it holds nothing, and every call returns that error.
type Assembly struct {
	limit  int64
	charge func(total int64) error

	mu  sync.Mutex
	err error
	// size is the end of the furthest write, and received the sum of all writes.
	size, received int64
	// charged is the most that was ever held on disk.
	charged int64

	// The first joined bytes have no gap. They are in head until they outgrow
	// MemoryLimit, and from then on in body, written through to.
	joined int64
	hash   hash.Hash
	head   []byte
	body   *Body
	to     io.Writer

	early    pieces
	inMemory int // how many of early
	overflow *overflow
}

// Assemble begins a body of at most limit bytes. The caller ends it with Finish or Abort.
//
// Charge is told the total held on disk before that grows past what it was last
// told, by one goroutine at a time. Its error fails the assembly.
func (s *Spool) Assemble(limit int64, charge func(total int64) error) *Assembly {
	return &Assembly{limit: limit, charge: charge, hash: sha256.New(), body: &Body{spool: s}}
}

// WriteAt implements io.WriterAt. The error is ErrTooLarge, ErrFull, a
// *ReadError, that of charge, or else a fault of the disk. Bytes that are
// written twice are noticed by Finish at the latest.
func (a *Assembly) WriteAt(p []byte, offset int64) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return 0, a.err
	}
	if err := a.write(p, offset); err != nil {
		return 0, a.fail(err)
	}
	return len(p), nil
}

// Size returns the end of the furthest write.
func (a *Assembly) Size() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.size
}

// Finish returns the body, which the caller closes. A hole is a *ReadError.
func (a *Assembly) Finish() (*Body, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return nil, a.err
	}
	if len(a.early) > 0 {
		return nil, a.fail(&ReadError{fmt.Errorf("it has a hole: bytes %d to %d were never written", a.joined, a.early[0].offset-1)})
	}
	body := a.body
	a.hash.Sum(body.digest[:0])
	if a.to == nil {
		body.memory, body.size = a.head, a.joined
	} else if err := body.finish(a.to); err != nil {
		return nil, a.fail(err)
	}
	a.err, a.body, a.head = errFinished, nil, nil
	return body, nil
}

// Abort frees what the assembly holds. After Finish or a failure it does nothing.
func (a *Assembly) Abort() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err == nil {
		_ = a.fail(errAborted)
	}
}

func (a *Assembly) fail(err error) error {
	// The next start removes a file that stays.
	_ = a.body.Close()
	_ = a.dropOverflow()
	a.err, a.body, a.to, a.head, a.early = err, nil, nil, nil, nil
	return err
}

func (a *Assembly) write(p []byte, offset int64) error {
	length := int64(len(p))
	if offset < 0 || offset > a.limit-length { // An offset beyond 2^63 arrives as a negative one.
		return ErrTooLarge
	}
	if length == 0 {
		return nil
	}
	a.size = max(a.size, offset+length)
	a.received += length
	switch {
	case offset < a.joined, a.received > a.size:
		return overlapAt(offset)
	case offset > a.joined:
		return a.keep(p, offset)
	}
	if err := a.join(p); err != nil {
		return err
	}
	return a.joinEarly()
}

func overlapAt(offset int64) error {
	return &ReadError{fmt.Errorf("its writes overlap: bytes were written twice, as seen at offset %d", offset)}
}

// join appends p to the bytes that have no gap.
func (a *Assembly) join(p []byte) (err error) {
	a.hash.Write(p)
	a.joined += int64(len(p))
	if a.joined <= MemoryLimit {
		if len(p) > cap(a.head)-len(a.head) { // By itself, append would copy a large head five times over.
			a.head = slices.Grow(a.head, max(len(p), min(len(a.head), MemoryLimit-len(a.head))))
		}
		a.head = append(a.head, p...)
		return nil
	}
	if err := a.cover(0); err != nil {
		return err
	}
	if a.to == nil {
		if a.to, err = a.body.create(); err != nil {
			return err
		}
		if err := a.body.write(a.to, a.head); err != nil {
			return err
		}
		a.head = nil
	}
	return a.body.write(a.to, p)
}

// joinEarly joins the pieces whose turn has come.
func (a *Assembly) joinEarly() error {
	for len(a.early) > 0 && a.early[0].offset <= a.joined {
		next := heap.Pop(&a.early).(piece)
		if next.offset < a.joined {
			return overlapAt(next.offset)
		}
		if err := a.joinPiece(next); err != nil {
			return err
		}
	}
	if len(a.early) == a.inMemory {
		return a.dropOverflow()
	}
	return nil
}

func (a *Assembly) joinPiece(p piece) error {
	if p.block == nil {
		data, err := a.overflow.read(p.position, p.length)
		if err != nil {
			return err
		}
		return a.join(data)
	}
	a.inMemory--
	defer blocks.Put(p.block)
	return a.join(p.block[:p.length])
}

// keep holds a write that came early: in memory while there is room, and else on disk.
func (a *Assembly) keep(p []byte, offset int64) (err error) {
	for data := range slices.Chunk(p, pieceSize) {
		kept := piece{offset: offset, length: len(data)}
		switch {
		case len(a.early) == maxPieces:
			return &ReadError{fmt.Errorf("more than %d pieces came ahead of byte %d; write the file from its start", maxPieces, a.joined)}
		case a.inMemory < maxPiecesInMemory:
			kept.block = blocks.Get().(*block)
			copy(kept.block[:], data)
			a.inMemory++
		default:
			if kept.position, err = a.keepOnDisk(data); err != nil {
				return err
			}
		}
		heap.Push(&a.early, kept)
		offset += int64(len(data))
	}
	return nil
}

func (a *Assembly) keepOnDisk(data []byte) (position int64, err error) {
	if err := a.cover(int64(len(data) + sealOverhead)); err != nil {
		return 0, err
	}
	if a.overflow == nil {
		if a.overflow, err = newOverflow(a.body.spool); err != nil {
			return 0, err
		}
	}
	return a.overflow.append(data)
}

func (a *Assembly) dropOverflow() error {
	if a.overflow == nil {
		return nil
	}
	dropped := a.overflow
	a.overflow = nil
	return dropped.held.Close()
}

// cover charges for what is on disk, and for more bytes that are about to go there.
func (a *Assembly) cover(more int64) error {
	total := more
	if a.joined > MemoryLimit {
		total += a.joined
	}
	if a.overflow != nil {
		total += a.overflow.held.size
	}
	if total <= a.charged {
		return nil
	}
	a.charged = total
	return a.charge(total)
}
