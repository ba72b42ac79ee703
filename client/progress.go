package client

import (
	"errors"
	"io"
)

// Progress is told how many bytes of a transfer have moved. The total is
// negative if it is not known. It may be called from another goroutine.
type Progress func(done, total int64)

func (p Progress) report(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

// meter counts what is read, and keeps a fault of the reader apart from its consumer's.
type meter struct {
	reader io.Reader
	moved  func(done int64)
	done   int64
	fault  error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if n > 0 {
		m.done += int64(n)
		m.moved(m.done)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m.fault = err
	}
	return n, err
}
