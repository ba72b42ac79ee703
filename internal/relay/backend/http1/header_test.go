package http1

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

func TestOnlyHeadersAboutTheRequestAreForwarded(t *testing.T) {
	t.Parallel()
	header := http.Header{"Connection": {"close, x-hop"}, "Accept": {"a", "b"}, "X-Secretary": {"1"}}
	for _, name := range strings.Fields(`X-Hop Authorization Proxy-Authorization Cookie X-Api-Key x_api_key Expect
		Transfer-Encoding Transfer_Encoding Content-Length Prefer Accept-Encoding Idempotency-Key Waybill-Partner
		waybill_partner X-Forwarded-For X-HTTP-Method-Override X-Original-URL`) {
		header.Set(name, "1")
	}
	if got := forwardHeader(relay.Header(header)); !reflect.DeepEqual(got, relay.Header{"Accept": {"a", "b"}, "X-Secretary": {"1"}}) {
		t.Errorf("got %v", got)
	}
}

func TestTheTargetsHeadersReplaceTheCallers(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, func(cfg *config.Target) {
		cfg.GUIDHeader = "X-Guid"
		cfg.Headers = map[string]config.Secret{"x-api-key": "key", "X-Channel": "via {caller}"}
	})
	call := transfer("{}")
	call.Caller = "route:a\r\nB: ü"
	call.Request.Header = relay.Header{
		"X-Channel": {"atm"}, "X_channel": {"atm"}, "X-Guid": {"other"}, "Content-Length": {"0"}, "Host": {"other"},
		"Accept": {"a", "b"}, "Waybill-Partner": {"M\xfcller"},
	}
	want(t, h.Send(t.Context(), call), relay.Executed, "0000")
	got := b.only(t)
	if "http://"+got.Host != b.url || !reflect.DeepEqual(got.Header, http.Header{
		"X-Api-Key": {"key"}, "X-Channel": {"via route:a%0D%0AB:%20%C3%BC"}, "X-Guid": {"g-1"}, "Content-Length": {"2"},
		"Accept": {"a", "b"}, "Waybill-Partner": {"M\xfcller"},
	}) {
		t.Errorf("host %s got %v", got.Host, got.Header)
	}
}

func TestAnAnswerKeepsRepeatedHeadersAndLosesThoseOfItsHop(t *testing.T) {
	t.Parallel()
	for _, connection := range []string{"keep-alive, X-Hop", "close, X-Hop", "close\r\nconnection: x-hop"} {
		wire := "HTTP/1.1 103 Hints\r\nConnection: Link\r\n\r\n" + answer(200, "ok", "Link: a", "Set-Cookie: s=1", "link: b",
			"Long: "+strings.Repeat("x", 5000), "Connection: "+connection, "X-Hop: 1", "Keep-Alive: timeout=5",
			"waybill-state: FAILED", "Idempotent-Replayed: true", "Date: today", "Name: M\xfcller")
		h := open(t, listen(t, nil, always(wire)).url)
		for range 2 {
			got := h.Send(t.Context(), transfer("{}"))
			want(t, got, relay.Executed, "0000")
			delete(got.Answer.Header, "Long")
			if !reflect.DeepEqual(got.Answer.Header, relay.Header{"Link": {"a", "b"}, "Name": {"M\xfcller"}}) {
				t.Errorf("with %q: got %v", connection, got.Answer.Header)
			}
		}
	}
}

// Backends have booked callers under this spelling, so it may not change.
func TestEveryByteOfACallerIsSpelledAsReleased(t *testing.T) {
	t.Parallel()
	const kept = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~:@/|+"
	own, err := newOwnHeaders(map[string]config.Secret{"X-Channel": "{caller}"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for b := range 256 {
		one, spelled := string([]byte{byte(b)}), fmt.Sprintf("%%%02X", b)
		if strings.Contains(kept, one) {
			spelled = one
		}
		if got, _ := own["X-Channel"].value.Fill(&relay.Values{Subject: relay.Subject{Caller: relay.Caller(one + "3A")}}); got != spelled+"3A" {
			t.Errorf("%q is spelled %q", one, got)
		}
	}
}
