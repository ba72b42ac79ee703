package config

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
