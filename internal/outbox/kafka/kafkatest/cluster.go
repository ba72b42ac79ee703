// Package kafkatest gives tests a Kafka cluster and a schema registry, and reads
// events back with a client and an Avro library that the product does not use.
//
// Both servers are stand-ins (kfake and srfake), unless WAYBILL_TEST_KAFKA_BROKERS
// (host:port, with commas) and WAYBILL_TEST_SCHEMA_REGISTRY (a URL) name real
// ones, without TLS or passwords. Those keep the topics and subjects that tests make.
package kafkatest

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/test/testenv"
)

const (
	patience = 2 * time.Minute
	user     = "hub"
	password = "kafka-test-password"
)

// Options shape a cluster. The zero value is the only one that may get real servers.
type Options struct {
	// StandIn is for a test that stops a server or looks inside it.
	StandIn bool
	// PKI puts both servers behind TLS, and makes them ask for its client certificate.
	PKI *testenv.PKI
	// SASL is the brokers' mechanism. With one, the registry wants a password too,
	// and the topics cannot be read back.
	SASL string
}

// Cluster is a broker and a registry, with two empty topics of three partitions.
type Cluster struct {
	// Config reaches the cluster and names its topics.
	Config config.Kafka
	// Broker and Registry are the stand-ins, or nil.
	Broker   *kfake.Cluster
	Registry *srfake.Registry

	t            testing.TB
	options      Options
	brokerSetup  []kfake.Opt
	registryDown atomic.Bool
}

// Start returns a cluster that lasts until the test ends.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	prefix := "waybill-test-" + strings.ToLower(rand.Text()[:10])
	c := &Cluster{t: t, options: options, Config: config.Kafka{
		Name: "kafka", System: "wvs", Service: "mes", ReceivedTopic: prefix + "-received", SentTopic: prefix + "-sent",
	}}
	brokers, registry := os.Getenv("WAYBILL_TEST_KAFKA_BROKERS"), os.Getenv("WAYBILL_TEST_SCHEMA_REGISTRY")
	switch {
	case (brokers == "") != (registry == ""):
		t.Fatal("set both WAYBILL_TEST_KAFKA_BROKERS and WAYBILL_TEST_SCHEMA_REGISTRY, or neither")
	case brokers != "" && options == Options{}:
		c.Config.Brokers, c.Config.SchemaRegistryURL = strings.Fields(strings.ReplaceAll(brokers, ",", " ")), registry
		c.CreateTopic(c.Config.ReceivedTopic, nil)
		c.CreateTopic(c.Config.SentTopic, nil)
	default:
		c.startStandIns()
	}
	return c
}

func (c *Cluster) startStandIns() {
	port := testenv.FreePort(c.t)
	c.Config.Brokers = []string{"127.0.0.1:" + strconv.Itoa(port)}
	c.brokerSetup = []kfake.Opt{
		kfake.Ports(port), kfake.DataDir(c.t.TempDir()), kfake.SeedTopics(3, c.Config.ReceivedTopic, c.Config.SentTopic),
	}
	var registrySetup []srfake.Option
	if mechanism := c.options.SASL; mechanism != "" {
		c.Config.SASL = &config.SASL{Mechanism: mechanism, Username: user, Password: password}
		c.Config.SchemaRegistryUsername, c.Config.SchemaRegistryPassword = user, password
		c.brokerSetup = append(c.brokerSetup, kfake.EnableSASL(), kfake.Superuser(mechanism, user, password))
		registrySetup = append(registrySetup, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password))))
	}
	c.Registry = srfake.NewRegistry(registrySetup...)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.registryDown.Load() {
			panic(http.ErrAbortHandler)
		}
		c.Registry.Handler().ServeHTTP(w, r)
	}))
	if pki := c.options.PKI; pki != nil {
		c.Config.TLS = &config.ClientTLS{CAFile: pki.CAFile, CertFile: pki.ClientCertFile, KeyFile: pki.ClientKeyFile}
		server.TLS = pki.ServerTLS()
		server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
		c.brokerSetup = append(c.brokerSetup, kfake.TLS(server.TLS.Clone()))
		server.StartTLS()
	} else {
		server.Start()
	}
	c.t.Cleanup(server.Close)
	c.Config.SchemaRegistryURL = server.URL
	c.StartBroker()
	c.t.Cleanup(c.StopBroker)
}

// StopBroker shuts the stand-in down. Its records survive.
func (c *Cluster) StopBroker() {
	c.needStandIn()
	if c.Broker != nil {
		c.Broker.Close()
		c.Broker = nil
	}
}

// StartBroker starts the stopped stand-in on the same port.
func (c *Cluster) StartBroker() {
	c.needStandIn()
	broker, err := kfake.NewCluster(c.brokerSetup...)
	c.must("start the broker", err)
	c.Broker = broker
}

// StopRegistry makes the stand-in break off every request. Its schemas survive.
func (c *Cluster) StopRegistry() { c.needStandIn(); c.registryDown.Store(true) }

// StartRegistry undoes StopRegistry.
func (c *Cluster) StartRegistry() { c.needStandIn(); c.registryDown.Store(false) }

// CreateTopic makes a topic of three partitions, on a cluster without TLS or SASL.
func (c *Cluster) CreateTopic(name string, settings map[string]string) {
	c.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Config.Brokers...), kgo.DisableClientMetrics())
	c.must("connect", err)
	defer client.Close()

	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 3, ReplicationFactor: -1}
	for key, value := range settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer, err := request.RequestWith(ctx, client)
	c.must("create a topic", err)
	c.must("create a topic", kerr.ErrorForCode(answer.Topics[0].ErrorCode))
}

func (c *Cluster) needStandIn() {
	if c.Registry == nil {
		c.t.Fatal("a test that stops a server must set Options.StandIn")
	}
}

func (c *Cluster) must(action string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", action, err)
	}
}
