//go:build unix

package backend

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// exactWriteCount says that a write which reports no bytes has sent none.
const exactWriteCount = true

// readNow reads what has arrived already, and else reports a timeout.
func (s *socket) readNow(p []byte) (n int, err error) {
	// Go's sockets never block, and Control ignores the deadline of the last call.
	if err := s.fd.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), p) }); err != nil {
		return 0, err
	}
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return 0, os.ErrDeadlineExceeded
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
