package http1

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

func chunked(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\nSum: 1\r\n\r\n", len(body), body)
}

func zipped(status int, body string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Write([]byte(body))
	writer.Close()
	return answer(status, packed.String(), "Content-Encoding: gzip")
}

func TestAnswersAreKeptByteForByteUpToTheCap(t *testing.T) {
	t.Parallel()
	full, odd := strings.Repeat("x", answerCap), "\x00M\xfcller\r\n\x00"
	for name, test := range map[string]struct {
		wire, body string
		tooLarge   bool
	}{
		"NUL and Latin-1":    {wire: answer(200, odd), body: odd},
		"empty":              {wire: answer(200, "")},
		"no content":         {wire: "HTTP/1.1 204 No Content\r\n\r\n"},
		"after interim ones": {wire: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\n" + accepted, body: "ok"},
		"until the close":    {wire: "HTTP/1.0 200 OK\r\nConnection: close\r\n\r\n" + odd, body: odd},
		"at the cap":         {wire: answer(200, full), body: full},
		"chunked at the cap": {wire: chunked(full), body: full},
		"above the cap":      {wire: answer(200, full+"x"), tooLarge: true},
		"chunked above":      {wire: chunked(full + "x"), tooLarge: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t, listen(t, nil, always(test.wire)).url)
			for range 2 { // The first must leave nothing for the second.
				got := h.Send(t.Context(), transfer("{}"))
				want(t, got, relay.Executed, "0000")
				if string(got.Answer.Body) != test.body || got.Answer.TooLarge != test.tooLarge {
					t.Errorf("got %.40q, too large: %t", got.Answer.Body, got.Answer.TooLarge)
				}
			}
		})
	}
}

func TestABrokenAnswerDecidesNothing(t *testing.T) {
	t.Parallel()
	for wire, reason := range map[string]string{
		"":                    "without an answer",
		"private words\r\n":   "not valid HTTP",
		"HTTP/1.1 429 No\r\n": "cut short",
		"HTTP/1.1 429 No\r\nContent-Length: 99\r\n\r\nprivate":                   "cut short",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nprivate\r\n":  "cut short",
		"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab":    "not valid HTTP",
		"HTTP/1.1 101 Switching\r\n\r\n":                                         "not valid HTTP",
		answer(200, "", "Long: "+strings.Repeat("x", maxHead)):                   "longer than 64 KiB",
		strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", maxHead/10) + accepted: "longer than 64 KiB",
	} {
		h := open(t, listen(t, nil, once(wire)).url, withRules)
		want(t, h.Send(t.Context(), transfer("{}")), relay.Undecided, reason)
	}
}

func TestStatusesWithoutRules(t *testing.T) {
	t.Parallel()
	for code, statuses := range map[string][]int{
		"0000": {200, 201, 202}, "B200": {400, 403, 404, 409, 422}, "E500": {500},
		"": {301, 302, 307, 308, 401, 408, 429, 501, 502, 503, 504, 999},
	} {
		for _, status := range statuses {
			b := listen(t, nil, always(answer(status, "private", "Location: /elsewhere")))
			got := open(t, b.url).Send(t.Context(), transfer("{}"))
			if b.only(t); code == "" {
				want(t, got, relay.Undecided, fmt.Sprint(status))
			} else if want(t, got, relay.Executed, code); got.Answer.Status != status {
				t.Errorf("%d became %d", status, got.Answer.Status)
			}
		}
	}
}

func withRules(cfg *config.Target) {
	cfg.CodeFields = []string{"head.code"}
	cfg.NotExecuted = config.Match{{Status: []int{401, 429}}, {Codes: []string{"S001"}}, {Status: []int{503}, BodyContains: "CLOSED"}}
	cfg.Unknown = config.Match{{Codes: []string{"T999"}}}
}

func coded(code string) string { return `{"head":{"code":"` + code + `"},"name":"private"}` }

func TestRules(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat(" ", answerCap)
	for name, test := range map[string]struct {
		wire   string
		result relay.Result
		text   string
	}{
		"own code":             {answer(200, coded("B051")), relay.Executed, "B051"},
		"numeric code":         {answer(200, `{"head":{"code":51}}`), relay.Executed, "51"},
		"Latin-1 beside it":    {answer(200, "{\"head\":{\"code\":\"B051\"},\"name\":\"M\xfcller\"}"), relay.Executed, "B051"},
		"no code":              {answer(201, `{"id":7}`), relay.Executed, "0000"},
		"no body":              {"HTTP/1.1 204 No Content\r\n\r\n", relay.Executed, "0000"},
		"one of the hub's":     {answer(200, coded("E902")), relay.Executed, "?E902"},
		"unfit for a header":   {answer(400, coded(`a\r\nb`)), relay.Executed, "B200"},
		"page of a refusal":    {answer(400, "S001 private"), relay.Executed, "B200"},
		"status":               {answer(429, "private"), relay.NotExecuted, "429"},
		"code in JSON":         {answer(200, "\uFEFF"+coded("S001 ")), relay.NotExecuted, "S001"},
		"code in XML":          {answer(500, `<a:r xmlns:a="u"><a:head><code> S001 </code></a:head></a:r>`), relay.NotExecuted, "S001"},
		"code in gzip":         {zipped(200, coded("S001")), relay.NotExecuted, "S001"},
		"status and text":      {answer(503, "bank CLOSED"), relay.NotExecuted, "503"},
		"status without text":  {answer(503, "private"), relay.Undecided, "503"},
		"text without status":  {answer(502, "CLOSED"), relay.Undecided, "502"},
		"unknown":              {answer(200, coded("T999")), relay.Undecided, "matches unknown"},
		"unknown comes first":  {answer(429, coded("T999")), relay.Undecided, "matches unknown"},
		"cut JSON":             {answer(200, `{"head":{"code":"S001"}`), relay.Undecided, "cannot be ruled out"},
		"cut XML":              {answer(200, `<r><head><code>S001</code></head>`), relay.Undecided, "cannot be ruled out"},
		"repeated code":        {answer(200, `{"head":{"code":"S001","code":"0000"}}`), relay.Undecided, "repeated"},
		"code above the cap":   {answer(200, coded("S001")+padding), relay.Undecided, "max_answer"},
		"unpacks past the cap": {zipped(200, coded("S001")+padding), relay.Undecided, "max_answer"},
		"unknown encoding":     {answer(200, coded("S001"), "Content-Encoding: br"), relay.Undecided, "Content-Encoding"},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t, listen(t, nil, always(test.wire)).url, withRules)
			want(t, h.Send(t.Context(), transfer("{}")), test.result, test.text)
		})
	}
}

func TestAReadThroughReturnsAnyAnswer(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, once("HTTP/1.1 429 No\r\nContent-Length: 7\r\n\r\n"))
	call := transfer("")
	call.GUID, call.Request.Method = "", http.MethodHead
	got, err := open(t, b.url, withRules).ReadThrough(t.Context(), call)
	if header := b.only(t).Header; err != nil || got.Status != 429 || len(got.Body) > 0 || len(header) > 0 {
		t.Errorf("got %+v, %v; the backend got the headers %v", got, err, header)
	}
}
