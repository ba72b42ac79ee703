package http1

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, func() error { return goleak.Find() }) }

const (
	answerCap = 4 << 10
	// ample is for deadlines that must not strike, and brief for those that must.
	ample = time.Minute
	brief = time.Second
)

// peer is the backend's end of one connection.
type peer struct {
	net.Conn
	*bufio.Reader
	backend *bank
}

// seen is a request that arrived whole.
type seen struct {
	*http.Request
	body string
}

// next reads a request, and reports false if none arrives whole.
func (p peer) next() (seen, bool) {
	request, err := http.ReadRequest(p.Reader)
	if err != nil {
		return seen{}, false
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return seen{}, false
	}
	p.backend.mu.Lock()
	defer p.backend.mu.Unlock()
	p.backend.requests = append(p.backend.requests, seen{request, string(body)})
	return seen{request, string(body)}, true
}

func (p peer) say(wire string) { io.WriteString(p.Conn, wire) }

// bank is a server whose every byte a test chooses.
type bank struct {
	url         string
	connections atomic.Int32
	finished    atomic.Int32

	mu       sync.Mutex
	requests []seen
}

func (b *bank) received() []seen {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append([]seen(nil), b.requests...)
}

// only returns the one request that the backend must have got.
func (b *bank) only(t *testing.T) seen {
	t.Helper()
	requests := b.received()
	if len(requests) != 1 {
		t.Fatalf("the backend got %d requests, want 1", len(requests))
	}
	return requests[0]
}

func (b *bank) awaitClosed(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, "every connection has ended", func() bool {
		return b.finished.Load() > 0 && b.finished.Load() == b.connections.Load()
	})
}

// listen runs serve on each connection, and closes it afterwards. secure may be nil.
func listen(t testing.TB, secure *tls.Config, serve func(peer)) *bank {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := &bank{url: "http://" + listener.Addr().String()}
	if secure != nil {
		listener, b.url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}
	var group sync.WaitGroup
	group.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			b.connections.Add(1)
			group.Go(func() {
				defer b.finished.Add(1)
				defer conn.Close()
				serve(peer{conn, bufio.NewReader(conn), b})
			})
		}
	})
	t.Cleanup(func() { listener.Close(); group.Wait() })
	return b
}

// always gives every request the same answer, and hangs up if that says so.
func always(wire string) func(peer) {
	return func(p peer) {
		for _, ok := p.next(); ok; _, ok = p.next() {
			if p.say(wire); strings.Contains(wire, "Connection: close") {
				return
			}
		}
	}
}

// once answers one request, and hangs up.
func once(wire string) func(peer) {
	return func(p peer) {
		if _, ok := p.next(); ok {
			p.say(wire)
		}
	}
}

func answer(status int, body string, headers ...string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\n\r\n%s", status,
		strings.Join(append(headers, fmt.Sprint("Content-Length: ", len(body))), "\r\n"), body)
}

var limits = config.Relay{MaxAnswer: answerCap, MaxBody: 1 << 20}

var accepted = answer(200, "ok")

func open(t testing.TB, url string, settings ...func(*config.Target)) *HTTP {
	t.Helper()
	cfg := config.NewTarget("bank", url)
	cfg.IdleTimeout = config.Duration(ample)
	for _, set := range settings {
		set(&cfg)
	}
	h, err := NewHTTP(cfg, limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

func transfer(body string) relay.Call {
	by := time.Now().Add(ample)
	return relay.Call{
		GUID: "g-1", Caller: "mobile", WriteBy: by, AnswerBy: by,
		Request: relay.Request{Method: http.MethodPost, Path: "/transfers", Body: []byte(body)},
	}
}

var resultNames = map[relay.Result]string{relay.Undecided: "undecided", relay.Executed: "executed", relay.NotExecuted: "not executed", relay.Taken: "pending"}

// want checks the result, and text: the code if it was executed, or else a part of the reason.
func want(t *testing.T, got relay.Outcome, result relay.Result, text string) {
	t.Helper()
	switch executed := result == relay.Executed; {
	case got.Result != result, executed && string(got.Code) != text, !executed && !strings.Contains(got.Reason, text):
		t.Fatalf("got %s, code %q, reason %q; want %s with %q", resultNames[got.Result], got.Code, got.Reason, resultNames[result], text)
	case (executed || result == relay.Taken) != (got.Answer != nil), !executed && got.Reason == "":
		t.Fatalf("the outcome %+v is not whole", got)
	case strings.Contains(got.Reason, "private"):
		t.Fatalf("the reason %q shows a payload or a secret", got.Reason)
	}
}

// overBoth runs test over plain HTTP and over mutual TLS.
func overBoth(t *testing.T, test func(t *testing.T, start func(func(peer)) (*bank, *HTTP))) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		test(t, func(serve func(peer)) (*bank, *HTTP) {
			b := listen(t, nil, serve)
			return b, open(t, b.url)
		})
	})
	t.Run("TLS", func(t *testing.T) {
		t.Parallel()
		pki := testenv.Certificates(t)
		test(t, func(serve func(peer)) (*bank, *HTTP) {
			b := listen(t, demandCertificate(pki, tls.VersionTLS13), serve)
			return b, open(t, b.url, withTLS(pki, pki))
		})
	})
}

func demandCertificate(pki *testenv.PKI, version uint16) *tls.Config {
	conf := pki.ServerTLS()
	conf.ClientAuth, conf.MaxVersion = tls.RequireAndVerifyClientCert, version
	return conf
}

// withTLS trusts one authority, and shows the client certificate of the other, if any.
func withTLS(trusted, shown *testenv.PKI) func(*config.Target) {
	return func(cfg *config.Target) {
		cfg.TLS.CAFile = trusted.CAFile
		if shown != nil {
			cfg.TLS.CertFile, cfg.TLS.KeyFile = shown.ClientCertFile, shown.ClientKeyFile
		}
	}
}
