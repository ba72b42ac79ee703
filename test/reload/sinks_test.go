package reload_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const oldSecret, newSecret = "whsec_dGhlIG9sZCBzZWNyZXQ=", "whsec_dGhlIG5ldyBzZWNyZXQ="

// hook notes which secret signed each call about a message.
type hook struct {
	url string
	// held keeps answers back while it is locked.
	held sync.RWMutex

	mu    sync.Mutex
	calls map[string][]string
}

func startHook(t *testing.T) *hook {
	h := &hook{calls: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ MessageID string }
		body, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(body, &event) != nil {
			return
		}
		h.mu.Lock()
		for _, secret := range []string{oldSecret, newSecret} {
			if must(standardwebhooks.NewWebhook(secret)).Verify(body, r.Header) == nil {
				h.calls[event.MessageID] = append(h.calls[event.MessageID], secret)
			}
		}
		h.mu.Unlock()
		h.held.RLock()
		defer h.held.RUnlock()
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *hook) secretsOf(id string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.calls[id])
}

func (h *hook) await(t *testing.T, id string) {
	t.Helper()
	testenv.Eventually(t, "the webhook is told of "+id, func() bool { return len(h.secretsOf(id)) > 0 })
}

type sink struct {
	Name       string
	Configured bool
	Waiting    int
}

func sinksOf(admin *hubtest.Client) map[string]sink {
	sinks := map[string]sink{}
	for _, s := range hubtest.JSON[struct{ Sinks []sink }](admin.Get("/api/admin/v1/outbox").Want(http.StatusOK)).Sinks {
		sinks[s.Name] = s
	}
	return sinks
}

func upload(partner *hubtest.Client, messageType string) string {
	id := hubtest.NewID()
	partner.Upload(id, "<order/>", "message-type", messageType).Want(http.StatusCreated)
	return id
}

func TestWebhooksComeGoAndChangeTheirSecretsAsOverARestart(t *testing.T) {
	t.Parallel()
	rotated, steady, passing, site := startHook(t), startHook(t), startHook(t), hubtest.NewSite(t, hubtest.Embedded)
	const two = `events:
  webhooks:
    - {name: rotated, url: %q, secret: "${file:hook.secret}"}
    - {name: steady, url: %q, secret: ` + oldSecret + "}\n"
	withTwo := func() *hubtest.Site { return site.Configure(two, rotated.url, steady.url) }
	withThree := func() {
		site.Configure(two+"    - {name: passing, url: %q, secret: %s}", rotated.url, steady.url, passing.url, oldSecret)
	}
	site.WriteFile("hook.secret", []byte(oldSecret+"\n"))
	node := withTwo().Start()
	acme, admin := node.Partner("acme"), node.Admin()
	caughtUp := func(name string) {
		testenv.Eventually(t, name+" has taken all", func() bool { return sinksOf(admin)[name].Waiting == 0 })
	}

	// The steady one is in a delivery during the reload, which must not be broken off and repeated.
	steady.held.Lock()
	release := sync.OnceFunc(steady.held.Unlock)
	defer release()
	before := upload(acme, "Order")
	steady.await(t, before)
	rotated.await(t, before)
	site.WriteFile("hook.secret", []byte(newSecret+"\n"))
	withThree()
	wantText(t, node.Reload(), `added="sink passing" changed="sink rotated" removed=nothing`)
	release()
	after := upload(acme, "Order")
	caughtUp("passing")

	withTwo()
	wantText(t, node.Reload(), `removed="sink passing"`)
	meanwhile := upload(acme, "Order")
	caughtUp("steady")
	if got := sinksOf(admin)["passing"]; got.Configured || got.Waiting != 1 {
		t.Errorf("the removed sink is %+v", got)
	}
	withThree()
	node.Reload()
	caughtUp("passing")
	caughtUp("rotated")

	old, renewed := []string{oldSecret}, []string{newSecret}
	for _, c := range []struct {
		name string
		hook *hook
		want [3][]string
	}{
		{"rotated", rotated, [...][]string{old, renewed, renewed}},
		{"steady", steady, [...][]string{old, old, old}},
		{"passing", passing, [...][]string{nil, old, old}},
	} {
		for i, id := range []string{before, after, meanwhile} {
			if got := c.hook.secretsOf(id); !slices.Equal(got, c.want[i]) {
				t.Errorf("%s was told of message %d with the secrets %v, want %v", c.name, i+1, got, c.want[i])
			}
		}
	}
}
