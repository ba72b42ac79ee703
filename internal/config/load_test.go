package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	fullFile   = "testdata/full.yaml"
	hookSecret = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0"
)

var fullEnv = []string{
	"DB_PASSWORD=hunter2", "S3_SECRET=hunter2", "KAFKA_PASSWORD=hunter2", "SR_PASSWORD=hunter2",
	"BANK_KEY=hunter2", "HOOK_SECRET=" + hookSecret,
}

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waybill.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readString(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustLoad(t *testing.T, src Sources) Config {
	t.Helper()
	c, err := Load(src)
	if err != nil {
		t.Fatalf("refused:\n%v", err)
	}
	return c
}

func loadText(t *testing.T, text string, env ...string) Config {
	t.Helper()
	return mustLoad(t, Sources{File: writeConfig(t, text), Env: env})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestNoFileIsNeeded(t *testing.T) {
	want := Default()
	want.Auth.Local.KeyFile = filepath.Join("waybill-data", "token.key")
	equal(t, "no sources", mustLoad(t, Sources{}), want)
	for _, text := range []string{"", "# nothing\n", "---\n", "events:\n"} {
		equal(t, fmt.Sprintf("file %q", text), loadText(t, text), want)
	}
	equal(t, "local key", want.Auth.Local.Enabled, true)
	equal(t, "max_body", want.Exchange.MaxBody.Bytes(), 200_000_000)
}

func TestEveryKeyIsRead(t *testing.T) {
	c := mustLoad(t, Sources{File: fullFile, Env: fullEnv})
	beside := func(name string) string { return filepath.Join("testdata", name) }
	equal(t, "base_path", c.BasePath, "/message-exchange")
	equal(t, "data", c.Data, beside("state"))
	equal(t, "sftp", *c.SFTP, SFTP{"127.0.0.1:2222", beside("sftp.key"), true})
	equal(t, "database", c.Database, Database{"postgres://hub:hunter2@127.0.0.1/hub", "postgres://hub:hunter2@127.0.0.1:5433/hub", "data", 8})
	equal(t, "s3", *c.Storage.S3, S3{"https://127.0.0.1:9100", "eu-central-2", "in", "out", "hub", "hunter2", "alias/waybill"})
	equal(t, "key_files", c.Encryption.KeyFiles, []string{beside("new.key"), beside("old.key")})
	equal(t, "exchange", c.Exchange, Exchange{[]string{"application/xml", "application/json"}, 50_000_000, 1 << 30, 20, 10, 30 * Day, 400 * Day, false, true})
	equal(t, "sasl", *c.Events.Kafka.SASL, SASL{"PLAIN", "hub", "hunter2"})
	equal(t, "issuer", c.Auth.Issuers[0], Issuer{
		Issuer: "http://127.0.0.1:7100", JWKSURL: "http://127.0.0.1:7100/jwks", Contexts: []string{"B2B"}, Algorithms: []string{"RS512"},
		DefaultContext: "B2B", Audience: []string{"gateway", "console"}, AudienceClaim: "client_id", SubjectClaim: []string{"username", "sub"},
		RolesClaim: []string{"cognito:groups", "scope"}, PartnerClaim: "https://example.com/tenant",
		RoleMap: map[string][]string{"ops": {"wvs_@admin"}, "api.example/Send": {"wvs_@b2bmessagein_#write"}},
	})
	discovered := c.Auth.Issuers[1]
	equal(t, "discover", []any{discovered.Discover, discovered.JWKSURL, discovered.Contexts}, []any{true, "", []string{"USER", "SYS", "B2B"}})
	equal(t, "console", *c.Console.OIDC, ConsoleOIDC{
		"http://127.0.0.1:7100", "console", "hunter2", "https://127.0.0.1/message-exchange/console/oidc/callback", []string{"groups"}, Duration(8 * time.Hour),
	})
	equal(t, "scopes", c.Console.OIDC.AllScopes(), []string{"openid", "groups"})
	bank := c.Relay.Targets["bank"]
	equal(t, "tls", bank.TLS, ClientTLS{beside("ca.pem"), beside("client.pem"), beside("client.key")})
	equal(t, "not_executed", bank.NotExecuted, Match{{Status: []int{401, 429}}, {Codes: []string{"S001", "0051"}}})
	equal(t, "unknown", bank.Unknown, Match{{Codes: []string{"T999"}}})
	equal(t, "found", bank.Lookup.Found, Match{{Status: []int{200}, Codes: []string{"0000"}}})
	cards := c.Relay.Targets["cards"]
	equal(t, "url", cards.URLs, []string{"https://127.0.0.1:9001", "https://127.0.0.1:9002"})
	equal(t, "oauth2", *cards.OAuth2, OAuth2{"https://127.0.0.1:9003/token", "hub", "hunter2", []string{"payments"}, map[string]string{"audience": "cards"}})
	equal(t, "the lookup's code_field", cards.Lookup.CodeFields, []string{"fault.code", "result.code"})
	equal(t, "reversal.after", []any{cards.Reversal.After, cards.Reversal.Automatic}, []any{Duration(10 * time.Minute), true})

	r := newReport()
	decode[Config](readFile(fullFile, r), parseEnviron(fullEnv), r)
	concrete := strings.NewReplacer("[]", "[0]", "targets.NAME", "targets.bank", "headers.NAME", "headers.X-Api-Key", "role_map.NAME", "role_map.ops",
		"parameters.NAME", "parameters.audience", "index_fields.NAME", "index_fields.account")
	for _, key := range allKeys(reflect.TypeFor[Config](), "") {
		// Some of a target's keys exclude each other, so there are two.
		if key = concrete.Replace(key); !r.given.has(key) && !r.given.has(strings.Replace(key, "targets.bank", "targets.cards", 1)) {
			t.Errorf("%s lacks %s", fullFile, key)
		}
	}
}

func TestPartsGetTheirDefaults(t *testing.T) {
	c := loadText(t, `
storage: {s3: {region: eu-west-1, partner_bucket: in, internal_bucket: out}}
exchange: {max_body: 5GB, max_uploads: 4}
scan: {sqs: {queue_url: "http://127.0.0.1/q"}}
events:
  kafka: {brokers: "127.0.0.1:9092", received_topic: a, schema_registry_url: "http://127.0.0.1", tls: {}}
  webhooks: {url: "http://127.0.0.1/hook", secret: `+hookSecret+`}
auth: {system: wvs, issuers: [{issuer: "https://127.0.0.1/realms/a"}]}
relay:
  targets:
    bank: {url: "http://127.0.0.1", code_field: code, lookup: {url: "http://127.0.0.1/{guid}", absent: {codes: N}}}
    post: {url: "http://127.0.0.1", lookup: {url: "http://127.0.0.1/q", body: "{guid}", absent: {status: 404}}}
routes: [{message_type: Transfer, partners: "*", target: bank}]`)

	second := Duration(time.Second)
	equal(t, "target", c.Relay.Targets["bank"], Target{
		Name: "bank", URLs: []string{"http://127.0.0.1"}, InProgress: "refuse", Errors: "problem", GUIDHeader: "Idempotency-Key", Timeout: 3 * second, MaxProcessing: 30 * second,
		MaxAttempts: 5, MaxConcurrent: 256, IdleTimeout: 4 * second, CodeFields: []string{"code"}, KeepRequest: true,
		Lookup: &Lookup{
			URL: "http://127.0.0.1/{guid}", Method: "GET", CodeFields: []string{"code"}, Every: 5 * second, MaxPerSecond: 200,
			Found: Match{{Status: []int{200}}}, Absent: Match{{Codes: []string{"N"}}},
		},
	})
	equal(t, "method with a body", c.Relay.Targets["post"].Lookup.Method, "POST")
	equal(t, "route", c.Routes[0], Route{"Transfer", "Transfer", []string{"*"}, "bank", "/", "TransferResult", "results", false})
	equal(t, "sqs", *c.Scan.SQS, SQS{QueueURL: "http://127.0.0.1/q", Region: "eu-west-1", MaxReceives: 10})
	kafka := c.Events.Kafka
	equal(t, "kafka", []string{kafka.Name, kafka.System, kafka.Service}, []string{"kafka", "wvs", "waybill"})
	equal(t, "kafka over TLS", kafka.TLS, &ClientTLS{})
	equal(t, "webhook name", c.Events.Webhooks[0].Name, "http://127.0.0.1/hook")
	equal(t, "jwks_url", c.Auth.Issuers[0].JWKSURL, "https://127.0.0.1/realms/a/protocol/openid-connect/certs")
	equal(t, "contexts", c.Auth.Issuers[0].Contexts, []string{"USER", "SYS"})
	equal(t, "local key beside issuers", c.Auth.Local.Enabled, false)
	equal(t, "spool_quota", c.Exchange.SpoolQuota, 5e9)
	equal(t, "max_uploads_per_partner", c.Exchange.MaxUploadsPerPartner, 4)
}

func TestScanTellsOffFromForgotten(t *testing.T) {
	for text, want := range map[string][2]bool{
		"":                       {false, false},
		"scan: {enabled: false}": {false, true},
		"scan:":                  {false, false},
		"scan: {}":               {false, false},
		"scan: {max_wait: 2h}":   {false, false},
		"scan: {clamd: {address: '127.0.0.1:1'}}":              {true, true},
		"scan: {enabled: NO, clamd: {address: '127.0.0.1:1'}}": {false, true},
	} {
		scan := loadText(t, text).Scan
		equal(t, text, [2]bool{scan.Enabled, scan.Configured()}, want)
		equal(t, text+" opens the gate", scan.SwitchedOff(), want == [2]bool{false, true})
		equal(t, text+" draws a warning", len(loadText(t, text).Warnings) > 0, text != "" && !scan.Configured())
	}
}

func TestClamdAddressIsHostOrSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "clamd.sock")
	for given, want := range map[string][2]string{
		"127.0.0.1:3310":       {"tcp", "127.0.0.1:3310"},
		"tcp://127.0.0.1:3310": {"tcp", "127.0.0.1:3310"},
		socket:                 {"unix", socket},
		"unix://" + socket:     {"unix", socket},
	} {
		clamd := loadText(t, "scan: {clamd: {address: '"+given+"'}}").Scan.Clamd
		equal(t, given, [2]string{clamd.Network(), clamd.Address}, want)
	}
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	file := writeConfig(t, `
listen: 127.0.0.1:1
data: from-file
log: {level: "${NOT_SET}", format: json}
events:
  webhooks: [{url: "http://127.0.0.1/a"}]
relay:
  targets:
    core-bank: {url: "http://127.0.0.1:1", timeout: 1s, max_attempts: 2, headers: {X-Api-Key: old}}`)
	c := mustLoad(t, Sources{
		Listen:  "127.0.0.1:3",
		Targets: []string{"core-bank=http://127.0.0.1:3", "new_one = http://127.0.0.1:4"},
		Env: []string{
			"WAYBILL_CONFIG=" + file,
			"WAYBILL_LISTEN=127.0.0.1:2", "WAYBILL_DATA=from-variable", "WAYBILL_LOG_LEVEL=Warn\r", "WAYBILL_LOG_FORMAT=",
			"WAYBILL_EXCHANGE_MEDIA_TYPES=text/xml, application/json",
			"WAYBILL_SCAN_CLAMD_ADDRESS=127.0.0.1:3310",
			"WAYBILL_EVENTS_WEBHOOKS_0_SECRET=" + hookSecret,
			"WAYBILL_AUTH_ISSUERS_0_ISSUER=http://127.0.0.1:5",
			"WAYBILL_RELAY_TARGETS_CORE_BANK_URL=http://127.0.0.1:2", "WAYBILL_RELAY_TARGETS_CORE_BANK_TIMEOUT=2s",
			"WAYBILL_RELAY_TARGETS_CORE_BANK_HEADERS_X_API_KEY=${new}",
			"WAYBILL_RELAY_TARGETS_NEW_ONE_PASS_READS=true", "WAYBILL_RELAY_TARGETS_CARDS_URL=http://127.0.0.1:6",
		},
	})
	equal(t, "listen", c.Listen, "127.0.0.1:3")
	equal(t, "key_file", c.Auth.Local.KeyFile, filepath.Join("from-variable", "token.key"))
	equal(t, "log", c.Log, Log{Level: "warn", Format: "json"})
	equal(t, "media_types", c.Exchange.MediaTypes, []string{"text/xml", "application/json"})
	equal(t, "scan", c.Scan.Enabled, true)
	equal(t, "webhooks", c.Events.Webhooks, []Webhook{{"http://127.0.0.1/a", "http://127.0.0.1/a", []Secret{hookSecret}, nil}})
	equal(t, "issuers", c.Auth.Issuers, []Issuer{NewIssuer("http://127.0.0.1:5")})

	core, added := NewTarget("core-bank", "http://127.0.0.1:3"), NewTarget("new_one", "http://127.0.0.1:4")
	core.Timeout, core.MaxAttempts, core.Headers = Duration(2*time.Second), 2, map[string]Secret{"X-Api-Key": "${new}"}
	added.ReadThrough = true
	equal(t, "targets", c.Relay.Targets, map[string]Target{"core-bank": core, "new_one": added, "cards": NewTarget("cards", "http://127.0.0.1:6")})
}

