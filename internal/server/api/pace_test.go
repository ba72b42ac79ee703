package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/transfer"
)

// pipeListener hands a server connections that follow a synctest bubble's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// connect serves one connection with the hub's own timeouts and refusals.
func connect(t *testing.T, serve func(*call) error) net.Conn {
	s := &Server{Options: Options{Log: slog.New(slog.DiscardHandler)}, draining: context.Background(), drain: func() {}}
	server := s.HTTPServer(Everyone)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := newCall(w, r)
		s.conclude(c, serve(c))
	})
	client, accepted := net.Pipe()
	listener := make(pipeListener, 1)
	listener <- accepted
	go server.Serve(listener) //nolint:errcheck // it ends with the cleanup
	t.Cleanup(func() {
		client.Close()
		server.Close()
		time.Sleep(time.Minute) // for what sleeps before it finds the connection closed
	})
	return client
}

// trickle sends text at so many bytes a second, until the connection closes.
func trickle(conn net.Conn, text string, rate int) {
	for ; text != ""; text = text[min(rate, len(text)):] {
		if _, err := io.WriteString(conn, text[:min(rate, len(text))]); err != nil {
			return
		}
		time.Sleep(time.Second)
	}
}

func answerOn(t *testing.T, conn net.Conn) *http.Response {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func wantTook(t *testing.T, began time.Time, want time.Duration) {
	t.Helper()
	if took := time.Since(began); (took - want).Abs() > 3*time.Second {
		t.Errorf("it took %s, want about %s", took, want)
	}
}

func TestPaceOfUploads(t *testing.T) {
	const size = 1 << 20
	body, declared := strings.Repeat("x", size), fmt.Sprint("Content-Length: ", size)
	for name, c := range map[string]struct {
		framing, sent string
		rate, status  int
		took          time.Duration
	}{
		"at the least rate": {declared, body, 4 << 10, 201, 255 * time.Second},
		"one large chunk":   {"Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, body), 8 << 10, 201, 128 * time.Second},
		"at half that rate": {declared, body, 2 << 10, 408, time.Minute},
		"byte by byte":      {declared, body, 1, 408, 30 * time.Second},
		"never begun":       {declared, "", 1, 408, 30 * time.Second},
		"fast, then silent": {declared, body[:size-1], size, 408, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, began := connect(t, func(c *call) error {
					if _, err := c.body.ReadAll(size); err != nil {
						return err
					}
					return c.send(http.StatusCreated, "", nil)
				}), time.Now()
				fmt.Fprintf(conn, "PUT / HTTP/1.1\r\nHost: hub\r\n%s\r\n\r\n", c.framing)
				go trickle(conn, c.sent, c.rate)
				if got := answerOn(t, conn).StatusCode; got != c.status {
					t.Errorf("got %d, want %d", got, c.status)
				}
				wantTook(t, began, c.took)
			})
		})
	}
}

func TestASlowClientLosesItsConnection(t *testing.T) {
	for name, c := range map[string]struct {
		atOnce, slowly string
		rate           int
		took           time.Duration
	}{
		"slow headers":            {"GET / HTTP/1.1\r\n", strings.Repeat("A: b\r\n", 100), 6, 10 * time.Second},
		"idle":                    {"GET / HTTP/1.1\r\nHost: hub\r\n\r\n", "", 1, 2 * time.Minute},
		"sending after a refusal": {"PUT / HTTP/1.1\r\nHost: hub\r\nContent-Length: 99999999\r\n\r\n", strings.Repeat("x", 2<<20), 32 << 10, 30 * time.Second},
		"silent after a refusal":  {"PUT / HTTP/1.1\r\nHost: hub\r\nContent-Length: 99999999\r\n\r\n", "", 1, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, began := connect(t, func(*call) error { return mailbox.TooLarge(1) }), time.Now()
				io.WriteString(conn, c.atOnce)
				go trickle(conn, c.slowly, c.rate)
				if _, err := io.Copy(io.Discard, conn); err != nil {
					t.Error(err)
				}
				wantTook(t, began, c.took)
			})
		})
	}
}

// A connection that closes on an unread body is reset, and its sender never sees the answer.
func TestABodyThatIsNotNeededIsTakenAllTheSame(t *testing.T) {
	answers := map[int]func(*call) error{
		http.StatusRequestEntityTooLarge: func(*call) error { return mailbox.TooLarge(1) },
		http.StatusNoContent:             func(c *call) error { return c.send(http.StatusNoContent, "", nil) },
	}
	for name, protocol := range map[string]string{"keep-alive": "HTTP/1.1", "close": "HTTP/1.1\r\nConnection: close", "HTTP 1.0": "HTTP/1.0"} {
		for status, serve := range answers {
			for _, size := range []int{1, transfer.ReadByServer - 1, transfer.ReadByServer, 2 * transfer.ReadByServer} {
				t.Run(fmt.Sprint(name, " ", status, " ", size), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						conn, sent := connect(t, serve), make(chan error, 1)
						fmt.Fprintf(conn, "PUT / %s\r\nHost: hub\r\nContent-Length: %d\r\n\r\n", protocol, size)
						go func() {
							time.Sleep(time.Second)
							_, err := conn.Write(make([]byte, size))
							sent <- err
						}()
						got := answerOn(t, conn).StatusCode
						if err := <-sent; got != status || err != nil {
							t.Errorf("got %d, and sending gave %v", got, err)
						}
					})
				})
			}
		}
	}
}

func TestTheLongestWaitOutlastsEveryTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := connect(t, func(c *call) error {
			in := input{call: c}
			select {
			case <-time.After(min(in.duration("wait"), mailbox.MaxWait)):
				return c.send(http.StatusOK, "", nil)
			case <-c.context().Done():
				return c.context().Err()
			}
		})
		for range 2 { // the first answer's deadline must not hit the second
			began := time.Now()
			io.WriteString(conn, "GET /?wait=1h HTTP/1.1\r\nHost: hub\r\n\r\n")
			if got := answerOn(t, conn).StatusCode; got != http.StatusOK {
				t.Errorf("got %d", got)
			}
			wantTook(t, began, 2*time.Minute)
		}
	})
}
