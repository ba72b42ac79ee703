package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// The defaults of [Options].
const (
	DefaultTimeout   = 2 * time.Minute
	DefaultRetries   = 4
	DefaultResendFor = 5 * time.Minute
)

// Options say where the hub is and how to call it. Only URL and Token are needed.
type Options struct {
	// URL includes the hub's base path, if it has one.
	URL string
	// Token is a bearer token or an API key. It may be left out if TLSConfig has a
	// client certificate, or if Transport signs the requests in.
	Token string
	// UserAgent names the program to the hub and, through the relay, to backends.
	UserAgent string

	// Timeout is how long the hub may stay silent during one try. It does not bound
	// a transfer that keeps moving; the context does. Zero means [DefaultTimeout].
	Timeout time.Duration
	// Retries is how often a read, an upload or a confirmation is repeated after a
	// transient fault. A download that has got further starts the count again. Zero
	// means [DefaultRetries], and a negative number none.
	Retries int
	// ResendFor is how long [Client.Relay] and [Client.Submit] go on resending, from
	// their first try. To outlast a backend's timeout, it must be above the target's
	// timeout and max_processing together. Zero means [DefaultResendFor], and a
	// negative duration a single try.
	ResendFor time.Duration
	// OnRetry, if set, is told of each fault before the pause that follows it.
	// Calls that run at the same time call it at the same time.
	OnRetry func(fault error, pause time.Duration)

	// TLSConfig, if set, configures the client's own transport, as for a private
	// authority or a client certificate.
	TLSConfig *tls.Config
	// Transport, if set, replaces that transport, as for tracing or for tokens that
	// are renewed. It must not repeat requests: a try that the client knows nothing
	// of could arrive after the hub has said "not executed".
	Transport http.RoundTripper
}

// Client calls one hub as one principal. It is safe for concurrent use, and
// keeps its connections open between calls.
type Client struct {
	options Options
	http    *http.Client
	// partner is set once the hub has said whose account this is.
	partner atomic.Pointer[string]
}

// New checks the options. It does not call the hub.
func New(options Options) (*Client, error) {
	options.URL = strings.TrimRight(strings.TrimSpace(options.URL), "/")
	switch {
	case !isHubURL(options.URL):
		return nil, errors.New("the hub's URL must be like https://hub.example:8080, with no user or query")
	case !isVisibleASCII(options.Token), options.Token == "" && options.Transport == nil && !hasCertificate(options.TLSConfig):
		return nil, errors.New("the token must be one word of ASCII, as `waybill token` prints it")
	case strings.ContainsFunc(options.UserAgent, isControl):
		return nil, errors.New("the user agent has a control character, which no header can carry")
	case options.Timeout < 0:
		return nil, errors.New("the timeout must not be negative")
	case options.Transport != nil && options.TLSConfig != nil:
		return nil, errors.New("a Transport does its own TLS, so leave TLSConfig out")
	}
	options.UserAgent = cmp.Or(options.UserAgent, "waybill-go")
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Retries = cmp.Or(options.Retries, DefaultRetries)
	options.ResendFor = cmp.Or(options.ResendFor, DefaultResendFor)
	if options.Transport == nil {
		options.Transport = &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			TLSClientConfig:       options.TLSConfig.Clone(),
			TLSHandshakeTimeout:   options.Timeout, // net/http goes on with a handshake after its try has ended
			DisableCompression:    true,            // payloads and answers arrive byte for byte
			MaxIdleConnsPerHost:   100,
			IdleConnTimeout:       30 * time.Second,
			ExpectContinueTimeout: time.Second,
			// Without pings, every resend would go to an HTTP/2 connection that has died in silence.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		}
	}
	// The hub never redirects. Following a proxy's redirect could turn a PUT into
	// a GET, or take a relayed request to a place that has no ledger.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{options: options, http: &http.Client{Transport: options.Transport, CheckRedirect: stay}}, nil
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func isHubURL(text string) bool {
	base, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "?#") {
		return false
	}
	return (base.Scheme == "http" || base.Scheme == "https") && base.Host != "" && base.User == nil
}

func hasCertificate(config *tls.Config) bool {
	return config != nil && (len(config.Certificates) > 0 || config.GetClientCertificate != nil)
}

func isVisibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }
