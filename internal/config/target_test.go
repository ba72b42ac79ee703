package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// These are lines of a target.
const (
	lookupByGUID = "lookup: {url: 'http://127.0.0.1/{guid}', absent: {status: 404}}"
	lookupFound  = "lookup: {url: 'http://127.0.0.1/{guid}', absent: {status: 404}, found: {status: 200}}"
	withOAuth2   = "oauth2: {token_url: 'http://127.0.0.1/token', client_id: hub, client_secret: s}"
	passesToken  = "pass_headers: [X-User-Token]"
	hidesCard    = "never_store: [card]"
	routeToBank  = "\nroutes: [{message_type: T, partners: [acme], target: bank}]"
)

func lookupWith(keys string) string { return strings.TrimSuffix(lookupByGUID, "}") + ", " + keys + "}" }

func reversalWith(keys string) string {
	return "reversal: {url: 'http://127.0.0.1/{guid}', confirmed: {status: 200}, " + keys + "}"
}

func signing(text string) string { return "sign: {secret: s, header: X-Sig, text: '" + text + "'}" }

// bankWith returns a file whose target has lines, which " | " parts. The first is line 4.
func bankWith(lines string) string {
	if !strings.HasPrefix(lines, "url:") {
		lines = strings.Replace(lines+"\n", "\n", " | url: http://127.0.0.1\n", 1)
	}
	return "relay:\n  targets:\n    bank:\n      " + strings.ReplaceAll(lines, " | ", "\n      ")
}

func numbered(format string, count int) string {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf(format, i+1))
	}
	return strings.Join(items, ", ")
}

// finding is about the first of its lines.
type finding struct{ lines, key, message string }

func (f finding) require(t *testing.T, got []Problem) {
	t.Helper()
	key, line := "relay.targets.bank."+f.key, 4
	if strings.HasPrefix(f.key, "routes") {
		key, line = f.key, strings.Count(strings.TrimSpace(bankWith(f.lines)), "\n")+1
	}
	if len(got) != 1 || got[0].Line != line || got[0].Key != key || !strings.Contains(got[0].Message, f.message) {
		t.Errorf("%s\n got %v\nwant line %d, key %q and %q", f.lines, Problems(got), line, key, f.message)
	}
}

func requireRefusals(t *testing.T, findings []finding) {
	t.Helper()
	for _, f := range findings {
		_, err := Load(Sources{File: writeConfig(t, bankWith(f.lines))})
		problems, _ := errors.AsType[Problems](err)
		f.require(t, problems)
	}
}

