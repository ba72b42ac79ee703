package config

import (
	"encoding/base64"
	"strings"
)

// Events lists the sinks that are told of every event, beside the HTTP feed.
type Events struct {
	Kafka    *Kafka    `yaml:"kafka"`
	Webhooks []Webhook `yaml:"webhooks"`
}

// Kafka describes the sink that writes MES's Avro events.
type Kafka struct {
	Name                   string     `yaml:"name"`
	Brokers                []string   `yaml:"brokers" config:"required"`
	ReceivedTopic          string     `yaml:"received_topic" config:"required"`
	SentTopic              string     `yaml:"sent_topic"` // empty: sent messages are not announced
	System                 string     `yaml:"system"`
	Service                string     `yaml:"service"`
	TLS                    *ClientTLS `yaml:"tls"` // nil: plain text
	SASL                   *SASL      `yaml:"sasl"`
	SchemaRegistryURL      string     `yaml:"schema_registry_url" config:"required"`
	SchemaRegistryUsername string     `yaml:"schema_registry_username"`
	SchemaRegistryPassword Secret     `yaml:"schema_registry_password" config:"verbatim"`
}

func (k *Kafka) setDefaults() { k.Name, k.Service = "kafka", "waybill" }

// SASL holds the credentials for Kafka's brokers.
type SASL struct {
	Mechanism string `yaml:"mechanism" oneof:"PLAIN SCRAM-SHA-256 SCRAM-SHA-512"`
	Username  string `yaml:"username" config:"required"`
	Password  Secret `yaml:"password" config:"required verbatim"`
}

func (s *SASL) setDefaults() { s.Mechanism = "SCRAM-SHA-512" }

// Webhook is a receiver of Standard Webhooks.
type Webhook struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url" config:"required"`
	// Secrets each sign every event, so that a receiver can change from one to
	// another. Each is "whsec_" and the key in base64.
	Secrets []Secret `yaml:"secret" config:"required"`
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
