package sftp

import (
	"io"
	"net"
	"sync"
	"time"
)

const (
	// maxAhead is enough for decrypting and storing to go on side by side.
	maxAhead = 3 * bufferSize
	// stuckAfter tells a session that waits for its client from one that waits for a processor.
	stuckAfter = time.Second
	// A write of manyBytes is a download's, which often has to wait until the client has made room.
	manyBytes = 16 << 10
)

// intake is a socket that is not read far ahead of its sessions. The library would decrypt
// a channel's whole window of 2 MiB into memory, for every client that sends faster than the
// hub stores. Left in the socket, those bytes slow the client down instead.
//
// It lets go while any session is stuck on the network, since what that one waits for may
// lie further on in the socket. So it saves memory as a rule, and the bound is still the window.
type intake struct {
	net.Conn

	mu      sync.Mutex
	changed *sync.Cond
	// ahead is roughly how many bytes have left the socket, and not yet reached a session.
	ahead           int
	sessions, stuck int
}

func newIntake(socket net.Conn) *intake {
	i := &intake{Conn: socket}
	i.changed = sync.NewCond(&i.mu)
	return i
}

func (i *intake) Read(p []byte) (int, error) {
	i.mu.Lock()
	for i.ahead > maxAhead && i.sessions > 0 && i.stuck <= 0 {
		i.changed.Wait()
	}
	i.mu.Unlock()
	n, err := i.Conn.Read(p)
	i.change(func() { i.ahead += n })
	return n, err
}

func (i *intake) change(apply func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	apply()
	i.changed.Signal()
}

func (i *intake) addSession(change int) { i.change(func() { i.sessions += change }) }

// watch notes a session as stuck if its use of the network outlasts patience. The caller then calls done.
func (i *intake) watch(patience time.Duration) (done func()) {
	timer := time.AfterFunc(patience, func() { i.change(func() { i.stuck++ }) })
	return func() {
		if !timer.Stop() {
			i.change(func() { i.stuck-- })
		}
	}
}

// sessionIO is one of a channel's streams. A session uses the network in no other way.
type sessionIO struct {
	channel io.ReadWriter
	intake  *intake
}

func (s sessionIO) Read(p []byte) (int, error) {
	i := s.intake
	defer i.watch(stuckAfter)()
	n, err := s.channel.Read(p)
	i.change(func() {
		i.ahead -= n
		if n < len(p) { // The channel is empty, so what else was counted was SSH's own.
			i.ahead = 0
		}
	})
	return n, err
}

func (s sessionIO) Write(p []byte) (int, error) {
	patience := stuckAfter
	if len(p) >= manyBytes {
		patience = time.Millisecond
	}
	defer s.intake.watch(patience)()
	return s.channel.Write(p)
}
