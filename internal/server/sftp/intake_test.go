package sftp

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const allSent = 1000 * maxAhead

// eager is a socket whose client has sent all at once.
type eager struct {
	net.Conn
	given atomic.Int64
}

func (e *eager) Read(p []byte) (int, error) {
	if e.given.Load() >= allSent {
		return 0, io.EOF
	}
	e.given.Add(int64(len(p)))
	return len(p), nil
}

func TestTheSocketIsReadOnlyAsFastAsItsSessionsTakeIt(t *testing.T) {
	for name, release := range map[string]func(*intake, net.Conn){
		"a session waits to read":  func(i *intake, stuck net.Conn) { _, _ = sessionIO{stuck, i}.Read(make([]byte, 1)) },
		"a session waits to write": func(i *intake, stuck net.Conn) { _, _ = sessionIO{stuck, i}.Write(make([]byte, 1)) },
		"the last session ends":    func(i *intake, _ net.Conn) { i.addSession(-1) },
	} {
		synctest.Test(t, func(t *testing.T) {
			socket := new(eager)
			i := newIntake(socket)
			i.addSession(1)
			go func() { _, _ = io.Copy(io.Discard, i) }()
			synctest.Wait()
			if given := socket.given.Load(); given < maxAhead || given > 2*maxAhead {
				t.Errorf("%d bytes were read ahead of a busy session", given)
			}
			before := socket.given.Load()
			must(sessionIO{bytes.NewBuffer(make([]byte, bufferSize)), i}.Read(make([]byte, bufferSize)))
			if synctest.Wait(); socket.given.Load() < before+bufferSize {
				t.Error("what a session has taken is not read anew")
			}

			stuck, _ := net.Pipe()
			defer stuck.Close()
			go release(i, stuck)
			time.Sleep(stuckAfter)
			if synctest.Wait(); socket.given.Load() < allSent {
				t.Errorf("the socket is held back though %s", name)
			}
		})
	}
}
