// Package webhook is the outbox sink that posts each event to a URL, signed as
// Standard Webhooks describes.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/outbox"
)

const (
	// requestTimeout is the least that Standard Webhooks recommends.
	requestTimeout = 15 * time.Second
	// maxAnswer bounds an answer's headers, and how much of its body is read to keep the connection.
	maxAnswer = 64 << 10
)

// Sink posts events to one endpoint, one at a time.
type Sink struct {
	url   *url.URL
	keys  signingKeys
	types wire.EventTypes
	// transport is used without a client, which would follow redirects and quote the URL in errors.
	transport *http.Transport
	// quietUntil is when the endpoint's latest Retry-After ends.
	quietUntil atomic.Pointer[time.Time]
}

var (
	_ outbox.Sink      = (*Sink)(nil)
	_ outbox.Selective = (*Sink)(nil)
)

// New contacts nobody.
func New(cfg config.Webhook) (*Sink, error) {
	target, err := url.Parse(cfg.URL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" || target.User != nil {
		return nil, errors.New("a webhook's url must be http:// or https://, with a host and without a user or password")
	}
	keys, ok := cfg.Keys()
	if !ok {
		return nil, errors.New(`a webhook's secret must be "whsec_" and a key in base64`)
	}
	types, err := wire.ParseEventTypes(strings.Join(cfg.Types, ","))
	if err != nil {
		return nil, fmt.Errorf("a webhook's types: %w", err)
	}
	return &Sink{url: target, keys: keys, types: types, transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: requestTimeout}).DialContext,
		TLSHandshakeTimeout:    requestTimeout,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxAnswer,
		DisableCompression:     true,
	}}, nil
}

// Wants implements [outbox.Selective].
func (s *Sink) Wants(what wire.EventType) bool { return s.types.Includes(what) }

// Deliver implements [outbox.Sink]. An event is taken when the endpoint answers
// 2xx. While a Retry-After runs, Deliver fails at once and sends nothing.
func (s *Sink) Deliver(ctx context.Context, events []wire.Event) (int, error) {
	for i, e := range events {
		if !s.Wants(e.Type) {
			continue
		}
		if until := s.quietUntil.Load(); until != nil && time.Now().Before(*until) {
			return i, fmt.Errorf("webhook %s asked for no requests until %s", s.url.Host, until.UTC().Format(time.RFC3339))
		}
		if err := s.post(ctx, e); err != nil {
			return i, err
		}
	}
	return len(events), nil
}

func (s *Sink) post(ctx context.Context, e wire.Event) error {
	body, err := json.Marshal(e)
	if err != nil {
		return &outbox.Refusal{Reason: "the event cannot be written as JSON: " + err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.String(), bytes.NewReader(body))
	if err != nil {
		return s.unreachable(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "waybill/"+buildinfo.Version())
	if e.TraceParent != "" && httpguts.ValidHeaderFieldValue(e.TraceParent) {
		request.Header.Set("Traceparent", e.TraceParent)
	}
	s.keys.sign(request.Header, webhookID(e), time.Now(), body)

	answer, err := s.transport.RoundTrip(request)
	if err != nil {
		return s.unreachable(err)
	}
	defer answer.Body.Close()
	// The status alone counts, so a body that never ends must not hold up the next event.
	defer time.AfterFunc(time.Second, cancel).Stop()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswer)
	return s.classify(answer)
}

// unreachable words a network fault. An answer that is not HTTP is quoted in
// err, and may echo the request line.
func (s *Sink) unreachable(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("webhook %s did not answer in time: %w", s.url.Host, err)
	}
	cause := err.Error()
	if s.url.RawQuery != "" {
		cause = strings.ReplaceAll(cause, "?"+s.url.RawQuery, "")
	}
	return fmt.Errorf("webhook %s cannot be reached: %.300s", s.url.Host, cause)
}

// Check connects to the endpoint, with TLS if it has that, and sends no request.
func (s *Sink) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defaultPort := "443"
	if s.url.Scheme == "http" {
		defaultPort = "80"
	}
	address := net.JoinHostPort(s.url.Hostname(), cmp.Or(s.url.Port(), defaultPort))
	conn, err := s.transport.NewClientConn(ctx, s.url.Scheme, address)
	if err != nil {
		return s.unreachable(err)
	}
	defer conn.Close()
	return nil
}

// Close closes the idle connections.
func (s *Sink) Close() { s.transport.CloseIdleConnections() }
