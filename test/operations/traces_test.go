package operations_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceParent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

func TestATraceParentIsHandedOnWithoutTracing(t *testing.T) {
	t.Parallel()
	handOnATraceParent(t, hubtest.NewSite(t, hubtest.Embedded), "")
}

func TestATraceParentPassesTheGate(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		handOnATraceParent(t, site, fmt.Sprintf("scan: {clamd: {address: %q}}", testenv.StartClamd(t, testenv.ClamdOptions{}).Address))
	})
}

func handOnATraceParent(t *testing.T, site *hubtest.Site, scan string) {
	bank, kafka := startBank(t), kafkatest.Start(t, kafkatest.Options{StandIn: true})
	node := site.Configure(`%s
events: {kafka: {brokers: [%q], received_topic: %q, sent_topic: %q, schema_registry_url: %q}}
relay: {targets: {bank: {url: %q, timeout: 1m}}}
routes: [{message_type: Transfer, partners: [acme], target: bank, path: /transfers, reply_type: Result}]`,
		scan, kafka.Config.Brokers[0], kafka.Config.ReceivedTopic, kafka.Config.SentTopic, kafka.Config.SchemaRegistryURL, bank.URL).Start()
	app, guid, id := node.App("mobile"), hubtest.NewID(), hubtest.NewID()

	pay(app, guid, "traceparent", traceParent).Want(200)
	node.Partner("acme").Upload(id, transfer, "message-type", "Transfer", "traceparent", traceParent).Want(201)

	testenv.Eventually(t, "the route and Kafka have it", func() bool { return bank.Executions(id) == 1 && len(kafka.Received()) > 0 })
	var feed struct{ Events []wire.Event }
	testenv.Eventually(t, "the reply is announced", func() bool {
		feed = hubtest.JSON[struct{ Events []wire.Event }](app.Get("/api/internal/v3/events").Want(200))
		return len(feed.Events) > 1
	})
	for receiver, got := range map[string]string{
		"the backend": bank.traceParent(guid), "the route's backend": bank.traceParent(id), "the feed": feed.Events[0].TraceParent,
		"the reply's event": feed.Events[1].TraceParent, "Kafka": strings.TrimPrefix(kafka.Received()[0].Headers, "traceparent="),
	} {
		if got != traceParent {
			t.Errorf("%s got %q", receiver, got)
		}
	}
}

func TestSpansReachTheCollectorBeforeTheHubEnds(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path == "/v1/traces" {
			exported = append(exported, body...)
		}
	}))
	t.Cleanup(collector.Close)
	bank, guid := startBank(t), hubtest.NewID()
	node := hubtest.NewSite(t, hubtest.Embedded).Configure(`
tracing: {endpoint: %q}
relay: {targets: {bank: {url: %q, timeout: 1m}}}`, collector.URL, bank.URL).Start()
	pay(node.App("mobile"), guid, "traceparent", traceParent).Want(200)
	node.With("").Get("/healthz").Want(200)
	if code := node.Stop(); code != 0 {
		t.Fatalf("exit %d", code)
	}

	handedOn := strings.Split(bank.traceParent(guid), "-")
	if len(handedOn) != 4 || handedOn[1] != traceID || bank.traceParent(guid) == traceParent {
		t.Fatalf("the backend got %q, want a new span of the caller's trace", handedOn)
	}
	spanID, err := hex.DecodeString(handedOn[2])
	must(t, err)
	mu.Lock()
	defer mu.Unlock()
	for _, want := range []string{"POST /relay/{target}/{path}", "send bank", string(spanID), guid} {
		if !bytes.Contains(exported, []byte(want)) {
			t.Errorf("the spans lack %q", want)
		}
	}
	for _, unwanted := range []string{"/healthz", "amount"} {
		if bytes.Contains(exported, []byte(unwanted)) {
			t.Errorf("the spans hold %q", unwanted)
		}
	}
}
