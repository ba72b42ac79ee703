// Package channels_test checks, on the built binary, how callers that cannot change reach the relay.
package channels_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// call is a request that has reached the bank.
type call struct {
	uri, body string
	header    http.Header
}

// bank is a backend that repeats all that it is sent. By how a GUID begins, it refuses the
// first try (busy), hangs up (lost), decides later (later), or answers only once it is released (held).
type bank struct {
	url     string
	mu      sync.Mutex
	calls   map[string][]call
	release chan struct{}
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	guid := r.Header.Get("Idempotency-Key")
	body, _ := io.ReadAll(r.Body) // one that breaks off counts too
	b.mu.Lock()
	b.calls[guid] = append(b.calls[guid], call{r.RequestURI, string(body), r.Header})
	first := len(b.calls[guid]) == 1
	b.mu.Unlock()
	status := http.StatusCreated
	switch {
	case strings.HasPrefix(r.URL.Path, "/lookup"):
		status = http.StatusServiceUnavailable
	case strings.HasPrefix(guid, "busy") && first:
		status = http.StatusTooManyRequests
	case strings.HasPrefix(guid, "lost"):
		panic(http.ErrAbortHandler)
	case strings.HasPrefix(guid, "later"):
		status = http.StatusAccepted
	case strings.HasPrefix(guid, "held"):
		select {
		case <-b.release:
		case <-r.Context().Done():
		}
	}
	maps.Copy(w.Header(), http.Header{"Content-Type": {"application/json"}, "Cache-Control": {"max-age=60"}, "X-User": r.Header["X-User"]})
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"request": string(body), "by": r.Header.Get("Authorization")}) // the hub may have gone
}

func (b *bank) got(guid string) []call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls[guid]
}

// collector keeps the traces that it is sent, as they are on the wire.
type collector struct {
	url    string
	mu     sync.Mutex
	traces []byte
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // what came is searched
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traces = append(c.traces, body...)
}

const settings = `
base_path: /hub
admin_listen: 127.0.0.1:0
log: {level: debug, requests: true}
tracing: {endpoint: %[1]q}
auth: {local: {enabled: true}, issuers: [{issuer: %[2]q}]}
relay:
  max_body: 4KiB
  targets:
    mounted: {url: %[3]q, timeout: 90s, mount: /v1, not_executed: {status: 429}}
    built: {url: %[3]q, timeout: 90s, pass_reads: true, guid_from: "{caller}:{header.X-Ref}:{request.order.id}"}
    keyed: {url: %[3]q, timeout: 90s, pass_reads: true, guid_from: "{caller}:{header.Idempotency-Key}"}
    cards: {url: %[3]q, timeout: 90s, pass_reads: true, not_executed: {status: 429}, pass_headers: [Authorization, X-User, X-Auth-Token, X-Request-Id, Bp-Id],
            never_store: [card.cvc]}
    deciding:
      {url: %[3]q, timeout: 90s, pass_headers: [X-User], never_store: [card], pending: {status: 202},
       lookup: {url: "%[3]s/lookup/{guid}", found: {status: 200}, absent: {status: 404, body_contains: NONE}}}
    undoing:
      {url: %[3]q, timeout: 2s, max_processing: 1ms, pass_headers: [X-User], never_store: [card],
       reversal: {url: "%[3]s/reverse", body: '{"of":"{guid}"}', confirmed: {status: 201}, after: 1ms}}
    unsigned: {url: %[3]q, pass_headers: [Authorization, X-Api-Key]}
    soap11: {url: %[3]q, timeout: 90s, not_executed: {status: 429}, errors: soap11, callers: [mobile]}
    soap12: {url: %[3]q, timeout: 90s, not_executed: {status: 429}, errors: soap12, callers: [mobile]}
    patient: {url: %[3]q, timeout: 90s, in_progress: wait}
    later: {url: %[3]q, timeout: 90s, pending: {status: 202}, lookup: {url: "%[3]s/lookup/{guid}", found: {status: 200}, absent: {status: 404, body_contains: NONE}}}
    changing: {url: %[3]q, timeout: 90s, not_executed: {status: 429}, keep_request: false, %[4]s}
`

