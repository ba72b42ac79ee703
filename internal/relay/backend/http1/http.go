// Package http1 calls backends over HTTP/1.1, and asks them what became of a request.
//
// It writes requests itself, because net/http's client repeats some of them
// unasked and does not tell whether any byte has left. net/http parses the answers.
package http1

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/waybill/waybill/internal/config"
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
func NewHTTP(cfg config.Target, maxAnswer int64) (*HTTP, error) {
	h := &HTTP{guidHeader: cfg.GUIDHeader}
	if err := h.configure(cfg, maxAnswer); err != nil {
		return nil, fmt.Errorf("target %s: %w", cfg.Name, err)
	}
	return h, nil
}

func (h *HTTP) configure(cfg config.Target, maxAnswer int64) (err error) {
	if h.server, err = newServer(cfg.URL, cfg, maxAnswer); err != nil {
		return err
	}
	if h.headers, err = newOwnHeaders(cfg.Headers); err != nil {
		return err
	}
	h.readHeaders = h.headers.withoutGUID()
	if h.rules, err = backend.NewRules(Protocol{}, cfg, maxAnswer); err != nil {
		return err
	}
	if cfg.Lookup != nil {
		if h.lookup, err = h.newLookup(cfg); err != nil {
			return fmt.Errorf("lookup: %w", err)
		}
	}
	return nil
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