func TestATemplateNamesOnlyWhatIsThere(t *testing.T) {
	requireRefusals(t, []finding{
		{"guid_from: '{request.id}{nonce}'", "guid_from", "{nonce} would be sent as that text"},
		{signing("{body}{ guid }"), "sign.text", "{ guid } would be sent as that text"},
		{signing("{body}{sha256}"), "sign.text", "{sha256} would be sent as that text"},
		{reversalWith(`body: '{"a": "{requests.items.0}"}'`), "reversal.body", "{requests.items.0} would be sent as that text"},
		{"headers: {X-A: '{nonce}'} | mount: /v1", "headers.X-A", "{nonce} would be sent as that text"},
		{"headers: {X-A: '{nonce}'} | code_field: [a]", "headers.X-A", "no placeholder"},
		{"headers: {X-A: '{nonce}'} | index_fields: {a: b}", "headers.X-A", "no placeholder"},
		{"headers: {X-A: '{timestamp:iso}', X-B: '{path}'}", "headers.X-A", "no placeholder"},
		{"url: http://127.0.0.1/{guid} | mount: /v1", "url", "no template"},
		{"oauth2: {token_url: 'http://127.0.0.1/{caller}', client_id: hub, client_secret: s}", "oauth2.token_url", "no template"},
		{"headers: {X-A: '{request.a..b}'}", "headers.X-A", "empty step"},
		{"headers: {X-A: '{header.a b}'}", "headers.X-A", "name of a header"},
		{"headers: {X-A: ''}", "headers.X-A", "needs a value"},
		{"headers: {X-A: '{answer.id}'}", "headers.X-A", "only in lookup.pending_url"},
		{lookupWith("body: 'a={answer.id}'"), "lookup.body", "only in lookup.pending_url"},
		{reversalWith("headers: {X-A: '{answer.id}'}"), "reversal.headers.X-A", "only in lookup.pending_url"},
		{"headers: {X-A: '{item.id}'}", "headers.X-A", "batch"},
		{lookupWith("answer_template: '[{parent.id}]'"), "lookup.answer_template", "batch"},
		{"headers: {X-A: '{header.idempotency-key}'}", "headers.X-A", "write {guid}"},
		{"headers: {X-A: '{header.X-Auth-Token}'}", "headers.X-A", "unless it is in pass_headers"},
		{"headers: {X-A: '{header.X_Forwarded_For}'}", "headers.X-A", "does not keep"},

		{"guid_from: '{guid}'", "guid_from", "what guid_from builds"},
		{"guid_from: '{request.id}-{timestamp}'", "guid_from", "differ on a retry"},
		{"guid_from: '{request.id}-{partner}'", "guid_from", "routed message"},
		{"guid_from: '{caller}:{method}'", "guid_from", "tells requests apart"},
		{"guid_from: '{caller} {request.id}'", "guid_from", "no spaces"},
		{"guid_from: '{request.id}' | guid_field: id", "guid_from", "guid_field"},
		{"guid_from: '{header.authorization}'", "guid_from", "must not be stored"},
		{"guid_from: '{header.X-User-Token}' | " + passesToken, "guid_from", "must not be stored"},
		{"guid_from: '{header.Host}'", "guid_from", "connection"},
		{"guid_from: '{request.card.pan}' | " + hidesCard, "guid_from", "never_store"},
		{"guid_from: '{header.content-digest}' | " + hidesCard, "guid_from", "never_store"},
		{lookupWith("headers: {X-A: '{header.Digest}'}") + " | " + hidesCard, "lookup.headers.X-A", "never_store"},
		{"guid_from: '{body}' | " + hidesCard, "guid_from", "never_store"},
		{"guid_from: '{request.sentAt}' | ignore_fields: [sentAt]", "guid_from", "ignore_fields"},

		{lookupWith("headers: {X-A: '{header.x-user-token}'}") + " | " + passesToken, "lookup.headers.X-A", "pass_headers"},
		{lookupWith("answer_template: '[{request.card}]'") + " | " + hidesCard, "lookup.answer_template", "never_store"},
		{reversalWith("body: 'pan={request.card.pan}'") + " | " + hidesCard, "reversal.body", "never_store"},
		{reversalWith("body: '{body}'") + " | " + hidesCard, "reversal.body", "never_store"},
		{"headers: {X-A: '{header.X-User-Token}'} | " + passesToken + " | " + lookupByGUID, "headers.X-A", "give lookup.headers its own X-A"},
		{"headers: {X-A: '{request.card.pan}'} | " + hidesCard + " | " + reversalWith("body: a"), "headers.X-A", "give reversal.headers its own X-A"},
		{signing("{guid}{request.card.pan}") + " | " + hidesCard + " | " + lookupByGUID, "sign.text", "each lookup is signed too"},
		{signing("{header.X-User-Token}") + " | " + passesToken + " | " + reversalWith("body: a"), "sign.text", "each reversal is signed too"},
		{signing("{header.X-Ref}") + " | headers: {X-Ref: '{guid}'} | " + lookupByGUID, "sign.text", "is sent without {header.X-Ref}"},
		{signing("{header.Content-Type}") + " | " + lookupByGUID, "sign.text", "is sent without"},
		{signing("{header.X-Sig}"), "sign.text", "the signature itself"},
		{signing("{header.Authorization}"), "sign.text", "unless it is in pass_headers"},

		{reversalWith(`body: '{"a": "{guid}",}'`), "reversal.body", "well-formed JSON"},
		{reversalWith(`body: '{a: "{guid}"}'`), "reversal.body", "well-formed JSON"},
		{lookupWith("answer_template: '<s:a>{answer.b}</s:a>'"), "lookup.answer_template", "well-formed XML"},
		{lookupWith("body: '<a>{guid}' ") + " | errors: soap11", "lookup.body", "well-formed XML"},
		{"lookup: {url: 'http://{request.bank}.example.com/{guid}', absent: {status: 404}}", "lookup.url", "cannot choose the host"},
		{"reversal: {url: 'http://127.0.0.1:{guid}/', confirmed: {status: 200}}", "reversal.url", "cannot choose the host"},
		{"reversal: {url: '/{guid}', confirmed: {status: 200}}", "reversal.url", "http://"},
		{"reversal: {url: 'http://127.0.0.1/../{guid}', confirmed: {status: 200}}", "reversal.url", `".."`},
	})
}

