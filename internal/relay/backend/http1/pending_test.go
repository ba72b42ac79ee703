package http1

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

func closing(body string) string { return "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + body }

func TestTheFirstCodeThatIsThereCounts(t *testing.T) {
	t.Parallel()
	fields := func(cfg *config.Target) { cfg.CodeFields = []string{"error.code", "code"} }
	for body, wanted := range map[string]string{
		`{"error":{"code":"51"},"code":"00"}`:            "51 declined",
		`{"error":null,"code":"00"}`:                     "00 approved",
		`{"error":{"code":" "},"code":"00"}`:             "00 approved",
		`{"error":{"code":["51"]},"code":"00"}`:          "undecided",
		`{"error":{"code":"51","code":"5"},"code":"00"}`: "undecided",
		`{"code":"E907"}`:                                "?E907 declined",
		`{}`:                                             "0000 executed",
	} {
		if got := open(t, listen(t, nil, once(answer(200, body))).url, withApproval, fields).Send(t.Context(), transfer("{}")); told(got) != wanted {
			t.Errorf("%s: got %s (%s), want %s", body, told(got), got.Reason, wanted)
		}
	}
}

func TestAnAnswerThatMayBePendingIsNeverFinal(t *testing.T) {
	t.Parallel()
	byRules := func(cfg *config.Target) {
		cfg.CodeFields, cfg.Pending = []string{"code"}, config.Match{{Status: []int{202}}, {Status: []int{409, 503}, Codes: []string{"09"}}}
		cfg.Unknown, cfg.NotExecuted = config.Match{{Status: []int{202}, BodyContains: "lost"}}, config.Match{{Status: []int{202}, BodyContains: "full"}}
	}
	byText := func(cfg *config.Target) { cfg.Pending = config.Match{{BodyContains: "queued"}} }
	for name, c := range map[string]struct {
		rules      func(*config.Target)
		wire, want string
	}{
		"by its status":      {byRules, answer(202, "thanks"), "pending"},
		"by its code":        {byRules, answer(503, `{"code":"09"}`), "pending"},
		"another code":       {byRules, answer(409, `{"code":"51"}`), "51 executed"},
		"half a code":        {byRules, answer(409, `{"code":"0`), "undecided"},
		"unknown first":      {byRules, answer(202, "lost"), "undecided"},
		"not_executed first": {byRules, answer(202, "full"), "not executed"},
		"by its text":        {byText, answer(200, "queued"), "pending"},
		"above the cap":      {byText, answer(200, strings.Repeat(" ", answerCap+1)), "undecided"},
		"an unknown coding":  {byText, answer(200, "x", "Content-Encoding: br"), "undecided"},
		"cut short":          {byText, closing(`{"state":"que`), "undecided"},
		"cut after the head": {byText, closing(""), "undecided"},
		"whole at the close": {byText, closing(`{"state":"booked"}`), "0000 approved"},
	} {
		got := open(t, listen(t, nil, once(c.wire)).url, c.rules).Send(t.Context(), transfer("{}"))
		if told(got) != c.want || got.Result == relay.Taken && !strings.HasSuffix(c.wire, "\n"+string(got.Answer.Body)) {
			t.Errorf("%s: got %s (%s), want %s", name, told(got), got.Reason, c.want)
		}
	}
}

// lookUp returns what a lookup makes of one answer.
func lookUp(t *testing.T, wire string, lookup config.Lookup, settings ...func(*config.Target)) relay.Outcome {
	lookup.URL = "/{guid}"
	return open(t, listen(t, nil, once(wire)).url, append([]func(*config.Target){withLookup(lookup)}, settings...)...).Lookup(t.Context(), payment)
}

func TestALookupTellsPendingFromApprovedAndDeclined(t *testing.T) {
	t.Parallel()
	target := func(cfg *config.Target) {
		cfg.CodeFields, cfg.Approved, cfg.Pending = []string{"error", "status"}, config.Match{{Codes: []string{"paid"}}}, config.Match{{Codes: []string{"queued"}}}
	}
	byCode := config.Lookup{CodeFields: []string{"status"}, Pending: config.Match{{Codes: []string{"open"}}}, Absent: config.Match{{Status: []int{200}, BodyContains: "NO_SUCH"}}}
	byText := config.Lookup{Pending: config.Match{{BodyContains: "open"}}}
	for name, c := range map[string]struct {
		lookup     config.Lookup
		wire, want string
	}{
		"approved":            {byCode, answer(200, `{"status":"paid"}`), "paid approved"},
		"declined":            {byCode, answer(200, `{"status":"failed"}`), "failed declined"},
		"pending, then found": {byCode, answer(200, `{"status":"open"}`), "pending"},
		"absent first":        {byCode, answer(200, `{"status":"open","note":"NO_SUCH"}`), "not executed"},
		"the call's own code": {byCode, answer(200, `{"status":"queued"}`), "pending"},
		"an empty body":       {byCode, answer(200, ""), "undecided"},
		"cut after the head":  {byText, closing(""), "undecided"},
		"a login page":        {config.Lookup{Pending: config.Match{{Status: []int{202}}}}, answer(202, "<html>"), "undecided"},
	} {
		got := lookUp(t, c.wire, c.lookup, target)
		if told(got) != c.want || got.Result == relay.Taken && got.Answer.Status != 202 {
			t.Errorf("%s: got %s (%s) with %+v, want %s", name, told(got), got.Reason, got.Answer, c.want)
		}
	}
}

func TestWhatALookupFindsPendingIsNoPlainSuccess(t *testing.T) {
	t.Parallel()
	lookup := config.Lookup{Pending: config.Match{{BodyContains: "open"}}, AnswerField: "result"}
	for _, c := range []struct {
		pending config.Match
		status  int
	}{
		{nil, 202},
		{config.Match{{Status: []int{200}, BodyContains: "open"}}, 202},
		{config.Match{{Status: []int{201}, BodyContains: "open"}}, 202},
		{config.Match{{Status: []int{200, 409}, BodyContains: "open"}}, 409},
		{config.Match{{Status: []int{207}}}, 207},
	} {
		got := lookUp(t, answer(200, `{"state":"open","result":{"id":7}}`), lookup, func(cfg *config.Target) { cfg.Pending = c.pending })
		if want(t, got, relay.Taken, "matches pending"); got.Answer.Status != c.status || string(got.Answer.Body) != `{"id":7}` {
			t.Errorf("with %v callers get %d %s", c.pending, got.Answer.Status, got.Answer.Body)
		}
	}
}

func TestPendingURLIsAskedOnlyWithItsValue(t *testing.T) {
	t.Parallel()
	for taken, wanted := range map[string]string{
		`{"id":"p/7"}`: "/payments/p%2F7", `{"id":".."}`: "/t/g-1", `{"id":""}`: "/t/g-1", `{}`: "/t/g-1", "no answer": "/t/g-1", `{"id":"not pending"}`: "/t/g-1",
	} {
		b, subject := listen(t, nil, once(answer(200, "{}"))), payment
		if subject.Pending = !strings.Contains(taken, "not pending"); taken != "no answer" {
			subject.Answer = &relay.Answer{Status: 202, Body: []byte(taken)}
		}
		open(t, b.url, withLookup(config.Lookup{URL: "/t/{guid}", PendingURL: b.url + "/payments/{answer.id}"})).Lookup(t.Context(), subject)
		if got := b.only(t).RequestURI; got != wanted {
			t.Errorf("after %s, %s was asked", taken, got)
		}
	}
}

func TestAnswerTemplateIsWhatCallersGet(t *testing.T) {
	t.Parallel()
	const envelope = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/">`
	for name, c := range map[string]struct{ template, found, want, answer string }{
		"an element": {envelope + `{answer.found.code}<n>{answer.found.n}</n></Envelope>`, `<r><found><code>51</code><n><a>&lt;</a></n></found></r>`,
			"0000 executed", "text/xml; charset=utf-8 " + envelope + "51<n><n><a>&lt;</a></n></n></Envelope>"},
		"its own code": {`{"code":"{answer.was}","amount":{request.amount}}`, `{"code":"00","was":"51"}`,
			"51 declined", `application/json {"code":"51","amount":10.50}`},
		"the inquiry's code": {`{"id":"{answer.id}"}`, `{"code":"00","id":"a\"b"}`, "00 approved", `application/json {"id":"a\"b"}`},
		"a missing value":    {`{"code":"00","id":"{answer.id}"}`, `{"code":"00"}`, "undecided", ""},
		"a code in parts":    {`{"code":{answer.was}}`, `{"code":"00","was":{"a":"private"}}`, "undecided", ""},
		"a login page":       {`{"code":"00","guid":"{guid}"}`, `<html>`, "undecided", ""},
	} {
		got, answered := lookUp(t, answer(200, c.found, "Etag: 1"), config.Lookup{AnswerTemplate: c.template}, withApproval), ""
		if a := got.Answer; a != nil && len(a.Header) == 1 {
			answered = a.Header.Get("Content-Type") + " " + string(a.Body)
		}
		if told(got) != c.want || answered != c.answer {
			t.Errorf("%s: got %s (%s) and %s", name, told(got), got.Reason, answered)
		}
	}
}
