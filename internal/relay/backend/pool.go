package backend

import (
	"context"
	"crypto/tls"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	checkTimeout = 10 * time.Second
	// alertWait is how long a check listens for the refusal of its certificate.
	alertWait = 500 * time.Millisecond
)

// Pool makes calls to one host, and keeps the idle connections. It hands out the
// newest, which the backend is least likely to be closing just then. Its exported
// fields are set before its first use, after which it is safe for concurrent use.
type Pool struct {
	// Protocol names the protocol in errors.
	Protocol    string
	Address     string
	TLS         *tls.Config // nil for plain TCP
	IdleTimeout time.Duration
	MaxIdle     int
	// Filter, if set, makes the Source of each new connection from its stream.
	Filter func(stream io.Reader) io.Reader

	// restUntil is set while the other addresses of its Pools go first.
	restUntil atomic.Pointer[time.Time]

	mu     sync.Mutex
	idle   []*Conn     // oldest first
	expiry *time.Timer // runs closeExpired; set while connections are idle
	closed bool
}

// get returns an idle connection, or else a new one.
func (p *Pool) get(ctx context.Context, by time.Time) (*Conn, error) {
	if c := p.takeIdle(); c != nil {
		return c, nil
	}
	ctx, cancel := context.WithDeadline(ctx, by)
	defer cancel()
	return p.dial(ctx)
}

// takeIdle returns a connection that is still good, or nil. It looks before the
// write, since a request that meets a closed connection cannot be told from one
// that was executed, and is never repeated.
func (p *Pool) takeIdle() *Conn {
	for c := p.pop(); c != nil; c = p.pop() {
		if time.Since(c.idleSince) < p.IdleTimeout && c.quiet() {
			return c
		}
		c.close()
	}
	return nil
}

func (p *Pool) pop() *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	c := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return c
}

func (p *Pool) put(c *Conn) {
	p.mu.Lock()
	kept := !p.closed && len(p.idle) < p.MaxIdle
	if kept {
		c.idleSince = time.Now()
		p.idle = append(p.idle, c)
		if p.expiry == nil {
			p.expiry = time.AfterFunc(p.IdleTimeout, p.closeExpired)
		}
	}
	p.mu.Unlock()
	if !kept { // outside the lock, as closing TLS writes
		c.close()
	}
}

// closeExpired closes what has been idle for too long, or everything once the pool is closed.
func (p *Pool) closeExpired() {
	p.mu.Lock()
	count := slices.IndexFunc(p.idle, func(c *Conn) bool { return time.Since(c.idleSince) < p.IdleTimeout })
	if count < 0 || p.closed {
		count = len(p.idle)
	}
	expired := slices.Clone(p.idle[:count])
	p.idle = slices.Delete(p.idle, 0, count)
	if len(p.idle) > 0 {
		p.expiry.Reset(p.IdleTimeout - time.Since(p.idle[0].idleSince))
	} else if p.expiry != nil {
		p.expiry.Stop()
		p.expiry = nil
	}
	p.mu.Unlock()
	for _, c := range expired {
		c.close()
	}
}

// Close closes the idle connections. Calls under way finish, and then close theirs.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeExpired()
}

// Check opens a connection, and closes it unused.
func (p *Pool) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	c, err := p.dial(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if !c.unconfirmed {
		return nil
	}
	if err := c.socket.SetReadDeadline(time.Now().Add(alertWait)); err != nil {
		return err
	}
	if _, err := c.Reader.Peek(1); c.refusedCertificate(err) {
		return certificateRefusal(err)
	}
	return nil
}
