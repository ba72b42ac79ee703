package app

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// testNode is a node in this process, on SQLite and the disk.
type testNode struct {
	*Node
	t    *testing.T
	dir  string
	ctx  context.Context
	stop context.CancelFunc
	// served waits for the end of Serve.
	served func() error

	mu     sync.Mutex
	logged bytes.Buffer
}

func newTestNode(t *testing.T, yaml string, args ...any) *testNode {
	n := &testNode{t: t, dir: t.TempDir()}
	n.ctx, n.stop = context.WithCancel(t.Context())
	n.Node = NewNode(must(n.loader(yaml, args...)()), n)
	return n
}

func (n *testNode) serve() *testNode {
	ended := make(chan error, 1)
	go func() { ended <- n.Serve(n.ctx, nil) }()
	n.served = sync.OnceValue(func() error { return <-ended })
	n.t.Cleanup(func() { _ = n.served() })
	<-n.started
	return n
}

func (n *testNode) loader(yaml string, args ...any) func() (config.Config, error) {
	return func() (config.Config, error) {
		file := filepath.Join(n.dir, "waybill.yaml")
		if err := os.WriteFile(file, fmt.Appendf(nil, yaml, args...), 0o600); err != nil {
			return config.Config{}, err
		}
		return config.LoadAgain(config.Sources{File: file, Data: filepath.Join(n.dir, "data"), Listen: "127.0.0.1:0"})
	}
}

func (n *testNode) reload(yaml string, args ...any) {
	n.t.Helper()
	if err := n.Reload(n.ctx, n.loader(yaml, args...)); err != nil {
		n.t.Error(err)
	}
}

func (n *testNode) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.logged.Write(line)
}

// takeLog returns what was logged since the last call.
func (n *testNode) takeLog() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer n.logged.Reset()
	return n.logged.String()
}

// pay sends a new request to the target bank.
func (n *testNode) pay(guid string) relay.Summary {
	return must(n.running.hub.Ledger.Submit(n.ctx, relay.Submission{
		GUID: relay.GUID(guid), Caller: "mobile", Target: "bank", Request: relay.Request{Method: "POST", Path: "/"},
	}))
}

// upload stores a new message, which gives an event.
func (n *testNode) upload() {
	n.t.Helper()
	message := exchange.Message{Direction: exchange.Inbound, ID: exchange.MessageID(uuid.NewString()), Partner: "acme", Type: "Order", ContentType: "application/xml"}
	if err := n.running.hub.Exchange.Put(n.ctx, exchange.Upload{Content: spool.FromBytes([]byte("<order/>")), Message: message}); err != nil {
		n.t.Fatal(err)
	}
}

// awaitSink waits until the node's only sink is as wanted.
func (n *testNode) awaitSink(what string, is func(outbox.Progress) bool) {
	n.t.Helper()
	testenv.Eventually(n.t, "the sink "+what, func() bool { return is(must(n.running.hub.Store.SinksList(n.ctx))[0]) })
}
