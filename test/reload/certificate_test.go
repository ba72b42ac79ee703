package reload_test

import (
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestARenewedCertificateIsShownAtBothAddressesAndOldConnectionsGoOn(t *testing.T) {
	t.Parallel()
	old, renewed, site := testenv.Certificates(t), testenv.Certificates(t), hubtest.NewSite(t, hubtest.Embedded)
	install := func(name, from string) { site.WriteFile(name, must(os.ReadFile(from))) }
	install("hub.pem", old.ServerCertFile)
	install("hub.key", old.ServerKeyFile)
	const yaml = "admin_listen: 127.0.0.1:0\ntls: {cert_file: hub.pem, key_file: hub.key, client_certs: true}\n"
	node := site.Configure(yaml).Start()
	trusting := func(pki *testenv.PKI, at *hubtest.Node) *hubtest.Client {
		c := at.With("")
		c.HTTP.Transport = &http.Transport{TLSClientConfig: pki.ClientTLS()}
		t.Cleanup(c.HTTP.CloseIdleConnections)
		return c
	}
	connected := trusting(old, node)
	connected.Get("/readyz").Want(http.StatusOK)

	// A signal between the two files must not take the port down.
	install("hub.pem", renewed.ServerCertFile)
	if line, applied := node.TryReload(); applied {
		t.Errorf("a certificate was taken without its key: %s", line)
	}
	trusting(old, node).Get("/readyz").Want(http.StatusOK)

	install("hub.key", renewed.ServerKeyFile)
	site.Configure(yaml+"relay: {targets: {bank: {url: 'https://127.0.0.1:9', tls: {cert_file: %q, key_file: %q}}}}", renewed.ClientCertFile, renewed.ClientKeyFile)
	wantText(t, node.Reload(), "changed=tls")
	trusting(renewed, node).Get("/readyz").Want(http.StatusOK)
	connected.Get("/readyz").Want(http.StatusOK)
	metrics := trusting(renewed, node.AtAdmin()).Get("/metrics").Body
	if expiries := regexp.MustCompile(`waybill_certificate_expiry_timestamp_seconds\{key="(tls|relay.targets.bank.tls)"\}`).FindAllString(metrics, -1); len(expiries) != 2 {
		t.Errorf("the metrics have %v", expiries)
	}
}
