package http1

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// huge is more than the kernel's buffers at both ends of a connection hold.
const huge = 48 << 20

// At these sizes a pool changes the way in which it writes.
const smallRequest, chunkSize = 16 << 10, 64 << 10

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func streamed(source io.Reader, size int64) relay.Call {
	call := transfer("")
	call.Stream, call.StreamSize = source, size
	return call
}

func TestBodiesOfEverySizeArriveWholeOnOneConnection(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		b, h := start(always(accepted))
		for _, size := range []int{0, 1, smallRequest - 100, smallRequest, chunkSize - 1, chunkSize, 3*chunkSize + 7} {
			body := strings.Repeat("0123456789", size/10+1)[:size]
			for _, call := range []relay.Call{transfer(body), streamed(iotest.DataErrReader(strings.NewReader(body)), int64(size))} {
				want(t, h.Send(t.Context(), call), relay.Executed, "0000")
				if requests := b.received(); requests[len(requests)-1].body != body {
					t.Errorf("%d bytes arrived changed", size)
				}
			}
		}
		if requests, connections := len(b.received()), b.connections.Load(); requests != 14 || connections != 1 {
			t.Errorf("%d requests on %d connections, want 14 on 1", requests, connections)
		}
	})
}

// net/http's client sends each of these a second time.
func TestAnUnansweredRequestOnAReusedConnectionIsNotRepeated(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		read := transfer("")
		read.Request.Method = http.MethodGet
		for _, call := range []relay.Call{transfer("{}"), transfer(""), read} {
			b, h := start(func(p peer) {
				once(accepted)(p)
				p.next()
			})
			want(t, h.Send(t.Context(), call), relay.Executed, "0000")
			want(t, h.Send(t.Context(), call), relay.Undecided, "without an answer")
			if requests, connections := len(b.received()), b.connections.Load(); requests != 2 || connections != 1 {
				t.Errorf("%d requests on %d connections, want 2 on 1", requests, connections)
			}
		}
	})
}

func TestARefusedConnectionSendsNothing(t *testing.T) {
	t.Parallel()
	h := open(t, "http://"+testenv.FreeAddress(t))
	want(t, h.Send(t.Context(), transfer("{}")), relay.NotExecuted, "nothing was sent")
	if h.Check(t.Context()) == nil {
		t.Error("Check passed")
	}
}

func TestNoByteLeavesForACallThatIsLateOrUnfit(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		b, h := start(func(p peer) {
			once(accepted)(p)
			if extra, _ := io.Copy(io.Discard, p.Reader); extra > 0 {
				t.Errorf("%d bytes arrived", extra)
			}
		})
		want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
		for reason, spoil := range map[string]func(*relay.Call){
			"timeout had passed": func(c *relay.Call) { c.WriteBy = time.Now() },
			"segment":            func(c *relay.Call) { c.Request.Path = "/../admin" },
			"is not relayed":     func(c *relay.Call) { c.Request.Method = "trace" },
			"method is not":      func(c *relay.Call) { c.Request.Method = "GET /x" },
			"name or value":      func(c *relay.Call) { c.Request.Header = relay.Header{"A": {"private\r\nB: 1"}} },
			"not valid in HTTP":  func(c *relay.Call) { c.GUID = "a\nb" },
			"size is not known":  func(c *relay.Call) { c.Stream, c.StreamSize = zeros{}, -1 },
			"shorter than":       func(c *relay.Call) { c.Stream, c.StreamSize = strings.NewReader("a"), 2 },
			"longer than":        func(c *relay.Call) { c.Stream, c.StreamSize = zeros{}, 2 },
		} {
			call := transfer("{}")
			spoil(&call)
			want(t, h.Send(t.Context(), call), relay.NotExecuted, reason)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		want(t, h.Send(ended, transfer("{}")), relay.NotExecuted, "gave the call up")
		h.Close()
		b.awaitClosed(t)
	})
}

func TestAnAnswerIsAwaitedPastTheTimeout(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		for _, body := range []string{"{}", strings.Repeat("x", 2*chunkSize)} {
			call, late := transfer(body), make(chan time.Time, 1)
			_, h := start(func(p peer) {
				once(accepted)(p)
				p.next()
				time.Sleep(time.Until(<-late))
				p.say(accepted)
			})
			want(t, h.Send(t.Context(), call), relay.Executed, "0000")
			call.WriteBy = time.Now().Add(2 * brief)
			late <- call.WriteBy.Add(brief / 4)
			want(t, h.Send(t.Context(), call), relay.Executed, "0000")
		}
	})
}

