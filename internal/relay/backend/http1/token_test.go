package http1

import (
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

const clientSecret = "private+/ ="

// startIssuer serves each token request with its number, from 1.
func startIssuer(t *testing.T, secure *tls.Config, serve func(request seen, number int) (wire string)) (*bank, func(*config.Target)) {
	var asked atomic.Int32
	b := listen(t, secure, func(p peer) {
		if request, ok := p.next(); ok {
			p.say(serve(request, int(asked.Add(1))))
		}
	})
	return b, withIssuer(b.url)
}

func withIssuer(url string) func(*config.Target) {
	return func(cfg *config.Target) {
		cfg.OAuth2 = &config.OAuth2{
			TokenURL: url + "/token?key=private", ClientID: "hub", ClientSecret: clientSecret,
			Scopes: []string{"pay", "ask"}, Parameters: map[string]string{"audience": "bank"},
		}
	}
}

// numbered gives tokens without expires_in.
func numbered(_ seen, number int) string {
	return answer(200, fmt.Sprintf(`{"access_token":"t%d","token_type":"BearerToken"}`, number))
}

func tokensSeen(b *bank) string {
	var tokens []string
	for _, request := range b.received() {
		tokens = append(tokens, strings.TrimPrefix(strings.Join(request.Header[authorization], "+"), "Bearer "))
	}
	return strings.Join(tokens, " ")
}

func TestAnIssuerMayWantTheSecretInTheHeaderOrInTheBody(t *testing.T) {
	t.Parallel()
	pki := testenv.Certificates(t)
	for name, secretOf := range map[string]func(seen, url.Values) string{
		"header": func(r seen, _ url.Values) string {
			_, password, _ := r.BasicAuth()
			password, _ = url.QueryUnescape(password)
			return password
		},
		"body": func(_ seen, form url.Values) string { return form.Get("client_secret") },
	} {
		_, oauth2 := startIssuer(t, demandCertificate(pki, tls.VersionTLS13), func(r seen, _ int) string {
			form, _ := url.ParseQuery(r.body)
			if secretOf(r, form) != clientSecret || form.Get("scope") != "pay ask" || form.Get("audience") != "bank" || form.Get("grant_type") != "client_credentials" {
				return answer(401, "")
			}
			return numbered(r, 1)
		})
		b, call := listen(t, nil, always(accepted)), transfer("{}")
		call.Request.Header = relay.Header{authorization: {"the caller's"}}
		if got := open(t, b.url, oauth2, withTLS(pki, pki)).Send(t.Context(), call); tokensSeen(b) != "t1" {
			t.Errorf("%s: got %+v, and the backend %q", name, got, tokensSeen(b))
		}
	}
}

func TestTheWayThatAnIssuerRefusesDoesNotHideTheOthersReason(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, func(r seen, _ int) string {
		if _, _, byBasic := r.BasicAuth(); byBasic {
			return answer(400, `{"error":"invalid_scope"}`)
		}
		return answer(401, `{"error":"invalid_client"}`)
	})
	want(t, open(t, nowhere(t), oauth2).Send(t.Context(), transfer("{}")), relay.NotExecuted, "400 with invalid_scope")
}

func TestTheWayThatWorkedIsTheOnlyOneTriedAgain(t *testing.T) {
	t.Parallel()
	issuer, oauth2 := startIssuer(t, nil, func(r seen, number int) string {
		if _, _, byBasic := r.BasicAuth(); byBasic {
			return answer(401, "")
		}
		return numbered(r, number)
	})
	b := listen(t, nil, always(answer(401, "")))
	h := open(t, b.url, oauth2)
	h.Send(t.Context(), transfer("{}"))
	if h.Send(t.Context(), transfer("{}")); tokensSeen(b) != "t2 t3" {
		t.Errorf("the backend got %s after %d token requests", tokensSeen(b), len(issuer.received()))
	}
}

func TestAnIssuerMayCallItsJSONPlainText(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, func(seen, int) string {
		return answer(200, `{"access_token":"t1"}`, "Content-Type: text/plain; charset=utf-8")
	})
	want(t, open(t, listen(t, nil, always(accepted)).url, oauth2).Send(t.Context(), transfer("{}")), relay.Executed, "0000")
}

func awaitWaiting(t *testing.T, h *HTTP, calls int) {
	testenv.Eventually(t, "the calls wait for a token", func() bool {
		h.tokens.mu.Lock()
		defer h.tokens.mu.Unlock()
		return h.tokens.waiting == calls
	})
}

func TestOneFetchServesAllWhoCanWaitEvenPastAClose(t *testing.T) {
	t.Parallel()
	issue := make(chan struct{})
	issuer, oauth2 := startIssuer(t, nil, func(r seen, number int) string { <-issue; return numbered(r, number) })
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, oauth2)
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() { h.Send(t.Context(), transfer("{}")) })
	}
	awaitWaiting(t, h, 3)
	hurried := transfer("{}")
	hurried.WriteBy = time.Now().Add(10 * time.Millisecond)
	got := h.Send(t.Context(), hurried)
	h.Close()
	close(issue)
	calls.Wait()
	want(t, got, relay.NotExecuted, "did not answer in time")
	if issuer.only(t); tokensSeen(b) != "t1 t1 t1" || got.Blame != relay.BlameBackend {
		t.Errorf("the backend got %q, and the blame is %d", tokensSeen(b), got.Blame)
	}
}

