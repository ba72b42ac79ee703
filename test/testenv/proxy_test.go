package testenv_test

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// proxied is a proxy whose server the test plays by hand.
type proxied struct {
	*testenv.Proxy
	t        *testing.T
	listener net.Listener
}

func startProxied(t *testing.T) proxied {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return proxied{testenv.StartProxy(t, listener.Addr().String()), t, listener}
}

// connect returns both ends of a connection that has carried a request.
func (p proxied) connect() (client, server net.Conn) {
	client, err := net.Dial("tcp", p.Addr)
	check(p.t, err)
	server, err = p.listener.Accept()
	check(p.t, err)
	for _, conn := range []net.Conn{client, server} {
		check(p.t, conn.SetDeadline(time.Now().Add(time.Minute)))
		p.t.Cleanup(func() { conn.Close() })
	}
	p.send(client, "commit")
	p.expect(server, "commit")
	return client, server
}

func (p proxied) send(conn net.Conn, text string) {
	_, err := io.WriteString(conn, text)
	check(p.t, err)
}

func (p proxied) expect(conn net.Conn, text string) {
	got := make([]byte, len(text))
	_, err := io.ReadFull(conn, got)
	check(p.t, err)
	equal(p.t, string(got), text)
}

func (p proxied) expectReset(conn net.Conn) {
	got, err := io.ReadAll(conn)
	if len(got) > 0 || err == nil || os.IsTimeout(err) {
		p.t.Fatalf("read %q and %v, want a reset", got, err)
	}
}

func TestProxyCutsAsManyAnswersAsItIsTold(t *testing.T) {
	p := startProxied(t)
	p.CutNext(testenv.Answers, 2)
	for range 2 {
		client, server := p.connect()
		p.send(server, "done")
		p.expectReset(client)
	}
	client, server := p.connect()
	p.send(server, "done")
	p.expect(client, "done")
	equal(t, [2]int{p.Hits(), p.Connections()}, [2]int{2, 3})
}

func TestProxyCutsOpenConnectionsOnly(t *testing.T) {
	p := startProxied(t)
	client, server := p.connect()
	p.Cut()
	p.expectReset(client)
	p.expectReset(server)
	p.connect()
}

func TestProxyRefusesUntilHealed(t *testing.T) {
	p := startProxied(t)
	p.Refuse()
	if _, err := net.Dial("tcp", p.Addr); err == nil {
		t.Fatal("the port is still open")
	}
	p.Heal()
	p.connect()
}

func TestProxyLosesTheAnswerButNotTheRequest(t *testing.T) {
	p := startProxied(t)
	p.CutOnly(testenv.Answers)
	client, server := p.connect()
	p.send(server, "done")
	p.expectReset(client)
}

func TestProxyDeliversStalledBytesWhenHealed(t *testing.T) {
	p := startProxied(t)
	p.StallOnly(testenv.Answers)
	client, server := p.connect()
	p.send(server, "done")
	testenv.Eventually(t, "the answer is held", func() bool { return p.Hits() == 1 })

	check(t, client.SetReadDeadline(time.Now().Add(20*time.Millisecond)))
	if _, err := client.Read(make([]byte, 1)); !os.IsTimeout(err) {
		t.Fatalf("read during the stall: %v", err)
	}
	check(t, client.SetReadDeadline(time.Now().Add(time.Minute)))
	p.Heal()
	p.expect(client, "done")
}

func TestProxyPassesOnAHalfClose(t *testing.T) {
	p := startProxied(t)
	client, server := p.connect()
	check(t, client.(*net.TCPConn).CloseWrite())
	equal(t, readAll(t, io.NopCloser(server)), "")
	p.send(server, "done")
	p.expect(client, "done")
}
