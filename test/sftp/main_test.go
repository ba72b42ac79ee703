// Package sftp_test checks the SFTP door on the built binary, with real clients.
package sftp_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for other processes, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// hub is a node with a backend. A route takes the type Transfer there, and the type Trusted without proof that it is whole.
type hub struct {
	*hubtest.Node

	mu       sync.Mutex
	executed []string
}

func startHub(t *testing.T, site *hubtest.Site, moreConfig string) *hub {
	h := new(hub)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a request that breaks off counts too
		h.mu.Lock()
		defer h.mu.Unlock()
		h.executed = append(h.executed, string(body))
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"booked":%d}`, len(body))
	}))
	t.Cleanup(backend.Close)
	h.Node = site.Configure(hubtest.SFTPConfig+`
log: {requests: true}
relay: {max_body: 16MiB, targets: {bank: {url: %q}}}
routes:
  - {message_type: Transfer, partners: ["*"], target: bank, path: /transfers, reply_type: Result, reply_topic: results}
  - {message_type: Trusted, partners: ["*"], target: bank, path: /transfers, reply_type: Result, reply_topic: results, trust_close: true}
%s`, backend.URL, moreConfig).Start()
	return h
}

// runs counts the requests to the backend that hold a text.
func (h *hub) runs(text string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.executed), func(body string) bool { return !strings.Contains(body, text) }))
}

// partner is an account of one test's own, with a session of the Go client.
type partner struct {
	*hubtest.SFTPPartner
	*hubtest.SFTPClient
	hub *hub
	t   *testing.T
}

func (h *hub) newPartner(t *testing.T, limits ...string) *partner {
	t.Helper()
	account := h.AddSFTPPartner(t, "p"+hubtest.NewID()[:8], limits...)
	return &partner{account, account.Connect(t, h.SFTPAddress), h, t}
}

// subtests runs tests side by side on one hub, each with a partner of its own.
func (h *hub) subtests(t *testing.T, tests map[string]func(*testing.T, *partner)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, h.newPartner(t))
		})
	}
}

// at returns the partner on a new connection to an address.
func (p partner) at(address string) *partner {
	p.t.Helper()
	p.SFTPClient = p.Connect(p.t, address)
	return &p
}

func (p *partner) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// refused wants an error that has these words.
func (p *partner) refused(err error, words string) {
	p.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		p.t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func (p *partner) put(path, content string) {
	p.t.Helper()
	p.must(p.Put(path, content))
}

func (p *partner) wantContent(path, want string) {
	p.t.Helper()
	if got, err := p.Get(path); err != nil || got != want {
		p.t.Errorf("%s has %d bytes, %.40q, and not %d, %.40q (%v)", path, len(got), got, len(want), want, err)
	}
}

func (p *partner) wantNames(folder string, want ...string) {
	p.t.Helper()
	if got, err := p.Names(folder); err != nil || !slices.Equal(got, want) {
		p.t.Errorf("%s lists %q, want %q (%v)", folder, got, want, err)
	}
}

// publish leaves a file for the partner, and returns its id.
func (p *partner) publish(name, content string) string {
	p.t.Helper()
	id, disposition := hubtest.NewID(), ""
	if name != "" {
		disposition = fmt.Sprintf("attachment; filename=%q", name)
	}
	p.hub.App("erp").In(p.t).Publish(p.ID, id, content, "Content-Type", "text/csv", "Content-Disposition", disposition).Want(http.StatusCreated)
	return id
}

// receipts returns those of the partner's uploads, the latest first.
func (p *partner) receipts() (receipts []wire.Receipt) {
	p.t.Helper()
	entries, err := p.ReadDir("/receipts")
	p.must(err)
	for _, entry := range entries {
		text, err := p.Get("/receipts/" + entry.Name())
		p.must(err)
		var receipt wire.Receipt
		p.must(json.Unmarshal([]byte(text), &receipt))
		if int64(len(text)) != entry.Size() || len(entry.Name()) > 255 || !strings.HasSuffix(entry.Name(), string(receipt.MessageID)+".json") {
			p.t.Errorf("the receipt %s is listed with %d bytes, and has %d", entry.Name(), entry.Size(), len(text))
		}
		receipts = append(receipts, receipt)
	}
	return receipts
}

func (p *partner) wantMessages(count int) []wire.Receipt {
	p.t.Helper()
	receipts := p.receipts()
	if len(receipts) != count {
		p.t.Fatalf("want %d messages, got %+v", count, receipts)
	}
	return receipts
}

// awaitReply returns the receipt of the latest upload with that name, once its reply waits.
func (p *partner) awaitReply(name string) (receipt wire.Receipt) {
	p.t.Helper()
	testenv.Eventually(p.t, name+" has a reply", func() bool {
		receipts := p.receipts()
		at := slices.IndexFunc(receipts, func(r wire.Receipt) bool { return r.FileName == name })
		if at < 0 {
			p.t.Fatalf("%s is no message: %+v", name, receipts)
		}
		receipt = receipts[at]
		return receipt.Route != nil && receipt.Route.ReplyMessageID != ""
	})
	return receipt
}

// stored returns an upload as an application gets it.
func (p *partner) stored(id wire.MessageID) hubtest.Answer {
	p.t.Helper()
	return p.hub.App("erp").In(p.t).Get("/api/internal/v3/messages/" + string(id))
}

// document returns JSON of about that size, which begins with a mark and differs all along.
func document(mark string, size int) string {
	text := fmt.Appendf(nil, `[%q`, mark)
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, `,"%060d"`, i)
	}
	return string(text) + "]"
}