func TestARuleThatCannotWorkIsRefused(t *testing.T) {
	const pending = "pending: {status: 202} | " + lookupFound
	requireRefusals(t, []finding{
		{"pending: {status: 202}", "pending", "its own found"},
		{"pending: {status: 202} | " + lookupByGUID, "pending", "its own found"},
		{"pending: [] | " + lookupFound, "pending", "empty"},
		{"pending: {codes: [P]} | " + lookupFound, "pending[0].codes", "code_field"},
		{pending + " | unknown: {status: [202, 500]}", "pending", "unknown is tried first"},
		{pending + " | not_executed: {status: 202}", "pending", "sent again"},
		{pending + " | approved: {status: 202, body_contains: ok}", "pending", "approved"},
		{lookupWith("pending: {status: 404, body_contains: soon}"), "lookup.absent", "pending request would count as absent"},
		{lookupWith("pending: {status: 200}"), "lookup.pending", "stay pending"},
		{lookupWith("pending: {codes: [P]}"), "lookup.pending[0].codes", "code_field"},
		{lookupWith("answer_field: a, answer_template: '[{answer.a}]'"), "lookup.answer_template", "answer_field"},
		{lookupWith("pending: {status: 202}, pending_url: 'http://127.0.0.1/'"), "lookup.pending_url", "be the same"},
		{"lookup: {url: 'http://127.0.0.1/{caller}/{timestamp}', absent: {status: 404}}", "lookup.url", "be the same"},
		{lookupWith("code_field: [a, b.]"), "lookup.code_field[1]", "empty step"},
		{"reversal: {url: 'http://127.0.0.1/{caller}', confirmed: {status: 200}} | headers: {X-Ref: '{guid}'}", "reversal.url", "the same"},
		{"reversal: {url: 'http://127.0.0.1/{guid}'}", "reversal.confirmed", "required"},
		{"reversal: {url: 'http://127.0.0.1/{guid}', confirmed: {codes: ['00']}}", "reversal.confirmed[0].codes", "code_field"},
		{reversalWith("headers: {Host: a}"), "reversal.headers.Host", "connection"},

		{"headers: {authorization: a} | " + withOAuth2, "headers.authorization", "oauth2"},
		{"guid_header: authorization | " + withOAuth2, "guid_header", "oauth2"},
		{reversalWith("headers: {X-Sig: a}") + " | " + signing("{body}"), "reversal.headers.X-Sig", "sign.header"},
		{"sign: {secret: s, text: '{body}', header: Authorization} | " + withOAuth2, "sign.header", "oauth2"},
		{"oauth2: {token_url: login, client_id: hub, client_secret: s}", "oauth2.token_url", "http://"},
		{strings.Replace(withOAuth2, "}", ", parameters: {scope: a}}", 1), "oauth2.parameters.scope", "the hub's to set"},
		{"headers: {x_sig: a} | " + signing("{body}"), "headers.x_sig", "sign.header"},
		{signing("{body}") + " | guid_header: x-sig", "sign.header", "guid_header"},
		{"sign: {secret: s, text: '{body}', header: Host}", "sign.header", "connection"},
		{signing("body"), "sign.text", "same signature"},

		{"pass_headers: [a b]", "pass_headers[0]", "name of a header"},
		{"pass_headers: [Proxy-Token]", "pass_headers[0]", "connection"},
		{"pass_headers: ['X-*']", "pass_headers[0]", "no wildcard"},
		{"pass_headers: [traceparent]", "pass_headers[0]", "the hub's"},
		{"pass_headers: [Waybill-Partner]", "pass_headers[0]", "the hub's"},
		{"pass_headers: [X-Ref] | guid_header: x-ref", "pass_headers[0]", "the hub's"},
		{"pass_headers: [X-Original-URL]", "pass_headers[0]", "another method or path"},
		{"pass_headers: [Content-Type]", "pass_headers[0]", "must be stored"},
		{hidesCard + " | guid_field: card.id", "never_store", "guid_field"},
		{"never_store: ['cards.*.cvv']", "never_store[0]", "wildcard"},
		{"never_store: ['card.cvv, card.pan']", "never_store[0]", "as a list"},
		{"never_store: ['$.cvv']", "never_store[0]", "wildcard"},
		{"never_store: ['cards[0].cvv']", "never_store[0]", "cards.0.cvv"},
		{"index_fields: {pan: card.pan} | " + hidesCard, "index_fields.pan", "never_store"},
		{"index_fields: {user: '{header.Authorization}'}", "index_fields.user", "no placeholder"},
		{"index_fields: {a=b: c}", "index_fields.a=b", "a name is"},
		{"index_fields: {a: }", "index_fields.a", "needs a field"},

		{passesToken + routeToBank, "routes[0].target", "pass_headers"},
		{hidesCard + routeToBank, "routes[0].target", "never_store"},
		{"headers: {X-A: '{header.X-Branch}'}" + routeToBank, "routes[0].target", "no message has"},

		{"url: ['http://127.0.0.1', 'ftp://127.0.0.1']", "url[1]", "http://"},
		{"url: http://a,http://b", "url", "brackets"},
		{"url: ''", "url", "required"},
		{"url: ${NOT_SET}", "url", "NOT_SET"},
		{"url: [" + numbered("'http://127.0.0.1:%d'", 9) + "]", "url", "at most 8"},
		{"code_field: [" + numbered("a%d", 9) + "]", "code_field", "at most 8"},
		{"pass_headers: [" + numbered("X-%d", 17) + "]", "pass_headers", "at most 16"},
		{"never_store: [" + numbered("a%d", 33) + "]", "never_store", "at most 32"},
		{"index_fields: {" + numbered("a%d: b", 9) + "}", "index_fields", "at most 8"},

		{"mount: /", "mount", "below the root"},
		{"mount: /v1/../api", "mount", "below the root"},
		{"mount: /v1/*", "mount", "below the root"},
		{"mount: /relay/bank", "mount", "the hub's own /relay"},
		{"mount: /portal", "mount", "the hub's own /portal"},
		{"mount: /hub\nbase_path: /hub/a", "mount", "base_path"},
		{"mount: /hub/a\nbase_path: /hub", "mount", "base_path"},
		{"mount: /v1/cards\n    atm: {url: 'http://127.0.0.1', mount: v1/}", "mount", "relay.targets.atm"},
	})
}

