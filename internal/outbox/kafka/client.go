package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/waybill/waybill/internal/config"
)

const (
	maxBatchRecords = 1000
	// brokerTimeout leaves room for the 10 s that a broker may wait for its replicas.
	brokerTimeout = 15 * time.Second
)

func clientOptions(cfg config.Kafka) ([]kgo.Opt, error) {
	// Writes are idempotent unless that is switched off.
	options := []kgo.Opt{
		kgo.SeedBrokers(cfg.Brokers...),
		kgo.ClientID("waybill"),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.MaxBufferedRecords(maxBatchRecords),
		// Snappy, the default, would need native code in Java consumers.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.DisableClientMetrics(),
		// The outbox retries too, and shows the reason meanwhile: give up early.
		kgo.AllowIdempotentProduceCancellation(),
		kgo.RecordRetries(3),
		kgo.RequestRetries(2),
		kgo.UnknownTopicRetries(1),
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if cfg.TLS != nil {
		conf, err := cfg.TLS.Build()
		if err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
		options = append(options, kgo.DialTLSConfig(conf))
	}
	if cfg.SASL != nil {
		mechanism, err := saslMechanism(*cfg.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, kgo.ValidateOpts(options...)
}

func saslMechanism(cfg config.SASL) (sasl.Mechanism, error) {
	user, password := cfg.Username, cfg.Password.Reveal()
	switch cfg.Mechanism {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	default:
		return nil, fmt.Errorf("sasl.mechanism %q is not PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", cfg.Mechanism)
	}
}

// client is a connection to the cluster that can say why it failed.
type client struct {
	kafka *kgo.Client
	// connectFault is why the latest attempt to connect failed, if it did.
	connectFault atomic.Pointer[string]
}

func newClient(options []kgo.Opt) (*client, error) {
	c := &client{}
	kafka, err := kgo.NewClient(append([]kgo.Opt{kgo.WithHooks(c)}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("set up the Kafka client: %w", err)
	}
	c.kafka = kafka
	return c, nil
}

func (c *client) close() { c.kafka.Close() }

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (c *client) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		c.connectFault.Store(nil)
		return
	}
	fault := fmt.Sprintf("%s: %v", net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), err)
	c.connectFault.Store(&fault)
}

// produce writes the records together, and returns how many from the start were
// acknowledged. After an error the client may still hold some, and must be closed.
// ProduceSync would wait for all the records, and report them out of order.
func (c *client) produce(ctx context.Context, records []*kgo.Record) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()

	outcomes := make([]chan error, len(records))
	for i, record := range records {
		outcome := make(chan error, 1)
		outcomes[i] = outcome
		// The client writes to the record, and this one may have to go again.
		own := &kgo.Record{Topic: record.Topic, Value: record.Value, Headers: record.Headers}
		c.kafka.Produce(ctx, own, func(_ *kgo.Record, err error) { outcome <- err })
	}
	for i, outcome := range outcomes {
		if err := await(ctx, outcome); err != nil {
			return i, err
		}
	}
	return len(records), nil
}

// await prefers an outcome that has arrived to the end of ctx.
func await(ctx context.Context, outcome <-chan error) error {
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		if len(outcome) > 0 {
			return <-outcome
		}
		return ctx.Err()
	}
}

func (c *client) checkTopics(ctx context.Context, topics []string) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()

	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	answer, err := request.RequestWith(ctx, c.kafka)
	if err != nil {
		return c.explain(topics[0], err)
	}
	var faults []error
	for _, topic := range answer.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && topic.Topic != nil {
			faults = append(faults, c.explain(*topic.Topic, err))
		}
	}
	return errors.Join(faults...)
}

func tooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// explain adds what an operator should do.
func (c *client) explain(topic string, err error) error {
	var advice string
	switch {
	case tooLarge(err):
		advice = "the event is larger than the topic's max.message.bytes, or than 1 MB"
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		advice = "it does not exist: create it"
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		advice = "access is denied: allow this user to write to it"
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		advice = "access is denied: allow this user IdempotentWrite on the cluster"
	case errors.Is(err, kerr.NotEnoughReplicas), errors.Is(err, kerr.NotEnoughReplicasAfterAppend):
		advice = "fewer replicas are in sync than its min.insync.replicas"
	case errors.Is(err, kerr.InvalidRecord), errors.Is(err, kerr.CorruptMessage):
		advice = "it takes no such records: they have no key, so it must not be compacted"
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism):
		advice = "the broker refused the sign-in: check events.kafka.sasl"
	default:
		advice = "the brokers did not confirm"
		if fault := c.connectFault.Load(); fault != nil {
			return fmt.Errorf("cannot connect to Kafka, check brokers, tls and sasl: %s", *fault)
		}
	}
	return fmt.Errorf("topic %s on Kafka: %s (%w)", topic, advice, err)
}
