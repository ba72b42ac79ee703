package sftp

import (
	"net"
	"sync"
	"time"
)

const (
	// firstPart is the size of the SSH library's write buffer.
	firstPart = 4096
	// longestHold matters only for a packet that has no second part.
	longestHold = 5 * time.Millisecond
)

// outlet is a socket that sends a large packet in one system call. The library writes each
// in two parts, and the first would wake the client for bytes that it cannot use yet.
type outlet struct {
	net.Conn

	mu    sync.Mutex
	held  []byte
	timer *time.Timer
}

func newOutlet(socket net.Conn) *outlet {
	o := &outlet{Conn: socket}
	o.timer = time.AfterFunc(longestHold, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if len(o.held) > 0 && o.release() != nil {
			_ = o.Close() // The library, which took those bytes for sent, notices as it reads.
		}
	})
	o.timer.Stop()
	return o
}

func (o *outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.held) == 0 {
		if len(p) != firstPart {
			return o.Conn.Write(p)
		}
		o.held = append(o.held, p...)
		o.timer.Reset(longestHold)
		return len(p), nil
	}
	o.timer.Stop()
	if err := o.release(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// release sends what is held, and more after it.
func (o *outlet) release(more ...[]byte) error {
	parts := append(net.Buffers{o.held}, more...)
	o.held = o.held[:0]
	_, err := parts.WriteTo(o.Conn)
	return err
}
