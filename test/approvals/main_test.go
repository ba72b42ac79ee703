// Package approvals_test checks a second person's approval, and the auditor's role, on the built binary.
package approvals_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	api = "/api/admin/v1"
	// marker stands in every body, and must reach no auditor.
	marker = "CH9300762011623852957"

	settings = `
operators: {approve: [settle, reprocess, cancel, resolve, reverse, purge, resume, release, rescan, seen, erase, retry, park, drop, accounts, credentials, rotate]}
auth: {local: {key_file: %[1]q}}
relay:
  targets:
    bank: {url: %[2]q, timeout: 1m, not_executed: [{status: 429}]}
    cards: {url: %[2]q, timeout: 1s, max_processing: 1ms, lookup: {url: "%[2]s/lookup/{guid}", every: 1h, absent: {status: 404, body_contains: NONE}}}
    atm: {url: %[2]q, timeout: 1s, max_processing: 1ms, reversal: {url: "%[2]s/reversals", body: '{"of":"{guid}"}', confirmed: {status: 201}}}
`
)

// hub is one node on SQLite, or two on PostgreSQL. Actions are asked for on the first and
// decided on the last.
type hub struct {
	*testing.T
	site        *hubtest.Site
	first, last *hubtest.Node
	backend     *hubtest.Backend
}

// configure writes the common settings, and more.
func (h *hub) configure(more string) {
	h.site.Configure(settings+"%[3]s", filepath.Join(h.site.Dir, "token.key"), h.backend.URL, more)
}

func startHub(t *testing.T, site *hubtest.Site, more string) *hub {
	h := &hub{T: t, site: site, backend: hubtest.StartBackend(t)}
	h.configure(more)
	h.first = site.Start()
	h.last = h.first
	if site.Stack == hubtest.Cluster {
		h.last = site.Start("--data", site.Data+"-2")
	}
	return h
}

// run is a subtest on the same hub.
func (h *hub) run(name string, test func(*hub)) {
	h.Run(name, func(t *testing.T) { test(&hub{t, h.site, h.first, h.last, h.backend}) })
}

func (h *hub) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *hub) asker() *hubtest.Client { return h.first.Admin().In(h.T) }

func (h *hub) second() *hubtest.Client {
	return h.last.With(h.site.Token("--operator", "second")).In(h.T)
}

// ends checks a command's exit code and words in either stream, and returns standard output.
func (h *hub) ends(result hubtest.Result, code int, words ...string) string {
	h.Helper()
	if result.ExitCode != code {
		h.Fatalf("want exit %d, got %.3000s", code, result)
	}
	h.has(result.Stdout+result.Stderr, words...)
	return strings.TrimSpace(result.Stdout)
}

func (h *hub) has(text string, words ...string) {
	h.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			h.Errorf("want %q in %.4000s", word, text)
		}
	}
}

// askByCommand returns the id, which must be all that the command prints.
func (h *hub) askByCommand(args ...string) string {
	h.Helper()
	return h.ends(h.first.Operate(append(args, "--reason", "ticket 815")...), 7, "waybill approvals approve")
}

func (h *hub) askByAPI(path, body string, args ...any) string {
	h.Helper()
	answer := h.asker().Do("POST", api+path, fmt.Sprintf(body, args...), "Content-Type", "application/json")
	return string(hubtest.JSON[admin.Asked](answer.Want(http.StatusAccepted)).ApprovalID)
}

func (h *hub) asSecond(args ...string) hubtest.Result {
	return h.last.RunAs(h.second().Token, args...)
}

func (h *hub) approval(id string) admin.ApprovalDetail {
	h.Helper()
	return hubtest.JSON[admin.ApprovalDetail](h.second().Get(api + "/approvals/" + id).Want(http.StatusOK))
}

// trail returns the audit entries that are newer than seq, newest first.
func (h *hub) trail(seq int64) (entries []audit.Entry) {
	h.Helper()
	for _, entry := range hubtest.JSON[admin.AuditList](h.asker().Get(api + "/audit").Want(http.StatusOK)).Entries {
		if entry.Seq > seq {
			entries = append(entries, entry)
		}
	}
	return entries
}

// send relays a request, whose GUID begins with what the backend is to do.
func (h *hub) send(target, guid string) hubtest.Answer {
	h.Helper()
	return h.first.App("mobile").In(h.T).Do("POST", "/relay/"+target+"/transfers", `{"iban":"`+marker+`"}`, "Idempotency-Key", guid, "Content-Type", "application/json")
}

// attempt sends until the backend has the request once more. The hub sends nothing
// if its claim takes longer than the target's timeout.
func (h *hub) attempt(target, guid string) {
	h.Helper()
	before := h.backend.Attempts(guid)
	testenv.Eventually(h, "the backend has the request", func() bool {
		h.send(target, guid)
		return h.backend.Attempts(guid) > before
	})
}

func (h *hub) transaction(guid string) admin.TransactionDetail {
	h.Helper()
	return hubtest.JSON[admin.TransactionDetail](h.asker().Get(api + "/transactions/" + guid).Want(http.StatusOK))
}

func (h *hub) is(guid, state string) {
	h.Helper()
	if got := h.transaction(guid).State; string(got) != state {
		h.Fatalf("%s is %s, want %s", guid, got, state)
	}
}

func (h *hub) newTransaction(target, prefix, state string) string {
	h.Helper()
	guid := prefix + "-" + hubtest.NewID()
	if target == "bank" { // it gets enough failures to open its breaker
		h.send(target, hubtest.NewID()).Want(http.StatusOK)
	}
	h.attempt(target, guid)
	h.is(guid, state)
	return guid
}

func (h *hub) failed() string  { return h.newTransaction("bank", "busy", "FAILED") }
func (h *hub) unknown() string { return h.newTransaction("bank", "lost", "UNKNOWN") }

func (h *hub) upload(messageType, body string) string {
	h.Helper()
	id := hubtest.NewID()
	h.first.Partner("acme").In(h.T).Upload(id, "<order>"+body+"</order>", "message-type", messageType).Want(http.StatusCreated)
	return id
}

// parked returns the cursor of a new parked event of the sink orders.
func (h *hub) parked() (cursor string) {
	h.Helper()
	id := h.upload("Odd", marker)
	testenv.Eventually(h, "the event is parked", func() bool {
		for _, p := range h.allParked() {
			if string(p.Event.MessageID) == id {
				cursor = p.Event.Cursor.String()
			}
		}
		return cursor != ""
	})
	return cursor
}

func (h *hub) allParked() []outbox.Parked {
	return hubtest.JSON[admin.ParkedList](h.asker().Get(api + "/outbox/parked?sink=orders").Want(http.StatusOK)).Parked
}

func webhook(url string) string {
	return fmt.Sprintf("events: {webhooks: [{name: orders, url: %q, secret: whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTI=}]}\n", url)
}

// startReceiver starts a webhook that refuses the type Odd, and fails on the type Fatal.
func startReceiver(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch event, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(event), "Fatal"):
			w.WriteHeader(http.StatusInternalServerError)
		case strings.Contains(string(event), "Odd"):
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(server.Close)
	return webhook(server.URL)
}
