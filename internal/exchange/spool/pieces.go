package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"sync"
)

const (
	// pieceSize is what SFTP clients write at a time.
	pieceSize = 32 << 10
	// maxPiecesInMemory is how many writes SFTP clients leave unanswered, so
	// that a file that is sent from its start needs no overflow.
	maxPiecesInMemory = 64
	// maxPieces lets 2 GiB come early.
	maxPieces = 1 << 16

	sealOverhead = 12 + 16 // GCM's nonce and tag
)

type block [pieceSize]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// piece is a part of a body that came before its turn. Its bytes are in block,
// or if that is nil, at position in the overflow.
type piece struct {
	offset   int64
	length   int
	block    *block
	position int64
}

// pieces is a heap, with the lowest offset first.
type pieces []piece

func (h pieces) Len() int           { return len(h) }
func (h pieces) Less(i, j int) bool { return h[i].offset < h[j].offset }
func (h pieces) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *pieces) Push(p any)        { *h = append(*h, p.(piece)) }

func (h *pieces) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	(*h)[last] = piece{}
	*h = (*h)[:last]
	return p
}

// overflow is a file of pieces in the order of their arrival, so its size does
// not depend on their offsets. It is never kept, so every spool encrypts it,
// under a key that is only in memory.
type overflow struct {
	// held owns the file and its share of the quota.
	held   *Body
	cipher cipher.AEAD
	buffer [pieceSize + sealOverhead]byte
}

func newOverflow(s *Spool) (*overflow, error) {
	var key [32]byte
	_, _ = rand.Read(key[:]) // It never fails.
	keyed, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	o := &overflow{held: &Body{spool: s}}
	if o.cipher, err = cipher.NewGCMWithRandomNonce(keyed); err != nil {
		return nil, err
	}
	if o.held.file, err = s.createFile(); err != nil {
		return nil, fmt.Errorf("create a spool file: %w", err)
	}
	return o, nil
}

func (o *overflow) append(data []byte) (position int64, err error) {
	position = o.held.size
	return position, o.held.write(o.held.file, o.cipher.Seal(o.buffer[:0], nil, data, nil))
}

// read returns bytes that are valid until the next call.
func (o *overflow) read(position int64, length int) ([]byte, error) {
	data := o.buffer[:length+sealOverhead]
	_, err := o.held.file.ReadAt(data, position)
	if err == nil {
		data, err = o.cipher.Open(data[:0], nil, data, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("read a spool file: %w", err)
	}
	return data, nil
}
