package testenv

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed oidc/issuer.mjs
var issuerScript string

// OIDC is an OpenID provider (oidc-provider, on Node.js) that signs with RS256.
type OIDC struct {
	*server

	Issuer, JWKSURL string
}

// OIDCClient is a client and the claims of its tokens. Its ID is also their
// subject. Empty claims are left out.
type OIDCClient struct {
	ID           string              `json:"-"`
	Audience     []string            `json:"aud,omitempty"`
	Context      string              `json:"ctx,omitempty"`
	UserRoles    []string            `json:"userroles,omitempty"`
	PartnerRoles map[string][]string `json:"bproles,omitempty"`
	// Claims are laid over those.
	Claims OIDCClaims `json:"-"`

	// With a RedirectURL, People can sign in to the client by the code flow with PKCE, by name alone.
	// A Public client has no secret. That of any other is "secret".
	RedirectURL string                `json:"-"`
	Public      bool                  `json:"-"`
	People      map[string]OIDCPerson `json:"-"`
}

// OIDCClaims are claims of a token. A nil value leaves out one that the provider would set.
type OIDCClaims map[string]any

// OIDCPerson holds the claims of someone's tokens. Their name is the ID token's sub.
type OIDCPerson struct{ IDToken, AccessToken OIDCClaims }

// StartOIDC starts a provider that knows these clients.
func StartOIDC(t TB, clients ...OIDCClient) *OIDC {
	t.Helper()
	node, installed := Program(t, "node"), NodeProject(t, "oidc", "oidc-provider")
	type registration struct {
		JEAP        OIDCClient
		Claims      OIDCClaims
		RedirectURL string
		Public      bool
		People      map[string]OIDCPerson
	}
	byID := map[string]registration{}
	for _, client := range clients {
		byID[client.ID] = registration{client, client.Claims, client.RedirectURL, client.Public, client.People}
	}
	claims, err := json.Marshal(byID)
	must(t, "encode the clients", err)

	port, dir := FreePort(t), tempDir(t, "oidc")
	writeFile(t, filepath.Join(dir, "clients.json"), string(claims))
	script := writeFile(t, filepath.Join(dir, "issuer.mjs"), issuerScript)
	issuer := "http://" + loopback(port)
	o := &OIDC{Issuer: issuer, JWKSURL: issuer + "/jwks", server: &server{
		t: t, dir: dir,
		argv:  []string{node, script, installed, strconv.Itoa(port)},
		ready: func() error { return answersOK(issuer + "/jwks") },
	}}
	o.launch()
	return o
}

// Token asks for an access token with the client's credentials.
func (o *OIDC) Token(t TB, clientID string) string {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, o.Issuer+"/token", strings.NewReader("grant_type=client_credentials"))
	must(t, "ask for a token", err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(clientID, "secret")
	response, err := oneShotClient(patience).Do(request)
	must(t, "ask for a token", err)
	defer response.Body.Close()

	var grant struct {
		Token   string `json:"access_token"`
		Refusal string `json:"error_description"`
	}
	must(t, "read a token", json.NewDecoder(response.Body).Decode(&grant))
	if grant.Token == "" {
		t.Fatalf("testenv: no token for %q: %s: %s", clientID, response.Status, grant.Refusal)
	}
	return grant.Token
}

// SignIn plays a person's browser from the provider's page at link on, and returns the address to which
// the provider sends it back. It asks for nothing outside the provider.
func (o *OIDC) SignIn(t TB, link, name string) *url.URL {
	t.Helper()
	client := oneShotClient(patience)
	client.Jar, _ = cookiejar.New(nil) // it fails only on options
	client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), o.Issuer+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}
	if !strings.HasPrefix(link, o.Issuer+"/") {
		t.Fatalf("testenv: %s is not at the provider", link)
	}
	form, err := client.Get(link)
	must(t, "open the provider's form", err)
	defer form.Body.Close()
	sent, err := client.PostForm(form.Request.URL.String(), url.Values{"name": {name}})
	must(t, "send the provider's form", err)
	defer sent.Body.Close()
	back, err := sent.Location()
	must(t, "leave the provider, after "+form.Status+" and "+sent.Status, err)
	return back
}

// RotateKey restarts the provider with a new key, and withdraws the old one.
// Stop and Start keep the key.
func (o *OIDC) RotateKey() {
	o.t.Helper()
	o.Stop()
	must(o.t, "remove the old key", os.Remove(filepath.Join(o.dir, "key.json")))
	o.Start()
}
