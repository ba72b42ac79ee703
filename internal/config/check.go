package config

import (
	"mime"
	"net/url"
	"regexp"
	"strings"
)

var (
	basePathSyntax = regexp.MustCompile(`^(/\.*[\w~-][\w.~-]*)*$`)
	bucketSyntax   = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,254}$`)
	schemaSyntax   = regexp.MustCompile(`^[A-Za-z_][\w-]{0,62}$`)
	// A role is split at "_", and the other characters mark its parts.
	systemSyntax = regexp.MustCompile(`^[^_@%#:!\s]+$`)
)

// check reports every setting that cannot work. A missing required key is the decoder's to report.
func (c *Config) check(r *report) {
	r.checkHostPort("listen", c.Listen, forListening)
	r.checkPair("tls", "cert_file", c.TLS.CertFile, "key_file", c.TLS.KeyFile)
	if !basePathSyntax.MatchString(c.BasePath) {
		r.refuse("base_path", "write a path of letters, digits and . _ ~ -, such as /message-exchange")
	}
	r.checkURL("tracing.endpoint", c.Tracing.Endpoint)
	c.Database.check(r)
	if c.Storage.S3 != nil {
		c.Storage.S3.check(r)
	}
	c.Exchange.check(r)
	c.checkScan(r)
	c.Events.check(r)
	c.Auth.check(r)
	c.Relay.check(r)
	c.checkRoutes(r)
	c.checkSinkNames(r)
	if longest := c.Relay.LongestCall(); c.DrainTime() < longest {
		r.warn("shutdown.drain", "a call may take %s (timeout and max_processing), and one that the drain cuts off becomes UNKNOWN", longest)
	}
}

func (d Database) check(r *report) {
	checkPostgresURL(r, "database.url", d.URL)
	checkPostgresURL(r, "database.replica_url", d.ReplicaURL)
	if d.URL == "" && !r.refused["database.url"] {
		if d.ReplicaURL != "" {
			r.refuse("database.replica_url", "a replica needs database.url")
		}
		if d.Schema != "" {
			r.refuse("database.schema", "only PostgreSQL has schemas: set database.url")
		}
	}
	if d.Schema != "" && !schemaSyntax.MatchString(d.Schema) {
		r.refuse("database.schema", "write up to 63 letters, digits, _ and -, starting with a letter")
	}
}

func checkPostgresURL(r *report, key string, secret Secret) {
	raw := secret.Reveal()
	if raw == "" {
		return
	}
	_, err := url.Parse(raw)
	if err != nil || !strings.HasPrefix(raw, "postgres://") && !strings.HasPrefix(raw, "postgresql://") {
		r.refuse(key, "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
}

func (s S3) check(r *report) {
	r.checkURL("storage.s3.endpoint", s.Endpoint)
	r.checkPair("storage.s3", "access_key", s.AccessKey, "secret_key", s.SecretKey.Reveal())
	checkBucket := func(key, name string) {
		if !bucketSyntax.MatchString(name) {
			r.refuse(key, "%q is not the name of a bucket", name)
		}
	}
	checkBucket("storage.s3.partner_bucket", s.PartnerBucket)
	checkBucket("storage.s3.internal_bucket", s.InternalBucket)
	if s.PartnerBucket == s.InternalBucket {
		r.refuse("storage.s3.internal_bucket", "must differ from partner_bucket: both directions use message ids as keys")
	}
}

func (e Exchange) check(r *report) {
	for i, given := range e.MediaTypes {
		parsed, _, err := mime.ParseMediaType(given)
		if err != nil || parsed != given || !strings.Contains(given, "/") || strings.Contains(given, "*") {
			r.refuse(itemKey("exchange.media_types", i), "%q is not a plain media type such as application/xml; leave the key out to accept any", given)
		}
	}
	if e.SpoolQuota < e.MaxBody {
		r.refuse("exchange.spool_quota", "must be at least exchange.max_body (%s)", e.MaxBody)
	}
	if e.MaxUploadsPerPartner > e.MaxUploads {
		r.refuse("exchange.max_uploads_per_partner", "must be at most exchange.max_uploads (%d)", e.MaxUploads)
	}
	if e.Retention%Day != 0 {
		r.refuse("exchange.retention", "must be whole days, such as 14d")
	}
}

func (c *Config) checkScan(r *report) {
	c.Scan.warnIfSourceless(r)
	if c.Scan.Enabled && !c.Scan.hasSource() {
		r.refuse("scan.enabled", "no verdict would ever come: set scan.clamd or scan.sqs")
	}
	if clamd := c.Scan.Clamd; clamd != nil && (clamd.Network() == "tcp" || strings.Contains(clamd.Address, "://")) {
		r.checkHostPort("scan.clamd.address", clamd.Address, forDialling)
	}
	if sqs := c.Scan.SQS; sqs != nil {
		r.checkURL("scan.sqs.queue_url", sqs.QueueURL)
		r.checkURL("scan.sqs.endpoint", sqs.Endpoint)
		if c.Storage.S3 == nil {
			r.refuse("scan.sqs", "GuardDuty scans only objects in S3: set storage.s3, or use scan.clamd")
		}
	}
}

func (a Auth) check(r *report) {
	if !systemSyntax.MatchString(a.System) {
		r.refuse("auth.system", "no role could name %q: leave out spaces and _ @ %% # : !", a.System)
	}
	if len(a.Issuers) == 0 && !a.Local.Enabled {
		r.refuse("auth.local.enabled", "no token could be accepted: switch it on, or set auth.issuers")
	}
	seen := map[string]bool{}
	for i, issuer := range a.Issuers {
		key := itemKey("auth.issuers", i)
		switch {
		case issuer.Issuer == LocalIssuer:
			r.refuse(key+".issuer", "%q is kept for the hub's own tokens", LocalIssuer)
		case seen[issuer.Issuer]:
			r.refuse(key+".issuer", "%q is listed twice", issuer.Issuer)
		case r.given.has(key + ".jwks_url"):
			r.checkURL(key+".jwks_url", issuer.JWKSURL)
		default:
			r.checkURL(key+".issuer", issuer.Issuer) // the keys' address is made from it
		}
		seen[issuer.Issuer] = true
		r.checkNotEmptied(key+".contexts", len(issuer.Contexts))
		r.checkNotEmptied(key+".algorithms", len(issuer.Algorithms))
	}
}