func TestAFetchThatHangsDoesNotFailLaterCalls(t *testing.T) {
	t.Parallel()
	issuer, oauth2 := startIssuer(t, nil, func(r seen, number int) string {
		if number == 1 {
			<-t.Context().Done()
		}
		return numbered(r, number)
	})
	b, hurried := listen(t, nil, always(accepted)), transfer("{}")
	h := open(t, b.url, oauth2, func(cfg *config.Target) { cfg.Timeout = config.Duration(2 * ample) })
	hurried.WriteBy = time.Now().Add(10 * time.Millisecond)
	want(t, h.Send(t.Context(), hurried), relay.NotExecuted, "no OAuth2 token")
	testenv.Eventually(t, "the issuer is asked", func() bool { return len(issuer.received()) == 1 })
	want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
}

func TestWithoutATokenNothingIsSentAndNothingIsQuoted(t *testing.T) {
	t.Parallel()
	b := listen(t, nil, always(accepted))
	answers := func(wire string) string { return listen(t, nil, once(wire)).url }
	for issuer, reason := range map[string]string{
		nowhere(t): "cannot be reached",
		listen(t, testenv.Certificates(t).ServerTLS(), once(accepted)).url:               "not trusted",
		answers(answer(401, `{"error":"invalid_client","error_description":"private"}`)): "401 with invalid_client",
		answers(answer(400, `{"error":"private"}`)):                                      "answered 400",
		answers(answer(500, "private")):                                                  "answered 500",
		answers(answer(307, "", "Location: "+b.url)):                                     "answered 307",
		answers("private\r\n\r\n"):                                                       "no valid HTTP",
		answers(answer(200, `{"access_token":"a","expires_in":"private"}`)):              "no usable",
		answers(answer(200, `{"access_token":"private\r\nX: 1"}`)):                       "no usable",
		answers(answer(200, `{"access_token":"`+strings.Repeat("a", maxToken+1)+`"}`)):   "no usable",
	} {
		h := open(t, b.url, withIssuer(issuer), withLookup(config.Lookup{URL: "/{guid}"}), withReversal(config.Reversal{}))
		want(t, h.Send(t.Context(), transfer("{}")), relay.NotExecuted, reason)
		want(t, h.Lookup(t.Context(), payment), relay.Undecided, reason)
		want(t, reverse(t, h, payment), relay.Undecided, reason)
	}
	if b.connections.Load() > 0 {
		t.Errorf("the backend got %v", b.received())
	}
}

func TestA401DropsTheTokenAndNothingIsSentAgain(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, numbered)
	b := listen(t, nil, always(answer(401, "")))
	h := open(t, b.url, oauth2, withLookup(config.Lookup{URL: "/{guid}"}), withReversal(config.Reversal{}))
	want(t, h.Send(t.Context(), transfer("{}")), relay.Undecided, "401")
	h.Lookup(t.Context(), payment)
	reverse(t, h, payment)
	_, _ = h.ReadThrough(t.Context(), callOf(relay.Subject{Request: relay.Request{Method: "GET"}}))
	if h.Send(t.Context(), transfer("{}")); tokensSeen(b) != "t1 t2 t3 t4 t5" {
		t.Errorf("the backend got %s", tokensSeen(b))
	}
}

func TestALate401LeavesANewerTokenAlone(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, numbered)
	refuse := make(chan struct{})
	b := listen(t, nil, func(p peer) {
		for request, ok := p.next(); ok; request, ok = p.next() {
			if request.body == "late" {
				<-refuse
			}
			p.say(map[bool]string{true: answer(401, ""), false: accepted}[request.Header.Get(authorization) == "Bearer t1"])
		}
	})
	h := open(t, b.url, oauth2)
	var late sync.WaitGroup
	late.Go(func() { h.Send(t.Context(), transfer("late")) })
	testenv.Eventually(t, "the late call has arrived", func() bool { return len(b.received()) == 1 })
	h.Send(t.Context(), transfer("refused"))
	h.Send(t.Context(), transfer("renewed"))
	close(refuse)
	late.Wait()
	if h.Send(t.Context(), transfer("kept")); tokensSeen(b) != "t1 t1 t2 t2" {
		t.Errorf("the backend got %s", tokensSeen(b))
	}
}

func TestATokenIsRenewedBeforeItExpiresAndNotSentAfter(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, func(_ seen, number int) string {
		return answer(200, fmt.Sprintf(`{"access_token":"t%d","expires_in":"3600"}`, number))
	})
	ts := open(t, "http://bank", oauth2).tokens
	// after returns the token that a call gets when the present one is older by so much.
	after := func(age time.Duration) string {
		ts.mu.Lock()
		if held := ts.current; held != nil {
			held.renewAt, held.expires = held.renewAt.Add(-age), held.expires.Add(-age)
		}
		ts.mu.Unlock()
		got, err := ts.get(t.Context(), time.Now().Add(ample))
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimPrefix(got.header.Reveal(), "Bearer ")
	}
	if got := fmt.Sprint(after(0), after(50*time.Minute), after(5*time.Minute)); got != "t1t1t1" {
		t.Fatalf("got %s", got)
	}
	testenv.Eventually(t, "it is renewed in the background", func() bool { return after(0) == "t2" })
	if got := after(time.Hour - 10*time.Second); got != "t3" {
		t.Errorf("%s was sent in its last seconds", got)
	}
}

func TestATokenThatIsOldOnArrivalStillServesItsCall(t *testing.T) {
	t.Parallel()
	_, oauth2 := startIssuer(t, nil, func(_ seen, number int) string {
		return answer(200, fmt.Sprintf(`{"access_token":"t%d","expires_in":-1}`, number))
	})
	b := listen(t, nil, always(accepted))
	h := open(t, b.url, oauth2)
	h.Send(t.Context(), transfer("{}"))
	if h.Send(t.Context(), transfer("{}")); tokensSeen(b) != "t1 t2" {
		t.Errorf("the backend got %s", tokensSeen(b))
	}
}
