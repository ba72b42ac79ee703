// Package http1 calls backends and asks them what became of a request.
//
// It speaks HTTP/1.1 on plain connections, because net/http's client repeats
// requests by itself and does not tell whether any byte has left.
package http1

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
)

// HTTP is a backend that is reached over HTTP/1.1. It is safe for concurrent use.
type HTTP struct {
	url         *url.URL
	pool        *pool
	guidHeader  string
	headers     ownHeaders
	readHeaders ownHeaders // for passed reads
	rules       *Rules
	lookup      *lookup // nil if the target has none
	maxAnswer   int64
}

var _ relay.Backend = (*HTTP)(nil)

// NewHTTP reads the target's certificates, and connects to nothing yet. The
// body of an answer is kept up to maxAnswer bytes.
func NewHTTP(cfg config.Target, maxAnswer int64) (*HTTP, error) {
	h := &HTTP{guidHeader: cfg.GUIDHeader, maxAnswer: maxAnswer}
	if err := h.configure(cfg); err != nil {
		return nil, fmt.Errorf("target %s: %w", cfg.Name, err)
	}
	return h, nil
}

func (h *HTTP) configure(cfg config.Target) (err error) {
	if h.url, err = parseURL(cfg.URL); err != nil {
		return err
	}
	if h.pool, err = newPool(h.url, cfg); err != nil {
		return err
	}
	if h.headers, err = newOwnHeaders(cfg.Headers); err != nil {
		return err
	}
	h.readHeaders = h.headers.withoutGUID()
	if h.rules, err = NewRules(cfg, h.maxAnswer); err != nil {
		return err
	}
	if cfg.Lookup != nil {
		if h.lookup, err = newLookup(cfg, h.headers); err != nil {
			return fmt.Errorf("lookup: %w", err)
		}
	}
	return nil
}

// Close closes the idle connections. Calls under way finish, and then close theirs.
func (h *HTTP) Close() {
	h.pool.close()
	if h.lookup != nil {
		h.lookup.pool.close()
	}
}

// Check connects to the backend and to its lookup and shakes hands. It sends no request.
func (h *HTTP) Check(ctx context.Context) error {
	if err := h.pool.check(ctx); err != nil {
		return err
	}
	if h.lookup != nil {
		if err := h.lookup.pool.check(ctx); err != nil {
			return fmt.Errorf("lookup: %w", err)
		}
	}
	return nil
}

// Send implements [relay.Backend]. It has stopped reading call.Stream when it
// returns, so a Read of that stream must not block for ever.
func (h *HTTP) Send(ctx context.Context, call relay.Call) relay.Outcome {
	answer, err := h.call(ctx, call)
	if err == nil {
		return h.rules.classify(&answer)
	}
	outcome := undecided("%v", err)
	if errors.Is(err, errNothingSent) {
		outcome.Result = relay.NotExecuted
	}
	outcome.Blame = blameFor(err)
	return outcome
}

// Pass implements [relay.Backend].
func (h *HTTP) Pass(ctx context.Context, call relay.Call) (relay.Answer, error) {
	answer, err := h.call(ctx, call)
	if err != nil {
		return relay.Answer{}, errors.New(printable(err.Error()))
	}
	// A replay has a date of its own, but this answer's age and expiry count from the backend's.
	if answer.date != nil {
		answer.Header["Date"] = answer.date
	}
	return answer.Answer, nil
}

func (h *HTTP) call(ctx context.Context, call relay.Call) (response, error) {
	// The API has checked its callers, but requests also come from routes and from the ledger.
	path := urlpath.Escape(call.Request.Path)
	if err := urlpath.Check(path); err != nil {
		return response{}, unwritable(err)
	}
	req := request{Call: call, uri: joinURI(h.url, path), own: h.readHeaders}
	if call.GUID != "" {
		req.guidHeader, req.own = h.guidHeader, h.headers
	}
	return h.pool.roundTrip(ctx, &req, h.maxAnswer)
}

// parseURL does not quote the URL in its errors, since it may hold a secret.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("url must look like http://host/path or https://host/path")
	case u.User != nil:
		return nil, errors.New("url must not hold a user or password: put an Authorization header under headers")
	case !ascii.Visible(u.Host + u.RawQuery):
		return nil, errors.New("url must be ASCII without spaces: escape its query, and write its host in Punycode")
	}
	return u, nil
}
