package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// keptUntilRestart are the keys of which someone has decided that a reload leaves them alone.
var keptUntilRestart = strings.Fields(`
	listen admin_listen base_path data tls.client_certs log.format log.requests tracing.endpoint tracing.sample_ratio
	database.url database.replica_url database.schema database.max_connections encryption.key_files
	storage.s3.endpoint storage.s3.region storage.s3.partner_bucket storage.s3.internal_bucket
	storage.s3.access_key storage.s3.secret_key storage.s3.kms_key_id
	exchange.media_types exchange.max_body exchange.spool_quota exchange.max_uploads exchange.max_uploads_per_partner
	exchange.retention exchange.record_retention exchange.housekeeping exchange.legacy_tags
	sftp.listen sftp.host_key_file sftp.legacy_algorithms portal
	scan.enabled scan.max_wait scan.clamd.address scan.sqs.queue_url scan.sqs.endpoint scan.sqs.region scan.sqs.max_receives
	auth.system auth.audience auth.accounts_only auth.local.enabled auth.local.key_file
	auth.issuers[].issuer auth.issuers[].discover auth.issuers[].jwks_url auth.issuers[].contexts auth.issuers[].algorithms
	auth.issuers[].default_context auth.issuers[].audience auth.issuers[].audience_claim auth.issuers[].subject_claim
	auth.issuers[].roles_claim auth.issuers[].role_map.NAME auth.issuers[].partner_claim
	operators.approve operators.issuer
	console.oidc.issuer console.oidc.client_id console.oidc.redirect_url console.oidc.scopes console.oidc.session
	relay.retention relay.max_body relay.max_answer`)

func TestEveryKeyIsReloadedOrKeptUntilARestartByChoice(t *testing.T) {
	unused := slices.Concat(reloadable, keptUntilRestart)
	for _, key := range allKeys(configType, "") {
		covers := func(above string) bool {
			return key == above || strings.HasPrefix(key, above+".") || strings.HasPrefix(key, above+"[")
		}
		if slices.ContainsFunc(reloadable, covers) == slices.Contains(keptUntilRestart, key) {
			t.Errorf("%s: either apply it in app's reload and name it in reloadable, or name it in keptUntilRestart; say which in docs/reload.md", key)
		}
		unused = slices.DeleteFunc(unused, covers)
	}
	if len(unused) > 0 {
		t.Errorf("there are no such keys: %v", unused)
	}
}

// loadedIn loads the text as the one config of a folder, so that its paths stay the same.
func loadedIn(t *testing.T, dir, text string) Config {
	t.Helper()
	c, err := LoadAgain(Sources{File: writtenIn(t, dir, "waybill.yaml", text)})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func writtenIn(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatNeedsARestartIsNamedByItsKey(t *testing.T) {
	const (
		issuer  = "auth: {issuers: [{issuer: 'https://id.invalid', jwks_url: 'https://id.invalid/keys'}]}\n"
		console = issuer + "console: {oidc: {issuer: 'https://id.invalid', "
		secure  = "tls: {cert_file: a.pem, key_file: a.key}"
	)
	dir := t.TempDir()
	for _, c := range []struct{ before, after, want string }{
		{"", "", ""},
		{"", "listen: 127.0.0.1:8080\nexchange: {retention: 14d}", ""},
		{"", "log: {level: debug}\nshutdown: {delay: 1s, drain: 1s}\nrelay: {targets: {bank: {url: 'http://127.0.0.1:9'}}}", ""},
		{"", "listen: 127.0.0.1:1\nbase_path: /hub\nlog: {level: debug, format: json}", "base_path listen log.format"},
		{"database: {url: 'postgres://u:old@127.0.0.1/db'}", "database: {url: 'postgres://u:new@127.0.0.1/db'}", "database.url"},
		{"", "scan: {clamd: {address: '127.0.0.1:3310'}}", "scan.clamd scan.enabled"},
		{"", "scan: {enabled: false}", "scan"},
		{"", secure, "tls.cert_file"},
		{secure, "", "tls.cert_file"},
		{secure, "tls: {cert_file: b.pem, key_file: b.key}", ""},
		{issuer, strings.Replace(issuer, "/keys", "/other", 1), "auth.issuers[0].jwks_url"},
		{issuer, console + "client_id: a}}", "console.oidc"},
		{console + "client_id: a, client_secret: old}}", console + "client_id: a, client_secret: new}}", ""},
		{console + "client_id: a}}", console + "client_id: b}}", "console.oidc.client_id"},
	} {
		if got := strings.Join(loadedIn(t, dir, c.before).NeedsRestart(loadedIn(t, dir, c.after)), " "); got != c.want {
			t.Errorf("from %q to %q: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestASnapshotSeesSettingsAndTheContentOfFiles(t *testing.T) {
	dir := t.TempDir()
	ca := writtenIn(t, dir, "ca.pem", "one")
	target := func(key Secret) Snapshot {
		return SnapshotOf(Target{TLS: ClientTLS{CAFile: ca}, Headers: map[string]Secret{"X-Key": key}, Lookup: &Lookup{}})
	}
	kafka := func() Snapshot { return SnapshotOf(Kafka{TLS: &ClientTLS{CAFile: ca}}) }
	firstTarget, firstKafka := target("old"), kafka()
	if !firstTarget.Equal(target("old")) || !firstKafka.Equal(kafka()) {
		t.Error("a snapshot differs though nothing has changed")
	}
	if firstTarget.Equal(target("new")) {
		t.Error("a new secret was not seen")
	}
	writtenIn(t, dir, "ca.pem", "two")
	if firstTarget.Equal(target("old")) || firstKafka.Equal(kafka()) {
		t.Error("a file's new content was not seen")
	}
}

func TestOnlyOtherIgnoredFieldsChangeAFingerprint(t *testing.T) {
	before := Relay{Targets: map[string]Target{
		"reordered": {IgnoreFields: []string{"a", "b"}}, "moved": {IgnoreFields: []string{"a"}},
		"fewer": {IgnoreFields: []string{"a"}}, "hidden": {}, "gone": {IgnoreFields: []string{"a"}},
	}}
	after := Relay{Targets: map[string]Target{
		"reordered": {IgnoreFields: []string{"b", "a"}}, "moved": {NeverStore: []string{"a"}},
		"fewer": {}, "hidden": {NeverStore: []string{"a"}}, "new": {IgnoreFields: []string{"a"}},
	}}
	if got := before.ChangedFingerprints(after); !slices.Equal(got, []string{"fewer", "hidden"}) {
		t.Errorf("got %v", got)
	}
}
