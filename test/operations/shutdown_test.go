//go:build unix

package operations_test

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestSIGHUPNeverEndsTheHub(t *testing.T) {
	t.Parallel()
	node := hubtest.NewSite(t, hubtest.Embedded).Start()
	node.Signal(syscall.SIGHUP)
	testenv.Eventually(t, "the signal has been taken", func() bool {
		node.With("").Get("/readyz").Want(200)
		return strings.Contains(node.Log(), "config reloaded")
	})
	if code := node.Stop(); code != 0 {
		t.Errorf("exit %d", code)
	}
}

func TestALogWithoutAReaderDoesNotEndTheHub(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	reader, writer, err := os.Pipe()
	must(t, err)
	serve := site.Command(t.Context(), "serve", "--listen", "127.0.0.1:0")
	serve.Stderr = writer
	must(t, serve.Start())
	writer.Close()
	for lines := bufio.NewScanner(reader); !strings.Contains(lines.Text(), "listening"); {
		if !lines.Scan() {
			t.Fatal("the hub ended before it listened")
		}
	}
	reader.Close()
	must(t, serve.Process.Signal(syscall.SIGTERM)) // the drain writes to the log
	must(t, serve.Wait())
}

func TestALeavingNodeFailsItsProbeAndGoesOnServing(t *testing.T) {
	t.Parallel()
	bank := startBank(t)
	node := hubtest.NewSite(t, hubtest.Embedded).Configure("shutdown: {delay: 1h}\nrelay: {targets: {bank: {url: %q, timeout: 1m}}}", bank.URL).Start()
	app, probe, queued := node.App("mobile"), node.With(""), hubtest.NewID()
	node.Signal(syscall.SIGTERM)
	node.AwaitLog(t, 1, "leaving")

	probe.Get("/readyz").Want(503)
	probe.Get("/healthz").Want(200)
	pay(app, hubtest.NewID()).Want(200)
	pay(app, queued, "Prefer", "respond-async").Want(202)
	testenv.Eventually(t, "the background work goes on", func() bool { return bank.Executions(queued) == 1 })
}

func TestTheDrainOutlastsTheSlowestCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ shutdown, drain, state string }{
		"by default":       {"", "atMost=1m32s", "DONE"},
		"unless it is set": {"shutdown: {delay: 0s, drain: 10ms}", "atMost=10ms", "SENT|UNKNOWN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bank, hold, guid := startBank(t), make(chan struct{}), hubtest.NewID()
			bank.SetBehave(func(string, int) samplebank.Behaviour { return samplebank.Behaviour{Hold: hold} })
			node := hubtest.NewSite(t, hubtest.Embedded).Configure("%s\nrelay: {targets: {bank: {url: %q, timeout: 1m}}}", c.shutdown, bank.URL).Start()
			pay(node.App("mobile"), guid, "Prefer", "respond-async").Want(202)
			testenv.Eventually(t, "the bank has the call", func() bool { return bank.Executions(guid) == 1 })

			node.Signal(syscall.SIGTERM)
			node.AwaitLog(t, 1, "msg=draining")
			if warned := strings.Contains(node.Log(), "shutdown.drain"); !strings.Contains(node.Log(), c.drain) || warned != (c.shutdown != "") {
				t.Fatalf("want %s, and a warning only for a short drain", c.drain)
			}
			if c.shutdown == "" {
				close(hold)
			}
			if code := node.Wait(); code != 0 {
				t.Errorf("exit %d", code)
			}
			node.Start()
			state := node.App("mobile").Get("/api/relay/v1/transactions/" + guid).Want(200).Header.Get("Waybill-State")
			if !regexp.MustCompile(c.state).MatchString(state) {
				t.Errorf("the call is %s, want %s", state, c.state)
			}
		})
	}
}

func TestARollingRestartBehindTheManualsNginxFailsNoRequest(t *testing.T) {
	t.Parallel()
	bank := startBank(t)
	// A cluster that only relays: no S3, and a data folder for each node.
	site := hubtest.NewSite(t, hubtest.Embedded).Configure("auth: {local: {key_file: token.key}}\nrelay: {targets: {bank: {url: %q, timeout: 1m}}}", bank.URL)
	site.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
	nodes := []*hubtest.Node{site.Start("--data", "first"), site.Start("--data", "second")}
	example := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(readFile(t, filepath.Join(testenv.Root(), "docs", "cluster.md")))
	if example == nil {
		t.Fatal("the manual has no example for nginx")
	}
	proxy := testenv.StartNginxWith(t, func(address string) string {
		return strings.NewReplacer("hub1.example.com:8080", nodes[0].Address, "hub2.example.com:8080", nodes[1].Address, "listen 80;", "listen "+address+";").Replace(example[1])
	})
	caller := nodes[0].App("mobile")
	caller.Node = &hubtest.Node{Site: site, URL: proxy.URL}

	var paid atomic.Int64
	var stop atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop.Store(true)
	for range 2 {
		callers.Go(func() {
			for ; !stop.Load(); paid.Add(1) {
				guid := hubtest.NewID()
				answer, err := caller.Try("POST", "/relay/bank/transfers", `{"account":"`+guid+`","amount":1}`, "Idempotency-Key", guid)
				if err != nil || answer.Status != 200 || bank.Executions(guid) != 1 {
					t.Errorf("got %d (%v), after %d executions", answer.Status, err, bank.Executions(guid))
				}
			}
		})
	}
	morePayments := func() {
		enough := paid.Load() + 10
		testenv.Eventually(t, "payments go on", func() bool { return paid.Load() >= enough })
	}
	for _, node := range nodes {
		morePayments()
		node.Stop()
		morePayments()
		node.Start()
	}
	morePayments()
}
