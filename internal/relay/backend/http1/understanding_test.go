package http1

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

func typedAnswer(status int, contentType, body string) string {
	return answer(status, body, "Content-Type: "+contentType)
}

func encodedAs(charset encoding.Encoding, text string) string {
	encoded, _ := charset.NewEncoder().String(text)
	return encoded
}

func deflated(text string) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	writer.Write([]byte(text))
	writer.Close()
	return packed.String()
}

// told is an outcome in short: "51 declined", "undecided" or "not executed".
func told(outcome relay.Outcome) string {
	if outcome.Result == relay.Executed {
		return fmt.Sprint(outcome.Code, " ", outcome.Class)
	}
	return resultNames[outcome.Result]
}

func withApproval(cfg *config.Target) {
	cfg.CodeFields, cfg.Approved = []string{"code"}, config.Match{{Codes: []string{"00", "정상"}}}
}

func TestAnAnswerIsUnderstoodOrDecidesNothing(t *testing.T) {
	t.Parallel()
	const (
		declined, unclear = "51 declined", "undecided"
		inXML, inJSON     = "<r><code>51</code><n>Müller</n></r>", `{"n":"表","code":"51"}`
		mtom              = "--b\r\nContent-ID: <1>\r\n\r\n<r><code>00</code></r>\r\n--b\r\nContent-ID: <root>\r\n\r\n" + inXML + "\r\n--b--"
	)
	latin, declares := encodedAs(charmap.ISO8859_1, inXML), func(name string) string { return `<?xml version="1.0" encoding="` + name + `"?>` }
	for name, c := range map[string]struct{ wire, want string }{
		"charset of the header":   {typedAnswer(200, "text/xml; charset=ISO-8859-1", latin), declined},
		"against the declaration": {typedAnswer(200, "text/xml; charset=windows-1252", declares("UTF-8")+latin), declined},
		"a wrong header":          {typedAnswer(200, "text/xml; charset=utf-8", declares("ISO-8859-1")+latin), declined},
		"an unknown declaration":  {typedAnswer(200, "text/xml; charset=utf-8", declares("x-bank")+inXML), declined},
		"EBCDIC":                  {typedAnswer(200, "text/xml; charset=IBM037", encodedAs(charmap.CodePage037, inXML)), declined},
		"Shift_JIS JSON":          {typedAnswer(200, "application/json; charset=Shift_JIS", encodedAs(japanese.ShiftJIS, inJSON)), declined},
		"marked UTF-16 JSON":      {answer(200, encodedAs(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), inJSON)), declined},
		"unmarked UTF-16 JSON":    {answer(200, encodedAs(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), inJSON)), declined},
		"UTF-16 in name only":     {typedAnswer(200, "text/xml; charset=utf-16", inXML), declined},
		"deflate":                 {answer(200, deflated(inXML), "Content-Encoding: deflate"), declined},
		"MTOM":                    {typedAnswer(200, `multipart/related; boundary=b; start="<root>"`, mtom), declined},

		"no charset":         {answer(200, latin), unclear},
		"MTOM without root":  {typedAnswer(200, `multipart/related; boundary=b; start="<other>"`, mtom), unclear},
		"an unknown coding":  {answer(200, inXML, "Content-Encoding: br"), unclear},
		"above the cap":      {answer(200, inXML+strings.Repeat(" ", answerCap)), unclear},
		"text":               {answer(200, "declined"), unclear},
		"an XHTML page":      {answer(200, declares("UTF-8")+"\n<html><body/></html>"), unclear},
		"a repeated code":    {answer(200, `{"code":"00","code":"51"}`), unclear},
		"a structure":        {answer(200, `{"code":{"value":"51"}}`), unclear},
		"cut after the head": {"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", unclear},

		"approved":            {answer(200, `{"code":"00"}`), "00 approved"},
		"approved in Korean":  {answer(200, `{"code":"정상"}`), "0000 approved"},
		"an unprintable code": {answer(200, `{"code":"Ü1"}`), "?%C3%9C1 declined"},
		"a null code":         {answer(200, `{"code":null}`), "0000 executed"},
		"no body":             {answer(200, ""), "0000 executed"},
		"an error page":       {answer(403, "<html>"), "B200 declined"},
		"a 500":               {answer(500, `{"code":"00"}`), "00 executed"},
	} {
		if got := open(t, listen(t, nil, once(c.wire)).url, withApproval).Send(t.Context(), transfer("{}")); told(got) != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, told(got), got.Reason, c.want)
		}
	}
}

func TestOnlyAnErrorPageIsKnownToHaveNoCode(t *testing.T) {
	t.Parallel()
	rule := func(cfg *config.Target) {
		cfg.CodeFields, cfg.Unknown = []string{"code"}, config.Match{{Codes: []string{"T999"}}}
	}
	for body, want := range map[string]string{
		"<r><code>T999</code><n>M\xfcller</n></r>": "undecided",
		`{"code":"T999"`:        "undecided",
		"<html><p>Server error": "E500 executed",
		"Server error":          "E500 executed",
	} {
		if got := open(t, listen(t, nil, once(answer(500, body))).url, rule).Send(t.Context(), transfer("{}")); told(got) != want {
			t.Errorf("%q: got %s, want %s", body, told(got), want)
		}
	}
}

