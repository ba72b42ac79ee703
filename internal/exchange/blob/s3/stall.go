package s3

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// watchForStalls makes a request fail once no byte has moved for stall. The SDK's own
// read timeout belongs to its HTTP client, which is not used.
func watchForStalls(transport *http.Transport, stall time.Duration) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, stall: stall}, nil
	}
	// On a shared HTTP/2 connection, one request's bytes would hide another's stall.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig.NextProtos = nil
	transport.ResponseHeaderTimeout = 3 * stall // for headers that trickle
	transport.IdleConnTimeout = stall * 9 / 10  // before it would count as stalled
}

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
		c.timeout.CompareAndSwap(nil, new(err))
	}
	if timeout := c.timeout.Load(); timeout != nil {
		return *timeout
	}
	return err
}
