// Package failover_test checks the built binary against a PostgreSQL that has a
// synchronous standby, is full, or has rows locked by others.
package failover_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	messages = "/api/partner/v4/messages/"
	internal = "/api/internal/v3/messages/"
	feed     = "/api/internal/v3/events"
	admin    = "/api/admin/v1"

	order    = "<order>1</order>"
	transfer = `{"account":"a","amount":1}`
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %.1000s", word, text)
		}
	}
}

// siteOn keeps its payloads on the disk, so that only the database can fail.
func siteOn(t *testing.T, databaseURL string) *hubtest.Site {
	site := hubtest.NewSite(t, hubtest.Embedded)
	site.DatabaseURL = databaseURL
	return site
}

// hub is one node with a bank and a webhook.
type hub struct {
	*hubtest.Node
	bank                   *samplebank.Bank
	partner, app, operator *hubtest.Client
	// hooked holds the bodies that the webhook got, as keys.
	hooked sync.Map
}

func startHub(t *testing.T, databaseURL string) *hub {
	h := &hub{bank: samplebank.New(samplebank.Options{})}
	bank := httptest.NewServer(h.bank)
	t.Cleanup(bank.Close)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			h.hooked.Store(string(body), true)
		}
	}))
	t.Cleanup(hook.Close)
	h.Node = siteOn(t, databaseURL).Configure(`
relay: {targets: {bank: {url: %q, timeout: 90s, not_executed: {status: 429}}}}
routes: [{message_type: Payment, partners: [acme], target: bank, path: /transfers, reply_type: Result}]
events: {webhooks: [{name: orders, url: %q, secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=}]}`, bank.URL, hook.URL).Start()
	h.partner, h.app, h.operator = h.Partner("acme"), h.App("shop"), h.Admin()
	return h
}

func (h *hub) pay(guid string) hubtest.Answer {
	return h.app.Do("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", guid)
}

// failed returns a GUID that the bank has turned away once.
func (h *hub) failed() string {
	guid := hubtest.NewID()
	h.bank.SetBehave(func(string, int) samplebank.Behaviour { return samplebank.Behaviour{Refuse: 429} })
	defer h.bank.SetBehave(nil)
	h.pay(guid).Want(503)
	return guid
}

func (h *hub) announced(id string) (found bool) {
	for body := range h.hooked.Range {
		found = found || strings.Contains(body.(string), id)
	}
	return found
}

func (h *hub) awaitServing(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, "the node serves", func() bool { return h.partner.Get(messages).Status == 200 })
}

// session is a connection beside the hub's.
type session struct {
	t    *testing.T
	conn *pgx.Conn
}

func connect(t *testing.T, url string) session {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return session{t, conn}
}

func (s session) exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), sql, args...)
	must(s.t, err)
}

func (s session) holds(condition string, args ...any) (holds bool) {
	s.t.Helper()
	must(s.t, s.conn.QueryRow(s.t.Context(), "SELECT "+condition, args...).Scan(&holds))
	return holds
}

// aside makes a request in the background.
func aside(request func() hubtest.Answer) <-chan hubtest.Answer {
	answered := make(chan hubtest.Answer, 1)
	go func() {
		defer close(answered)
		answered <- request()
	}()
	return answered
}
