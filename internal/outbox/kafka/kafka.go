// Package kafka is the outbox sink that writes MES's two Avro events to Kafka,
// in Confluent's framing. Start with [Sink.Deliver].
package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
)

// Sink writes message.received and message.sent events to their topics.
type Sink struct {
	publisher publisher
	streams   map[wire.EventType]*stream
	registry  *registry
	options   []kgo.Opt

	mu     sync.Mutex // held for a whole delivery
	closed bool
	// client is nil until the first delivery, and again after a failed one.
	client *client
}

// stream is the way of one type of event.
type stream struct {
	topic  string
	format format
	// schemaID is zero until the registry has given it.
	schemaID int
}

// subject follows Confluent's TopicRecordNameStrategy.
func (s *stream) subject() string { return s.topic + "-" + s.format.fullName }

var (
	_ outbox.Sink      = (*Sink)(nil)
	_ outbox.Selective = (*Sink)(nil)
)

// New reads the TLS files and contacts nobody, so a dead broker does not stop the start.
func New(cfg config.Kafka) (*Sink, error) {
	if len(cfg.Brokers) == 0 || cfg.ReceivedTopic == "" || cfg.SchemaRegistryURL == "" {
		return nil, errors.New("events.kafka needs brokers, received_topic and schema_registry_url")
	}
	options, err := clientOptions(cfg)
	if err != nil {
		return nil, fmt.Errorf("events.kafka: %w", err)
	}
	registry, err := newRegistry(cfg)
	if err != nil {
		return nil, fmt.Errorf("events.kafka: %w", err)
	}
	streams := map[wire.EventType]*stream{wire.EventMessageReceived: {topic: cfg.ReceivedTopic, format: receivedFormat}}
	if cfg.SentTopic != "" {
		streams[wire.EventMessageSent] = &stream{topic: cfg.SentTopic, format: sentFormat}
	}
	return &Sink{
		publisher: publisher{System: cfg.System, Service: cfg.Service},
		streams:   streams,
		registry:  registry,
		options:   options,
	}, nil
}

// Wants implements [outbox.Selective].
func (s *Sink) Wants(what wire.EventType) bool { return s.streams[what] != nil }

// Deliver implements [outbox.Sink]. An event is taken when all in-sync replicas have it.
func (s *Sink) Deliver(ctx context.Context, events []wire.Event) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, errors.New("the Kafka sink is closed")
	}

	// The events before one that cannot be encoded are still sent, and its error comes after theirs.
	var (
		records []*kgo.Record
		places  []int // of each record in events
		stop    error
	)
	end := len(events)
	for i, e := range events {
		stream, wanted := s.streams[e.Type]
		if !wanted {
			continue
		}
		record, err := s.record(ctx, stream, e)
		if err != nil {
			end, stop = i, err
			break
		}
		records, places = append(records, record), append(places, i)
	}
	if acked, err := s.send(ctx, records); err != nil {
		return places[acked], err
	}
	return end, stop
}

func (s *Sink) record(ctx context.Context, stream *stream, e wire.Event) (*kgo.Record, error) {
	if stream.schemaID == 0 {
		id, err := s.registry.ensure(ctx, stream.subject(), stream.format.schema.String())
		if err != nil {
			return nil, err
		}
		stream.schemaID = id
	}
	value, err := stream.format.encode(stream.schemaID, s.publisher, e)
	if err != nil {
		return nil, &outbox.Refusal{Reason: "the event does not fit its Avro schema: " + err.Error()}
	}
	record := &kgo.Record{Topic: stream.topic, Value: value}
	if e.TraceParent != "" {
		record.Headers = []kgo.RecordHeader{{Key: "traceparent", Value: []byte(e.TraceParent)}}
	}
	return record, nil
}

// send returns how many records from the start were acknowledged, and why the next was not.
func (s *Sink) send(ctx context.Context, records []*kgo.Record) (acked int, err error) {
	singly := false
	for acked < len(records) {
		batch := records[acked:min(acked+maxBatchRecords, len(records))]
		// After a fault one record goes first. Otherwise, for as long as one topic or
		// partition is broken, every attempt would write the others' records again.
		if singly || s.client == nil {
			batch = batch[:1]
		}
		if s.client == nil {
			if s.client, err = newClient(s.options); err != nil {
				return acked, err
			}
		}
		n, err := s.client.produce(ctx, batch)
		acked += n
		if err == nil {
			continue
		}
		// Closing the client drops what it still holds, so an outage piles up no copies.
		err = s.client.explain(records[acked].Topic, err)
		s.disconnect()
		switch {
		case !tooLarge(err):
			return acked, err
		case len(batch) == 1:
			return acked, &outbox.Refusal{Reason: err.Error(), Hint: "raise the topic's max.message.bytes"}
		}
		// A broker refuses a batch as a whole, which does not tell whose fault it is.
		singly = true
	}
	return acked, nil
}

func (s *Sink) disconnect() {
	if s.client != nil {
		s.client.close()
		s.client = nil
	}
}

// Check tries the brokers, the topics and the registry, and writes nothing. So
// it cannot tell whether writing is allowed.
func (s *Sink) Check(ctx context.Context) error {
	var (
		topics []string
		fault  error
	)
	for _, eventType := range []wire.EventType{wire.EventMessageReceived, wire.EventMessageSent} {
		if stream, ok := s.streams[eventType]; ok {
			topics = append(topics, stream.topic)
			if fault == nil {
				_, _, fault = s.registry.lookup(ctx, stream.subject(), stream.format.schema.String())
			}
		}
	}
	client, err := newClient(s.options)
	if err != nil {
		return err
	}
	defer client.close()
	return errors.Join(client.checkTopics(ctx, topics), fault)
}

// Close waits for a delivery under way, and closes the connections.
func (s *Sink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.disconnect()
	s.registry.close()
}
