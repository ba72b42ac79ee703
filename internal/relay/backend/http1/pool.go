package http1

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/config"
)

const (
	checkTimeout = 10 * time.Second
	// alertWait is how long a check listens for the refusal of its certificate.
	alertWait = 500 * time.Millisecond
)

// pool keeps the idle connections to one host. It hands out the newest, which
// the backend is least likely to be closing just then.
type pool struct {
	host        string // for the Host header
	address     string
	tls         *tls.Config // nil for plain HTTP
	idleTimeout time.Duration
	maxIdle     int

	mu     sync.Mutex
	idle   []*conn     // oldest first
	reaper *time.Timer // set while a sweep is due
	closed bool
}

func newPool(u *url.URL, cfg config.Target) (*pool, error) {
	p := &pool{host: u.Host, idleTimeout: cfg.IdleTimeout.Std(), maxIdle: max(cfg.MaxConcurrent, 1)}
	port := "80"
	if u.Scheme == "https" {
		var err error
		if p.tls, err = cfg.TLS.Build(); err != nil {
			return nil, err
		}
		// IIS and Apache ask for the certificate only when they have seen the
		// path, and may do so again for each request on a connection.
		p.tls.Renegotiation = tls.RenegotiateFreelyAsClient
		p.tls.ServerName, port = u.Hostname(), "443"
	}
	p.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return p, nil
}

// get returns an idle connection that is still good, or else a new one.
func (p *pool) get(ctx context.Context, by time.Time) (*conn, error) {
	for c := p.pop(); c != nil; c = p.pop() {
		if time.Since(c.idleSince) < p.idleTimeout && c.quiet() {
			return c, nil
		}
		c.close()
	}
	ctx, cancel := context.WithDeadline(ctx, by)
	defer cancel()
	return dial(ctx, p.address, p.tls)
}

func (p *pool) pop() *conn {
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

func (p *pool) put(c *conn) {
	p.mu.Lock()
	kept := !p.closed && len(p.idle) < p.maxIdle
	if kept {
		c.idleSince = time.Now()
		p.idle = append(p.idle, c)
		if p.reaper == nil {
			p.reaper = time.AfterFunc(p.idleTimeout, p.sweep)
		}
	}
	p.mu.Unlock()
	if !kept {
		c.close()
	}
}

// sweep closes what has been idle for too long, or everything once the pool is closed.
func (p *pool) sweep() {
	var expired []*conn
	p.mu.Lock()
	for _, c := range p.idle {
		if !p.closed && time.Since(c.idleSince) < p.idleTimeout {
			break
		}
		expired = append(expired, c)
	}
	p.idle = slices.Delete(p.idle, 0, len(expired))
	if len(p.idle) > 0 {
		p.reaper.Reset(p.idleTimeout - time.Since(p.idle[0].idleSince))
	} else if p.reaper != nil {
		p.reaper.Stop()
		p.reaper = nil
	}
	p.mu.Unlock()
	for _, c := range expired {
		c.close()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.sweep()
}

// check opens a connection, and closes it unused.
func (p *pool) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	c, err := dial(ctx, p.address, p.tls)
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
	if _, err := c.reader.Peek(1); c.refusedCertificate(err) {
		return certificateRefusal(err)
	}
	return nil
}
