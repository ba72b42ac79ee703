package relay_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waybill/waybill/test/hubtest"
)

const hookSecret = "whsec_dGhlIHNlY3JldCBvZiB0aGUgdGVzdCdzIGhvb2s="

// endpoint verifies each event's signature, and answers as it was told for that message or GUID.
type endpoint struct {
	url string

	mu       sync.Mutex
	statuses map[string][]int
	tries    map[string][]time.Time
	taken    []string
}

func startEndpoint(t *testing.T, statuses map[string][]int) *endpoint {
	verifier, err := standardwebhooks.NewWebhook(hookSecret)
	if err != nil {
		t.Fatal(err)
	}
	e := &endpoint{statuses: statuses, tries: map[string][]time.Time{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		var event struct{ MessageID, GUID string }
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &event) != nil {
			t.Errorf("not a signed event: %s with %v", body, r.Header)
		}
		w.WriteHeader(e.answer(event.MessageID + event.GUID))
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func (e *endpoint) answer(id string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	try := len(e.tries[id])
	e.tries[id] = append(e.tries[id], time.Now())
	if try < len(e.statuses[id]) {
		return e.statuses[id][try]
	}
	if !slices.Contains(e.taken, id) { // delivery is at least once
		e.taken = append(e.taken, id)
	}
	return http.StatusNoContent
}

func (e *endpoint) await(s *stage, want ...string) (tries map[string][]time.Time) {
	s.Helper()
	s.until("the endpoint has taken its events", func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		if len(e.taken) < len(want) {
			return false
		}
		if !slices.Equal(e.taken, want) {
			s.Fatalf("the endpoint took %v, want %v", e.taken, want)
		}
		tries = map[string][]time.Time{}
		for id, times := range e.tries {
			tries[id] = slices.Clone(times)
		}
		return true
	})
	return tries
}

type sink struct {
	Name, Fault     string
	Configured      bool
	Waiting, Parked int
}

func (s *stage) sink(name string) sink {
	s.Helper()
	for _, sink := range hubtest.JSON[struct{ Sinks []sink }](s.admin.Get("/api/admin/v1/outbox").Want(200)).Sinks {
		if sink.Name == name {
			return sink
		}
	}
	return sink{}
}

func TestWebhooksBackOffParkAndAreTended(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		delayed, refused, hopeless, last := hubtest.NewID(), hubtest.NewID(), hubtest.NewID(), hubtest.NewID()
		picky := startEndpoint(t, map[string][]int{delayed: {500, 503}, refused: {422}, hopeless: {422, 422, 422}})
		dead := startEndpoint(t, map[string][]int{delayed: slices.Repeat([]int{500}, 1000)})
		const config = "events:\n  webhooks:\n    - {name: picky, url: %q, secret: " + hookSecret + "}\n"
		node := site.Configure(config+"    - {name: dead, url: %q, secret: "+hookSecret+"}\n", picky.url, dead.url).Start()
		s := &stage{T: t, node: node, admin: node.Admin()}
		for _, id := range []string{delayed, refused, hopeless, last} {
			s.acme().Upload(id, order).Want(201)
		}

		tries := picky.await(s, delayed, last)[delayed]
		if len(tries) < 3 || tries[1].Sub(tries[0]) < 800*time.Millisecond || tries[2].Sub(tries[1]) < 1600*time.Millisecond {
			t.Errorf("it did not back off: %v", tries)
		}
		if got := s.sink("dead"); got.Waiting != 4 || got.Fault == "" {
			t.Errorf("got %+v", got)
		}
		status := s.operate("outbox", "status")
		for _, part := range []string{refused, hopeless, "422", "500"} {
			s.wantText(status, part)
		}

		s.operate("outbox", "retry", "picky", "--reason", "mended")
		picky.await(s, delayed, last, refused)
		s.until("one event stays parked", func() bool { return s.sink("picky").Parked == 1 })
		s.wantAudit("picky", "outbox.retry", "mended")

		node.Stop()
		site.Configure(config, picky.url)
		node.Start()
		if got := s.sink("dead"); got.Configured || got.Waiting != 4 {
			t.Errorf("got %+v", got)
		}
		s.operate("outbox", "drop", "dead", "--reason", "switched off")
		s.wantAudit("dead", "outbox.drop", "switched off")
		s.operate("outbox", "drop", "picky")
		if gone, kept := s.sink("dead"), s.sink("picky"); gone != (sink{}) || kept != (sink{Name: "picky", Configured: true}) {
			t.Errorf("got %+v and %+v", gone, kept)
		}
	})
}

func TestOnlyThoseWhoAskAreToldOfATransactionsEnd(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		const feed, ends = "/api/internal/v3/events", "?types=transaction.done"
		message := hubtest.NewID()
		plain, asking := startEndpoint(t, nil), startEndpoint(t, map[string][]int{"own": {422}})
		node := site.Configure(`
relay: {targets: {bank: {url: %q, timeout: 90s}}}
events:
  webhooks:
    - {name: plain, url: %q, secret: %q}
    - {name: asking, url: %q, secret: %[3]q, types: [transaction.done]}
`, hubtest.StartBackend(t).URL, plain.url, hookSecret, asking.url).Start()
		s := &stage{T: t, node: node, admin: node.Admin()}
		atm, erp := node.With(site.Token("--app", "atm", "--only", "relay")), node.App("erp")
		erp.Do("POST", "/relay/bank/", "{}", "Idempotency-Key", "answered").Want(200)
		erp.Do("POST", "/relay/bank/", "{}", "Idempotency-Key", "other", "Prefer", "respond-async").Want(202)
		erp.Get(feed + ends + "&wait=1m").Want(200)
		atm.Do("POST", "/relay/bank/", "{}", "Idempotency-Key", "own", "Prefer", "respond-async").Want(202)

		page := hubtest.JSON[struct{ Events []map[string]string }](atm.Get(feed + ends + "&wait=1m").Want(200))
		if len(page.Events) != 1 {
			t.Fatalf("got %v", page)
		}
		got := page.Events[0]
		if want := map[string]string{
			"cursor": "2", "type": "transaction.done", "idempotenceId": got["idempotenceId"], "time": got["time"],
			"guid": "own", "target": "bank", "caller": "atm", "code": "0000", "outcome": "approved",
		}; !maps.Equal(got, want) {
			t.Errorf("got %v", got)
		}
		s.wantText(erp.Get(feed).Want(200).Body, `{"events":[]}`)
		s.acme().Upload(message, order).Want(201)
		s.wantText(atm.Get(feed+ends+"&after=2").Want(200).Body, `{"events":[],"next":"3"}`)
		atm.Get(feed).Want(403)
		atm.Get(feed + ends + "&types=message.received").Want(403)
		s.wantText(erp.Get(feed+ends+",transaction.failed").Want(400).Body, "transaction.failed")

		shown := node.RunAs(erp.Token, "events", "--types", "message.received,transaction.done")
		if lines := strings.Split(shown.Stdout, "\n"); len(lines) != 4 || !strings.Contains(lines[1], " other ") || !strings.Contains(lines[2], message) {
			t.Errorf("got %s", shown)
		}

		plain.await(s, message)
		s.until("the refused event is parked", func() bool { return s.sink("asking") == sink{Name: "asking", Configured: true, Parked: 1} })
		s.wantText(s.operate("outbox", "status", "--json"), `"own"`)
		s.operate("outbox", "retry", "asking")
		asking.await(s, "other", "own")
	})
}
