package app

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/waybill/waybill/internal/config"
)

// keyPair is the hub's certificate and key, with what they were read from.
type keyPair struct {
	tls.Certificate
	from config.Snapshot
}

func loadKeyPair(settings config.ServerTLS) (*keyPair, error) {
	from := config.SnapshotOf(settings)
	certificate, err := config.LoadKeyPair(settings.CertFile, settings.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return &keyPair{certificate, from}, nil
}

// serverCertificate is what the node shows in each new handshake.
type serverCertificate struct{ atomic.Pointer[keyPair] }

// newServerCertificate returns nil for plain HTTP.
func newServerCertificate(settings config.ServerTLS) (*serverCertificate, error) {
	if !settings.Enabled() {
		return nil, nil
	}
	pair, err := loadKeyPair(settings)
	if err != nil {
		return nil, err
	}
	c := &serverCertificate{}
	c.Store(pair)
	return c, nil
}

// tlsConfig returns nil for plain HTTP.
func (c *serverCertificate) tlsConfig() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &c.Load().Certificate, nil },
		MinVersion:     tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
	}
}
