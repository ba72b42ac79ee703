package backend

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

// Conn is one connection to a backend. One call at a time owns it.
type Conn struct {
	// Reader gives what the backend has sent. It buffers Source.
	Reader *bufio.Reader
	Source io.Reader

	socket    *socket
	stream    net.Conn // the socket, or TLS on top of it
	idleSince time.Time
	// unconfirmed is set while the peer may still refuse our certificate. In
	// TLS 1.3 the client's handshake ends before the server has judged it.
	unconfirmed bool
}

func (p *Pool) dial(ctx context.Context) (*Conn, error) {
	dialed, err := new(net.Dialer).DialContext(ctx, "tcp", p.Address)
	if err != nil {
		return nil, err
	}
	s := &socket{TCPConn: dialed.(*net.TCPConn)}
	if s.fd, err = s.SyscallConn(); err != nil {
		s.reset()
		return nil, err
	}
	c := &Conn{socket: s, stream: s}
	if p.TLS != nil {
		secured := tls.Client(s, p.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			s.reset()
			return nil, fmt.Errorf("TLS handshake with %s: %w", p.Address, err)
		}
		c.stream, c.unconfirmed = secured, secured.ConnectionState().Version == tls.VersionTLS13
	}
	c.Source = c.stream
	if p.Filter != nil {
		c.Source = p.Filter(c.stream)
	}
	c.Reader = bufio.NewReader(c.Source)
	return c, nil
}

// quiet reports whether the connection is open and the peer has said nothing.
// It reads through TLS, which swallows session tickets and reports close_notify.
func (c *Conn) quiet() bool {
	c.socket.polling = true
	_, err := c.Reader.Peek(1)
	c.socket.polling = false
	// A renegotiation that begins here cannot wait for the peer, and breaks the connection.
	secured, isTLS := c.stream.(*tls.Conn)
	return errors.Is(err, os.ErrDeadlineExceeded) && (!isTLS || secured.Handshake() == nil)
}

// close ends, in good order, a connection that has nothing left to send.
func (c *Conn) close() {
	c.socket.writeBy = time.Time{} // TLS says goodbye.
	_ = c.stream.Close()
}

// certificateAlerts are bad_certificate, unsupported_certificate, certificate_revoked,
// certificate_expired, certificate_unknown, unknown_ca and certificate_required.
var certificateAlerts = []tls.AlertError{42, 43, 44, 45, 46, 48, 116}

// refusedCertificate reports whether err proves that the peer's handshake
// failed, so that it has read no request. In TLS 1.3 Go offers no authentication
// after the handshake, so such an alert before any data can mean nothing else.
// One that ends a renegotiation proves nothing: the peer has the request by then.
func (c *Conn) refusedCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !c.unconfirmed || !ok || op.Op != "remote error" {
		return false
	}
	// The type of a received alert is not exported, but it prints like this one.
	return slices.ContainsFunc(certificateAlerts, func(alert tls.AlertError) bool { return alert.Error() == op.Err.Error() })
}

func certificateRefusal(alert error) error {
	return fmt.Errorf("the backend refused the client certificate (%w): check tls.cert_file", alert)
}