func TestTheWaitForAnAnswerEnds(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		for _, said := range []string{"", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"} {
			_, h := start(func(p peer) { once(accepted)(p); always(said)(p) })
			want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
			call := transfer("{}")
			call.AnswerBy = time.Now().Add(brief)
			want(t, h.Send(t.Context(), call), relay.Undecided, "in time")
		}

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, h := start(func(p peer) { p.next(); cancel(); p.next() })
		want(t, h.Send(ctx, transfer("{}")), relay.Undecided, "stopped waiting")
	})
}

func TestARequestThatIsNotOutByTheTimeoutNeverArrives(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		calls := []relay.Call{streamed(io.LimitReader(zeros{}, huge), huge)}
		if runtime.GOOS == "linux" {
			// The sender's kernel takes all of this at once, and would deliver it after a plain close.
			calls = append(calls, streamed(io.LimitReader(zeros{}, 1<<20), 1<<20))
		}
		for _, call := range calls {
			gaveUp := make(chan struct{})
			b, h := start(func(p peer) {
				once(accepted)(p)
				<-gaveUp
				p.next()
			})
			want(t, h.Send(t.Context(), transfer("{}")), relay.Executed, "0000")
			call.WriteBy, call.AnswerBy = time.Now().Add(brief), time.Now().Add(10*brief)
			got := h.Send(t.Context(), call)
			close(gaveUp)
			b.awaitClosed(t)
			b.only(t)
			want(t, got, relay.Undecided, "had not taken the whole request")
		}
	})
}

func TestASourceThatFailsAtItsEndLeavesTheRequestIncomplete(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		const size = 3 * chunkSize
		failing := func() io.Reader {
			return io.MultiReader(io.LimitReader(zeros{}, size), iotest.ErrReader(errors.New("wrong digest")))
		}
		for _, source := range []io.Reader{failing(), iotest.DataErrReader(failing())} {
			b, h := start(always(accepted))
			want(t, h.Send(t.Context(), streamed(source, size)), relay.Undecided, "wrong digest")
			if b.awaitClosed(t); len(b.received()) > 0 {
				t.Error("the request arrived whole")
			}
		}
	})
}

func TestAnAnswerMayComeBeforeTheBodyIsOut(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(peer)) (*bank, *HTTP)) {
		answered := make(chan struct{})
		_, h := start(func(p peer) {
			if _, err := http.ReadRequest(p.Reader); err == nil {
				p.say(answer(413, "too large"))
			}
			<-answered
		})
		got := h.Send(t.Context(), streamed(io.LimitReader(zeros{}, huge), huge))
		close(answered)
		want(t, got, relay.Executed, "B200")

		taken := make(chan int64, 1)
		_, h = start(func(p peer) {
			if request, err := http.ReadRequest(p.Reader); err == nil {
				p.say(answer(202, ""))
				n, _ := io.Copy(io.Discard, request.Body)
				taken <- n
			}
		})
		want(t, h.Send(t.Context(), streamed(io.LimitReader(zeros{}, 8<<20), 8<<20)), relay.Executed, "0000")
		if n := <-taken; n != 8<<20 {
			t.Errorf("a backend that accepted early got only %d bytes", n)
		}
	})
}

func BenchmarkSend(b *testing.B) {
	call := transfer(strings.Repeat("x", 500))
	call.Request.Header = relay.Header{"Content-Type": {"application/json"}, "User-Agent": {"bench"}}
	wire := []byte(answer(200, `{"code":"0000"}`, "Content-Type: application/json", "Date: today"))
	h := open(b, listen(b, nil, func(p peer) {
		// One write is one read on loopback, and the backend adds no allocations of its own.
		buffer := make([]byte, smallRequest)
		for _, err := p.Conn.Read(buffer); err == nil; _, err = p.Conn.Read(buffer) {
			p.Write(wire)
		}
	}).url)
	b.ReportAllocs()
	for b.Loop() {
		if got := h.Send(b.Context(), call); got.Result != relay.Executed {
			b.Fatal(got.Reason)
		}
	}
}
