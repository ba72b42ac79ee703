package config

import (
	"crypto/x509"
	"maps"
	"slices"
	"time"
)

// Certificate names one that the hub shows, as a server or as a client.
type Certificate struct {
	// Key is the setting that holds cert_file and key_file.
	Key               string
	CertFile, KeyFile string
}

// Certificates lists those that are configured.
func (c Config) Certificates() []Certificate {
	all := []Certificate{{"tls", c.TLS.CertFile, c.TLS.KeyFile}}
	if kafka := c.Events.Kafka; kafka != nil && kafka.TLS != nil {
		all = append(all, Certificate{"events.kafka.tls", kafka.TLS.CertFile, kafka.TLS.KeyFile})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Relay.Targets)) {
		files := c.Relay.Targets[name].TLS
		all = append(all, Certificate{"relay.targets." + name + ".tls", files.CertFile, files.KeyFile})
	}
	return slices.DeleteFunc(all, func(c Certificate) bool { return c.CertFile == "" })
}

// Validity reads the files, and returns the span in which every link of the chain is valid.
func (c Certificate) Validity() (from, until time.Time, err error) {
	pair, err := LoadKeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return from, until, err
	}
	for _, der := range pair.Certificate {
		link, err := x509.ParseCertificate(der)
		if err != nil {
			return from, until, err
		}
		if link.NotBefore.After(from) {
			from = link.NotBefore
		}
		if until.IsZero() || link.NotAfter.Before(until) {
			until = link.NotAfter
		}
	}
	return from, until, nil
}
