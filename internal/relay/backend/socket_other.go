//go:build !unix

package backend

import "time"

// exactWriteCount is false because a cancelled overlapped write may have sent
// more than it reports.
const exactWriteCount = false

// readNow reads what has arrived already, and else reports a timeout. It has to
// wait a moment: with a deadline in the past, Go does not look at the socket.
func (s *socket) readNow(p []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(time.Millisecond)); err != nil {
		return 0, err
	}
	return s.TCPConn.Read(p)
}