func TestEveryKeyHasAVariable(t *testing.T) {
	isMatch := regexp.MustCompile(`(approved|not_executed|unknown|pending|found|absent|confirmed)$`)
	for _, key := range allKeys(reflect.TypeFor[Config](), "") {
		want := strings.Split(strings.ToLower(strings.ReplaceAll(key, "[]", ".0")), ".")
		path, _ := pathOf(variableName(strings.Join(want, ".")), configType, &node{})
		var got []string
		for _, step := range path {
			got = append(got, step.name)
		}
		if !isMatch.MatchString(key) && !slices.Equal(got, want) {
			t.Errorf("the variable for %s sets %v", key, got)
		}
	}
}

func TestOtherVariablesAreLeftAlone(t *testing.T) {
	c := loadText(t, "auth: {audience: '${WAYBILL_MINE}'}",
		"WAYBILL_MINE=mine", "WAYBILL_URL=x", "WAYBILL_TOKEN=x", "WAYBILL_TEST_SEED=1", "LISTEN=x",
		"WAYBILL_SERVICE_HOST=127.0.0.1", "WAYBILL_SERVICE_PORT_HTTP=80", "WAYBILL_PORT=tcp://127.0.0.1:80", "WAYBILL_DB_PORT_5432_TCP_ADDR=127.0.0.1")
	equal(t, "audience", c.Auth.Audience, "mine")
}

