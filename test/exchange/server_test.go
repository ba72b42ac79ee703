package exchange_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestBasePathTLSAndHealth(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		pki := testenv.Certificates(t)
		h := start(t, site, "base_path: /mes\nexchange: {max_body: 2MiB}\ntls: {cert_file: %q, key_file: %q}", pki.ServerCertFile, pki.ServerKeyFile)
		if h.URL != "https://"+h.Address+"/mes" {
			t.Fatalf("the node listens at %s", h.URL)
		}
		for _, http2 := range []bool{false, true} {
			partner, app, nobody := h.newPartner(), h.app(), h.With("")
			transport := &http.Transport{TLSClientConfig: pki.ClientTLS(), ForceAttemptHTTP2: http2}
			defer transport.CloseIdleConnections()
			partner.HTTP.Transport, app.HTTP.Transport, nobody.HTTP.Transport = transport, transport, transport

			body := strings.Repeat("x", 2*mib)
			id := upload(partner, body, "Content-Type", "application/x-anything")
			served(t, app.Get(i3+"/"+id), body, "Content-Type", "application/x-anything")
			refused(t, partner.Upload(hubtest.NewID(), body+"x"), 413, "limit")
			h.alterObject(id, body[1:]+"y")
			if a, err := app.Try("GET", i3+"/"+id, ""); err == nil {
				t.Errorf("an altered object was served whole: %s", a)
			}

			app.Node = &hubtest.Node{Site: site, URL: "https://" + h.Address}
			nobody.Node = app.Node
			refused(t, app.Get(i3+"/"+id), 404, "/mes/")
			refused(t, app.Get("/mesh"+i3+"/"+id), 404, "/mes/")
			for _, base := range []string{"", "/mes"} {
				for _, path := range []string{"/healthz", "/readyz", "/actuator/health", "/actuator/health/liveness", "/actuator/health/readiness"} {
					served(t, nobody.Get(base+path), `{"status":"UP"}`, "Content-Type", "application/json")
				}
				for _, path := range []string{"/actuator/info", "/metrics"} {
					if a := nobody.Get(base + path).Want(200); strings.Contains(a.Body, id) {
						t.Errorf("%s shows a message id", path)
					}
				}
			}
		}
	})
}

func TestADeadPayloadStoreIsNotReadyAndRecovers(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		payloads := site.Data + "/payloads"
		fail, mend := func() error { return os.Rename(payloads, payloads+".away") }, func() error { return os.Rename(payloads+".away", payloads) }
		if site.Stack == hubtest.Cluster {
			proxy := testenv.StartProxy(t, strings.TrimPrefix(site.S3Endpoint, "http://"))
			site.S3Endpoint = "http://" + proxy.Addr
			fail, mend = func() error { proxy.Refuse(); return nil }, func() error { proxy.Heal(); return nil }
		}
		h := start(t, site, "")
		partner, app, nobody, id := h.newPartner(), h.app(), h.With(""), hubtest.NewID()
		stored := upload(partner, "<stored/>")

		h.must(fail())
		wantRetry(t, app.Publish(partner.BpID, id, "<a/>"), 503, "send it again")
		wantRetry(t, app.Get(i3+"/"+stored), 503, "send it again")
		same(t, "the list", listed(partner, ""))
		testenv.Eventually(t, "the node is not ready", func() bool { return nobody.Get("/readyz").Status == 503 })
		nobody.Get("/healthz").Want(200)

		h.must(mend())
		h.wantNoTrace(id)
		app.Publish(partner.BpID, id, "<corrected/>").Want(201)
		testenv.Eventually(t, "the node is ready", func() bool { return nobody.Get("/readyz").Status == 200 })
	})
}

func TestAWrongConfigStopsTheStart(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	for yaml, want := range map[string][]string{
		"exchange:\n  max_body: 1MB\n  retension: 3d\n":                {"waybill.yaml:3", "exchange.retension", `"retention"`},
		"# sizes\r\nexchange:\r\n  max_body: large\r\n":                {"waybill.yaml:3", "exchange.max_body"},
		"exchange:\n  media_types:\n    - text/plain\n    - \"*/*\"\n": {"waybill.yaml:4", "exchange.media_types"},
		"\nscan: {enabled: true}\n":                                    {"waybill.yaml:2", "scan.enabled"},
	} {
		result := site.Configure("%s", yaml).Run("serve", "--listen", testenv.FreeAddress(t))
		for _, part := range want {
			if result.ExitCode == 0 || !strings.Contains(result.Stderr, part) {
				t.Errorf("%q: want a refusal with %s, got %s", yaml, part, result)
			}
		}
	}
	if _, err := os.Stat(site.Data); err == nil {
		t.Error("a refused start made the data folder")
	}
}

func TestAConfigSavedOnWindowsWorks(t *testing.T) {
	t.Parallel()
	const yaml = "# Zürich\r\nbase_path: /mes \r\nexchange:\r\n  max_body: 1 kb\r\n  media_types: Application/XML"
	for name, saved := range map[string]string{"UTF-8": "\ufeff" + yaml, "UTF-16": utf16WithMark(yaml, false)} {
		t.Run(name, func(t *testing.T) {
			partner := hubtest.NewSite(t, hubtest.Embedded).Configure("%s", saved).Start().Partner("acme")
			upload(partner, strings.Repeat("x", 1000))
			if p := refused(t, partner.Upload(hubtest.NewID(), strings.Repeat("x", 1001)), 413, fmt.Sprint(1000)); !strings.HasPrefix(p.Instance, "/mes/api/") {
				t.Errorf("the base path was not read: %+v", p)
			}
			refused(t, partner.Upload(hubtest.NewID(), "{}", "Content-Type", "application/json"), 406, "application/xml")
		})
	}
}
