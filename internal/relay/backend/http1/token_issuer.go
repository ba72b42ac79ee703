package http1

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

const (
	maxToken = 16 << 10
	// A token rests for the last quarter of its life, so that it does not expire on its
	// way, and is renewed in the quarter before. These bound the two.
	maxExpiryMargin = 30 * time.Second
	maxRenewalLead  = 5 * time.Minute
	// renewUndated is when a token without expires_in is renewed. To wait for its 401 would cost a call.
	renewUndated = 5 * time.Minute
)

var errNoToken = errors.New("the issuer's answer holds no usable access_token")

// issuer gives out tokens for the client-credentials grant.
type issuer struct {
	// The secret goes by Basic authentication or in the body. The library could try both,
	// but tells only why the second failed. It reads 1 MiB of an answer at most.
	byBasic, inBody *clientcredentials.Config
	worked          atomic.Pointer[clientcredentials.Config]

	client *http.Client
	server *server // only to check the connection
}

func newIssuer(cfg config.Target) (*issuer, error) {
	settings := cfg.OAuth2
	at, err := parseAddress("oauth2.token_url", settings.TokenURL)
	if err != nil {
		return nil, err
	}
	server, err := newServer([]address{at}, cfg, 0)
	if err != nil {
		return nil, err
	}
	secure := server.pools[0].TLS
	if secure != nil && cfg.TLS.CAFile != "" {
		if secure.RootCAs, err = systemRootsAnd(cfg.TLS.CAFile); err != nil {
			return nil, err
		}
	}
	parameters := url.Values{}
	for name, value := range settings.Parameters {
		parameters.Set(name, value)
	}
	grant := func(style oauth2.AuthStyle) *clientcredentials.Config {
		return &clientcredentials.Config{
			TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: settings.ClientSecret.Reveal(),
			Scopes: settings.Scopes, EndpointParams: parameters, AuthStyle: style,
		}
	}
	return &issuer{
		byBasic: grant(oauth2.AuthStyleInHeader), inBody: grant(oauth2.AuthStyleInParams),
		client: &http.Client{
			Transport: textAsJSON{&http.Transport{
				TLSClientConfig: secure, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHead,
				// A handshake would otherwise go on after its request was given up.
				TLSHandshakeTimeout: max(cfg.Timeout.Std(), minFetchTimeout),
			}},
			// A redirect would take the secret elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		server: server,
	}, nil
}

// systemRootsAnd returns whom an issuer may be certified by. It is often a public service,
// and to put its authority into ca_file would let that vouch for the backend too.
func systemRootsAnd(caFile string) (*x509.CertPool, error) {
	pem, err := plaintext.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read ca_file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(pem)
	return roots, nil
}

// textAsJSON corrects issuers that call their JSON plain text, which the library would read as a form.
type textAsJSON struct{ http.RoundTripper }

func (t textAsJSON) RoundTrip(request *http.Request) (*http.Response, error) {
	got, err := t.RoundTripper.RoundTrip(request)
	if err == nil && strings.HasPrefix(got.Header.Get("Content-Type"), "text/plain") {
		got.Header.Set("Content-Type", "application/json")
	}
	return got, err
}

// issue asks for a new token. Its errors quote nothing that the issuer sent.
func (i *issuer) issue(ctx context.Context) (*token, error) {
	if grant := i.worked.Load(); grant != nil {
		return i.ask(ctx, grant)
	}
	t, basicErr := i.ask(ctx, i.byBasic)
	if basicErr == nil {
		return t, nil
	}
	t, err := i.ask(ctx, i.inBody)
	if err != nil && err.Error() != basicErr.Error() {
		return nil, fmt.Errorf("by Basic authentication, %w; with the secret in the body, %w", basicErr, err)
	}
	return t, err
}

func (i *issuer) ask(ctx context.Context, grant *clientcredentials.Config) (*token, error) {
	asked := time.Now()
	issued, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
	if err != nil {
		return nil, describeIssuerError(err)
	}
	if len(issued.AccessToken) > maxToken || !httpguts.ValidHeaderFieldValue(issued.AccessToken) {
		return nil, errNoToken
	}
	i.worked.Store(grant)
	// Not its token_type: some issuers spell that in ways that their own backends refuse.
	t := &token{header: config.Secret("Bearer " + issued.AccessToken), asked: asked, renewAt: asked.Add(renewUndated)}
	if !issued.Expiry.IsZero() {
		life := time.Until(issued.Expiry)
		t.expires = asked.Add(life - min(life/4, maxExpiryMargin))
		t.renewAt = t.expires.Add(-min(life/4, maxRenewalLead))
	}
	return t, nil
}

// refusalCodes are those of RFC 6749. Any other text of an issuer's might echo the secret.
var refusalCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
	"access_denied", "server_error", "temporarily_unavailable",
}

// describeIssuerError replaces the library's errors, which quote the URL and the issuer's answer.
func describeIssuerError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if slices.Contains(refusalCodes, refusal.ErrorCode) {
			return fmt.Errorf("the issuer answered %d with %s", refusal.Response.StatusCode, refusal.ErrorCode)
		}
		return fmt.Errorf("the issuer answered %d", refusal.Response.StatusCode)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errIssuerSlow
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the issuer is not trusted (%w): add its authority to tls.ca_file", untrusted)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("the issuer cannot be reached: %w", network)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the issuer gave no valid HTTP answer")
	}
	return errNoToken
}
