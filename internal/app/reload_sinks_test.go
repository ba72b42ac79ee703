package app

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
)

func caughtUp(p outbox.Progress) bool { return p.Waiting == 0 && p.Parked == 0 && p.Fault == "" }

func TestKafkaGoesOnWithAMendedPassword(t *testing.T) {
	t.Parallel()
	kafka := kafkatest.Start(t, kafkatest.Options{SASL: "PLAIN"}).Config
	const yaml = `events: {kafka: {brokers: [%q], received_topic: %q, sasl: {mechanism: PLAIN, username: %q, password: %q},
  schema_registry_url: %q, schema_registry_username: %[3]q, schema_registry_password: %[6]q}}`
	with := func(registryPassword string) []any {
		return []any{kafka.Brokers[0], kafka.ReceivedTopic, kafka.SASL.Username, kafka.SASL.Password.Reveal(), kafka.SchemaRegistryURL, registryPassword}
	}
	n := newTestNode(t, yaml, with("expired")...).serve()
	n.upload()
	n.awaitSink("is held", func(p outbox.Progress) bool { return p.Fault != "" })
	n.reload(yaml, with(kafka.SchemaRegistryPassword.Reveal())...)
	n.awaitSink("has caught up", caughtUp)
}

func TestAReceiverThatHangsDoesNotKeepItsEventFromTheNext(t *testing.T) {
	t.Parallel()
	called, next := make(chan struct{}, 1), startCounter(t, nil)
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the hub has left
		select {
		case called <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	t.Cleanup(hanging.Close)
	const yaml = "events: {webhooks: [{name: hook, url: %q, secret: whsec_a2V5}]}"
	n := newTestNode(t, yaml, hanging.URL).serve()
	n.upload()
	<-called
	n.reload(yaml, next.URL)
	n.awaitSink("has caught up", caughtUp)
	if next.requests.Load() != 1 {
		t.Errorf("the next receiver got %d events", next.requests.Load())
	}
}
