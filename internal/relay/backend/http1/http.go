// Package http1 calls backends over HTTP/1.1, and asks them what became of a request.
//
// It writes requests itself, because net/http's client repeats some of them
// unasked and does not tell whether any byte has left. net/http parses the answers.
package http1

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// HTTP is a backend that is reached over HTTP/1.1. It is safe for concurrent use.
type HTTP struct {
	*server
	guidHeader  string
	headers     ownHeaders
	readHeaders ownHeaders // for read-throughs
	rules       *backend.Rules
	lookup      *lookup // nil if the target has none
}

// NewHTTP reads the target's certificates, and connects to nothing yet. The
// body of an answer is kept up to maxAnswer bytes.
func NewHTTP(cfg config.Target, maxAnswer int64) (h *HTTP, err error) {
	h = &HTTP{guidHeader: cfg.GUIDHeader}
	if h.server, err = newServer(cfg.URLs[0], cfg, maxAnswer); err != nil {
		return nil, err
	}
	if h.headers, err = newOwnHeaders(cfg.Headers); err != nil {
		return nil, err
	}
	h.readHeaders = h.headers.withoutGUID()
	if h.rules, err = backend.NewRules(Protocol{}, cfg, maxAnswer); err != nil {
		return nil, err
	}
	if cfg.Lookup != nil {
		if h.lookup, err = h.newLookup(cfg); err != nil {
			return nil, fmt.Errorf("lookup: %w", err)
		}
	}
	return h, nil
}

// Abilities implements [relay.Backend].
func (h *HTTP) Abilities() relay.Abilities {
	return relay.Abilities{Inquirer: h, Reader: h, Checker: h}
}

// Close closes the idle connections. Calls under way finish, and then close theirs.
func (h *HTTP) Close() {
	h.pool.Close()
	if h.lookup != nil {
		h.lookup.pool.Close()
	}
}

// Check connects to the backend and to its lookup and shakes hands. It sends no request.
func (h *HTTP) Check(ctx context.Context) error {
	if err := h.pool.Check(ctx); err != nil {
		return err
	}
	if h.lookup != nil {
		if err := h.lookup.pool.Check(ctx); err != nil {
			return fmt.Errorf("lookup: %w", err)
		}
	}
	return nil
}

// CheckRequest implements [relay.Checker].
func (*HTTP) CheckRequest(request relay.Request) (relay.Header, error) {
	return forwardHeader(request.Header), errors.Join(checkMethod(request.Method), urlpath.Check(request.Path))
}

// Send implements [relay.Backend]. It has stopped reading call.Stream when it
// returns, so a Read of that stream must not block for ever.
func (h *HTTP) Send(ctx context.Context, call relay.Call) relay.Outcome {
	got, err := h.call(ctx, call)
	if err != nil {
		return backend.Failure(err)
	}
	return h.rules.Classify(&got.Answer, got.endedByClose)
}

// IsRead implements [relay.Reader].
func (*HTTP) IsRead(request relay.Request) bool {
	return request.Method == http.MethodGet || request.Method == http.MethodHead
}

// ReadThrough implements [relay.Reader].
func (h *HTTP) ReadThrough(ctx context.Context, call relay.Call) (relay.Answer, error) {
	got, err := h.call(ctx, call)
	if err != nil {
		return relay.Answer{}, errors.New(backend.Failure(err).Reason)
	}
	// A replay has a date of its own, but this answer's age and expiry count from the backend's.
	if got.date != nil {
		got.Header["Date"] = got.date
	}
	return got.Answer, nil
}

func (h *HTTP) call(ctx context.Context, call relay.Call) (response, error) {
	// CheckRequest has seen a caller's path, but requests also come from routes and from the ledger.
	path := urlpath.Escape(call.Request.Path)
	if err := urlpath.Check(path); err != nil {
		return response{}, backend.Unwritable(err)
	}
	req := request{Call: call, uri: joinURI(h.url, path), own: h.readHeaders}
	if call.GUID != "" {
		req.guidHeader, req.own = h.guidHeader, h.headers
	}
	return h.roundTrip(ctx, &req)
}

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
