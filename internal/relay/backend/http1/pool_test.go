package http1

import (
	"crypto/tls"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestAConnectionThatTheBackendClosedIsNoticedBeforeUse(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		for _, lastWords := range []string{"", answer(408, "")} {
			idle := make(chan struct{})
			b, h := start(func(p peer) {
				once(accepted)(p)
				<-idle
				p.say(lastWords)
			})
			for range 5 {
				got := h.Send(t.Context(), transfer("{}"))
				idle <- struct{}{}
				b.awaitClosed(t)
				want(t, got, relay.Executed, "0000")
			}
		}
	})
}

func TestSurplusBytesAreNotTakenForTheNextAnswer(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		_, h := start(always(accepted + answer(400, "stray")))
		for range 3 {
			want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
		}
	})
}

func TestIdleConnectionsAreClosedAfterIdleTimeout(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, func(cfg *config.Target) { cfg.IdleTimeout = config.Duration(brief / 10) })
	for range 2 {
		want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
		b.awaitClosed(t)
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		const callers, calls = 16, 25
		b, h := start(func(p peer) {
			for request, ok := p.next(); ok; request, ok = p.next() {
				p.say(answer(200, request.body))
			}
		})
		var group sync.WaitGroup
		for caller := range callers {
			group.Go(func() {
				for n := range calls {
					body := fmt.Sprint(caller, "/", n)
					if got := h.Send(t.Context(), transfer(body)); got.Answer == nil || string(got.Answer.Body) != body {
						t.Errorf("%s got %+v", body, got)
					}
				}
			})
		}
		group.Wait()
		if requests, connections := len(b.received()), b.connections.Load(); requests != callers*calls || connections > callers {
			t.Errorf("%d requests on %d connections", requests, connections)
		}
	})
}

func TestAFailedHandshakeSendsNothing(t *testing.T) {
	t.Parallel()
	pki, other := testenv.Certificates(t), testenv.Certificates(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		b := listen(t, demandCertificate(pki, version), always(accepted))
		for name, setting := range map[string]func(*config.Target){
			"unknown server": withTLS(other, pki), "no certificate": withTLS(pki, nil), "foreign certificate": withTLS(pki, other),
		} {
			t.Run(tls.VersionName(version)+" "+name, func(t *testing.T) {
				h := open(t, b.url, setting)
				for _, body := range []string{"{}", strings.Repeat("x", 4*chunkSize)} {
					want(t, h.Send(t.Context(), transfer(body)), relay.NotExecuted, "nothing was sent")
				}
				// On TLS 1.3 the refusal follows the handshake, and Check waits only briefly for it.
				testenv.Eventually(t, "Check fails", func() bool { return h.Check(t.Context()) != nil })
			})
		}
		h := open(t, b.url, withTLS(pki, pki))
		if err := h.Check(t.Context()); err != nil {
			t.Error(err)
		}
		want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
		b.only(t)
	}
}

func TestUnusableSettingsAreRefusedUnquoted(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddress(t)
	for text, spoil := range map[string]func(*config.Target){
		"must look like": func(cfg *config.Target) { cfg.URLs[0] = "ftp://" + address + "/private" },
		"password":       func(cfg *config.Target) { cfg.URLs[0] = "http://user:private@" + address },
		"ca_file":        func(cfg *config.Target) { cfg.TLS.CAFile = t.TempDir() },
		"code_field":     func(cfg *config.Target) { cfg.CodeFields = []string{"a..b"} },
		"set twice":      func(cfg *config.Target) { cfg.Headers = map[string]config.Secret{"A-B": "private", "a_b": "private"} },
		"lookup":         func(cfg *config.Target) { cfg.Lookup = &config.Lookup{URL: cfg.URLs[0] + "/private/../{guid}"} },
	} {
		cfg := config.NewTarget("bank", "https://"+address)
		spoil(&cfg)
		if _, err := NewHTTP(cfg, limits); err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "private") {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}
