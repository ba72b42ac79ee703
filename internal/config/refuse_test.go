package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func problemsOf(t *testing.T, src Sources) Problems {
	t.Helper()
	_, err := Load(src)
	problems, ok := errors.AsType[Problems](err)
	if !ok {
		t.Fatalf("got %v, want problems", err)
	}
	return problems
}

func TestWhatCannotWorkIsRefusedWithItsLine(t *testing.T) {
	const (
		bank   = "relay:\n  targets:\n    bank:\n      url: http://127.0.0.1:9000\n"
		in     = bank + "      " // line 5
		at     = "relay.targets.bank."
		lookup = in + "lookup:\n        url: http://127.0.0.1:9000/{guid}\n        " // line 7
		routes = bank + "routes:\n  - "                                              // line 6
		route  = "{message_type: T, partners: [acme], target: bank"
		hook   = "{url: 'http://127.0.0.1', secret: " + hookSecret + "}"
		kafka  = "events:\n  kafka:\n    received_topic: a\n    schema_registry_url: http://127.0.0.1\n    "
		broker = kafka + "brokers: 127.0.0.1:9092\n    " // line 6
		s3     = "storage:\n  s3:\n    partner_bucket: in\n    "
	)
	for _, c := range []struct {
		text         string
		line         int
		key, message string
	}{
		{"log: {level: info}\nlisen: x", 2, "lisen", `"listen"`},
		{"Listen: x", 1, "Listen", `"listen"`},
		{in + "maxProcessing: 1s", 5, at + "maxProcessing", `"max_processing"`},
		{"data: a\n\ndata: b", 3, "data", "the first is on line 1"},
		{"data: a\n---\ndata: b", 3, "", "second document"},
		{"- a", 1, "", "expected keys"},
		{"scan: true", 1, "scan", "expected keys"},
		{"data: [a]", 1, "data", "single value"},
		{"data: !secret", 1, "data", "tags"},
		{"? [a]\n: b", 1, "", "plain name"},
		{"log: {<<: a}", 1, "log", "alias"},
		{"log:\n\tlevel: info", 2, "", "not tabs"},
		{"data: a\nlog: {level: ${LEVEL}}", 2, "", "quotes"},
		{"data: a\nlog: {level: a{request.b}}", 2, "", "quotes"},
		{"data:\u00a0a\nlisten: b", 1, "", "non-breaking"},
		{"```yaml\ndata: a\n```", 1, "", "Markdown"},
		{"data: a\n# caf\xe9", 2, "", "UTF-8"},
		{"data: a\nlisten: ${NOT_SET}", 2, "listen", "no value for NOT_SET"},
		{"database:\n  url: ${EMPTY}\n  schema: data", 2, "database.url", "no value for EMPTY"},
		{"data: ${A:-b}", 1, "data", "${NAME}"},

		{"listen: 8080", 1, "listen", "HOST:PORT"},
		{"listen: 127.0.0.1:80800", 1, "listen", "HOST:PORT"},
		{"tls: {cert_file: a}", 1, "tls.key_file", "required with cert_file"},
		{"base_path: /a/../b", 1, "base_path", "write a path"},
		{"base_path: /{id}", 1, "base_path", "write a path"},
		{"log: {level: loud}", 1, "log.level", "debug, info, warn, error"},
		{"tracing: {sample_ratio: NaN}", 1, "tracing.sample_ratio", "0 to 1"},
		{"tracing: {endpoint: '127.0.0.1:4318'}", 1, "tracing.endpoint", "http://"},
		{"database: {url: 'jdbc:postgresql://127.0.0.1/a'}", 1, "database.url", "postgres://"},
		{"database: {replica_url: 'postgres://127.0.0.1/a'}", 1, "database.replica_url", "database.url"},
		{"database: {schema: data}", 1, "database.schema", "database.url"},
		{"database: {url: 'postgres://127.0.0.1/a', schema: 'a;b'}", 1, "database.schema", "letters"},
		{"database: {max_connections: 0}", 1, "database.max_connections", "from 1"},
		{s3, 2, "storage.s3.internal_bucket", "required"},
		{s3 + "internal_bucket: in", 4, "storage.s3.internal_bucket", "differ"},
		{s3 + "internal_bucket: s3://out", 4, "storage.s3.internal_bucket", "name of a bucket"},
		{s3 + "internal_bucket: out\n    secret_key: a", 2, "storage.s3.access_key", "required with"},
		{"exchange: {media_types: [xml]}", 1, "exchange.media_types[0]", "media type"},
		{"exchange: {media_types: ['*/*']}", 1, "exchange.media_types[0]", "media type"},
		{"exchange: {max_body: 0}", 1, "exchange.max_body", "above zero"},
		{"exchange: {spool_quota: 1MB}", 1, "exchange.spool_quota", "200MB"},
		{"exchange: {max_uploads_per_partner: 300}", 1, "exchange.max_uploads_per_partner", "256"},
		{"exchange: {retention: 36h}", 1, "exchange.retention", "whole days"},
		{"exchange: {housekeeping: maybe}", 1, "exchange.housekeeping", "true nor false"},
		{"scan:\n  enabled:", 2, "scan.enabled", "no value"},
		{"scan:\n  enabled: true", 2, "scan.enabled", "scan.clamd"},
		{"scan:\n  clamd:", 2, "scan.clamd.address", "required"},
		{"scan:\n  clamd: {address: localhost}", 2, "scan.clamd.address", "HOST:PORT"},
		{"scan:\n  clamd: {address: 'http://127.0.0.1:3310'}", 2, "scan.clamd.address", "HOST:PORT"},
		{"scan:\n  sqs: {queue_url: 'http://127.0.0.1/q'}", 2, "scan.sqs", "storage.s3"},

		{kafka, 2, "events.kafka.brokers", "required"},
		{kafka + "brokers: [localhost]", 5, "events.kafka.brokers[0]", "HOST:PORT"},
		{broker + "sent_topic: a b", 6, "events.kafka.sent_topic", "not a topic"},
		{broker + "sasl: {username: u}", 6, "events.kafka.sasl.password", "required"},
		{"events:\n  webhooks:\n  - {url: 'http://127.0.0.1', secret: c2VjcmV0}", 3, "events.webhooks[0].secret", "whsec_"},
		{"events:\n  webhooks:\n  - {url: 'http://127.0.0.1', secret: whsec_-}", 3, "events.webhooks[0].secret", "base64"},
		{"events:\n  webhooks:\n  - " + strings.Replace(hook, "{", "{types: [], ", 1), 3, "events.webhooks[0].types", "empty"},
		{"events:\n  webhooks:\n  - " + strings.Replace(hook, "{", "{types: [done], ", 1), 3, "events.webhooks[0].types[0]", "transaction.done"},
		{"events:\n  webhooks:\n  - " + hook + "\n  - " + hook, 4, "events.webhooks[1].name", "same name"},

		{"auth: {local: {enabled: false}}", 1, "auth.local.enabled", "no token"},
		{"auth: {system: my_system}", 1, "auth.system", "no role"},
		{"auth: {issuers: [{issuer: login}]}", 1, "auth.issuers[0].issuer", "http://"},
		{"auth: {issuers: [{issuer: 'waybill:local'}]}", 1, "auth.issuers[0].issuer", "own tokens"},
		{"auth: {issuers: [{issuer: 'http://127.0.0.1'}, {issuer: 'http://127.0.0.1'}]}", 1, "auth.issuers[1].issuer", "twice"},
		{"auth: {issuers: [{issuer: 'http://127.0.0.1', contexts: []}]}", 1, "auth.issuers[0].contexts", "empty"},
		{"auth: {issuers: [{issuer: 'http://127.0.0.1', algorithms: HS256}]}", 1, "auth.issuers[0].algorithms[0]", "not one of"},

		{"relay: {max_answer: 1GB}", 1, "relay.max_answer", "at most"},
		{"relay:\n  targets:\n    bank:", 3, at + "url", "required"},
		{"relay: {targets: {a/b: {url: 'http://127.0.0.1'}}}", 1, "relay.targets.a/b", "name"},
		{"relay: {targets: {bank: {url: 'ftp://127.0.0.1'}}}", 1, at + "url", "http://"},
		{"relay: {targets: {bank: {url: 'http://127.0.0.1:0'}}}", 1, at + "url", "port"},
		{"relay: {targets: {bank: {url: 'http://127.0.0.1/?a=b'}}}", 1, at + "url", "query"},
		{"relay: {targets: {bank: {url: 'http://127.0.0.1/#a'}}}", 1, at + "url", "fragment"},
		{in + "tls: {ca_file: ca.pem}", 5, at + "tls", "https://"},
		{in + "timeout: 3", 5, at + "timeout", "unit"},
		{in + "timeout: 0s", 5, at + "timeout", "above zero"},
		{in + "max_processing: -1s", 5, at + "max_processing", "not a duration"},
		{in + "max_processing: 100000d", 5, at + "max_processing", "at most"},
		{in + "callers: []", 5, at + "callers", "empty"},
		{in + "callers: ['']", 5, at + "callers[0]", "empty"},
		{in + "callers: ['*']", 5, at + "callers", "wildcard"},
		{in + "headers: {X Key: a}", 5, at + "headers.X Key", "name of a header"},
		{in + "headers: {transfer-encoding: chunked}", 5, at + "headers.transfer-encoding", "connection"},
		{in + "headers: {X-Key: a, x-key: b}", 5, at + "headers.x-key", "same header as X-Key"},
		{in + "headers: {idempotency-key: a}", 5, at + "headers.idempotency-key", "guid_header"},
		{in + `headers: {X-Key: "a\r\nX-Other: b"}`, 5, at + "headers.X-Key", "line breaks"},
		{in + "guid_header: Connection", 5, at + "guid_header", "connection"},
		{in + "guid_field: a..b", 5, at + "guid_field", ""},
		{in + "ignore_fields: [a, b.]", 5, at + "ignore_fields[1]", ""},
		{in + "not_executed: {}", 5, at + "not_executed[0]", "a rule needs"},
		{in + "not_executed: {codes: [S001]}", 5, at + "not_executed[0].codes", "code_field"},
		{in + "not_executed: {status: 503, codes: []}", 5, at + "not_executed[0].codes", "empty"},
		{in + "not_executed: {status: [200, 429]}", 5, at + "not_executed", "sent again"},
		{in + "unknown: {status: 5xx}", 5, at + "unknown[0].status[0]", "number"},
		{in + "unknown: {status: 600}", 5, at + "unknown[0].status[0]", "HTTP status"},
		{lookup, 5, at + "lookup.absent", "required"},
		{lookup + "absent: []", 7, at + "lookup.absent", "required"},
		{lookup + "absent: {status: 404, body_contains: ''}", 7, at + "lookup.absent[0].body_contains", "empty"},
		{lookup + "absent: {status: 200}", 7, at + "lookup.absent", "count as absent"},
		{lookup + "absent: {codes: N}", 7, at + "lookup.absent[0].codes", "code_field"},
		{lookup + "found: []\n        absent: {status: 404}", 7, at + "lookup.found", "empty"},
		{lookup + "method: get\n        body: a\n        absent: {status: 404}", 7, at + "lookup.method", "POST"},
		{in + "lookup: {url: 'http://127.0.0.1/{GUID}', absent: {status: 404}}", 5, at + "lookup.url", "{guid}"},

		{routes + "{message_type: T, partners: [acme], target: bnak}", 6, "routes[0].target", `"bank"`},
		{"routes: [" + route + "}]", 1, "routes[0].target", `no "bank"`},
		{routes + "{message_type: T, target: bank}", 6, "routes[0].partners", "required"},
		{routes + route + ", path: /a/%2e%2e/b}", 6, "routes[0].path", "below"},
		{routes + route + ", path: 'http://127.0.0.1/a'}", 6, "routes[0].path", "below"},
		{routes + route + `, reply_type: "a\0b"}`, 6, "routes[0].reply_type", "control"},
		{routes + route + "}\n  - " + route + ", name: b}", 7, "routes[1]", "overlaps routes[0]"},
		{routes + route + "}\n  - {name: b, message_type: T, partners: '*', target: bank}", 7, "routes[1]", "overlaps routes[0]"},
		{routes + route + "}\n  - {message_type: T, partners: other, target: bank}", 7, "routes[1].name", "same name"},
	} {
		file := writeConfig(t, c.text)
		got := problemsOf(t, Sources{File: file, Env: []string{"EMPTY="}})
		if p := got[0]; len(got) != 1 || p.Source != file || p.Line != c.line || p.Key != c.key || !strings.Contains(p.Message, c.message) {
			t.Errorf("%s\n got %v\nwant line %d, key %q and %q", c.text, got, c.line, c.key, c.message)
		}
	}
}

