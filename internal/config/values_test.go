package config

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

func TestDurationsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90d": 90 * 24 * time.Hour, "1d12h": 36 * time.Hour, "1.5D": 36 * time.Hour, "2 days": 48 * time.Hour,
		" 1h 30M ": 90 * time.Minute, "500\u00a0ms": 500 * time.Millisecond, "0": 0,
	} {
		if got, err := ParseDuration(text); err != nil || got.Std() != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "3", "d", "-1d", "-1s", "1d-1h", "1d2", "1 5s", "1,5s", "1y", "106752d", "106751d24h"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestSizesAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Size{"4096": 4096, "1b": 1, "200MB": 200_000_000, " 1 mib ": 1 << 20, "1.5GiB": 3 << 29, "0.5kB": 500} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MB", "-1", "1.5", "200M", "1,5MB", "1 5MB", "1e3", "9999999999TB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestMatchNeedsAllOfOneRule(t *testing.T) {
	match := Match{{Status: []int{401, 429}}, {Status: []int{200}, Codes: []string{"S001"}, BodyContains: "busy"}, {}}
	for _, c := range []struct {
		status     int
		code, body string
		want       bool
	}{
		{429, "", "", true},
		{200, "S001", "too busy now", true},
		{500, "S001", "busy", false},
		{200, "s001", "busy", false},
		{200, "", "busy", false},
		{200, "S001", "", false},
	} {
		if got := slices.ContainsFunc(match, func(r Rule) bool { return r.Holds(c.status, c.code, []byte(c.body)) }); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestClientTLSTrustsItsCAAndShowsItsCertificate(t *testing.T) {
	pki := testenv.Certificates(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok") }))
	server.TLS = pki.ServerTLS()
	server.TLS.ClientAuth = tls.RequireAnyClientCert
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	for settings, want := range map[ClientTLS]bool{
		{pki.CAFile, pki.ClientCertFile, pki.ClientKeyFile}: true,
		{"", pki.ClientCertFile, pki.ClientKeyFile}:         false,
		{CAFile: pki.CAFile}:                                false,
	} {
		conf, err := settings.Build()
		if err != nil {
			t.Fatal(err)
		}
		resp, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: conf, DisableKeepAlives: true}}).Get(server.URL)
		if err == nil {
			resp.Body.Close()
		}
		if (err == nil) != want {
			t.Errorf("%+v: got %v", settings, err)
		}
	}
	for _, broken := range []ClientTLS{{CAFile: "absent.pem"}, {CAFile: fullFile}, {CertFile: pki.ClientCertFile, KeyFile: pki.ServerKeyFile}} {
		if _, err := broken.Build(); err == nil {
			t.Errorf("%+v was accepted", broken)
		}
	}
}
