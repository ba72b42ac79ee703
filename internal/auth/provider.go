package auth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/addressrate"
)

const (
	redeemTimeout = 10 * time.Second
	// Anyone can come back with a made-up code, so the requests that an address causes are rationed.
	redeemsPerSecond = 10
	redeemBurst      = 50
	maxProviderText  = 500
)

var (
	// ErrProviderUnavailable means that the provider could not be asked. The text that wraps it is for the log.
	ErrProviderUnavailable = errors.New("the identity provider cannot be reached")
	// ErrTooManySignIns means that the provider was not asked, and that a new try may work at once.
	ErrTooManySignIns = errors.New("too many sign-ins are under way")
)

// ProviderRefusal is a provider's own word on why it signs nobody in. It holds no code and no secret.
type ProviderRefusal struct {
	// Code is one of OAuth's, such as access_denied. Description may be empty.
	Code, Description string
}

func (r *ProviderRefusal) Error() string { return "the identity provider answered " + r.Code }

// Provider signs people in to the console, by OpenID Connect's code flow with PKCE. It keeps nothing
// of a sign-in, so any node can finish what another has begun.
type Provider struct {
	settings config.ConsoleOIDC
	// secret stands in for that of the settings, since a reload replaces it.
	secret   atomic.Pointer[config.Secret]
	issuer   *issuer
	redeemer *http.Client
	redeems  *addressrate.Limiters
}

func newProvider(settings config.ConsoleOIDC, from *issuer) *Provider {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true // sign-ins are rare, and nothing would close an idle connection
	// A redirect would take the code and the client's secret elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	p := &Provider{
		settings: settings, issuer: from,
		redeemer: &http.Client{Transport: transport, CheckRedirect: stay, Timeout: redeemTimeout},
		redeems:  addressrate.New(redeemsPerSecond, redeemBurst),
	}
	p.SetClientSecret(settings.ClientSecret)
	return p
}

// SetClientSecret replaces console.oidc.client_secret. Sessions, and sign-ins that have begun, go on.
func (p *Provider) SetClientSecret(secret config.Secret) { p.secret.Store(&secret) }

// Issuer returns the provider's URL.
func (p *Provider) Issuer() string { return p.settings.Issuer }

// RedirectURL returns console.oidc.redirect_url, which may be empty.
func (p *Provider) RedirectURL() string { return p.settings.RedirectURL }

// Flow is the secret of one sign-in. Only the browser that began it holds it. The state, the PKCE
// verifier and the nonce are all made from it, and none of them gives it or another away.
type Flow string

// NewFlow returns the secret of a new sign-in.
func NewFlow() Flow { return Flow(rand.Text()) }

func (f Flow) derive(purpose string) string {
	mac := hmac.New(sha256.New, []byte(f))
	mac.Write([]byte(purpose))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// State is what the provider sends back with its answer to this flow.
func (f Flow) State() string { return f.derive("state") }

func (f Flow) verifier() string   { return f.derive("verifier") }
func (f Flow) sessionKey() string { return f.derive("session") }

// client returns the console as the provider's discovery document has it work.
func (p *Provider) client(ctx context.Context, redirectURL string) (*oauth2.Config, error) {
	found, err := p.issuer.discovery.endpoints(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProviderUnavailable, err)
	}
	if found.Authorize == "" || found.Token == "" {
		return nil, fmt.Errorf("%w: its discovery document lacks authorization_endpoint or token_endpoint", ErrProviderUnavailable)
	}
	// The library would try one way and then the other, but a code may be spent by the first.
	style := oauth2.AuthStyleInHeader
	onlyPost := slices.Contains(found.AuthMethods, "client_secret_post") && !slices.Contains(found.AuthMethods, "client_secret_basic")
	secret := p.secret.Load().Reveal()
	if secret == "" || onlyPost {
		style = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: secret, RedirectURL: redirectURL, Scopes: p.settings.AllScopes(),
		Endpoint: oauth2.Endpoint{AuthURL: found.Authorize, TokenURL: found.Token, AuthStyle: style},
	}, nil
}

// Begin returns the provider's page to which the browser is sent. With askAgain the provider is to ask
// who is there even if it remembers someone. The error wraps [ErrProviderUnavailable].
func (p *Provider) Begin(ctx context.Context, flow Flow, redirectURL string, askAgain bool) (string, error) {
	client, err := p.client(ctx, redirectURL)
	if err != nil {
		return "", err
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(flow.verifier()), oauth2.SetAuthURLParam("nonce", nonceOf(flow.sessionKey()))}
	if askAgain {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return client.AuthCodeURL(flow.State(), options...), nil
}

// Finish takes the query with which the browser at "IP:PORT" came back, and redeems its code. The error is a
// *ProviderRefusal, or wraps [ErrProviderUnavailable], [ErrTooManySignIns] or an error of [Provider.Verify].
func (p *Provider) Finish(ctx context.Context, from string, flow Flow, redirectURL string, answer url.Values) (ConsoleSession, error) {
	code := answer.Get("code")
	switch {
	case !hmac.Equal([]byte(answer.Get("state")), []byte(flow.State())):
		return ConsoleSession{}, refusal(errors.New("the provider's answer belongs to another sign-in"))
	case answer.Has("iss") && answer.Get("iss") != p.settings.Issuer:
		return ConsoleSession{}, refusal(errors.New("the answer comes from another provider"))
	case answer.Has("error") || code == "":
		return ConsoleSession{}, refusalOf(cmp.Or(answer.Get("error"), "without a code"), answer.Get("error_description"), code, p.secret.Load().Reveal())
	case !p.redeems.Of(from).Allow():
		return ConsoleSession{}, ErrTooManySignIns
	}
	client, err := p.client(ctx, redirectURL)
	if err != nil {
		return ConsoleSession{}, err
	}
	granted, err := client.Exchange(context.WithValue(ctx, oauth2.HTTPClient, p.redeemer), code, oauth2.VerifierOption(flow.verifier()))
	// The library's own text for an answer quotes its body, which may repeat the request.
	if answered, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answered.ErrorCode != "" {
		return ConsoleSession{}, refusalOf(answered.ErrorCode, answered.ErrorDescription, code, client.ClientSecret)
	} else if ok {
		return ConsoleSession{}, fmt.Errorf("%w: %s answered with status %d", ErrProviderUnavailable, client.Endpoint.TokenURL, answered.Response.StatusCode)
	} else if err != nil {
		return ConsoleSession{}, fmt.Errorf("%w: %w", ErrProviderUnavailable, err)
	}
	idToken, _ := granted.Extra("id_token").(string)
	return p.open(ctx, ConsoleSession{Key: flow.sessionKey(), IDToken: idToken, AccessToken: granted.AccessToken})
}

// refusalOf makes the provider's words fit for a page and a log. Some providers quote what they were sent.
func refusalOf(name, description string, secrets ...string) *ProviderRefusal {
	tidy := func(text string) string {
		for _, secret := range secrets {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "…")
			}
		}
		text = strings.Join(strings.Fields(text), " ")
		return strings.ToValidUTF8(text[:min(len(text), maxProviderText)], "")
	}
	return &ProviderRefusal{tidy(name), tidy(description)}
}
