package config

import (
	"cmp"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/waybill/waybill/internal/lib/urlpath"
)

// derive fills in the defaults that depend on other settings, and puts values in their normal form.
func (c *Config) derive(given origins) {
	if c.BasePath = strings.Trim(c.BasePath, "/"); c.BasePath != "" {
		c.BasePath = "/" + c.BasePath
	}
	for i, mediaType := range c.Exchange.MediaTypes {
		c.Exchange.MediaTypes[i] = strings.ToLower(mediaType)
	}
	if !given.has("exchange.max_uploads_per_partner") {
		c.Exchange.MaxUploadsPerPartner = min(c.Exchange.MaxUploadsPerPartner, c.Exchange.MaxUploads)
	}
	if !given.has("exchange.spool_quota") {
		c.Exchange.SpoolQuota = max(c.Exchange.SpoolQuota, c.Exchange.MaxBody)
	}
	if s3 := c.Storage.S3; s3 != nil {
		if s3.Endpoint != "" && !strings.Contains(s3.Endpoint, "://") {
			s3.Endpoint = "https://" + s3.Endpoint // as MES reads it
		}
		if sqs := c.Scan.SQS; sqs != nil {
			sqs.Region = cmp.Or(sqs.Region, s3.Region)
		}
	}

	if clamd := c.Scan.Clamd; clamd != nil {
		clamd.derive(given.of("scan.clamd.address"))
	}
	c.Scan.switchedOff = given.has("scan.enabled") && !c.Scan.Enabled
	if !given.has("scan.enabled") {
		c.Scan.Enabled = c.Scan.hasSource()
	}

	if kafka := c.Events.Kafka; kafka != nil {
		kafka.System = cmp.Or(kafka.System, c.Auth.System)
	}
	for i := range c.Events.Webhooks {
		hook := &c.Events.Webhooks[i]
		hook.Name = cmp.Or(hook.Name, hook.URL)
	}

	for i := range c.Auth.Issuers {
		c.Auth.Issuers[i].derive()
	}
	if !given.has("auth.local.enabled") {
		c.Auth.Local.Enabled = len(c.Auth.Issuers) == 0
	}

	for name, target := range c.Relay.Targets {
		target.Name = name
		if lookup := target.Lookup; lookup != nil {
			lookup.derive(target)
		}
		c.Relay.Targets[name] = target
	}
	for i := range c.Routes {
		c.Routes[i].derive()
	}
}

// TokenKeyFile returns the path of the local signing key: auth.local.key_file, or token.key in the data folder.
func (c Config) TokenKeyFile() string {
	return cmp.Or(c.Auth.Local.KeyFile, filepath.Join(c.Data, "token.key"))
}

func (c *Clamd) derive(at origin) {
	for _, scheme := range []string{"tcp://", "unix://", "unix:"} {
		c.Address = strings.TrimPrefix(c.Address, scheme)
	}
	if c.Network() == "unix" && !strings.Contains(c.Address, "://") {
		if c.Address = at.resolve(c.Address); c.Network() != "unix" {
			c.Address = "./" + c.Address // joining cleaned the only slash away
		}
	}
}

func (i *Issuer) derive() {
	i.JWKSURL = cmp.Or(i.JWKSURL, strings.TrimSuffix(i.Issuer, "/")+"/protocol/openid-connect/certs")
}

func (l *Lookup) derive(target Target) {
	l.CodeField = cmp.Or(l.CodeField, target.CodeField)
	if l.Body != "" {
		l.Method = cmp.Or(l.Method, http.MethodPost)
	}
	l.Method = cmp.Or(l.Method, http.MethodGet)
}

func (r *Route) derive() {
	r.Name = cmp.Or(r.Name, r.MessageType)
	r.ReplyType = cmp.Or(r.ReplyType, r.MessageType+"Result")
	if !strings.HasPrefix(r.Path, "/") {
		r.Path = "/" + r.Path
	}
	r.Path = urlpath.Escape(r.Path)
}
