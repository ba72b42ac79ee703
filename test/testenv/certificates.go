package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"time"
)

// PKI is a certificate authority with one server and one client, as PEM files.
type PKI struct {
	CAFile                        string
	ServerCertFile, ServerKeyFile string
	ClientCertFile, ClientKeyFile string

	roots          *x509.CertPool
	server, client tls.Certificate
}

// Certificates makes a new authority. Its server certificate is valid for
// 127.0.0.1 and localhost.
func Certificates(t TB) *PKI {
	t.Helper()
	dir := tempDir(t, "pki")
	ca := issue(t, "Waybill test CA", nil, &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	p := &PKI{
		roots: x509.NewCertPool(),
		server: issue(t, "server", &ca, &x509.Certificate{
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
		}),
		client: issue(t, "client", &ca, &x509.Certificate{
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}),
	}
	p.roots.AddCert(ca.Leaf)
	p.CAFile, _ = savePEM(t, filepath.Join(dir, "ca"), ca)
	p.ServerCertFile, p.ServerKeyFile = savePEM(t, filepath.Join(dir, "server"), p.server)
	p.ClientCertFile, p.ClientKeyFile = savePEM(t, filepath.Join(dir, "client"), p.client)
	return p
}

// ServerTLS serves the server's certificate, and verifies a client's if it
// shows one.
func (p *PKI) ServerTLS() *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{p.server},
		ClientCAs:    p.roots,
		ClientAuth:   tls.VerifyClientCertIfGiven,
	}
}

// ClientTLS trusts the authority and shows the client's certificate.
func (p *PKI) ClientTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{p.client}, RootCAs: p.roots}
}

// issue signs template with ca, or with its own key if ca is nil.
func issue(t TB, name string, ca *tls.Certificate, template *x509.Certificate) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, "make a key", err)
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	must(t, "sign a certificate", err)
	leaf, err := x509.ParseCertificate(der)
	must(t, "read a certificate", err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func savePEM(t TB, stem string, certificate tls.Certificate) (certFile, keyFile string) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, "encode a key", err)
	save := func(path, kind string, der []byte) string {
		return writeFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return save(stem+".pem", "CERTIFICATE", certificate.Leaf.Raw), save(stem+".key", "PRIVATE KEY", key)
}
