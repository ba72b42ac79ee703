// Package client calls a hub's HTTP API, for the command line and the demo.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const (
	// DefaultTimeout is how long the hub may stay silent.
	DefaultTimeout = 2 * time.Minute

	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second
	maxAnswer    = 256 << 20
)

// Options say where the hub is and how to call it.
type Options struct {
	// URL includes the hub's base path, if it has one.
	URL, Token string
	// CAFile, if set, holds the only authorities to trust.
	CAFile string
	// Retries bounds the repeats of one request. An operator's order is never repeated.
	Retries int
	// Timeout bounds a silence and not a transfer, so a large file may take longer.
	Timeout time.Duration
	// OnRetry, if set, is told of each fault before the pause that follows it.
	OnRetry func(fault error, pause time.Duration)
}

// Client is one holder's connection to a hub.
type Client struct {
	options Options
	http    *http.Client
}

// New checks the options. It does not call the hub.
func New(options Options) (*Client, error) {
	options.URL = strings.TrimRight(strings.TrimSpace(options.URL), "/")
	base, err := url.Parse(options.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || strings.ContainsAny(options.URL, "?#") {
		return nil, errors.New("the hub's URL must be like https://hub.example:8080, with no user or query")
	}
	if options.Token, err = bareToken(options.Token); err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true, IdleConnTimeout: 30 * time.Second, ExpectContinueTimeout: time.Second,
	}
	if options.CAFile != "" {
		pem, err := plaintext.ReadFile(options.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the CA file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", options.CAFile)
		}
	}
	// The hub never redirects, and following one could turn a PUT into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{options, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	header       map[string]string
	body         *io.SectionReader
	// want is the status of success, if that is not 200.
	want int
	// hold is how long the hub was asked to wait for news.
	hold time.Duration
	// sent is told how much of the body has left.
	sent Progress
	// read takes a successful answer. It starts afresh on each attempt.
	read func(response *http.Response, body io.Reader) error
}

// do repeats GET and PUT, which the hub makes idempotent, after a passing fault.
func (c *Client) do(ctx context.Context, r request) error {
	for failures := 1; ; failures++ {
		err := c.attempt(ctx, r)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !Passing(err) || r.method == http.MethodPost || failures > c.options.Retries:
			return err
		}
		pause := backoff.Delay(failures, firstPause, longestPause)
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			pause = max(pause, min(refusal.RetryAfter, longestPause))
		}
		if c.options.OnRetry != nil {
			c.options.OnRetry(err, pause)
		}
		if !backoff.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (c *Client) attempt(ctx context.Context, r request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := c.options.Timeout + r.hold
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("silent for %s", patience)) })
	defer watchdog.Stop()

	out, err := c.prepare(ctx, r)
	if err != nil {
		return err
	}
	if r.body != nil && r.body.Size() > 0 {
		out.ContentLength = r.body.Size()
		out.Body = io.NopCloser(&meter{reader: io.NewSectionReader(r.body, 0, r.body.Size()), moved: func(done int64) {
			watchdog.Reset(patience)
			r.sent.report(done, r.body.Size())
		}})
	}
	response, err := c.http.Do(out)
	if err != nil {
		return linkError(c.options.URL, r.method, cmp.Or(context.Cause(ctx), err))
	}
	defer response.Body.Close()
	if response.StatusCode != cmp.Or(r.want, http.StatusOK) {
		return refusalOf(response)
	}
	if r.read == nil {
		return nil
	}
	body := &meter{reader: response.Body, moved: func(int64) { watchdog.Reset(patience) }}
	if err = r.read(response, body); body.fault != nil {
		return &LinkError{URL: c.options.URL, Cause: cmp.Or(context.Cause(ctx), body.fault), InDoubt: r.method == http.MethodPost, begun: true}
	}
	return err
}

func (c *Client) prepare(ctx context.Context, r request) (*http.Request, error) {
	query := url.Values{}
	for name, values := range r.query {
		if values[0] != "" {
			query[name] = values
		}
	}
	if r.hold > 0 {
		query.Set("wait", fmt.Sprintf("%dms", r.hold.Milliseconds()))
	}
	out, err := http.NewRequestWithContext(ctx, r.method, c.options.URL+r.path, nil)
	if err != nil {
		return nil, err
	}
	out.URL.RawQuery = query.Encode()
	out.Header.Set("Authorization", "Bearer "+c.options.Token)
	out.Header.Set("User-Agent", "waybill/"+buildinfo.Version())
	for name, value := range r.header {
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, &InputError{fmt.Sprintf("the value for %s has a control character, which no header can carry", name)}
		}
		if value != "" {
			out.Header.Set(name, value)
		}
	}
	return out, nil
}

// decode makes a request whose answer is JSON.
func decode[Answer any](ctx context.Context, c *Client, r request) (answer Answer, err error) {
	r.read = func(response *http.Response, body io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(body, maxAnswer))
		if err == nil && json.Unmarshal(text, &answer) != nil {
			return fmt.Errorf("%s does not answer as a hub does, but with %.60q: check the URL", c.options.URL, response.Header.Get("Content-Type"))
		}
		return err
	}
	err = c.do(ctx, r)
	return answer, err
}
