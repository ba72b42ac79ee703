package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func (s *site) useKafka(options kafkatest.Options) *kafkatest.Cluster {
	kafka := kafkatest.Start(s.t, options)
	c := kafka.Config
	s.Configure(`events: {kafka: {brokers: [%s], received_topic: %q, sent_topic: %q, system: wvs, service: mes, schema_registry_url: %q}}`,
		`"`+strings.Join(c.Brokers, `", "`)+`"`, c.ReceivedTopic, c.SentTopic, c.SchemaRegistryURL)
	return kafka
}

func awaitDelivery(t *testing.T, n node) {
	t.Helper()
	n.events(t, "") // the feed numbers what has committed
	testenv.Eventually(t, "the sink has every event", func() bool { return n.sink(t) == sink{} })
}

func TestBothEventsReachKafka(t *testing.T) {
	t.Parallel()
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	s := newSite(t)
	kafka := s.useKafka(kafkatest.Options{})
	n, id := s.start(), hubtest.NewID()
	headers := []string{"traceparent", "00-" + trace + "-00f067aa0ba902b7-01", "partner-topic", "billing", "partner-external-reference", "ref-1"}
	for range 2 { // the retries add nothing
		n.partner(t, "acme").Upload(id, order, headers...).Want(201)
		n.app(t).Do("PUT", internal+id+"?topicName=invoices&groupId=march", "{}",
			append(headers, "bp-id", "globex", "message-type", "Invoice", "Content-Type", "application/json")...).Want(201)
	}
	awaitDelivery(t, n)

	const reference = "references.messageReference."
	check := func(records []kafkatest.Record, want map[string]string) {
		if len(records) != 1 {
			t.Fatalf("%d records of %s", len(records), want["type.name"])
		}
		want["publisher.system"], want["publisher.service"], want[reference+"messageId"] = "wvs", "mes", id
		for path, value := range want {
			equal(t, path, records[0].Text(path), value)
		}
		equal(t, "the key is null", records[0].NullKey, true)
		contains(t, records[0].Headers, "traceparent=00-"+trace+"-")
	}
	check(kafka.Received(), map[string]string{
		"type.name": "B2BMessageReceivedEvent", "type.variant": "Order", "identity.idempotenceId": id + "_" + notScanned,
		reference + "bpId": "acme", reference + "contentType": "application/xml", reference + "partnerTopic": "billing",
		reference + "partnerExternalReference": "ref-1", "payload.scanStatus": notScanned,
	})
	check(kafka.Sent(), map[string]string{
		"type.name": "B2BMessageSentEvent", "type.variant": "Invoice", "identity.idempotenceId": id,
		reference + "bpId": "globex", reference + "contentType": "application/json",
		"payload.topicName": "invoices", "payload.groupId": "march", "payload.partnerTopic": "billing",
	})
}

func TestEventsWaitForADeadRegistryAndADeadBroker(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	kafka := s.useKafka(kafkatest.Options{StandIn: true})
	kafka.StopRegistry()
	n := s.start()
	var ids []string
	// The uploads are answered while the outage lasts, so none has waited for it.
	outlast := func(fault string, mend func()) {
		for range 3 {
			ids = append(ids, n.upload(t))
		}
		testenv.Eventually(t, "the backlog shows with its cause: "+fault, func() bool {
			state := n.sink(t)
			return state.Waiting == 3 && strings.Contains(state.Fault, fault)
		})
		n.wantServed(t, ids[len(ids)-1], order)
		mend()
		awaitDelivery(t, n)
	}
	outlast("schema registry", kafka.StartRegistry)
	kafka.StopBroker()
	outlast("Kafka", kafka.StartBroker)

	var announced []string
	for _, record := range kafka.Received() {
		announced = append(announced, record.Text("references.messageReference.messageId"))
	}
	slices.Sort(announced)
	slices.Sort(ids)
	equal(t, "the announced messages", strings.Join(slices.Compact(announced), " "), strings.Join(ids, " "))
}
