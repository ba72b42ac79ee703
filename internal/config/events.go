package config

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"
)

// Events lists the sinks that are told of every event, beside the HTTP feed.
type Events struct {
	Kafka    *Kafka    `yaml:"kafka"`
	Webhooks []Webhook `yaml:"webhooks"`
}

func (e *Events) derive(auth Auth) {
	if e.Kafka != nil {
		e.Kafka.System = cmp.Or(e.Kafka.System, auth.System)
	}
	for i, hook := range e.Webhooks {
		e.Webhooks[i].Name = cmp.Or(hook.Name, hook.URL)
	}
}

// maxWebhookSecrets bounds the header of signatures. A rotation needs two.
const maxWebhookSecrets = 8

func (e Events) check(r *report) {
	if e.Kafka != nil {
		e.Kafka.check(r, "events.kafka")
	}
	for i, hook := range e.Webhooks {
		key := itemKey("events.webhooks", i)
		r.checkURL(key+".url", hook.URL)
		if _, ok := hook.Keys(); !ok {
			r.refuse(key+".secret", `write "whsec_" and a key in base64, such as "openssl rand -base64 32" prints; put two in brackets`)
		}
		r.checkNotEmptied(key+".types", len(hook.Types))
		if len(hook.Secrets) > maxWebhookSecrets {
			r.refuse(key+".secret", "give at most %d secrets", maxWebhookSecrets)
		}
	}
}

// Webhook is a receiver of Standard Webhooks.
type Webhook struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url" config:"required"`
	// Secrets each sign every event, so that a receiver can change from one to
	// another. Each is "whsec_" and the key in base64.
	Secrets []Secret `yaml:"secret" config:"required"`
	// Types are the events that it gets. Empty means those about messages.
	Types []string `yaml:"types" oneof:"message.received message.sent message.acknowledged message.expired transaction.done"`
}

// Keys returns the keys that the secrets hold, or false unless each holds one.
func (w Webhook) Keys() (keys [][]byte, ok bool) {
	for _, secret := range w.Secrets {
		encoded, prefixed := strings.CutPrefix(secret.Reveal(), "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !prefixed || err != nil || len(key) == 0 {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, len(keys) > 0
}

// Kafka describes the sink that writes MES's Avro events.
type Kafka struct {
	Name                   string     `yaml:"name" default:"kafka"`
	Brokers                []string   `yaml:"brokers" config:"required"`
	ReceivedTopic          string     `yaml:"received_topic" config:"required"`
	SentTopic              string     `yaml:"sent_topic"` // empty: sent messages are not announced
	System                 string     `yaml:"system"`
	Service                string     `yaml:"service" default:"waybill"`
	TLS                    *ClientTLS `yaml:"tls"` // nil: plain text
	SASL                   *SASL      `yaml:"sasl"`
	SchemaRegistryURL      string     `yaml:"schema_registry_url" config:"required"`
	SchemaRegistryUsername string     `yaml:"schema_registry_username"`
	SchemaRegistryPassword Secret     `yaml:"schema_registry_password" config:"verbatim"`
}

// String names the sink, for the same reason as [S3.String].
func (k Kafka) String() string { return "Kafka sink " + k.Name }

var topicSyntax = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (k Kafka) check(r *report, key string) {
	for i, broker := range k.Brokers {
		r.checkHostPort(itemKey(key+".brokers", i), broker, forDialling)
	}
	checkTopic := func(key, topic string) {
		if topic != "" && !topicSyntax.MatchString(topic) {
			r.refuse(key, "%q is not a topic: write up to 249 letters, digits and . _ -", topic)
		}
	}
	checkTopic(key+".received_topic", k.ReceivedTopic)
	checkTopic(key+".sent_topic", k.SentTopic)
	if k.TLS != nil {
		k.TLS.check(r, key+".tls")
	}
	r.checkURL(key+".schema_registry_url", k.SchemaRegistryURL)
	r.checkPair(key, "schema_registry_username", k.SchemaRegistryUsername, "schema_registry_password", k.SchemaRegistryPassword.Reveal())
}

// SASL holds the credentials for Kafka's brokers.
type SASL struct {
	Mechanism string `yaml:"mechanism" default:"SCRAM-SHA-512" oneof:"PLAIN SCRAM-SHA-256 SCRAM-SHA-512"`
	Username  string `yaml:"username" config:"required"`
	Password  Secret `yaml:"password" config:"required verbatim"`
}
