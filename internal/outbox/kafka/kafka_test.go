package kafka_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/kafka"
	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, func() error { return goleak.Find() }) }

const (
	receivedRecord = "ch.admin.bit.jeap.messageexchange.event.message.received.B2BMessageReceivedEvent"
	sentRecord     = "ch.admin.bit.jeap.messageexchange.event.message.sent.B2BMessageSentEvent"
	traceParent    = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
)

var (
	moment  = time.Date(2026, 3, 4, 5, 6, 7, 890e6, time.UTC)
	standIn = kafkatest.Options{StandIn: true}
)

func received(id string) wire.Event {
	return wire.Event{
		Type: wire.EventMessageReceived, IdempotenceID: id + "_NOT_SCANNED", Time: moment, MessageID: wire.MessageID(id),
		Partner: "acme", MessageType: "Invoice", ContentType: "application/xml", ScanStatus: "NOT_SCANNED",
	}
}

func sent(id string) wire.Event {
	return wire.Event{
		Type: wire.EventMessageSent, IdempotenceID: id, Time: moment, MessageID: wire.MessageID(id),
		Partner: "acme", MessageType: "Receipt", ContentType: "text/csv", Topic: "results",
	}
}

func open(t *testing.T, cfg config.Kafka) *kafka.Sink {
	t.Helper()
	sink, err := kafka.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sink.Close)
	return sink
}

func deliver(t *testing.T, sink *kafka.Sink, events ...wire.Event) {
	t.Helper()
	if taken, err := sink.Deliver(t.Context(), events); taken != len(events) || err != nil {
		t.Fatalf("Deliver took %d of %d: %v", taken, len(events), err)
	}
}

// wantFault asserts that Deliver stops after so many events, with a passing fault that holds text.
func wantFault(t *testing.T, sink *kafka.Sink, events []wire.Event, want int, text string) {
	t.Helper()
	taken, err := sink.Deliver(t.Context(), events)
	if _, refused := errors.AsType[*outbox.Refusal](err); taken != want || refused {
		t.Fatalf("Deliver took %d, want %d and no refusal: %v", taken, want, err)
	}
	wantError(t, err, text)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "-password") {
		t.Fatalf("error = %v, want one with %q and no password", err, text)
	}
}

func wantIDs(t *testing.T, records []kafkatest.Record, want ...string) {
	t.Helper()
	var got []string
	for _, record := range records {
		got = append(got, record.Text("references.messageReference.messageId"))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("the topic holds %q, want %q", got, want)
	}
}

func TestEventsAreWrittenFieldForField(t *testing.T) {
	t.Parallel()
	in, out := received("m1"), sent("m2")
	in.Reference, in.PartnerTopic, in.TraceParent = "Zürich/7", "orders", traceParent
	out.PartnerTopic, out.Group = "answers", "g1"

	const reference = "references.messageReference."
	common := map[string]any{
		"identity.created": moment, "publisher.system": "wvs", "publisher.service": "mes",
		reference + "bpId": "acme", "domainEventVersion": "1.3.0",
	}
	commonIn := merge(common, map[string]any{
		"identity.idempotenceId": "m1_NOT_SCANNED", "payload.scanStatus": "NOT_SCANNED",
		"type.name": "B2BMessageReceivedEvent", "type.version": "1.3.0", "type.variant": "Invoice",
		reference + "messageId": "m1", reference + "type": "Invoice", reference + "contentType": "application/xml",
	})
	commonOut := merge(common, map[string]any{
		"identity.idempotenceId": "m2", "payload.topicName": "results",
		"type.name": "B2BMessageSentEvent", "type.version": "1.1.0", "type.variant": "Receipt",
		reference + "messageId": "m2", reference + "type": "Receipt", reference + "contentType": "text/csv",
	})
	for name, test := range map[string]struct {
		event   wire.Event
		headers string
		fields  map[string]any
	}{
		"received": {in, "traceparent=" + traceParent, merge(commonIn, map[string]any{
			reference + "partnerExternalReference": "Zürich/7", reference + "partnerTopic": "orders"})},
		"received with nulls": {received("m1"), "", merge(commonIn, map[string]any{
			reference + "partnerExternalReference": nil, reference + "partnerTopic": nil})},
		"sent":            {out, "", merge(commonOut, map[string]any{"payload.partnerTopic": "answers", "payload.groupId": "g1"})},
		"sent with nulls": {sent("m2"), "", merge(commonOut, map[string]any{"payload.partnerTopic": nil, "payload.groupId": nil})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, kafkatest.Options{})
			deliver(t, open(t, cluster.Config), test.event, test.event)
			records := append(cluster.Received(), cluster.Sent()...)
			if len(records) != 2 || records[0].Text("identity.eventId") == records[1].Text("identity.eventId") {
				t.Fatalf("want two records, each with its own eventId: %v", records)
			}
			record := records[0]
			if err := uuid.Validate(record.Text("identity.eventId")); err != nil {
				t.Errorf("eventId: %v", err)
			}
			delete(record.Fields, "identity.eventId")
			if !reflect.DeepEqual(record.Fields, test.fields) || !record.NullKey || record.Headers != test.headers {
				t.Errorf("got  %+v\nwant a null key, headers %q and %v", record, test.headers, test.fields)
			}
		})
	}
}

