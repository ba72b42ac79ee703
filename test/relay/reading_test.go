package relay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

const (
	soapStart = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:b="urn:bank"><s:Body>`
	soapEnd   = `</s:Body></s:Envelope>`
	// inquiry is sent to the bank like a call whose GUID is "ask-" and the real one.
	inquiry = `lookup: {every: 100ms, url: "BANK/inquiry", body: '` + soapStart + `<b:ask>{guid}</b:ask>` + soapEnd + `', ` +
		`code_field: Body.state, found: {codes: [FINAL]}, absent: {codes: [NONE]}, answer_field: Body.result, `
	latin1 = "text/xml; charset=ISO-8859-1"
)

func TestReadingBodies(t *testing.T) {
	onBoth(t,
		scene{"an answer that was not understood is never a success", patient + `code_field: code,`, unreadAnswers},
		scene{"a GUID is read in the request's charset and coding", patient + `guid_field: guid, ignore_fields: [at],`, wrappedRequests},
		scene{"a passed read describes the resource", patient + `pass_reads: true,`, describedReads},
	)
}

func TestOutcomeClasses(t *testing.T) {
	onBoth(t,
		scene{"by code", patient + throttles + `code_field: code, approved: {codes: ["00"]},`, classesByCode},
		scene{"by status", patient + throttles, classesByStatus},
		scene{"by a SOAP lookup", hasty + `code_field: Body.result.code, approved: {codes: ["00"]}, ` +
			`headers: {X-Ref: "{guid}", SOAPAction: pay}, ` + inquiry + `headers: {X-Reference: "ask-{guid}", SOAPAction: inquire}},`, soapLookup},
	)
}

func typed(contentType, body string) reply {
	return reply{status: 200, body: body, header: http.Header{"Content-Type": {contentType}}}
}

func gzipped(text, comment string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Comment = comment
	writer.Write([]byte(text))
	writer.Close()
	return packed.String()
}

func unreadAnswers(s *stage) {
	const declined, unknown = "200 DONE 0051", "504 UNKNOWN E901"
	for _, c := range []struct {
		reply reply
		want  string
	}{
		{typed(latin1, "<r><code>0051</code><name>M\xfcller</name></r>"), declined},
		{typed("text/xml", "<r><code>0051</code><name>M\xfcller</name></r>"), unknown},
		{typed("text/html", "<!DOCTYPE html><html><p>Sign in"), unknown},
		{typed("application/json", `{"code":"0051"`), unknown},
		{typed(`multipart/related; boundary=b; type=application/xop+xml`, "--b\r\n\r\n<r><code>0051</code></r>\r\n--b--"), declined},
		{typed("application/json", `{"code":"0051"}`+strings.Repeat(" ", 1<<20)), unknown},
	} {
		guid := s.guid(c.reply)
		s.want(s.send(guid), c.want)
		if again := s.want(s.send(guid), c.want); c.want == declined && again.Body != c.reply.body {
			s.Errorf("%q was replayed as %q", c.reply.body, again.Body)
		}
	}
}

func wrappedRequests(s *stage) {
	body := func(guid, name, at string) string {
		return fmt.Sprintf("<t><guid>%s</guid><name>%s</name><at>%s</at></t>", guid, name, at)
	}
	guid := s.guid()
	s.want(s.sendBody("", body(guid, "M\xfcller", "1"), "Content-Type", latin1), "201 DONE 0000")
	s.want(s.sendBody("", body(guid, "M\xfcller", "2"), "Content-Type", latin1), "201 DONE 0000")
	s.want(s.sendBody("", body(guid, "M\xf6ller", "1"), "Content-Type", latin1), "422 E904")
	s.wantBank(guid, 1, 1)

	guid = s.guid()
	first := gzipped(body(guid, "a", "1"), "first")
	s.want(s.sendBody("", first, "Content-Encoding", "gzip"), "201 DONE 0000")
	s.want(s.sendBody("", gzipped(body(guid, "a", "2"), "second"), "Content-Encoding", "gzip"), "201 DONE 0000")
	s.want(s.sendBody("", gzipped(body(guid, "b", "1"), "first"), "Content-Encoding", "gzip"), "422 E904")
	s.wantBank(guid, 1, 1)
	if got := s.bank.callsOf(guid)[0]; got.body != first || got.header.Get("Content-Encoding") != "gzip" {
		s.Errorf("the bank got %+v", got)
	}
	s.sendBody("", gzipped(body(s.guid(), strings.Repeat("a", 1<<20), "1"), ""), "Content-Encoding", "gzip").Want(400)
}

func describedReads(s *stage) {
	described := http.Header{"Content-Length": {"7"}, "Date": {"Mon, 02 Feb 2026 10:00:00 GMT"}, "Etag": {`"1"`}, "Age": {"3"}}
	s.bank.script("", reply{status: 200, header: described}, reply{status: 200, header: described, body: "balance"})
	for _, method := range []string{"HEAD", "GET"} {
		answer := s.want(s.app.Do(method, s.path(), ""), "200")
		for name, values := range described {
			s.wantHeader(answer, name, values[0])
		}
	}
}

// wantOutcome runs an operator's order about one transaction, and checks the code
// and the class that it reports.
func (s *stage) wantOutcome(path, order, want string) {
	s.Helper()
	type change struct{ Code, Outcome string }
	got := hubtest.JSON[struct {
		change
		Changes, Results []change
	}](s.admin.Do("POST", path, order, "Content-Type", "application/json").Want(200))
	if first := append(append(got.Changes, got.Results...), got.change)[0]; first.Code+" "+first.Outcome != want {
		s.Errorf("%s %s: got %+v, want %s", path, order, first, want)
	}
}

func (s *stage) wantReprocessed(r reply, want string) {
	s.Helper()
	s.wantOutcome("/api/admin/v1/ledger/reprocess", fmt.Sprintf(`{"guid":%q}`, s.failed(r)), want)
}

func (s *stage) wantSettled(finding, want string) {
	s.Helper()
	s.wantOutcome("/api/admin/v1/ledger/settle",
		fmt.Sprintf(`{"reason":"asked","findings":[{"guid":%q,"outcome":"done",%s}]}`, s.unknown(executedUnanswered), finding), want)
}

func classesByCode(s *stage) {
	s.wantReprocessed(reply{status: 200, body: `{"code":"00"}`}, "00 approved")
	s.wantReprocessed(reply{status: 200, body: `{"code":"51"}`}, "51 declined")
	s.wantReprocessed(reply{status: 200, body: `{}`}, "0000 executed")
	s.wantSettled(`"status":200,"body":"{\"code\":\"51\"}"`, "51 declined")
	s.wantSettled(`"status":200,"code":"00"`, "00 approved")
	s.wantSettled(`"status":200`, "0000 executed")
}

func classesByStatus(s *stage) {
	s.wantReprocessed(reply{status: 201}, "0000 approved")
	s.wantReprocessed(reply{status: 422}, "B200 declined")
	s.wantReprocessed(reply{status: 500}, "E500 executed")
	s.wantSettled(`"status":200,"code":"51"`, "51 executed")
	s.wantOutcome(transactionPath(s.failed())+"/cancel", `{"reason":"paid otherwise"}`, "E906 cancelled")
}

func soapLookup(s *stage) {
	guid := s.guid(executedUnanswered)
	s.bank.script("ask-"+guid,
		typed(latin1, soapStart+"<b:state>FINAL</b:state><b:result><b:code>51</b:code><b:name>M\xfcller</b:name></b:result>"+soapEnd))
	s.deliver(guid)
	answer := s.want(s.insist(guid), "200 DONE 51")
	var result struct {
		Name string `xml:"urn:bank name"`
	}
	if err := xml.Unmarshal([]byte(answer.Body), &result); err != nil || result.Name != "Müller" {
		s.Errorf("callers get %s: %v", answer.Body, err)
	}
	s.wantText(s.admin.Get(transactionPath(guid)).Body, `"outcome":"declined"`)
	paid, asked := s.bank.callsOf(guid)[0].header, s.bank.callsOf("ask-" + guid)[0].header
	got := fmt.Sprint(paid["X-Ref"], paid["Soapaction"], asked["X-Ref"], asked["Soapaction"], asked["Content-Type"])
	if want := "[" + guid + "] [pay] [] [inquire] [text/xml; charset=utf-8]"; got != want {
		s.Errorf("the bank got the headers %s, want %s", got, want)
	}
}
