package route_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
)

const (
	id      = "0b0e6f3c-3c0a-4f0e-9a57-5d1f6f0c2b11"
	otherID = "0b0e6f3c-3c0a-4f0e-9a57-5d1f6f0c2b12"

	withoutRoute = "relay: {targets: {bank: {url: 'http://127.0.0.1:9', max_attempts: 1}}}\n"
	withRoute    = withoutRoute + "routes: [{message_type: Transfer, partners: [acme], target: bank, path: /transfers}]\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bank notes the bodies that it executes.
type bank struct {
	mu       sync.Mutex
	down     bool
	executed []string
}

func (b *bank) Send(_ context.Context, call relay.Call) relay.Outcome {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return relay.Outcome{Result: relay.NotExecuted, Reason: "refused"}
	}
	body := call.Request.Body
	if call.Stream != nil {
		body = must(io.ReadAll(call.Stream))
	}
	b.executed = append(b.executed, string(body))
	return relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Answer: &relay.Answer{Status: 200}}
}

// hub is a node on SQLite and the disk, in a synctest bubble. Its chores run only in work.
type hub struct {
	*app.Hub
	t     *testing.T
	data  string
	parts *app.Parts
	bank  *bank
}

var silent = slog.New(slog.DiscardHandler)

type unobserved struct{}

func (unobserved) Stored(exchange.Direction, exchange.Door) {}
func (unobserved) Duplicate(exchange.PartnerID)             {}
func (unobserved) Judged(string, time.Duration)             {}

func withHub(t *testing.T, yaml string, test func(*testing.T, *hub)) {
	synctest.Test(t, func(t *testing.T) {
		h := &hub{t: t, data: t.TempDir(), bank: &bank{}}
		h.parts = must(app.OpenParts(t.Context(), must(config.Load(config.Sources{Data: h.data})), silent))
		t.Cleanup(func() { h.parts.Close() })
		h.parts.Backends["bank"] = h.bank
		h.start(yaml)
		test(t, h)
	})
}

func (h *hub) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// start is a start with that config, on what the earlier ones left.
func (h *hub) start(yaml string) {
	file := filepath.Join(h.data, "waybill.yaml")
	h.must(os.WriteFile(file, []byte(yaml), 0o600))
	h.Hub = must(app.Assemble(h.t.Context(), must(config.Load(config.Sources{File: file, Data: h.data})), h.parts, unobserved{}, silent))
	ledger := h.Ledger
	h.t.Cleanup(func() { ledger.Close(context.Background()) })
}

// work lets the chores do what is due, but for housekeeping.
func (h *hub) work() {
	ctx, cancel := context.WithTimeout(h.t.Context(), 1250*time.Millisecond)
	defer cancel()
	chore.Run(ctx, silent, slices.DeleteFunc(slices.Clone(h.Chores), func(c chore.Chore) bool { return c.Name == "housekeeping" })...)
}

// expire lets every message outlive its retention.
func (h *hub) expire() {
	time.Sleep(h.Exchange.Retention + 3*24*time.Hour)
	// Files are dated by the real clock.
	for _, file := range must(filepath.Glob(filepath.Join(app.Folder(h.data).Payloads(), "*", "*", "*"))) {
		h.must(os.Chtimes(file, time.Time{}, time.Unix(1, 0)))
	}
	h.must(h.Exchange.KeepHouse(h.t.Context()))
}

func (h *hub) upload(id exchange.MessageID, messageType, body string) {
	h.t.Helper()
	h.must(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: exchange.Message{
		Direction: exchange.Inbound, ID: id, Partner: "acme", Type: messageType, ContentType: "application/xml",
	}}))
}

// relay sends a message as an application does that has collected it.
func (h *hub) relay(id relay.GUID, body string) {
	must(h.Ledger.Submit(h.t.Context(), relay.Submission{GUID: id, Caller: "erp", Target: "bank", Request: relay.Request{Method: "POST", Body: []byte(body)}}))
}

// wantReceipt checks a receipt's route, as in "RECEIVED E903". Empty means that it has none.
func (h *hub) wantReceipt(id exchange.MessageID, want string) *wire.RouteProgress {
	h.t.Helper()
	var got string
	progress := must(h.Routes.Progress(h.t.Context(), h.Store, must(h.Exchange.Receipt(h.t.Context(), "acme", id))))
	if progress != nil {
		got = string(progress.State) + " " + string(progress.Code)
	}
	if got != want {
		h.t.Fatalf("the receipt says %+v, want %q", progress, want)
	}
	return progress
}

func (h *hub) wantExecuted(bodies ...string) {
	h.t.Helper()
	h.bank.mu.Lock()
	defer h.bank.mu.Unlock()
	if !slices.Equal(h.bank.executed, bodies) {
		h.t.Errorf("the bank executed %q, want %q", h.bank.executed, bodies)
	}
}

func (*bank) Abilities() relay.Abilities { return relay.Abilities{} }
