package http1

import (
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/template"
	"github.com/waybill/waybill/test/testenv"
)

func alsoAt(urls ...string) func(*config.Target) {
	return func(cfg *config.Target) { cfg.URLs = append(cfg.URLs, urls...) }
}

func nowhere(t *testing.T) string { return "http://" + testenv.FreeAddress(t) }

// silent takes connections, and says nothing until the hub hangs up.
func silent(p peer) { _, _ = io.Copy(io.Discard, p.Conn) }

func TestTheNextAddressGetsWhatTheFirstCouldNotRead(t *testing.T) {
	t.Parallel()
	pki, other := testenv.Certificates(t), testenv.Certificates(t)
	distrusts := demandCertificate(pki, tls.VersionTLS13)
	distrusts.ClientCAs = other.ServerTLS().ClientCAs
	// It keeps the connection until the hub has read the alert, which a reset could overtake.
	refuses := func(p peer) {
		p.next()
		_, _ = io.Copy(io.Discard, p.Conn.(*tls.Conn).NetConn())
	}
	for name, c := range map[string]struct {
		first func(t *testing.T) string
		size  int
	}{
		"no listener":            {nowhere, 1 << 20},
		"an unknown authority":   {func(t *testing.T) string { return listen(t, other.ServerTLS(), always(accepted)).url }, 1 << 20},
		"a handshake that hangs": {func(t *testing.T) string { return strings.Replace(listen(t, nil, silent).url, "http", "https", 1) }, 1 << 20},
		"a refused certificate":  {func(t *testing.T) string { return listen(t, distrusts, refuses).url }, 1 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			second := listen(t, nil, always(accepted))
			h := open(t, c.first(t)+"/a/longer/path", alsoAt(second.url+"/b"), withTLS(pki, pki))
			body := strings.Repeat("0123456789", c.size/10)
			call := transfer("")
			call.Stream, call.StreamSize = strings.NewReader(body), int64(len(body))
			want(t, h.Send(t.Context(), call), relay.Executed, "0000")
			if got := second.only(t); got.body != body || got.RequestURI != "/b/transfers" || "http://"+got.Host != second.url {
				t.Errorf("%s%s got %d bytes of %d", got.Host, got.RequestURI, len(got.body), len(body))
			}
		})
	}
}

func TestTheNextAddressGetsNothingThatTheFirstMayHaveRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serve  func(peer)
		result relay.Result
	}{
		"an answer":    {always(accepted), relay.Executed},
		"a 503":        {always(answer(503, "")), relay.Undecided},
		"not executed": {always(answer(429, "")), relay.NotExecuted},
		"a hang-up":    {once(""), relay.Undecided},
	} {
		first, second := listen(t, nil, c.serve), listen(t, nil, always(accepted))
		h := open(t, first.url, alsoAt(second.url), func(cfg *config.Target) { cfg.NotExecuted = config.Match{{Status: []int{429}}} })
		if got := h.Send(t.Context(), transfer("{}")); got.Result != c.result || len(first.received()) != 1 || len(second.received()) > 0 {
			t.Errorf("%s: got %+v, and the second address %d requests", name, got, len(second.received()))
		}
	}
}

func TestAnAddressThatHangsDoesNotDelayEveryCall(t *testing.T) {
	t.Parallel()
	const calls = 20
	first, second := listen(t, nil, silent), listen(t, nil, always(accepted))
	h := open(t, strings.Replace(first.url, "http", "https", 1), alsoAt(second.url))
	for range calls {
		want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
	}
	if first.awaitClosed(t); first.connections.Load() > calls/2 {
		t.Errorf("%d of %d calls waited for the first address", first.connections.Load(), calls)
	}
}

func TestASlowAddressIsNotCutOffForADeadOne(t *testing.T) {
	t.Parallel()
	pki, secondTried := testenv.Certificates(t), make(chan struct{})
	slow := pki.ServerTLS()
	slow.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { <-secondTried; return nil, nil }
	first, second := listen(t, slow, always(accepted)), listen(t, nil, func(peer) { close(secondTried) })
	h := open(t, first.url, alsoAt(strings.Replace(second.url, "http", "https", 1)), withTLS(pki, pki))
	want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
}

func TestWithEveryAddressDownNothingIsSent(t *testing.T) {
	t.Parallel()
	h := open(t, nowhere(t), alsoAt(nowhere(t)), withLookup(config.Lookup{URL: "/{guid}"}), withReversal(config.Reversal{URL: "/{guid}"}))
	got := h.Send(t.Context(), transfer("{}"))
	if want(t, got, relay.NotExecuted, "; address 2: dial"); got.Blame != relay.BlameBackend {
		t.Errorf("the blame is %d", got.Blame)
	}
	err := h.Check(t.Context())
	for _, key := range []string{"url[0]: ", "url[1]: ", "lookup.url: ", "reversal.url: "} {
		if !strings.Contains(fmt.Sprint(err), key) {
			t.Errorf("the check says nothing of %s%v", key, err)
		}
	}
}

func TestAnotherAddressStandsInForALookupButCannotSayAbsent(t *testing.T) {
	t.Parallel()
	second := listen(t, nil, func(p peer) {
		for request, ok := p.next(); ok; request, ok = p.next() {
			p.say(map[string]string{"/b/t/there": answer(200, "{}"), "/b/t/gone": answer(404, ""), "/b/undo/gone": accepted}[request.RequestURI])
		}
	})
	first := nowhere(t)
	at := func(lookupURL string) *HTTP {
		return open(t, first+"/a", alsoAt(second.url+"/b/"), withReversal(config.Reversal{URL: "/undo/{guid}"}), func(cfg *config.Target) {
			cfg.Lookup = &config.Lookup{URL: lookupURL, Absent: config.Match{{Status: []int{404}}}}
		})
	}
	want(t, at(first+"/about/t/{guid}").Lookup(t.Context(), relay.Subject{GUID: "there"}), relay.Undecided, "lookup failed")
	if second.connections.Load() > 0 {
		t.Error("a lookup that lies below none of the addresses was moved")
	}
	h := at(first + "/a/t/{guid}")
	want(t, h.Lookup(t.Context(), relay.Subject{GUID: "there"}), relay.Executed, "0000")
	want(t, h.Lookup(t.Context(), relay.Subject{GUID: "gone"}), relay.Undecided, "url[1] says absent")
	want(t, at(second.url+"/b/t/{guid}").Lookup(t.Context(), relay.Subject{GUID: "gone"}), relay.NotExecuted, "absent")
	if got := reverse(t, h, relay.Subject{GUID: "gone"}); got.Result != relay.Executed {
		t.Errorf("the reversal gave %+v", got)
	}
}

func FuzzAValueKeepsItsPlaceInAURL(f *testing.F) {
	for _, seed := range []string{"a/b", "%2F", "a?b#c", "..", "ü {x}"} {
		f.Add(seed)
	}
	at, err := parseTemplateAddress("url", "https://bank/ü 1/{request.ref}/a%2Fb?q={request.ref}&r=/#part")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, value string) {
		uri, err := at.uri("", &inventedValues{known: &relay.Values{Wrapping: Protocol{}}, number: value})
		if escaped := template.PercentEncode(value); err == nil && uri != "/%C3%BC%201/"+escaped+"/a%2Fb?q="+escaped+"&r=/" {
			t.Errorf("%q gave %s", value, uri)
		}
	})
}