func TestWhatOnlyLooksWrongDrawsAWarning(t *testing.T) {
	for _, f := range []finding{
		{"headers: {X-A: '{nonce}', X-B: '{caller}'} | " + lookupByGUID, "headers.X-A", "{nonce} is sent as that text"},
		{"headers: {X-A: '{nonce}'}\n    bank.lookup: {url: 'http://127.0.0.1', mount: /v1}", "headers.X-A", "sent as that text"},
		{"headers: {X-A: '{{caller}}'}", "headers.X-A", "{{{caller}}}"},
		{"url: http://127.0.0.1/{guid}", "url", "sent as that text"},
		{lookupWith(`body: '{"query": "{status}"}'`), "lookup.body", "{status} is sent as that text"},
		{lookupWith("body: '<s:a>{guid}</s:a>'"), "lookup.body", "well-formed XML"},
		{"guid_from: '{header.x-request-id}'", "guid_from", "renew {header.X-Request-Id}"},
		{"guid_from: '{header.X-B3-TraceId}'", "guid_from", "renew"},
		{"guid_from: '{header.traceparent}'", "guid_from", "renew"},
		{"guid_from: '{request.id}{header.X-Forwarded-For}'", "guid_from", "renew"},
		{"confirm_guid_change: {was: '{path}', reason: a} | guid_from: '{path}'", "confirm_guid_change.was", "no change"},
		{"guid_from: '{header.X-Ref}' | " + lookupByGUID + routeToBank, "routes[0].target", "GUID is its id"},
		{"headers: {X-A: '{partner}'}", "headers.X-A", "no route"},
		{signing("{timestamp}"), "sign.text", "which time"},
		{signing("{guid}") + " | pass_reads: true", "sign.text", "pass_reads"},
		{"url: ['https://127.0.0.1', 'http://127.0.0.1']", "url[1]", "unencrypted"},
		{"code_field: a, b", "code_field", "brackets"},
		{"url: ['http://localhost/a', 'http://LOCALHOST/a/']", "url[1]", "twice"},
		{"guid_from: '{request.id}' | " + lookupByGUID + routeToBank, "routes[0].target", "GUID is its id"},
		{"pass_headers: [Authorization] | " + withOAuth2, "pass_headers[0]", "oauth2 replaces it"},
		{"pass_headers: [X-Sig] | " + signing("{body}"), "pass_headers[0]", "sign replaces it"},
		{"pass_headers: [Cookie] | headers: {Cookie: a}", "pass_headers[0]", "headers.Cookie replaces it"},
		{"pass_headers: [Authorization]", "pass_headers[0]", "not_executed"},
		{"never_store: [Envelope.Body.Pay.cvv]", "never_store[0]", "leave out the root"},
		{"never_store: ['soap:Body.Pay.cvv']", "never_store[0]", "the prefixes"},
		{"never_store: [card/cvv]", "never_store[0]", "put dots"},
		{"index_fields: {iban: from/iban}", "index_fields.iban", "put dots"},
		{"reprocess_every: 1m | " + passesToken, "reprocess_every", "pass_headers"},
		{"reprocess_every: 1m | " + hidesCard, "reprocess_every", "never_store"},
		{lookupWith("pending_url: 'http://127.0.0.1/{answer.id}'"), "lookup.pending_url", "has pending"},
		{"lookup: {url: 'http://127.0.0.1/{guid}', found: {status: 200}} | pending: {status: 202}", "lookup.absent", "never arrived"},
		{"lookup: {url: 'http://127.0.0.1/{guid}'} | " + reversalWith("after: 1m"), "lookup.absent", "never arrived"},
		{"lookup: {url: 'http://127.0.0.1', absent: {status: 404}} | headers: {X-Ref: '{header.X-Ref}'}", "lookup.url", "only the target's header X-Ref"},
		{"reversal: {url: 'http://127.0.0.1', confirmed: {status: 200}} | headers: {X-Ref: '{request.ref}'}", "reversal.url", "only the target's header X-Ref"},
	} {
		f.require(t, loadText(t, bankWith(f.lines)).Warnings)
	}
}

