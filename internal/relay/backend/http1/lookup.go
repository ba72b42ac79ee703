package http1

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// lookup is a backend's inquiry.
type lookup struct {
	*followUp
	whilePending *server // nil without pending_url
	rules        *backend.LookupRules
}

func (h *HTTP) newLookup(cfg config.Target) (l *lookup, err error) {
	settings, method := cfg.Lookup, http.MethodGet
	if settings.Body != "" {
		method = http.MethodPost
	}
	l = new(lookup)
	if l.followUp, err = h.newFollowUp(cfg, followUpSettings{
		name: "lookup", method: cmp.Or(settings.Method, method), url: settings.URL, body: settings.Body, headers: settings.Headers,
	}); err != nil {
		return nil, err
	}
	// A cached "absent" would let a request run twice.
	l.header["Cache-Control"] = []string{"no-cache"}
	if settings.PendingURL != "" {
		if l.whilePending, err = h.newTemplateServer(cfg, "lookup.pending_url", settings.PendingURL); err != nil {
			return nil, err
		}
	}
	l.rules, err = h.rules.ForLookup(cfg)
	return l, err
}

// Lookup implements [relay.Inquirer].
func (h *HTTP) Lookup(ctx context.Context, subject relay.Subject) relay.Outcome {
	l := h.lookup
	if l == nil {
		return backend.Undecided("the target has no lookup: ask the backend, then use waybill ledger settle")
	}
	by := time.Now().Add(l.timeout)
	token, err := h.tokenFor(ctx, l.own, by)
	if err != nil {
		return l.failure(err)
	}
	values := h.valuesOf(subject)
	defer release(values)
	to := l.serverFor(values)
	got, err := l.send(ctx, to, values, token, by, by)
	if err != nil {
		return l.failure(err)
	}
	outcome := l.rules.Classify(&got.Answer, got.endedByClose, values)
	// "Absent" lets a request run again, and nobody has said that the inquiry
	// works at this address, or that it lags no more than the named one.
	if outcome.Result == relay.NotExecuted && got.address > 0 {
		return backend.Undecided("%s cannot be reached, and %s says absent, which counts only from there", to.addresses[0].key, to.addresses[got.address].key)
	}
	return outcome
}

// serverFor passes over a pending_url that lacks a value, as when the backend's first answer was lost.
func (l *lookup) serverFor(values *relay.Values) *server {
	if values.Pending && l.whilePending != nil {
		if _, err := l.whilePending.addresses[0].uri("", values); err == nil {
			return l.whilePending
		}
	}
	return l.server
}
