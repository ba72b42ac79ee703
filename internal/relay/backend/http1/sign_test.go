package http1

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

func withSignature(text string) func(*config.Target) {
	return func(cfg *config.Target) {
		cfg.Sign = &config.Sign{Secret: "private", Text: text, Header: "X-Signature"}
	}
}

func TestEachRequestIsSignedAsTheBackendGetsIt(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(answer(200, "{}")))
	h := open(t, nowhere(t)+"/dead", alsoAt(b.url+"/v1"),
		withLookup(config.Lookup{URL: "/t?ref={request.ref}"}), withReversal(config.Reversal{URL: "/undo", Body: `{"of":"{guid}"}`}),
		withHeaders(map[string]config.Secret{"x-time": "{timestamp}", "X-Tenant": " own "}),
		withSignature("{timestamp}\n{method}\n{path}\n{header.Host}\n{header.X-Tenant}\n{body}"))
	call := callOf(payment)
	call.Request.Path, call.Request.Header = "/ü?x=1", relay.Header{"X-Tenant": {"forged"}, "X-Signature": {"forged"}, "X_signature": {"forged"}}
	h.Send(t.Context(), call)
	h.Lookup(t.Context(), payment)
	reverse(t, h, payment)
	call.GUID, call.Request.Method, call.Request.Body = "", "GET", nil
	if _, err := h.ReadThrough(t.Context(), call); err != nil || len(b.received()) != 4 {
		t.Fatalf("%d requests arrived: %v", len(b.received()), err)
	}
	for _, r := range b.received() {
		mac := hmac.New(sha256.New, []byte("private"))
		io.WriteString(mac, strings.Join([]string{r.Header.Get("X-Time"), r.Method, r.RequestURI, r.Host, "own", r.body}, "\n"))
		if !slices.Equal(r.Header["X-Signature"], []string{hex.EncodeToString(mac.Sum(nil))}) || r.Header.Get("X_signature") != "" {
			t.Errorf("%s %s came with %v", r.Method, r.RequestURI, r.Header)
		}
	}
}

// The key, the text and the result are test case 2 of RFC 4231.
func TestASignatureInBothEncodings(t *testing.T) {
	t.Parallel()
	for encoding, wanted := range map[string]string{
		"hex": "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843", "base64": "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=",
	} {
		b := listen(t, nil, always(accepted))
		h := open(t, b.url, withReversal(config.Reversal{Body: `{"for":"nothing?"}`}), func(cfg *config.Target) {
			cfg.Sign = &config.Sign{Secret: "Jefe", Text: "what do ya {request.do} for {request.for}", Header: "X-Signature", Encoding: encoding}
		})
		reverse(t, h, relay.Subject{Request: relay.Request{Body: []byte(`{"do":"want","for":"the original"}`)}})
		if got := b.only(t).Header.Get("X-Signature"); got != wanted {
			t.Errorf("%s: got %s", encoding, got)
		}
	}
}

func TestAReadThatCannotBeSignedHasNoSignature(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	read := callOf(relay.Subject{Request: relay.Request{Method: "GET", Header: relay.Header{"X-Signature": {"forged"}}}})
	if _, err := open(t, b.url, withSignature("{guid}")).ReadThrough(t.Context(), read); err != nil || b.only(t).Header["X-Signature"] != nil {
		t.Errorf("got %v, and %v", err, b.received())
	}
}
