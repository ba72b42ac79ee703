package backend

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, func() error { return goleak.Find() }) }

// records is a protocol without statuses and headers: four digits give each record's length.
type records struct{}

func (records) Signal(int) Signal                                           { return Signal{Success: true, Final: true} }
func (records) SuccessStatus() int                                          { return 0 }
func (records) PendingStatus() int                                          { return 0 }
func (records) HeaderFor(string) relay.Header                               { return nil }
func (records) MediaType(relay.Header) string                               { return "" }
func (records) Unpack(_ relay.Header, body []byte, _ int64) ([]byte, error) { return body, nil }

func appendLength(b []byte, size int64) ([]byte, error) { return fmt.Appendf(b, "%04d", size), nil }

func readRecord(r io.Reader) ([]byte, error) {
	length := make([]byte, 4)
	if _, err := io.ReadFull(r, length); err != nil {
		return nil, err
	}
	size, err := strconv.Atoi(string(length))
	if err != nil {
		return nil, err
	}
	record := make([]byte, size)
	_, err = io.ReadFull(r, record)
	return record, err
}

// overBoth runs test over plain TCP and over TLS. Start serves the pool's first connection.
func overBoth(t *testing.T, test func(t *testing.T, start func(serve func(net.Conn)) *Pool)) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			test(t, func(serve func(net.Conn)) *Pool {
				listener, err := net.Listen("tcp", "127.0.0.1:0")
				if err != nil {
					t.Fatal(err)
				}
				pool := &Pool{Protocol: "records", Address: listener.Addr().String(), IdleTimeout: time.Minute, MaxIdle: 1}
				if secure {
					pki, target := testenv.Certificates(t), config.NewTarget("host", "")
					target.TLS.CAFile = pki.CAFile
					if pool.TLS, err = target.TLS.Build(); err != nil {
						t.Fatal(err)
					}
					listener, pool.TLS.ServerName = tls.NewListener(listener, pki.ServerTLS()), "127.0.0.1"
				}
				served := make(chan struct{})
				go func() {
					defer close(served)
					if conn, err := listener.Accept(); err == nil {
						defer conn.Close()
						serve(conn)
					}
				}()
				t.Cleanup(func() { pool.Close(); listener.Close(); <-served })
				return pool
			})
		})
	}
}

func callWith(body string) *relay.Call {
	by := time.Now().Add(time.Minute)
	return &relay.Call{Request: relay.Request{Body: []byte(body)}, WriteBy: by, AnswerBy: by}
}

func TestAProtocolWithoutStatusesAndHeadersNeedsOnlyItsFraming(t *testing.T) {
	target := config.NewTarget("host", "")
	target.CodeFields, target.Approved, target.NotExecuted = []string{"code"}, config.Match{{Codes: []string{"00"}}}, config.Match{{Codes: []string{"91"}}}
	rules, err := NewRules(records{}, target, 1<<10)
	if err != nil {
		t.Fatal(err)
	}
	overBoth(t, func(t *testing.T, start func(func(net.Conn)) *Pool) {
		// The host answers with the bytes that a request holds, all on one connection.
		pool := start(func(conn net.Conn) {
			requests := bufio.NewReader(conn)
			for wire, err := readRecord(requests); err == nil; wire, err = readRecord(requests) {
				conn.Write(wire)
			}
		})
		for _, c := range []struct {
			wire   string
			result relay.Result
			told   string
		}{
			{`0013{"code":"00"}`, relay.Executed, "00 approved"},
			{`0013{"code":"51"}`, relay.Executed, "51 declined"},
			{`0013{"code":"91"}`, relay.NotExecuted, "matches not_executed"},
			{`private`, relay.Undecided, "answer is not valid records"},
		} {
			var answer relay.Answer
			err := pool.RoundTrip(t.Context(), callWith(c.wire), appendLength, func(c *Conn) (_ Ending, err error) {
				answer.Body, err = readRecord(c.Reader)
				return Ending{Reusable: true}, err
			})
			got := rules.Classify(&answer, false)
			if err != nil {
				got = Failure(err)
			}
			if told := fmt.Sprint(got.Code, " ", got.Class, " ", got.Reason); got.Result != c.result || !strings.Contains(told, c.told) || strings.Contains(told, "priv") {
				t.Errorf("%s: got %+v", c.wire, got)
			}
		}
	})
}

// A process may be paused between taking a connection and writing to it.
func TestTheTimeoutIsCheckedAgainAtTheWrite(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(net.Conn)) *Pool) {
		arrived := make(chan int64, 1)
		pool := start(func(conn net.Conn) {
			n, _ := io.Copy(io.Discard, conn)
			arrived <- n
		})
		c, err := pool.connect(t.Context(), callWith(""))
		if err != nil {
			t.Fatal(err)
		}
		c.socket.writeBy = time.Now() // The deadline's own timer has not fired.
		_, err = c.sendSmall([]byte("0000"), nil)
		c.socket.reset()
		if n := <-arrived; err == nil || !errors.Is(c.explain(err, false, ""), errNothingSent) || n > 0 {
			t.Errorf("got %v, and %d bytes arrived", err, n)
		}
	})
}

func TestWhoIsBlamedForAFailedCall(t *testing.T) {
	dial := func(cause error) error { return nothingSent(&net.OpError{Op: "dial", Err: cause}) }
	for err, want := range map[error]relay.Blame{
		dial(os.NewSyscallError("connect", syscall.ECONNREFUSED)):                  relay.BlameBackend,
		dial(os.NewSyscallError("connect", syscall.EADDRNOTAVAIL)):                 relay.BlameHub,
		dial(&net.DNSError{Err: "dial udp: socket: " + syscall.EMFILE.Error()}):    relay.BlameHub,
		dial(&net.DNSError{Err: "no such host"}):                                   relay.BlameBackend,
		errors.Join(errors.New("after the first bytes had left"), syscall.ENOBUFS): relay.BlameBackend,
	} {
		if got := blameFor(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}
