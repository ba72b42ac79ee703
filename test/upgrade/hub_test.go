package upgrade

import (
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	partnerAPI  = "/api/partner/v4/messages"
	internalAPI = "/api/internal/v3"
	adminAPI    = "/api/admin/v1"

	scanLimit = 1 << 20
)

// config holds only keys that the first release knows.
const config = `
scan: {clamd: {address: %[1]q}}
events:
  webhooks:
    - {name: steady, url: %[2]q, secret: whsec_dXBncmFkZS11cGdyYWRlLXVwZ3JhZGUtdXBncmFkZSE=}
    - {name: behind, url: %[3]q, secret: whsec_dXBncmFkZS11cGdyYWRlLXVwZ3JhZGUtdXBncmFkZSE=}
relay:
  max_answer: 64KiB
  targets:
    bank: {url: %[4]q, timeout: 1m, not_executed: {status: 503}}
    fields: {url: %[4]q, timeout: 1m, guid_field: header.guid, ignore_fields: [header.sentAt], code_field: code}
    lax: {url: %[4]q, timeout: 1m, ignore_fields: [sentAt], keep_request: false}
    asked:
      url: %[4]q
      timeout: 1s
      max_processing: 100ms
      reprocess_every: 100ms
      lookup: {url: "%[4]s/lookup/{guid}", absent: {status: 404, body_contains: ABSENT}, every: 100ms}
    held: {url: %[4]q, timeout: 1m}
    slow: {url: %[4]q, timeout: 1h}
routes:
  - {message_type: Transfer, partners: [acme], target: bank, path: /book}
  - {message_type: Later, partners: ["*"], target: held, path: /book, reply_type: Booked, reply_topic: bookings}
`

// hub is an installation with all that stands around it. Its node changes.
type hub struct {
	t    *testing.T
	node *hubtest.Node

	backend        *backend
	steady, behind *receiver
	scanner        *testenv.Proxy

	// views are requests whose answers an upgrade must not change.
	views []view
	// left names what the release leaves for its successor to do.
	left struct {
		uncollected, pending, pendingRouted, waitingRouted, scanFailed, threat, parked string
		// commands send and publish files under derived ids, and outputs has what they printed.
		commands []command
		outputs  []string
	}
}

// newHub configures a site, and starts a node on it.
func newHub(t *testing.T, site *hubtest.Site) *hub {
	h := &hub{t: t, backend: newBackend(t), steady: newReceiver(t), behind: newReceiver(t)}
	h.scanner = testenv.StartProxy(t, testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: scanLimit}).Address)
	h.node = site.Configure(config, h.scanner.Addr, h.steady.URL, h.behind.URL, h.backend.URL).Start()
	return h
}

// holder is whose token a request or a command has: a flag of "waybill token" and its value.
type holder [2]string

var (
	acme     = holder{"--partner", "acme"}
	globex   = holder{"--partner", "globex"}
	revoked  = holder{"--partner", "initech"}
	erp      = holder{"--app", "erp"}
	mobile   = holder{"--app", "mobile"}
	operator = holder{"--operator", hubtest.Operator}
)

// request can be sent again, to whichever node the hub has then.
type request struct {
	as                 holder
	method, path, body string
	// headers are names and values in turn.
	headers []string
}

func get(as holder, path string) request { return request{as: as, method: http.MethodGet, path: path} }

func (h *hub) client(as holder) *hubtest.Client {
	client := h.node.With(h.node.Site.Token(as[:]...))
	if as[0] == "--partner" {
		client.BpID = as[1]
	}
	return client
}

func (h *hub) do(r request) hubtest.Answer {
	h.t.Helper()
	return h.client(r.as).Do(r.method, r.path, r.body, r.headers...)
}

// await repeats a request until its answer holds the text.
func (h *hub) await(r request, text string) hubtest.Answer {
	h.t.Helper()
	var answer hubtest.Answer
	testenv.Eventually(h.t, r.path+" shows "+text, func() bool {
		answer = h.do(r)
		return strings.Contains(answer.Body, text)
	})
	return answer
}

// order gives an operator's order.
func (h *hub) order(path, body string) {
	h.t.Helper()
	h.do(request{as: operator, method: http.MethodPost, path: adminAPI + path, body: body}).Want(http.StatusOK)
}

func receipt(id string) request { return get(acme, partnerAPI+"/"+id+"/status") }

func collect(id string) request { return get(erp, internalAPI+"/messages/"+id) }

func inquire(guid string) request { return get(mobile, "/api/relay/v1/transactions/"+guid) }

type sink struct {
	Name            string
	Waiting, Parked int
}

func (h *hub) sinks() map[string]sink {
	h.t.Helper()
	byName := map[string]sink{}
	for _, s := range hubtest.JSON[struct{ Sinks []sink }](h.do(get(operator, adminAPI+"/outbox")).Want(http.StatusOK)).Sinks {
		byName[s.Name] = s
	}
	return byName
}

func (h *hub) awaitSinks(names ...string) {
	h.t.Helper()
	for _, name := range names {
		testenv.Eventually(h.t, "the sink "+name+" has caught up", func() bool {
			found, known := h.sinks()[name]
			return known && found.Waiting == 0
		})
	}
}

func (h *hub) feed(after string) []event {
	h.t.Helper()
	return hubtest.JSON[struct{ Events []event }](h.do(get(erp, internalAPI+"/events?size=1000&after="+after)).Want(http.StatusOK)).Events
}

// command is a command line, and whose token it gets, if anyone's.
type command struct {
	as   holder
	line string
}

// run has a site's binary talk to the hub's node.
func (h *hub) run(site *hubtest.Site, c command) hubtest.Result {
	h.t.Helper()
	if c.as == (holder{}) {
		return site.Run(strings.Fields(c.line)...)
	}
	return site.Run(append(strings.Fields(c.line), "--url", h.node.URL, "--token", site.Token(c.as[:]...))...)
}
