package config

import (
	"slices"
	"strings"
)

// CallbackPath is where, below the console, a provider sends the browser back.
const CallbackPath = "/oidc/callback"

// maxSession bounds how long someone whom the provider has shut out can still use the console.
const maxSession = Day

// Console says how operators sign in to the console.
type Console struct {
	OIDC *ConsoleOIDC `yaml:"oidc"`
}

// ConsoleOIDC names the console as a client of an OpenID Connect provider.
type ConsoleOIDC struct {
	// Issuer is one of auth.issuers.
	Issuer       string `yaml:"issuer" config:"required"`
	ClientID     string `yaml:"client_id" config:"required"`
	ClientSecret Secret `yaml:"client_secret"`
	// RedirectURL is empty if it is to be made from each request.
	RedirectURL string   `yaml:"redirect_url"`
	Scopes      []string `yaml:"scopes" default:"openid,profile"`
	Session     Duration `yaml:"session" default:"1h"`
}

// String keeps %s of a Config from bypassing the secret's methods.
func (o ConsoleOIDC) String() string { return "the client " + o.ClientID + " of " + o.Issuer }

// AllScopes returns the scopes to ask for, with openid, without which no ID token comes.
func (o ConsoleOIDC) AllScopes() []string {
	scopes := strings.Fields(strings.Join(o.Scopes, " ")) // providers' manuals write them as words of one text
	if !slices.Contains(scopes, "openid") {
		scopes = slices.Insert(scopes, 0, "openid")
	}
	return scopes
}

func (c Console) check(r *report, whole *Config) {
	if c.OIDC == nil {
		return
	}
	r.checkDiscoverable("console.oidc.issuer", c.OIDC.Issuer)
	if issuer, listed := whole.Auth.Issuer(c.OIDC.Issuer); !listed {
		r.refuse("console.oidc.issuer", "auth.issuers has no %q: add it there, with the claims that give people their roles", c.OIDC.Issuer)
	} else if issuer.PartnerClaim != "" && c.OIDC.ClientSecret == "" {
		r.refuse("console.oidc.client_secret", "is needed where the issuer has a partner_claim: "+
			"without it, a partner's people could fetch the console's tokens themselves, and leave out the one that has the claim")
	}
	callback := whole.BasePath + "/console" + CallbackPath
	if u := r.checkURL("console.oidc.redirect_url", c.OIDC.RedirectURL); u != nil && u.RequestURI() != callback {
		r.refuse("console.oidc.redirect_url", "write %q: only scheme, host and port are free", u.Scheme+"://"+u.Host+callback)
	}
	if c.OIDC.Session > maxSession {
		r.refuse("console.oidc.session", "must be at most %s", maxSession)
	}
}
