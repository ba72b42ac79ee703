package http1

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/template"
)

// Connect connects to every address that the target's config names, side by side,
// and shakes hands. It sends no request.
func (h *HTTP) Connect(ctx context.Context) []backend.Connection {
	var tried []backend.Connection
	var pools backend.Pools
	for _, s := range h.servers() {
		for i, at := range s.addresses {
			if s == h.server || i == 0 { // the stand-ins are the target's own addresses
				tried, pools = append(tried, backend.Connection{Key: at.key}), append(pools, s.pools[i])
			}
		}
	}
	var checks sync.WaitGroup
	for i, pool := range pools {
		checks.Go(func() { tried[i].Err = pool.Check(ctx) })
	}
	checks.Wait()
	return tried
}

// Check is Connect with one error for all.
func (h *HTTP) Check(ctx context.Context) error {
	var errs []error
	for _, tried := range h.Connect(ctx) {
		if tried.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", tried.Key, tried.Err))
		}
	}
	return errors.Join(errs...)
}

// SignIn gets the token that the target's requests need, if they need one.
func (h *HTTP) SignIn(ctx context.Context) error {
	if h.tokens == nil {
		return nil
	}
	_, err := h.tokens.get(ctx, time.Now().Add(max(h.tokens.timeout, minFetchTimeout)))
	return err
}

// Inquire makes the lookup at each of its addresses, for a request that was never
// sent. A value that is neither given nor the subject's is made up.
func (h *HTTP) Inquire(ctx context.Context, subject relay.Subject, given map[template.Name]string) []backend.Inquiry {
	l := h.lookup
	if l == nil {
		return nil
	}
	inquiries := make([]backend.Inquiry, len(l.server.addresses))
	var asking sync.WaitGroup
	for i, at := range l.server.addresses {
		asking.Go(func() {
			inquiries[i] = h.inquireAt(ctx, l.server.only(i), subject, given)
			inquiries[i].Key, inquiries[i].StandIn = at.key, i > 0
		})
	}
	asking.Wait()
	return inquiries
}

func (h *HTTP) inquireAt(ctx context.Context, to *server, subject relay.Subject, given map[template.Name]string) backend.Inquiry {
	l := h.lookup
	by := time.Now().Add(l.timeout)
	token, err := h.tokenFor(ctx, l.own, by)
	if err != nil {
		return backend.Inquiry{Outcome: l.failure(err)}
	}
	// A number fits the most fields, and a long random one names no real transaction.
	values := &inventedValues{known: h.valuesOf(subject), given: given, number: strconv.FormatInt(1e11+rand.Int64N(9e11), 10)}
	got, err := l.send(ctx, to, values, token, by, by)
	inquiry := backend.Inquiry{Invented: slices.Compact(slices.Sorted(slices.Values(values.invented)))}
	if err != nil {
		inquiry.Outcome = l.failure(err)
		return inquiry
	}
	inquiry.Answered, inquiry.Unauthorized = true, got.Status == http.StatusUnauthorized || got.Status == http.StatusForbidden
	inquiry.Outcome = l.rules.Classify(&got.Answer, got.endedByClose, values)
	return inquiry
}

// inventedValues have a value for every placeholder.
type inventedValues struct {
	known    template.Values
	given    map[template.Name]string
	number   string
	invented []string
}

func (v *inventedValues) Value(name template.Name) (template.Value, error) {
	if text, ok := v.given[name]; ok {
		return template.Value{Text: text}, nil
	}
	if value, err := v.known.Value(name); err == nil && value.Text != "" {
		return value, nil
	}
	if name.Header == "Content-Type" || name.Header == "Content-Encoding" {
		return v.known.Value(name) // a number would misdescribe the body
	}
	v.invented = append(v.invented, name.String())
	return template.Value{Text: v.number}, nil
}
