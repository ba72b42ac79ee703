package http1

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/relay/backend"
)

// server is where a target's calls go, or its lookups.
type server struct {
	url       *url.URL
	pool      *backend.Pool
	maxAnswer int64
}

// newServer does not quote the URL in its errors, since it may hold a secret.
func newServer(rawURL string, cfg config.Target, maxAnswer int64) (*server, error) {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("url must look like http://host/path or https://host/path")
	case u.User != nil:
		return nil, errors.New("url must not hold a user or password: put an Authorization header under headers")
	case !ascii.Visible(u.Host + u.RawQuery):
		return nil, errors.New("url must be ASCII without spaces: escape its query, and write its host in Punycode")
	}
	pool := &backend.Pool{
		Protocol: "HTTP/1.1", IdleTimeout: cfg.IdleTimeout.Std(), MaxIdle: max(cfg.MaxConcurrent, 1),
		Filter: func(stream io.Reader) io.Reader { return &headReader{source: stream} },
	}
	port := "80"
	if u.Scheme == "https" {
		if pool.TLS, err = cfg.TLS.Build(); err != nil {
			return nil, err
		}
		// IIS and Apache ask for the certificate only when they have seen the
		// path, and may do so again for each request on a connection.
		pool.TLS.Renegotiation = tls.RenegotiateFreelyAsClient
		pool.TLS.ServerName, port = u.Hostname(), "443"
	}
	pool.Address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return &server{u, pool, maxAnswer}, nil
}

// roundTrip writes req once, and reads the answer.
func (s *server) roundTrip(ctx context.Context, req *request) (got response, err error) {
	req.host = s.url.Host
	err = s.pool.RoundTrip(ctx, &req.Call, req.appendHead, func(c *backend.Conn) (backend.Ending, error) {
		return got.read(c, req.Request.Method, s.maxAnswer)
	})
	return got, err
}
