package s3

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// watchedConn fails when it has been waited on for too long. A write renews the
// read deadline too, since the transport awaits the answer all through an upload.
type watchedConn struct {
	net.Conn
	stall   time.Duration
	timeout atomic.Pointer[error] // the first, if there was one
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.stall)); err != nil {
		return 0, c.cause(err)
	}
	n, err := c.Conn.Read(p)
	return n, c.cause(err)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.stall)); err != nil {
		return 0, c.cause(err)
	}
	n, err := c.Conn.Write(p)
	return n, c.cause(err)
}

// cause blames every failure after a timeout on that timeout. The transport closes
// the connection when one direction times out, and may report the other's "closed".
func (c *watchedConn) cause(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		first := err
		c.timeout.CompareAndSwap(nil, &first)
	}
	if timeout := c.timeout.Load(); timeout != nil {
		return *timeout
	}
	return err
}