func TestWhatCanWorkDrawsNothing(t *testing.T) {
	for _, lines := range []string{
		"guid_from: '{caller}:{header.Idempotency-Key}'",
		"guid_from: '{request.cardholder}' | " + hidesCard,
		withOAuth2 + " | " + lookupWith("headers: {Authorization: own}"),
		withOAuth2 + " | pass_headers: [Authorization] | unknown: {status: 401} | headers: {X-User: '{header.Authorization}'}",
		"mount: /v1 | " + lookupWith(`body: '{"query": "{ payment(ref: \"{guid}\") { status } }"}'`),
		"lookup: {url: 'http://127.0.0.1?ref={request.ref}', absent: {status: 404}}",
		"lookup: {url: 'http://127.0.0.1', headers: {Idempotency-Key: '{header.X-Ref}'}, absent: {status: 404}}",
		lookupWith("pending: {status: 200, body_contains: soon}, pending_url: 'http://127.0.0.1/{answer.id}'"),
		passesToken + " | headers: {X-User-Token: 'Bearer {header.X-User-Token}'} | " + signing("{header.X-User-Token}"),
		passesToken + " | headers: {X-A: '{header.X-User-Token}'} | " + lookupWith("headers: {x-a: inquiry}"),
		passesToken + " | headers: {X-A: '{guid}:{header.X-User-Token}'} | " + lookupByGUID,
		"pass_headers: [Authorization, X-Forwarded-For] | not_executed: {status: 401} | " + lookupWith("headers: {Authorization: own}"),
		hidesCard + " | " + signing("{method}{path}{body}") + " | " + reversalWith("after: 0s"),
		signing("{header.Host}{header.Idempotency-Key}{header.Authorization}{header.X-At}") + " | headers: {X-At: '{timestamp}'} | " + withOAuth2 +
			" | " + lookupWith("headers: {Idempotency-Key: none}") + routeToBank,
		"headers: {X-A: '{partner} {header.Content-Type} {request.id}'}" + routeToBank,
		"headers: {X-A: '{{path}} {{nonce}}', Idempotency_Key: a} | mount: /apis",
		"mount: /v10\n    atm: {url: 'http://127.0.0.1', mount: /v1}",
		"tls: {ca_file: ca.pem} | oauth2: {token_url: 'https://127.0.0.1', client_id: hub, client_secret: s}",
	} {
		equal(t, lines, loadText(t, bankWith(lines)).Warnings, nil)
	}
}