func TestAllProblemsAreReportedAtOnceInOrder(t *testing.T) {
	file := writeConfig(t, "scan: {enabled: true}\nlog: {\"level\\e\": info}\nexchange: {max_body: big}\n")
	equal(t, "error", strings.ReplaceAll(problemsOf(t, Sources{File: file}).Error(), file, "F"),
		"F:1: scan.enabled: no verdict would ever come: set scan.clamd or scan.sqs\n"+
			"F:2: log.level\ufffd: unknown key; the nearest known one is \"level\"\n"+
			`F:3: exchange.max_body: "big" is not a size: write a whole number of bytes, such as 4096, 200MB or 1MiB`)
}

func TestVariablesAndFlagsAreNamedWhenRefused(t *testing.T) {
	for want, src := range map[string]Sources{
		"WAYBILL_DATABSE_URL: unknown variable; the nearest known one is WAYBILL_DATABASE_URL": {Env: []string{"WAYBILL_DATABSE_URL=x"}},
		"WAYBILL_PORT: unknown variable":                                {Env: []string{"WAYBILL_PORT=8080"}},
		"WAYBILL_SCAN: unknown variable":                                {Env: []string{"WAYBILL_SCAN=true"}},
		"WAYBILL_SCAN_MAX_WAIT: scan.max_wait: ":                        {Env: []string{"WAYBILL_SCAN_MAX_WAIT=soon"}},
		"WAYBILL_RELAY_TARGETS_A_TIMEOUT: relay.targets.a.url: is requ": {Env: []string{"WAYBILL_RELAY_TARGETS_A_TIMEOUT=1s"}},
		"--listen: listen: ":                                            {Listen: "nowhere"},
		"--target: write NAME=URL":                                      {Targets: []string{"http://127.0.0.1/?a=b"}},
		`--target: "a" is given twice`:                                  {Targets: []string{"a=http://127.0.0.1:1", "a=http://127.0.0.1:2"}},
		"--target: relay.targets.a.url: ":                               {Targets: []string{"a=127.0.0.1:1"}},
		"absent.yaml: cannot read the configuration":                    {File: filepath.Join(t.TempDir(), "absent.yaml")},
	} {
		if got := problemsOf(t, src).Error(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFileSizeAliasesAndTheReportAreBounded(t *testing.T) {
	var doubling, unknown strings.Builder
	doubling.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 200; i++ {
		fmt.Fprintf(&unknown, "key%d: 1\n", i)
		if i < 10 {
			fmt.Fprintf(&doubling, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		}
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat("#", int(MiB)+1), "larger than 1MiB"},
		{doubling.String(), "aliases written out"},
		{"log: &self {<<: *self}", "nested deeper"},
		{"data: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested deeper"},
		{unknown.String(), "\nand 149 more"},
	} {
		if got := problemsOf(t, Sources{File: writeConfig(t, c.text)}).Error(); !strings.Contains(got, c.want) {
			t.Errorf("got %.200q, want %q", got, c.want)
		}
	}
}
