// Package http1 calls backends over HTTP/1.1, asks them what became of a request,
// and has them reverse one.
//
// It writes requests itself, because net/http's client repeats some of them
// unasked and does not tell whether any byte has left. net/http parses the answers.
//
// Start at http.go for a call, and at followup.go for a lookup or a reversal.
// request.go writes all three, with token.go and sign.go for their credentials.
package http1

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// HTTP is a backend that is reached over HTTP/1.1. It is safe for concurrent use.
type HTTP struct {
	server     *server
	guidHeader string
	headers    ownHeaders
	rules      *backend.Rules
	needs      needs
	// maxUnpacked bounds a body in which a template looks for a field.
	maxUnpacked int64

	// Each is nil if the target has none.
	tokens   *tokens
	signer   *signer
	lookup   *lookup
	reversal *reversal
}

// NewHTTP reads the target's certificates, and connects to nothing yet.
func NewHTTP(cfg config.Target, limits config.Relay) (h *HTTP, err error) {
	maxAnswer := limits.MaxAnswer.Bytes()
	h = &HTTP{guidHeader: cfg.GUIDHeader, maxUnpacked: max(limits.MaxBody.Bytes(), maxAnswer)}
	addresses := make([]address, len(cfg.URLs))
	for i, rawURL := range cfg.URLs {
		if addresses[i], err = parseAddress(urlKey(cfg.URLs, i), rawURL); err != nil {
			return nil, err
		}
	}
	if h.server, err = newServer(addresses, cfg, maxAnswer); err != nil {
		return nil, err
	}
	if h.headers, err = newOwnHeaders(cfg.Headers, cfg.Sign); err != nil {
		return nil, err
	}
	if h.rules, err = backend.NewRules(Protocol{}, cfg, maxAnswer); err != nil {
		return nil, err
	}
	if cfg.OAuth2 != nil {
		if h.tokens, err = newTokens(cfg); err != nil {
			return nil, err
		}
	}
	if cfg.Sign != nil {
		if h.signer, err = newSigner(*cfg.Sign, h.maxUnpacked); err != nil {
			return nil, fmt.Errorf("sign.text: %w", err)
		}
	}
	if cfg.Lookup != nil {
		if h.lookup, err = h.newLookup(cfg); err != nil {
			return nil, fmt.Errorf("lookup: %w", err)
		}
	}
	if cfg.Reversal != nil {
		if h.reversal, err = h.newReversal(cfg); err != nil {
			return nil, fmt.Errorf("reversal: %w", err)
		}
	}
	h.needs = h.findNeeds()
	return h, nil
}

// Abilities implements [relay.Backend].
func (h *HTTP) Abilities() relay.Abilities {
	abilities := relay.Abilities{Inquirer: h, Reader: h, Checker: h, ReadsBody: h.needs.body, Recalls: h.needs.recall}
	if h.reversal != nil {
		abilities.Reverser = h
	}
	return abilities
}

func (h *HTTP) servers() []*server {
	servers := []*server{h.server}
	if h.lookup != nil {
		servers = append(servers, h.lookup.server, h.lookup.whilePending)
	}
	if h.reversal != nil {
		servers = append(servers, h.reversal.server)
	}
	if h.tokens != nil {
		servers = append(servers, h.tokens.issuer.server)
	}
	return slices.DeleteFunc(servers, func(s *server) bool { return s == nil })
}

// Close closes the idle connections. Calls under way finish, and then close theirs.
func (h *HTTP) Close() {
	for _, s := range h.servers() {
		s.pools.Close()
	}
	if h.tokens != nil {
		h.tokens.close()
	}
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

var errStreamed = errors.New("a template names the body, which is not in memory")

func (h *HTTP) call(ctx context.Context, call relay.Call) (_ response, err error) {
	req := h.requestFor(call)
	// CheckRequest has seen a caller's path, but requests also come from routes and from the ledger.
	if err := urlpath.Check(req.path); err != nil {
		return response{}, backend.Unwritable(err)
	}
	if call.Stream != nil && h.needs.body {
		return response{}, backend.Unwritable(errStreamed)
	}
	if req.token, err = h.tokenFor(ctx, req.own, call.WriteBy); err != nil {
		return response{}, err
	}
	if h.needs.values {
		values := h.valuesOf(relay.Subject{GUID: call.GUID, Caller: call.Caller, Partner: call.Partner, Request: call.Request})
		defer release(values)
		req.values = values
	}
	return req.roundTrip(ctx)
}

// requestFor returns a call's request, as yet without its token and its values.
func (h *HTTP) requestFor(call relay.Call) request {
	req := request{Call: call, server: h.server, path: urlpath.Escape(call.Request.Path), own: h.headers, signer: h.signer, isRead: call.GUID == ""}
	if !req.isRead {
		req.guidHeader = h.guidHeader
	}
	return req
}

// tokenFor returns nil for a request that needs no token, or has a configured header in its place.
func (h *HTTP) tokenFor(ctx context.Context, own ownHeaders, by time.Time) (*token, error) {
	if !h.needsToken(own) {
		return nil, nil
	}
	token, err := h.tokens.get(ctx, by)
	if err != nil {
		return nil, backend.Unready(ctx, fmt.Errorf("there is no OAuth2 token: %w", err))
	}
	return token, nil
}

func (h *HTTP) needsToken(own ownHeaders) bool {
	return h.tokens != nil && own[authorization].name == ""
}