func TestNoMountHidesAnEndpoint(t *testing.T) {
	var api struct{ Paths map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(readString(t, filepath.Join("..", "server", "api", "openapi.json"))), &api); err != nil || len(api.Paths) == 0 {
		t.Fatalf("found no paths: %v", err)
	}
	roots := map[string]bool{}
	for path := range api.Paths {
		roots[strings.Split(path, "/")[1]] = true
	}
	for root := range roots {
		requireRefusals(t, []finding{{"mount: /" + root, "mount", "the hub's own"}})
	}
}

func TestALookupKeepsItsGUIDInBraces(t *testing.T) {
	for written, want := range map[string]string{
		"{{guid}}": "{{{guid}}}", `{"a":{"b":"{{guid}}"}}`: `{"a":{"b":"{{{guid}}}"}}`, "{{{guid}}}": "{{{guid}}}", `{"a":{guid}}`: `{"a":{guid}}`,
	} {
		c := loadText(t, bankWith("lookup: {url: 'http://127.0.0.1/{{guid}}', body: '"+written+"', absent: {status: 404}}"))
		lookup := c.Relay.Targets["bank"].Lookup
		equal(t, written, []string{lookup.URL, lookup.Body}, []string{"http://127.0.0.1/{{{guid}}}", want})
		equal(t, written+" draws a warning", strings.Contains(Problems(c.Warnings).Error(), "lookup.body: {{guid}}"), written != want)
	}
}

func TestAHeaderKeepsItsCallerInBraces(t *testing.T) {
	c := loadText(t, bankWith("headers: {X-A: '{{caller}} {{path}}'} | "+lookupWith("headers: {X-B: '{{caller}}'}")))
	bank := c.Relay.Targets["bank"]
	equal(t, "the target's", bank.Headers["X-A"].Reveal(), "{{{caller}}} {{path}}")
	equal(t, "the lookup's", bank.Lookup.Headers["X-B"].Reveal(), "{{caller}}")
}

func TestOneURLOrCodeFieldMayHoldASeparator(t *testing.T) {
	const url, variable = "http://127.0.0.1/a,b;v=1", "WAYBILL_RELAY_TARGETS_BANK_"
	for name, src := range map[string]Sources{
		"file":      {File: writeConfig(t, bankWith("url: "+url))},
		"reference": {File: writeConfig(t, bankWith("url: ${URL}")), Env: []string{"URL=" + url}},
		"variable":  {Env: []string{variable + "URL=" + url}},
		"flag":      {Targets: []string{"bank=" + url}},
	} {
		c := mustLoad(t, src)
		equal(t, name, c.Relay.Targets["bank"].URLs, []string{url})
		equal(t, name+"'s warnings", c.Warnings, nil)
	}
	bank := mustLoad(t, Sources{Env: []string{variable + "URL=" + url + ", http://127.0.0.1:2", variable + "CODE_FIELD=a,b"}}).Relay.Targets["bank"]
	equal(t, "two URLs", bank.URLs, []string{url, "http://127.0.0.1:2"})
	equal(t, "one field", bank.CodeFields, []string{"a,b"})

	bank = loadText(t, bankWith("code_field: a | "+lookupWith("code_field: ''"))).Relay.Targets["bank"]
	equal(t, "an empty code_field", bank.Lookup.CodeFields, []string{"a"})
}
