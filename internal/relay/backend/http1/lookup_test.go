package http1

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// withLookup takes lookup's URL as a path below the target's.
func withLookup(lookup config.Lookup) func(*config.Target) {
	return func(cfg *config.Target) {
		cfg.Lookup, cfg.CodeFields = new(lookup), []string{"head.code"}
		cfg.Lookup.URL = cfg.URLs[0] + lookup.URL
		cfg.Headers = map[string]config.Secret{"X-Channel": "{caller}"}
	}
}

func TestALookupAsksForExactlyItsGUIDOrTheGUIDIsRefused(t *testing.T) {
	t.Parallel()
	carried := []relay.GUID{"plain", "a/b", "a#b", "a?b=c&d", `a"b\`, "<a>&amp;'", "100%", "%41", "a+b", "{guid}", "]]>", "..."}
	dotted := []relay.GUID{".", "..", "a/../b", "%2e%2e"}
	decode := func(unmarshal func([]byte, any) error) func(seen) string {
		return func(request seen) string {
			var body struct{ ID string }
			if err := unmarshal([]byte(request.body), &body); err != nil {
				t.Error(err)
			}
			return body.ID
		}
	}
	for name, test := range map[string]struct {
		lookup              config.Lookup
		method, contentType string
		read                func(seen) string
	}{
		"path":  {config.Lookup{URL: "/t/{guid}"}, "GET", "", func(r seen) string { return strings.TrimPrefix(r.URL.Path, "/t/") }},
		"query": {config.Lookup{URL: "/t?id={guid}&v=1"}, "GET", "", func(r seen) string { return r.URL.Query().Get("id") }},
		"JSON":  {config.Lookup{Body: `{"ID":"{guid}"}`}, "POST", "application/json", decode(json.Unmarshal)},
		"XML":   {config.Lookup{Body: `<q><ID>{guid}</ID></q>`, Method: "PUT"}, "PUT", "application/xml", decode(xml.Unmarshal)},
		"form": {config.Lookup{Body: "id={guid}"}, "POST", "application/x-www-form-urlencoded", func(r seen) string {
			form, _ := url.ParseQuery(r.body)
			return form.Get("id")
		}},
	} {
		for i, guid := range append(carried, dotted...) {
			b := listen(t, nil, always(answer(200, "{}")))
			h := open(t, b.url, withLookup(test.lookup))
			got, refusal := h.Lookup(t.Context(), relay.Subject{GUID: guid, Caller: "atm"}), h.CheckValues(relay.Subject{GUID: guid})
			if name == "path" && i >= len(carried) {
				if want(t, got, relay.Undecided, "cannot carry"); refusal == nil || b.connections.Load() > 0 {
					t.Errorf("%q was not refused", guid)
				}
				continue
			}
			want(t, got, relay.Executed, "0000")
			request := b.only(t)
			if asked := test.read(request); asked != string(guid) || refusal != nil {
				t.Errorf("%s: %q was asked for as %q; CheckGUID = %v", name, guid, asked, refusal)
			}
			if header := request.Header; request.Method != test.method || header.Get("Content-Type") != test.contentType ||
				header.Get("X-Channel") != "atm" || header.Get("Idempotency-Key") != "" || header.Get("Cache-Control") != "no-cache" {
				t.Errorf("%s: got %s with %v", name, request.Method, header)
			}
		}
	}
}

func TestABodyWithoutEscapesCarriesOnlyPlainGUIDs(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"{guid}", "<q><![CDATA[{guid}]]></q>"} {
		h := open(t, "http://"+testenv.FreeAddress(t), withLookup(config.Lookup{Body: body}))
		if plain, odd := h.CheckValues(relay.Subject{GUID: "a-1"}), h.CheckValues(relay.Subject{GUID: "a&b"}); plain != nil || odd == nil {
			t.Errorf("%s: got %v and %v", body, plain, odd)
		}
	}
}

func TestWhatALookupsAnswerMeans(t *testing.T) {
	t.Parallel()
	byText := config.Lookup{URL: "/{guid}", Absent: config.Match{{Status: []int{404}, BodyContains: "NO_SUCH"}}}
	byCode := config.Lookup{URL: "/{guid}", Absent: config.Match{{Codes: []string{"N404"}}}}
	strict := config.Lookup{
		Body: "<q>{guid}</q>", CodeFields: []string{"@state"},
		Absent: config.Match{{Codes: []string{"none"}}}, Found: config.Match{{Codes: []string{"booked"}}},
	}
	padding := strings.Repeat(" ", answerCap)
	for name, test := range map[string]struct {
		lookup config.Lookup
		wire   string
		result relay.Result
		text   string
	}{
		"found":               {byText, answer(200, coded("B051")), relay.Executed, "B051"},
		"found above the cap": {byText, answer(200, "x"+padding), relay.Undecided, "max_answer"},
		"absent":              {byText, answer(404, "NO_SUCH"), relay.NotExecuted, "absent"},
		"bare 404":            {byText, answer(404, "private"), relay.Undecided, "check lookup.url"},
		"redirect":            {byText, answer(302, "NO_SUCH", "Location: /a"), relay.Undecided, "302"},
		"cut absent":          {byText, "HTTP/1.1 404 No\r\nContent-Length: 99\r\n\r\nNO_SUCH", relay.Undecided, "cut short"},
		"absent above cap":    {byText, answer(404, "NO_SUCH"+padding), relay.Undecided, "max_answer"},
		"no answer":           {byText, "", relay.Undecided, "without an answer"},
		"absent before found": {byCode, answer(200, coded("N404")), relay.NotExecuted, "N404"},
		"found without code":  {byCode, answer(200, `{"id":7}`), relay.Executed, "0000"},
		"cut JSON":            {byCode, answer(200, `{"head":{"code":"N404"}`), relay.Undecided, "cannot be ruled out"},
		"a proxy's page":      {byCode, answer(200, "<html>private<br></html>"), relay.Undecided, "cannot be ruled out"},
		"empty":               {byCode, answer(200, ""), relay.Undecided, "cannot be ruled out"},
		"pending":             {strict, answer(200, `<r state="pending"/>`), relay.Undecided, "pending"},
		"booked":              {strict, answer(200, `<r state="booked"/>`), relay.Executed, "booked"},
		"none":                {strict, answer(200, `<r state="none"/>`), relay.NotExecuted, "none"},
		"no state":            {strict, answer(200, `<r/>`), relay.Undecided, "cannot be checked"},
		"two roots":           {strict, answer(200, `<r state="none"/><r/>`), relay.Undecided, "cannot be ruled out"},
	} {
		t.Run(name, func(t *testing.T) {
			b := listen(t, nil, once(test.wire))
			want(t, open(t, b.url, withLookup(test.lookup)).Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"}), test.result, test.text)
			b.only(t)
		})
	}
}

func TestAnswerFieldIsWhatCallersGet(t *testing.T) {
	t.Parallel()
	lookup := withLookup(config.Lookup{URL: "/{guid}", AnswerField: "result"})
	for whole, part := range map[string][2]string{
		`{"head":{"code":"OK"},"result":` + coded("B051") + `}`:  {coded("B051"), "application/json"},
		`<r><result><head><code>B051</code></head></result></r>`: {"<result><head><code>B051</code></head></result>", "application/xml"},
		`{"result":null}`: {},
		`{"other":1}`:     {},
		`{"result":{}`:    {},
	} {
		got := open(t, listen(t, nil, once(answer(200, whole, "Etag: 1"))).url, lookup).Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"})
		if part[0] == "" {
			want(t, got, relay.Undecided, "answer_field")
			continue
		}
		want(t, got, relay.Executed, "B051")
		if a := got.Answer; string(a.Body) != part[0] || a.Header.Get("Content-Type") != part[1] || len(a.Header) != 1 {
			t.Errorf("%s gave %s with %v", whole, a.Body, a.Header)
		}
	}
}

func TestALookupThatCannotAskNeverSaysAbsent(t *testing.T) {
	t.Parallel()
	dead := "http://" + testenv.FreeAddress(t)
	want(t, open(t, dead, withLookup(config.Lookup{URL: "/{guid}"})).Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"}), relay.Undecided, "lookup failed")
	without := open(t, dead)
	want(t, without.Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"}), relay.Undecided, "ledger settle")
	if err := without.CheckValues(relay.Subject{GUID: ".."}); err != nil {
		t.Error(err)
	}
}
