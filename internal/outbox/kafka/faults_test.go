package kafka_test

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/kafka"
	"github.com/waybill/waybill/internal/outbox/kafka/kafkatest"
	"github.com/waybill/waybill/test/testenv"
)

func TestDeadBrokerTakesNothingAndLeavesNoCopiesBehind(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	cluster.StopBroker()
	sink := open(t, cluster.Config)
	events := []wire.Event{{Type: wire.EventMessageExpired}, received("m1"), received("m2")}
	wantFault(t, sink, events, 1, "cannot connect to Kafka")
	wantError(t, sink.Check(t.Context()), cluster.Config.Brokers[0])

	cluster.StartBroker()
	deliver(t, sink, events...)
	wantIDs(t, cluster.Received(), "m1", "m2")
}

func TestBrokerRestartIsOutlived(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	sink := open(t, cluster.Config)
	deliver(t, sink, received("m1"))
	cluster.StopBroker()
	wantFault(t, sink, []wire.Event{received("m2")}, 0, "Kafka")
	cluster.StartBroker()
	deliver(t, sink, received("m2"))
	wantIDs(t, cluster.Received(), "m1", "m2")
}

func TestUnacknowledgedEventIsNotTaken(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	sink := open(t, cluster.Config)
	deliver(t, sink, received("m1"))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cluster.Broker.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cancel()
		return nil, nil, true // swallowed, and never answered
	})
	if taken, err := sink.Deliver(ctx, []wire.Event{received("m2")}); taken != 0 || !errors.Is(err, context.Canceled) {
		t.Fatalf("Deliver = %d, %v", taken, err)
	}
	deliver(t, sink, received("m2"))
	wantIDs(t, cluster.Received(), "m1", "m2")
}

func TestDeadRegistryHoldsBackOnlyUnknownSchemas(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	sink := open(t, cluster.Config)
	cluster.StopRegistry()
	wantFault(t, sink, []wire.Event{received("m1")}, 0, "schema registry")
	wantError(t, sink.Check(t.Context()), "schema registry")

	cluster.StartRegistry()
	deliver(t, sink, received("m1"))
	cluster.StopRegistry()
	wantFault(t, sink, []wire.Event{received("m2"), sent("m3"), received("m4")}, 1, "schema registry")
	wantIDs(t, cluster.Received(), "m1", "m2")
}

func TestAnswerOfAnotherServerIsNoSchemaID(t *testing.T) {
	t.Parallel()
	for text, answer := range map[string]http.HandlerFunc{
		"no schema id": func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("{}")) },
		"HTTP 404":     http.NotFound,
		"HTTP 302":     http.RedirectHandler("/login", http.StatusFound).ServeHTTP,
		"too large":    func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, 2<<20)) },
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, standIn)
			cluster.Registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool { answer(w, r); return true })
			wantFault(t, open(t, cluster.Config), []wire.Event{received("m1")}, 0, text)
		})
	}
}

func TestMissingTopicWaitsWithoutRepeatingOtherEvents(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Start(t, standIn)
	cluster.Config.SentTopic += "-later"
	sink := open(t, cluster.Config)
	events := []wire.Event{received("m1"), sent("m2"), received("m3")}
	missing := cluster.Config.SentTopic + " on Kafka: it does not exist"
	wantError(t, sink.Check(t.Context()), missing)
	wantFault(t, sink, events, 1, missing)
	wantFault(t, sink, events[1:], 0, missing)
	wantIDs(t, cluster.Received(), "m1", "m3")

	cluster.CreateTopic(cluster.Config.SentTopic, nil)
	deliver(t, sink, events[1:]...)
	wantIDs(t, cluster.Sent(), "m2")
}

func TestBrokersRefusalOfEveryRecordParksNothing(t *testing.T) {
	t.Parallel()
	for text, refusal := range map[string]*kerr.Error{
		"access is denied":      kerr.TopicAuthorizationFailed,
		"must not be compacted": kerr.InvalidRecord,
		"NOT_ENOUGH_REPLICAS":   kerr.NotEnoughReplicas,
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, standIn)
			var healed atomic.Bool
			cluster.Broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
				if healed.Load() {
					return nil, nil, false
				}
				cluster.Broker.KeepControl()
				topic := request.(*kmsg.ProduceRequest).Topics[0]
				answer := request.ResponseKind().(*kmsg.ProduceResponse)
				answer.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID,
					Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: topic.Partitions[0].Partition, ErrorCode: refusal.Code}}}}
				return answer, nil, true
			})
			sink := open(t, cluster.Config)
			wantFault(t, sink, []wire.Event{received("m1")}, 0, text)
			healed.Store(true)
			deliver(t, sink, received("m1"))
			wantIDs(t, cluster.Received(), "m1")
		})
	}
}

func TestOnlyTheEventAtFaultIsRefused(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*wire.Event){
		"too large for the topic":  func(e *wire.Event) { e.PartnerTopic = strings.Repeat("x", 5000) },
		"too large for the client": func(e *wire.Event) { e.PartnerTopic = strings.Repeat("x", 2<<20) },
		"no Avro symbol":           func(e *wire.Event) { e.ScanStatus = "SCAN_PENDING" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.Start(t, kafkatest.Options{})
			cluster.Config.ReceivedTopic += "-small"
			cluster.CreateTopic(cluster.Config.ReceivedTopic, map[string]string{"max.message.bytes": "2000"})
			sink := open(t, cluster.Config)
			events := []wire.Event{received("m1"), received("m2"), received("m3"), received("m4")}
			spoil(&events[3])
			taken, err := sink.Deliver(t.Context(), events)
			if _, refused := errors.AsType[*outbox.Refusal](err); taken != 3 || !refused {
				t.Fatalf("Deliver = %d, %v; want 3 and a refusal", taken, err)
			}
			deliver(t, sink, received("m5"))
			wantIDs(t, cluster.Received(), "m1", "m2", "m3", "m5")
		})
	}
}

func TestWrongCredentialsAreNamedAndNotShown(t *testing.T) {
	t.Parallel()
	options := kafkatest.Options{PKI: testenv.Certificates(t), SASL: "SCRAM-SHA-512"}
	for text, spoil := range map[string]func(*config.Kafka){
		"sasl":                     func(cfg *config.Kafka) { cfg.SASL.Password = "wrong-password" },
		"schema_registry_password": func(cfg *config.Kafka) { cfg.SchemaRegistryPassword = "wrong-password" },
		"certificate":              func(cfg *config.Kafka) { cfg.TLS.CAFile = "" },
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			cfg := kafkatest.Start(t, options).Config
			spoil(&cfg)
			sink := open(t, cfg)
			wantFault(t, sink, []wire.Event{received("m1")}, 0, text)
			wantError(t, sink.Check(t.Context()), text)
		})
	}
}

func TestUnusableSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	for text, spoil := range map[string]func(*config.Kafka){
		"needs brokers":  func(cfg *config.Kafka) { cfg.Brokers = nil },
		"ca_file":        func(cfg *config.Kafka) { cfg.TLS = &config.ClientTLS{CAFile: filepath.Join(t.TempDir(), "absent")} },
		"sasl.mechanism": func(cfg *config.Kafka) { cfg.SASL = &config.SASL{Mechanism: "GSSAPI"} },
	} {
		address := testenv.FreeAddress(t)
		cfg := config.Kafka{Brokers: []string{address}, ReceivedTopic: "in", SchemaRegistryURL: "http://" + address}
		spoil(&cfg)
		_, err := kafka.New(cfg)
		wantError(t, err, text)
	}
}