func TestAliasesAndMergeKeysShareSettings(t *testing.T) {
	targets := loadText(t, `
relay:
  targets:
    a: &common {url: "http://127.0.0.1:1", max_attempts: 2}
    b: {url: "http://127.0.0.1:2", <<: *common}
    c: *common`, "WAYBILL_RELAY_TARGETS_C_MAX_ATTEMPTS=9").Relay.Targets
	equal(t, "url", targets["b"].URLs[0], "http://127.0.0.1:2")
	equal(t, "max_attempts", []int{targets["a"].MaxAttempts, targets["b"].MaxAttempts, targets["c"].MaxAttempts}, []int{2, 2, 9})
}

func TestFileIsReadAsEditorsSaveIt(t *testing.T) {
	clean := readString(t, fullFile)
	path := writeConfig(t, clean)
	want := mustLoad(t, Sources{File: path, Env: fullEnv})
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n"),
		"document markers": "---\n" + clean + "---\n",
		"case and spaces":  strings.NewReplacer("50MB", "50 mb", "30d", "30 D", "debug", `" DEBUG "`, "false", "False").Replace(clean),
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		equal(t, name, mustLoad(t, Sources{File: path, Env: fullEnv}), want)
	}
}

func TestSecretsNeverShow(t *testing.T) {
	c := mustLoad(t, Sources{File: fullFile, Env: fullEnv})
	var out bytes.Buffer
	for _, part := range []any{c, c.Database.URL, c.Storage.S3, c.Events.Kafka, c.Events.Kafka.SASL, c.Console.OIDC} {
		fmt.Fprintf(&out, "%v %+v %#v %s %q %d\n", part, part, part, part, part, part)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "part", part)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "part", part)
		if err := json.NewEncoder(&out).Encode(part); err != nil {
			t.Fatal(err)
		}
	}
	_, err := Load(Sources{File: writeConfig(t, `
database: {url: "mysql://u:hunter2@127.0.0.1"}
events: {webhooks: [{url: "http://u:hunter2@127.0.0.1", secret: hunter2}]}
relay: {targets: {a: {url: "u:hunter2@127.0.0.1", headers: {X-Key: "hunter2\n."}}}}`)})
	if err == nil {
		t.Fatal("accepted")
	}
	if text := out.String() + err.Error(); strings.Contains(text, "hunter2") || strings.Contains(text, hookSecret) {
		t.Errorf("a secret shows: %q", regexp.MustCompile(`.{0,60}(hunter2|whsec_\w)`).FindAllString(text, -1))
	}
}

