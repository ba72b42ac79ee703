package config

import (
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/relay/template"
)

// OAuth2 says where a target's access tokens come from, by the client-credentials grant.
type OAuth2 struct {
	TokenURL     string   `yaml:"token_url" config:"required"`
	ClientID     string   `yaml:"client_id" config:"required"`
	ClientSecret Secret   `yaml:"client_secret" config:"required verbatim"`
	Scopes       []string `yaml:"scopes"`
	// Parameters go into the token request too, such as audience or resource.
	Parameters map[string]string `yaml:"parameters"`
}

// Sign says how each request to a target is signed, with HMAC-SHA256.
type Sign struct {
	Secret   Secret `yaml:"secret" config:"required verbatim"`
	Text     string `yaml:"text" config:"required verbatim template"`
	Header   string `yaml:"header" config:"required"`
	Encoding string `yaml:"encoding" default:"hex" oneof:"hex base64"`
}

// String names the client, for the same reason as [S3.String].
func (o OAuth2) String() string { return "OAuth2 client " + o.ClientID }

// String names the header, for the same reason as [S3.String].
func (s Sign) String() string { return "signature in " + s.Header }

func (o OAuth2) check(r *report, key string) {
	r.checkURL(key+".token_url", o.TokenURL)
	r.checkAtMost(key+".scopes", len(o.Scopes), maxScopes)
	r.checkAtMost(key+".parameters", len(o.Parameters), maxParameters)
	for _, name := range slices.Sorted(maps.Keys(o.Parameters)) {
		switch key := childKey(key+".parameters", name); {
		case slices.Contains([]string{"grant_type", "client_id", "client_secret", "scope"}, name):
			r.refuse(key, "is the hub's to set, from the other keys of oauth2")
		case name == "" || o.Parameters[name] == "":
			r.refuse(key, "needs a name and a value")
		}
	}
}

func (s Sign) check(r *report, key string, target Target) {
	hasTimestamp := func(value Secret) bool { return uses(value.Reveal(), template.Timestamp) }
	switch {
	case len(namesIn(s.Text)) == 0:
		r.refuse(key+".text", "holds no placeholder, so every request would have the same signature")
	case uses(s.Text, template.Timestamp) && !slices.ContainsFunc(slices.Collect(maps.Values(target.Headers)), hasTimestamp):
		r.warn(key+".text", "holds {timestamp}, but none of the target's headers tells the backend which time was signed")
	case uses(s.Text, template.GUID) && target.ReadThrough:
		r.warn(key+".text", "holds {guid}, which a read that pass_reads relays does not have")
	}
}