func TestATextIsSearchedInTheAnswersCharset(t *testing.T) {
	t.Parallel()
	rule := func(cfg *config.Target) { cfg.NotExecuted = config.Match{{BodyContains: "nicht ausgeführt"}} }
	for wire, want := range map[string]string{
		typedAnswer(200, "text/plain; charset=ISO-8859-1", "nicht ausgef\xfchrt"): "not executed",
		typedAnswer(200, "text/plain; charset=ISO-8859-1", "nicht ausgeführt"):    "not executed",
		typedAnswer(200, "text/plain; charset=ISO-8859-1", "ausgef\xfchrt"):       "0000 approved",
		answer(200, "nicht ausgef\xfchrt"):                                        "undecided",
	} {
		if got := open(t, listen(t, nil, once(wire)).url, rule).Send(t.Context(), transfer("{}")); told(got) != want {
			t.Errorf("%q: got %s, want %s", wire, told(got), want)
		}
	}
}

func TestTheClassOfWhatALookupFinds(t *testing.T) {
	t.Parallel()
	byState := config.Lookup{CodeFields: []string{"state"}, Found: config.Match{{Codes: []string{"FINAL"}}}}
	withPart := byState
	withPart.AnswerField = "result"
	inResult := config.Lookup{AnswerField: "result"}
	byText := func(cfg *config.Target) { cfg.Approved = config.Match{{BodyContains: `"accepted"`}} }
	byStatus := func(cfg *config.Target) { cfg.Approved = config.Match{{Status: []int{201}}} }
	for name, c := range map[string]struct {
		target     func(*config.Target)
		lookup     config.Lookup
		body, want string
	}{
		"approved":                  {withApproval, config.Lookup{}, `{"code":"00"}`, "00 approved"},
		"declined":                  {withApproval, config.Lookup{}, `{"code":"51"}`, "51 declined"},
		"unreadable":                {withApproval, config.Lookup{}, `{"code":"51"`, "undecided"},
		"only found":                {withApproval, byState, `{"state":"FINAL"}`, "FINAL executed"},
		"the part's code":           {withApproval, withPart, `{"state":"FINAL","code":"00","result":{"code":"51"}}`, "51 declined"},
		"a part without one":        {withApproval, withPart, `{"state":"FINAL","code":"00","result":{}}`, "FINAL executed"},
		"a part with two":           {withApproval, withPart, `{"state":"FINAL","result":{"code":"00","code":"51"}}`, "undecided"},
		"a code of its own":         {withApproval, config.Lookup{CodeFields: []string{"state"}}, `{"state":"BOOKED","code":"00"}`, "BOOKED executed"},
		"the inquiry's own code":    {withApproval, config.Lookup{CodeFields: []string{"rc"}}, `{"rc":"00","code":"51"}`, "undecided"},
		"without the call's words":  {byText, config.Lookup{}, `{"state":"FINAL"}`, "0000 executed"},
		"a part in a string":        {withApproval, inResult, `{"code":"00","result":"{\"code\":\"51\"}"}`, "51 declined"},
		"words in a string":         {byText, inResult, `{"result":"{\"state\":\"accepted\"}"}`, "0000 approved"},
		"a part in CDATA":           {withApproval, inResult, `<a><code>00</code><result><![CDATA[<r><code>51</code></r>]]></result></a>`, "51 declined"},
		"a broken part in a string": {withApproval, inResult, `{"code":"00","result":"{\"code\":"}`, "undecided"},
		"not the call's status":     {byStatus, config.Lookup{}, `{}`, "0000 executed"},
		"a login page":              {byStatus, config.Lookup{}, `<!DOCTYPE html><p>Sign in`, "undecided"},
	} {
		h := open(t, listen(t, nil, once(answer(200, c.body))).url, c.target, func(cfg *config.Target) {
			cfg.Lookup, c.lookup.URL = &c.lookup, cfg.URLs[0]+"/{guid}"
		})
		if got := h.Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"}); told(got) != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, told(got), got.Reason, c.want)
		}
	}
}

func TestALookupsBodyHasItsMediaType(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`<q>{guid}</q>`: "[application/xml] []",
		`<?xml version="1.0"?><Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/">{guid}</Envelope>`: `[text/xml; charset=utf-8] [""]`,
		`<e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope">{guid}</e:Envelope>`:                  "[application/soap+xml; charset=utf-8] []",
	} {
		b := listen(t, nil, once(accepted))
		open(t, b.url, withLookup(config.Lookup{Body: body})).Lookup(t.Context(), relay.Subject{GUID: "g-1", Caller: "atm"})
		if header := b.only(t).Header; fmt.Sprint(header["Content-Type"], header["Soapaction"]) != want {
			t.Errorf("%s came with %v", body, header)
		}
	}
}

func TestARequestThatCannotBeWrittenIsNotTheBackendsFault(t *testing.T) {
	t.Parallel()
	h, call := open(t, listen(t, nil, always(accepted)).url), transfer("{}")
	call.Request.Header = relay.Header{"Waybill-Partner": {"a\nb"}}
	if got := h.Send(t.Context(), call); got.Result != relay.NotExecuted || got.Blame != relay.BlameRequest {
		t.Errorf("a request that cannot be written gives %+v", got)
	}
}

func TestTheRefusalOfAPassedCredentialIsNotTheBackendsFault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		passed []string
		want   relay.Blame
	}{
		{401, []string{"Authorization"}, relay.BlameRequest}, {403, []string{"Authorization"}, relay.BlameRequest},
		{429, []string{"Authorization"}, relay.BlameBackend}, {401, nil, relay.BlameBackend},
	} {
		h := open(t, listen(t, nil, always(answer(c.status, ""))).url, func(cfg *config.Target) {
			cfg.PassHeaders, cfg.NotExecuted = c.passed, config.Match{{Status: []int{c.status}}}
		})
		if got := h.Send(t.Context(), transfer("{}")); got.Result != relay.NotExecuted || got.Blame != c.want {
			t.Errorf("%d with %v gives %+v", c.status, c.passed, got)
		}
	}
}
