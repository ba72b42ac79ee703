package clamd

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

const (
	replyOK    = "stream: OK\x00"
	replyLimit = "stream: Heuristics.Limits.Exceeded.MaxRecursion FOUND\x00"
)

// scripted returns a client of a daemon that handles each connection with serve.
func scripted(t *testing.T, serve func(net.Conn)) *Client {
	t.Helper()
	return scriptedAt(t, "tcp", "127.0.0.1:0", serve)
}

func scriptedAt(t *testing.T, network, address string, serve func(net.Conn)) *Client {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() {
				defer conn.Close()
				serve(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return New(listener.Addr().String())
}

// receive reads one INSTREAM command and returns its payload.
func receive(conn net.Conn) []byte {
	var payload bytes.Buffer
	_, err := io.CopyN(io.Discard, conn, int64(len("zINSTREAM\x00")))
	for size := uint32(1); err == nil && size > 0; {
		if err = binary.Read(conn, binary.BigEndian, &size); err == nil {
			_, err = io.CopyN(&payload, conn, int64(size))
		}
	}
	return payload.Bytes()
}

// alertingAbove is a daemon that reports archives with more levels than that.
func alertingAbove(levels func() int) func(net.Conn) {
	return func(conn net.Conn) {
		switch payload := receive(conn); {
		case string(payload) == "hang up":
		case bytes.Count(payload, []byte("PK\x03\x04")) > levels():
			io.WriteString(conn, replyLimit)
		default:
			io.WriteString(conn, replyOK)
		}
	}
}

func scan(t *testing.T, client *Client, payload string) (exchange.Verdict, error) {
	return client.Scan(t.Context(), strings.NewReader(payload))
}

func TestRestartWithAlertsOffIsNoticed(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		meanwhile func(*testing.T, *Client)
		payload   string
	}{
		"after a failed connection": {func(t *testing.T, c *Client) { _, _ = scan(t, c, "hang up") }, "small"},
		"after a minute":            {func(_ *testing.T, c *Client) { c.lastProbe.until.Store(new(c.lastProbe.until.Load().Add(-probeEvery))) }, "small"},
		"at once for a large file":  {func(*testing.T, *Client) {}, filler(alwaysProbeAbove + 1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var levels atomic.Int64
			levels.Store(17)
			client := scripted(t, alertingAbove(func() int { return int(levels.Load()) }))
			if got, err := scan(t, client, "small"); err != nil || got.Status != exchange.NoThreatsFound {
				t.Fatalf("before: %+v, %v", got, err)
			}
			levels.Store(1 << 20)
			tt.meanwhile(t, client)
			if got, err := scan(t, client, tt.payload); !errors.Is(err, ErrSilentLimits) {
				t.Errorf("after: %+v, %v; want ErrSilentLimits", got, err)
			}
		})
	}
}

func TestConcurrentScansShareOneProbe(t *testing.T) {
	t.Parallel()
	const scans = 8
	var connections atomic.Int64
	client := scripted(t, alertingAbove(func() int { connections.Add(1); return 17 }))
	var running sync.WaitGroup
	for range scans {
		running.Go(func() {
			if _, err := scan(t, client, "small"); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if got := connections.Load(); got != scans+1 {
		t.Errorf("%d connections, want %d", got, scans+1)
	}
}

func TestProbeOverlappedByAFailureGrantsNoTrust(t *testing.T) {
	t.Parallel()
	var last probeResult
	before := last.until.Load()
	last.reset()
	if last.succeeded(before); last.valid() {
		t.Error("the probe may have reached the daemon before its restart, yet it counts")
	}
}

func TestProbeGoesDeeperWhereMaxRecursionIsRaised(t *testing.T) {
	t.Parallel()
	if err := scripted(t, alertingAbove(func() int { return 100 })).Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestProbePassesOnlyOnALimitAlert(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{"INSTREAM size limit exceeded. ERROR\x00", "stream: Some.Threat FOUND\x00", "PONG\x00"} {
		client := scripted(t, func(conn net.Conn) { receive(conn); io.WriteString(conn, reply) })
		if err := client.Probe(t.Context()); err == nil || errors.Is(err, ErrSilentLimits) {
			t.Errorf("%q: %v, want another error than ErrSilentLimits", reply, err)
		}
	}
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "clamd") // t.TempDir can be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	client := scriptedAt(t, "unix", filepath.Join(dir, "s"), alertingAbove(func() int { return 17 }))
	if got, err := scan(t, client, "small"); err != nil || got.Status != exchange.NoThreatsFound {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFaultsGiveNoVerdict(t *testing.T) {
	t.Parallel()
	says := func(reply string) func(context.Context, net.Conn) {
		return func(_ context.Context, conn net.Conn) { receive(conn); io.WriteString(conn, reply) }
	}
	large := filler(32 << 20)
	for name, tt := range map[string]struct {
		payload string
		serve   func(context.Context, net.Conn)
	}{
		"an error":              {"small", says("stream: Can't allocate memory ERROR\x00")},
		"another protocol":      {"small", says("HTTP/1.1 400 Bad Request\r\n\r\n")},
		"an OK cut short":       {"small", says("stream: OK")},
		"an endless reply":      {"small", says(filler(2*maxReply) + replyOK)},
		"an OK before the end":  {large, func(_ context.Context, conn net.Conn) { io.WriteString(conn, replyOK) }},
		"it never gives a word": {"small", func(ctx context.Context, conn net.Conn) { receive(conn); <-ctx.Done() }},
		"it stops reading":      {large, func(ctx context.Context, _ net.Conn) { <-ctx.Done() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := scripted(t, func(conn net.Conn) { tt.serve(t.Context(), conn) })
			client.lastProbe.succeeded(nil)
			client.waits.idle, client.waits.verdict, client.waits.lastWords = time.Second/4, time.Second/4, time.Second/4
			// Not through Scan, whose probe after an OK would hide a wrong one.
			if got, _, err := client.ask(t.Context(), strings.NewReader(tt.payload)); err == nil {
				t.Errorf("got %+v, want an error", got)
			}
			if client.lastProbe.valid() {
				t.Error("the last probe still counts")
			}
		})
	}
}

func TestScanEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client := scripted(t, func(conn net.Conn) { receive(conn); cancel(); <-t.Context().Done() })
	if _, err := client.Scan(ctx, strings.NewReader("small")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