func merge(a, b map[string]any) map[string]any {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

func TestEveryAnnouncedScanStatusKeepsItsSymbol(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, kafkatest.Options{})
	sink := open(t, cluster.Config)
	statuses := []string{"NOT_SCANNED", "NO_THREATS_FOUND", "SCAN_FAILED", "THREATS_FOUND"}
	for _, status := range statuses {
		e := received(status)
		e.ScanStatus = wire.ScanStatus(status)
		deliver(t, sink, e)
	}
	records := cluster.Received()
	wantIDs(t, records, statuses...)
	for _, record := range records {
		if got, want := record.Text("payload.scanStatus"), record.Text("references.messageReference.messageId"); got != want {
			t.Errorf("%s was written as %s", want, got)
		}
	}
}

func TestSchemasAreRegisteredAsJavaWould(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, kafkatest.Options{})
	deliver(t, open(t, cluster.Config), received("m1"), sent("m2"))
	transport := &http.Transport{DisableKeepAlives: true}
	registry, err := sr.NewClient(sr.URLs(cluster.Config.SchemaRegistryURL), sr.HTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		t.Fatal(err)
	}
	for subject, want := range map[string]struct {
		schema string
		record kafkatest.Record
	}{
		cluster.Config.ReceivedTopic + "-" + receivedRecord: {kafkatest.ReceivedSchema, cluster.Received()[0]},
		cluster.Config.SentTopic + "-" + sentRecord:         {kafkatest.SentSchema, cluster.Sent()[0]},
	} {
		got, err := registry.SchemaByVersion(t.Context(), subject, -1)
		if err != nil || got.ID != want.record.SchemaID {
			t.Fatalf("%s has id %d, the record %d: %v", subject, got.ID, want.record.SchemaID, err)
		}
		java := strings.ReplaceAll(want.schema, `"string"`, `{"type": "string", "avro.java.string": "String"}`)
		var gotTree, wantTree any
		if err := errors.Join(json.Unmarshal([]byte(got.Schema.Schema), &gotTree), json.Unmarshal([]byte(java), &wantTree)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(gotTree, wantTree) {
			t.Errorf("%s is\n%s\nwant\n%s", subject, got.Schema.Schema, java)
		}
		if level := registry.Compatibility(t.Context(), subject)[0]; level.Level != sr.CompatNone {
			t.Errorf("%s has compatibility %v: %v", subject, level.Level, level.Err)
		}
	}
}

func TestKnownSchemaNeedsNoRightToRegister(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	deliver(t, open(t, cluster.Config), received("m1"))
	cluster.Registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		writes := r.Method == http.MethodPut || strings.HasSuffix(r.URL.Path, "/versions")
		if writes {
			w.WriteHeader(http.StatusForbidden)
		}
		return writes
	})
	wantFault(t, open(t, cluster.Config), []wire.Event{received("m2"), sent("m3")}, 1, "access to the subject")
	wantIDs(t, cluster.Received(), "m1", "m2")
}

func TestEventsWithoutATopicCountAsTaken(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, kafkatest.Options{})
	cfg := cluster.Config
	cfg.SentTopic = ""
	deliver(t, open(t, cfg), sent("m1"), wire.Event{Type: wire.EventMessageAcknowledged}, received("m2"), wire.Event{Type: wire.EventMessageExpired},
		wire.Event{Type: wire.EventTransactionDone})
	wantIDs(t, cluster.Received(), "m2")
	wantIDs(t, cluster.Sent())
}

func TestBatchGoesTogetherIdempotentlyToAllReplicas(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	const count = 1500
	requests := make(chan *kmsg.ProduceRequest, count)
	cluster.Broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		requests <- request.(*kmsg.ProduceRequest)
		return nil, nil, false
	})
	var (
		events []wire.Event
		ids    []string
	)
	for i := range count {
		ids = append(ids, fmt.Sprintf("m%04d", i))
		events = append(events, received(ids[i]))
	}
	deliver(t, open(t, cluster.Config), events...)
	wantIDs(t, cluster.Received(), ids...)

	if len(requests) == 0 || len(requests) > count/2 {
		t.Errorf("%d events took %d requests", count, len(requests))
	}
	for range len(requests) {
		request := <-requests
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(request.Topics[0].Partitions[0].Records)
		if err != nil || request.Acks != -1 || batch.ProducerID < 0 {
			t.Fatalf("acks %d, producer id %d: %v", request.Acks, batch.ProducerID, err)
		}
	}
}

func TestSecuredClusters(t *testing.T) {
	t.Parallel()
	pki := testenv.Certificates(t)
	for name, options := range map[string]kafkatest.Options{
		"client certificate": {PKI: pki},
		"PLAIN over TLS":     {PKI: pki, SASL: "PLAIN"},
		"SCRAM-SHA-256":      {SASL: "SCRAM-SHA-256"},
		"SCRAM-SHA-512":      {PKI: pki, SASL: "SCRAM-SHA-512"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, options)
			sink := open(t, cluster.Config)
			if err := sink.Check(t.Context()); err != nil {
				t.Fatal(err)
			}
			deliver(t, sink, received("m1"))
			if options.SASL == "" {
				wantIDs(t, cluster.Received(), "m1")
			}
		})
	}
}