func TestDefaultsComeFromTags(t *testing.T) {
	type part struct {
		Wait Duration `yaml:"wait" default:"2d"`
	}
	type section struct {
		Modes    []string `yaml:"modes" default:"a,b" oneof:"A B"`
		Limit    Size     `yaml:"limit" default:"1KiB"`
		Always   part     `yaml:"always"`
		Optional *part    `yaml:"optional"`
	}
	equal(t, "defaults", withDefaults[section](), section{[]string{"A", "B"}, KiB, part{2 * Day}, nil})
}

func TestAWrongDefaultDoesNotPassAsZero(t *testing.T) {
	type section struct {
		Wait Duration `yaml:"wait" default:"soon"`
	}
	r := newReport()
	decode[section](&node{}, nil, r)
	if got := fmt.Sprint(r.err()); !strings.Contains(got, `wait: "soon" is not a duration`) {
		t.Errorf("got %s", got)
	}
}

func TestVariablesAddToAListOfSections(t *testing.T) {
	c := loadText(t, "auth: {issuers: {issuer: 'http://127.0.0.1:1'}}", // one item, without brackets
		"WAYBILL_AUTH_ISSUERS_0_CONTEXTS=b2b", "WAYBILL_AUTH_ISSUERS_1_ISSUER=http://127.0.0.1:2")
	first := NewIssuer("http://127.0.0.1:1")
	first.Contexts = []string{"B2B"}
	equal(t, "issuers", c.Auth.Issuers, []Issuer{first, NewIssuer("http://127.0.0.1:2")})

	gap := problemsOf(t, Sources{Env: []string{"WAYBILL_AUTH_ISSUERS_1_ISSUER=http://127.0.0.1:2"}})
	equal(t, "a gap", gap.Error(), "WAYBILL_AUTH_ISSUERS_1_ISSUER: auth.issuers[0].issuer: is required")
}
