package http1

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay/backend"
)

// server is where one kind of a target's requests goes: its calls, its lookups or its reversals.
type server struct {
	addresses []address
	pools     backend.Pools // one for each address
	maxAnswer int64
}

func newServer(addresses []address, cfg config.Target, maxAnswer int64) (s *server, err error) {
	s = &server{addresses: addresses, maxAnswer: maxAnswer}
	for _, at := range addresses {
		pool := &backend.Pool{
			Protocol: "HTTP/1.1", IdleTimeout: cfg.IdleTimeout.Std(), MaxIdle: max(cfg.MaxConcurrent, 1),
			Filter: func(stream io.Reader) io.Reader { return &headReader{source: stream} },
		}
		port := "80"
		if at.url.Scheme == "https" {
			if pool.TLS, err = clientTLS(cfg); err != nil {
				return nil, err
			}
			pool.TLS.ServerName, port = at.url.Hostname(), "443"
		}
		pool.Address = net.JoinHostPort(at.url.Hostname(), cmp.Or(at.url.Port(), port))
		s.pools = append(s.pools, pool)
	}
	return s, nil
}

func clientTLS(cfg config.Target) (*tls.Config, error) {
	conf, err := cfg.TLS.Build()
	if err != nil {
		return nil, err
	}
	// IIS and Apache ask for the certificate only when they have seen the
	// path, and may do so again for each request on a connection.
	conf.Renegotiation = tls.RenegotiateFreelyAsClient
	return conf, nil
}

// only returns the server with just one of its addresses.
func (s *server) only(address int) *server {
	return &server{s.addresses[address : address+1], s.pools[address : address+1], s.maxAnswer}
}

// roundTrip writes the request once, and reads the answer. A token that is refused
// is dropped, and the request is not sent again: only the rules know whether it ran.
func (r *request) roundTrip(ctx context.Context) (got response, err error) {
	address, err := r.server.pools.RoundTrip(ctx, &r.Call, r.appendHead, func(c *backend.Conn) (backend.Ending, error) {
		return got.read(c, r.Request.Method, r.server.maxAnswer)
	})
	got.address = address
	if r.token != nil && got.Status == http.StatusUnauthorized {
		r.token.refused.Store(true)
	}
	return got, err
}
