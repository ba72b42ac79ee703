package relay_test

import (
	"crypto/tls"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// demandingBank wants a client certificate and a key, reads the GUID from XML,
// declines with 200, and has an inquiry that first says "pending".
type demandingBank struct {
	mu        sync.Mutex
	calls     map[string]int
	inquiries map[string]int
	book      map[string][]string // the code of each execution
}

func (b *demandingBank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		GUID string `xml:"header>guid"`
		Case string `xml:"case"`
	}
	if r.Header.Get("X-Api-Key") != bankKey || r.Method != "POST" || xml.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	w.Header().Set("Content-Type", "application/xml")
	if r.URL.Path == "/inquiry" {
		fmt.Fprint(w, b.inquire(request.GUID))
		return
	}
	b.calls[request.GUID]++
	first, code := b.calls[request.GUID] == 1, "0000"
	switch request.Case {
	case "throttled":
		if first {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
	case "lost":
		if first {
			panic(http.ErrAbortHandler)
		}
	case "declined", "declined-unanswered":
		code = "0051"
	}
	b.book[request.GUID] = append(b.book[request.GUID], code)
	if request.Case == "unanswered" || request.Case == "declined-unanswered" {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprintf(w, "<result><code>%s</code></result>", code)
}

func (b *demandingBank) inquire(guid string) string {
	b.inquiries[guid]++
	switch {
	case b.inquiries[guid] == 1:
		return "<inquiry><status>PENDING</status></inquiry>"
	case b.inquiries[guid] == 2:
		return "<inquiry><status>NONE</status>" // cut short, so it proves nothing
	case len(b.book[guid]) == 0:
		return "<inquiry><status>NONE</status></inquiry>"
	}
	return fmt.Sprintf("<inquiry><status>FINAL</status><result><code>%s</code></result></inquiry>", b.book[guid][0])
}

func TestADemandingBankExecutesEachGUIDOnce(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		bank, pki := &demandingBank{calls: map[string]int{}, inquiries: map[string]int{}, book: map[string][]string{}}, testenv.Certificates(t)
		server := httptest.NewUnstartedServer(bank)
		server.TLS, server.Config.ErrorLog = pki.ServerTLS(), log.New(io.Discard, "", 0)
		server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
		server.StartTLS()
		t.Cleanup(server.Close)
		site.Env = append(site.Env, "BANK_KEY="+bankKey)
		node := site.Configure(`relay:
  targets:
    bank:
      url: %s
      tls: {ca_file: %q, cert_file: %q, key_file: %q}
      headers: {X-Api-Key: "${BANK_KEY}"}
      guid_field: header.guid
      code_field: code
      not_executed: {status: [401, 429]}
      timeout: 2s
      max_processing: 1s
      lookup:
        url: %[1]s/inquiry
        body: <inquiry><header><guid>{guid}</guid></header></inquiry>
        code_field: status
        absent: {codes: [NONE]}
        found: {codes: [FINAL]}
        answer_field: result
        every: 100ms
    distrusted: {url: %[1]q, timeout: 90s}
`, server.URL, pki.CAFile, pki.ClientCertFile, pki.ClientKeyFile).Start()
		s := &stage{T: t, target: "distrusted", app: node.App("mobile"), admin: node.Admin()}
		s.wantText(s.want(s.send(hubtest.NewID()), "503 FAILED E902").Body, "TLS")

		s.target = "bank"
		cases := map[string]string{"paid": "0000", "declined": "0051", "throttled": "0000", "lost": "0000", "unanswered": "0000", "declined-unanswered": "0051"}
		answers := map[string]hubtest.Answer{}
		s.until("every transfer is DONE", func() bool {
			for name := range cases {
				body := fmt.Sprintf("<transfer><header><guid>%s</guid></header><case>%s</case></transfer>", html.EscapeString(`<&">`+name), name)
				if answer := s.sendBody("", body, "Content-Type", "application/xml"); answer.Header.Get("Waybill-State") == "DONE" {
					answers[name] = answer
				}
			}
			return len(answers) == len(cases)
		})
		bank.mu.Lock()
		defer bank.mu.Unlock()
		for name, code := range cases {
			answer, book := s.want(answers[name], "200 DONE "+code), bank.book[`<&">`+name]
			if answer.Body != "<result><code>"+code+"</code></result>" || len(book) != 1 {
				t.Errorf("%s: the caller got %s, and the book holds %v", name, answer.Body, book)
			}
		}
		s.wantHeader(answers["unanswered"], "Waybill-Settled-By", "lookup")
		for _, row := range hubtest.JSON[struct{ Transactions []transaction }](s.admin.Get("/api/admin/v1/transactions?target=bank").Want(200)).Transactions {
			if row.State != "DONE" {
				t.Errorf("unsettled: %+v", row)
			}
		}
	})
}
