package http1

import (
	"testing"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// withReversal takes reversal's URL as a path below the target's. By default status 200 confirms.
func withReversal(reversal config.Reversal) func(*config.Target) {
	return func(cfg *config.Target) {
		cfg.Reversal = new(reversal)
		cfg.Reversal.URL = cfg.URLs[0] + reversal.URL
		if reversal.Confirmed == nil {
			cfg.Reversal.Confirmed = config.Match{{Status: []int{200}}}
		}
	}
}

func reverse(t *testing.T, h *HTTP, subject relay.Subject) relay.Outcome {
	return h.Abilities().Reverser.Reverse(t.Context(), subject, time.Now().Add(ample))
}

func TestOnlyAConfirmationEndsAReversal(t *testing.T) {
	t.Parallel()
	byCode := config.Match{{Codes: []string{"00", "25"}}}
	for name, c := range map[string]struct {
		confirmed    config.Match
		wire, reason string
	}{
		"by its code":   {byCode, answer(200, `{"code":"25"}`), ""},
		"by its status": {nil, answer(200, ""), ""},
		"another code":  {byCode, answer(200, `{"code":"96","note":"private"}`), "200 with code 96, which does not match"},
		"no code":       {byCode, answer(200, `{}`), "cannot be checked"},
		"half a body":   {byCode, answer(200, `{"code":"00"`), "cannot be checked"},
		"a login page":  {nil, answer(200, "<html>private"), "HTML page"},
		"no answer":     {nil, "", "without an answer"},
	} {
		b := listen(t, nil, once(c.wire))
		h := open(t, b.url, withApproval, withReversal(config.Reversal{URL: "/undo/{guid}", Confirmed: c.confirmed}))
		got := reverse(t, h, payment)
		if c.reason != "" {
			want(t, got, relay.Undecided, c.reason)
		} else if got != (relay.Outcome{Result: relay.Executed}) {
			t.Errorf("%s: got %+v", name, got)
		}
		if request := b.only(t); request.Method != "POST" || request.RequestURI != "/undo/g-1" {
			t.Errorf("%s: got %s %s", name, request.Method, request.RequestURI)
		}
	}
}

func TestAReversalThatIsLateIsNotSentAndDecidesNothing(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, withReversal(config.Reversal{URL: "/{guid}"}))
	if want(t, h.Reverse(t.Context(), payment, time.Now()), relay.Undecided, "nothing was sent"); b.connections.Load() > 0 {
		t.Error("it connected")
	}
}

func TestAReversalThatRepeatsTheBodyRepeatsItsType(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	subject := payment
	subject.Request.Header = relay.Header{"Content-Type": {"application/vnd.card+json"}}
	reverse(t, open(t, b.url, withReversal(config.Reversal{URL: "/{guid}", Body: "{body}"})), subject)
	if got := b.only(t); got.body != string(subject.Request.Body) || got.Header.Get("Content-Type") != "application/vnd.card+json" {
		t.Errorf("got %s with %v", got.body, got.Header)
	}
}

func TestAReversalIsCheckedByItself(t *testing.T) {
	t.Parallel()
	for body, lacks := range map[string]bool{`{"of":"{guid}"}`: false, `{"of":"{request.nowhere}"}`: true} {
		h := open(t, "http://127.0.0.1:1", withReversal(config.Reversal{URL: "/undo", Body: body}), func(cfg *config.Target) {
			cfg.Lookup = &config.Lookup{URL: cfg.URLs[0] + "/{request.elsewhere}"}
		})
		if err := h.CheckReversal(payment); (err != nil) != lacks {
			t.Errorf("%s: got %v", body, err)
		}
	}
}