// hub is a site with a target for each feature. Its clients reach the root of an address.
type hub struct {
	*testing.T
	site      *hubtest.Site
	node      *hubtest.Node
	bank      *bank
	collector *collector
	issuer    *authtest.Issuer
	// token is that of the application mobile, and key one of its API keys.
	token, key string
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func startHub(t *testing.T, site *hubtest.Site) hub {
	h := hub{T: t, site: site, bank: &bank{calls: map[string][]call{}, release: make(chan struct{})}, collector: &collector{}, issuer: authtest.NewIssuer(t)}
	h.bank.url, h.collector.url = serve(t, h.bank), serve(t, h.collector)
	h.configure("")
	h.node = site.Start()
	h.token, h.key = site.Token("--app", "mobile"), h.enrol("mobile")
	return h
}

// configure gives the target changing more keys.
func (h hub) configure(more string) {
	h.site.Configure(settings, h.collector.url, h.issuer.URL, h.bank.url, more)
}

func (h hub) operate(path, request string) hubtest.Answer {
	h.Helper()
	return h.node.AtAdmin().Admin().In(h.T).Do("POST", "/api/admin/v1"+path, request, "Content-Type", "application/json")
}

// enrol adds an application, and returns its key.
func (h hub) enrol(name string) string {
	h.operate("/accounts/add", fmt.Sprintf(`{"kind":"app","name":%q}`, name)).Want(200)
	return hubtest.JSON[struct{ APIKey string }](h.operate("/credentials/add", fmt.Sprintf(`{"kind":"app","name":%q,"apiKey":true}`, name)).Want(200)).APIKey
}

func (h hub) at(node *hubtest.Node, token string) *hubtest.Client {
	root := &hubtest.Node{Site: h.site, URL: strings.TrimSuffix(node.URL, "/hub")}
	return root.With(token).In(h.T)
}

func (h hub) client() *hubtest.Client { return h.at(h.node, h.token) }

// send posts JSON to a target, unless the headers name another type.
func (h hub) send(target, guid, body string, headers ...string) hubtest.Answer {
	h.Helper()
	return h.client().Do("POST", "/hub/relay/"+target+"/pay", body, append([]string{"Idempotency-Key", guid, "Content-Type", "application/json"}, headers...)...)
}

const transactions = "/hub/api/relay/v1/transactions/"

// want takes the status, then the state, code and "replayed" as far as the answer has them.
func (h hub) want(answer hubtest.Answer, want string) hubtest.Answer {
	h.Helper()
	replayed := map[string]string{"true": "replayed"}[answer.Header.Get("Idempotent-Replayed")]
	got := strings.Fields(fmt.Sprintln(answer.Status, answer.Header.Get("Waybill-State"), answer.Header.Get("Waybill-Code"), replayed))
	if strings.Join(got, " ") != want {
		h.Errorf("want %s, got %s: %s", want, got, answer)
	}
	return answer
}

func (h hub) wantText(text, part string) {
	h.Helper()
	if !strings.Contains(text, part) {
		h.Errorf("want %q in %q", part, cmp.Or(text, "nothing"))
	}
}

// wantCalls returns the latest of a GUID's calls.
func (h hub) wantCalls(guid string, want int) (latest call) {
	h.Helper()
	calls := h.bank.got(guid)
	if len(calls) != want {
		h.Fatalf("the bank got %s %d times, want %d", guid, len(calls), want)
	}
	if want > 0 {
		latest = calls[want-1]
	}
	return latest
}

func TestCallersThatCannotChange(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := startHub(t, site)
		// They run in turn: the last ones reload and stop the node.
		parts := []part{
			{"a passed header and a field reach the backend only", withheldValues},
			{"they stay out of a transaction that is left open", withheldWhileOpen},
			{"a PENDING transaction gives its answer", pendingAnswers},
			{"a wait ends with its transaction, its account or its node", waits},
		}
		if site.Stack == hubtest.Embedded {
			parts = append(parts, []part{
				{"every problem has an error object", errorObjects},
				{"a mount is the target at another path", mounts},
				{"a GUID is built from the request", builtGUIDs},
				{"a passed header is no sign-in", passedCredentials},
				{"a SOAP client gets faults", faults},
				{"a reload leaves resends their replays", resendsAfterAReload},
			}...)
		}
		for _, p := range append(parts, part{"nothing withheld is kept anywhere", searchEverything}) {
			t.Run(p.name, func(t *testing.T) {
				own := h
				own.T = t
				p.run(own)
			})
		}
	})
}

type part struct {
	name string
	run  func(hub)
}
