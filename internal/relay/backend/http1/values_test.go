package http1

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// payment has every kind of value.
var payment = relay.Subject{GUID: "g-1", Caller: "atm", Partner: "acme", Request: relay.Request{
	Method: "PUT", Path: "/pay?x=1", Header: relay.Header{"X-Tenant": {"north"}}, Body: []byte(`{"ref":"a/\"b","amount":10.50}`),
}}

func callOf(subject relay.Subject) relay.Call {
	call := transfer("")
	call.GUID, call.Caller, call.Partner, call.Request = subject.GUID, subject.Caller, subject.Partner, subject.Request
	return call
}

func withHeaders(headers map[string]config.Secret) func(*config.Target) {
	return func(cfg *config.Target) { cfg.Headers = headers }
}

func TestEachKindOfRequestHasItsHeadersFromTheOriginal(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(answer(200, "{}")))
	h := open(t, b.url,
		withLookup(config.Lookup{URL: "/t/{request.ref}?in={header.x-tenant}", Headers: map[string]config.Secret{"X-Asks": "{guid}"}}),
		withReversal(config.Reversal{URL: "/undo", Body: `{"of":"{request.ref}","amount":{request.amount}}`}),
		withHeaders(map[string]config.Secret{"X-Ref": "{guid}", "X-What": "{method} {path}", "X-Amount": "{request.amount}"}))
	subject := payment
	subject.Request.Header = relay.Header{"X-Tenant": {"north"}, "Authorization": {"passed"}}
	h.Send(t.Context(), callOf(subject))
	h.Lookup(t.Context(), subject)
	reverse(t, h, subject)
	read := callOf(relay.Subject{Request: relay.Request{Method: "GET", Path: "/rates", Header: relay.Header{"X-Ref": {"forged"}, "X-Amount": {"forged"}}}})
	if _, err := h.ReadThrough(t.Context(), read); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, request := range b.received() {
		line := request.Method + " " + request.RequestURI
		for _, name := range strings.Fields("X-Ref Idempotency-Key X-Asks X-What X-Amount Authorization") {
			line += "|" + request.Header.Get(name)
		}
		got = append(got, line+"|"+request.body)
	}
	if wanted := []string{
		`PUT /pay?x=1|g-1|g-1||PUT /pay?x=1|10.50|passed|{"ref":"a/\"b","amount":10.50}`,
		`GET /t/a%2F%22b?in=north|||g-1|PUT /pay?x=1|10.50||`,
		`POST /undo||||PUT /pay?x=1|10.50||{"of":"a/\"b","amount":10.50}`,
		`GET /rates||||GET /rates|||`,
	}; !slices.Equal(got, wanted) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestARequestThatLacksAValueIsRefusedByItsName(t *testing.T) {
	t.Parallel()
	subject := payment
	subject.Partner, subject.Request.Body = "", []byte(`{"up":"private/..","lines":"private\n","part":{}}`)
	for said, setting := range map[string]func(*config.Target){
		"X-A: {request.none}":              withHeaders(map[string]config.Secret{"X-A": "{request.none}"}),
		"X-A: {request.lines}":             withHeaders(map[string]config.Secret{"X-A": "{request.lines}"}),
		"X-A: {partner}":                   withHeaders(map[string]config.Secret{"X-A": "{partner}"}),
		"sign.text: {header.X-None}":       withSignature("{header.X-None}"),
		"lookup .* url: {header.X-None}":   withLookup(config.Lookup{URL: "/{header.X-None}"}),
		`lookup .*{request.up}.*"\.\."`:    withLookup(config.Lookup{URL: "/{request.up}"}),
		"lookup .* X-B: {request.none}":    withLookup(config.Lookup{URL: "/{guid}", Headers: map[string]config.Secret{"X-B": "{request.none}"}}),
		"answer_template .*{request.none}": withLookup(config.Lookup{URL: "/{guid}", AnswerTemplate: `{"a":"{answer.a}","b":"{request.none}"}`}),
		"reversal .* body: {request.part}": withReversal(config.Reversal{URL: "/undo", Body: `{"of":{request.part}}`}),
		"^<nil>$":                          withLookup(config.Lookup{URL: "/{guid}", PendingURL: "http://bank/{request.none}", AnswerTemplate: `{"a":"{answer.a}"}`}),
	} {
		err := open(t, "http://bank", setting).CheckValues(subject)
		if text := fmt.Sprint(err); !regexp.MustCompile(said).MatchString(text) || strings.Contains(text, "private") {
			t.Errorf("want %s, got %v", said, err)
		}
	}
}

func TestNothingIsSentWithoutItsValues(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, withLookup(config.Lookup{URL: "/{guid}"}), withReversal(config.Reversal{URL: "/{guid}"}),
		withHeaders(map[string]config.Secret{"X-A": "{request.none}"}))
	sent := h.Send(t.Context(), callOf(payment))
	want(t, sent, relay.NotExecuted, "{request.none}")
	want(t, h.Lookup(t.Context(), payment), relay.Undecided, "{request.none}")
	want(t, reverse(t, h, payment), relay.Undecided, "{request.none}")
	streamed := transfer("")
	streamed.Stream, streamed.StreamSize = strings.NewReader("{}"), 2
	want(t, open(t, b.url, withSignature("{body}")).Send(t.Context(), streamed), relay.NotExecuted, "not in memory")
	if sent.Blame != relay.BlameRequest || b.connections.Load() > 0 {
		t.Errorf("the blame is %d, after %d connections", sent.Blame, b.connections.Load())
	}
}

func TestTheLedgerIsToldWhatTemplatesNeed(t *testing.T) {
	t.Parallel()
	header := func(value config.Secret) func(*config.Target) {
		return withHeaders(map[string]config.Secret{"X-A": value})
	}
	lookup := withLookup(config.Lookup{URL: "/{guid}"})
	type settings = []func(*config.Target)
	for i, c := range []struct {
		settings           settings
		readsBody, recalls bool
	}{
		{settings{lookup}, false, false},
		{settings{lookup, withSignature("{body}{header.Host}")}, true, false},
		{settings{lookup, withSignature("{request.a}")}, true, true},
		{settings{header("{request.a}")}, true, false},
		{settings{lookup, header("{header.X-B}")}, false, true},
		{settings{lookup, header("{guid}{request.a}")}, true, false},
		{settings{withLookup(config.Lookup{URL: "/{guid}", PendingURL: "http://bank/{answer.id}"})}, false, true},
		{settings{withLookup(config.Lookup{URL: "/{guid}", AnswerTemplate: "<a>{answer.id}</a>"})}, false, false},
		{settings{withLookup(config.Lookup{URL: "/{guid}", AnswerTemplate: "<a>{request.id}</a>"})}, true, true},
		{settings{withReversal(config.Reversal{Body: "{body}"})}, true, true},
	} {
		if got := open(t, "http://bank", c.settings...).Abilities(); got.ReadsBody != c.readsBody || got.Recalls != c.recalls {
			t.Errorf("case %d: ReadsBody is %t, and Recalls %t", i, got.ReadsBody, got.Recalls)
		}
	}
}
