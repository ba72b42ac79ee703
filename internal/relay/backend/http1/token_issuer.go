package http1

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/waybill/waybill/internal/config"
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
	// grant tries Basic authentication and then the body, and remembers which worked.
	// It reads 1 MiB of an answer at most.
	grant  *clientcredentials.Config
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
	parameters := url.Values{}
	for name, value := range settings.Parameters {
		parameters.Set(name, value)
	}
	return &issuer{
		grant: &clientcredentials.Config{
			TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: settings.ClientSecret.Reveal(),
			Scopes: settings.Scopes, EndpointParams: parameters,
		},
		client: &http.Client{
			Transport: &http.Transport{
				TLSClientConfig: server.pools[0].TLS, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHead,
				// A handshake would otherwise go on after its request was given up.
				TLSHandshakeTimeout: max(cfg.Timeout.Std(), minFetchTimeout),
			},
			// A redirect would take the secret elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		server: server,
	}, nil
}

// issue asks for a new token. Its errors quote nothing that the issuer sent.
func (i *issuer) issue(ctx context.Context) (*token, error) {
	asked := time.Now()
	issued, err := i.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
	if err != nil {
		return nil, describeIssuerError(err)
	}
	if len(issued.AccessToken) > maxToken || !httpguts.ValidHeaderFieldValue(issued.AccessToken) {
		return nil, errNoToken
	}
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
		return fmt.Errorf("the issuer is not trusted (%w): check tls.ca_file", untrusted)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("the issuer cannot be reached: %w", network)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the issuer gave no valid HTTP answer")
	}
	return errNoToken
}
