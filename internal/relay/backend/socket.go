package backend

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// socket lies below TLS, where it sees what really leaves, and keeps a call's
// deadlines. It draws the line between the outcomes: until touched is set, nothing
// was sent; from then on the request may have been executed.
type socket struct {
	*net.TCPConn
	fd syscall.RawConn

	writeBy  time.Time // zero outside a call
	answerBy time.Time
	polling  bool        // Read does not wait
	touched  atomic.Bool // some byte of this call went to the kernel
	complete atomic.Bool // all of them did
}

// begin arms the socket for one call. Reading also stops at writeBy, to see
// whether the request is out.
func (s *socket) begin(writeBy, answerBy time.Time) error {
	if answerBy.Before(writeBy) {
		writeBy = answerBy
	}
	s.writeBy, s.answerBy = writeBy, answerBy
	s.touched.Store(false)
	s.complete.Store(false)
	return s.SetDeadline(writeBy)
}

func (s *socket) Write(p []byte) (int, error) {
	// The deadline alone is a timer, which fires late in a process that was paused.
	if !s.writeBy.IsZero() && !time.Now().Before(s.writeBy) {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := s.TCPConn.Write(p)
	if n > 0 || !exactWriteCount {
		s.touched.Store(true)
	}
	return n, err
}

// Read waits past writeBy only for a request that is out by then. Any other is
// cut off, so that it cannot reach the backend after its timeout.
func (s *socket) Read(p []byte) (int, error) {
	if s.polling {
		return s.readNow(p)
	}
	n, err := s.TCPConn.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) || s.writeBy.IsZero() {
		return n, err
	}
	if !s.delivered() {
		s.reset()
		return 0, errNotDelivered
	}
	if err := s.SetReadDeadline(s.answerBy); err != nil {
		return 0, err
	}
	return s.TCPConn.Read(p)
}

// delivered reports whether no byte of the request is still with us or our kernel.
func (s *socket) delivered() bool {
	return s.complete.Load() && !s.holdsUnsent()
}

// reset closes the socket and drops what the kernel has not sent. After a plain
// close it would go on delivering, perhaps long after the call was given up.
func (s *socket) reset() {
	_ = s.SetLinger(0) // Both fail only if the socket is closed already.
	_ = s.Close()
}
