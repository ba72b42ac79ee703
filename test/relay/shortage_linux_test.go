package relay_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/hubtest"
)

func TestRunningOutOfDescriptorsSpendsNoAttempt(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site, "", patient+throttles+`max_attempts: 2, idle_timeout: 1ms,`)[0]
		hold := make(gate)
		var guids []string
		for range 3 { // two failures each would open the breaker
			guid := s.guid(reply{ignore: true, status: http.StatusTooManyRequests, after: hold})
			s.sendAsync(guid).Want(202)
			s.awaitCall(guid)
			guids = append(guids, guid)
		}
		var usual unix.Rlimit
		limit := func(to, was *unix.Rlimit) {
			if err := unix.Prlimit(s.node.Pid(), unix.RLIMIT_NOFILE, to, was); err != nil {
				t.Fatal(err)
			}
		}
		limit(nil, &usual)
		limit(&unix.Rlimit{Cur: 3, Max: usual.Max}, nil)
		close(hold)
		for _, guid := range guids {
			s.node.AwaitLog(s, 2, guid, "too many open files")
		}
		limit(&usual, nil)
		for _, guid := range guids {
			if row := s.await(guid, "DONE"); row.Attempts != 2 {
				t.Errorf("it took %d attempts", row.Attempts)
			}
			s.wantBank(guid, 2, 1)
		}
		if strings.Contains(s.node.Log(), "breaker opened") {
			t.Error("the breaker opened")
		}
	})
}

func TestResendsTakeBoundedMemory(t *testing.T) {
	budget := 800 << 20
	if hubtest.Race {
		budget *= 3 // with the detector's shadow memory
	}
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site, "", patient)[0]
		form := s.guid()
		s.want(s.sendForm(form, strings.Repeat("x", 10_000), formPart("100")), "201 DONE 0000")
		// With the first boundary in place of each of these, the body would have 2 GB.
		s.want(s.sendBody(form, strings.Repeat("\n--a", 200_000), "Content-Type", "multipart/form-data; boundary=a"), "422 E904")

		stored := s.guid(reply{status: 200, body: strings.Repeat("x", 1<<20)})
		s.want(s.send(stored), "200 DONE 0000")
		readers := make([]net.Conn, 1500)
		for i := range readers {
			readers[i] = s.dial()
		}
		for _, conn := range readers {
			s.sendOn(conn, stored)
		}
		for _, conn := range readers {
			s.codeOn(conn)
		}
		peak := s.node.Memory("VmHWM")
		if t.Logf("the peak was %d MiB", peak>>20); peak > budget {
			t.Errorf("the node's memory passed %d MiB", budget>>20)
		}
	})
}

// dial connects with small segments and a small window, so that the kernel's buffers take little of an answer.
func (s *stage) dial() net.Conn {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(fd uintptr) {
			err = errors.Join(unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, 4096), unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, 1400))
		}), err)
	}}
	conn, err := dialer.Dial("tcp", s.node.Address)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { conn.Close() })
	return conn
}

func (s *stage) sendOn(conn net.Conn, guid string) {
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer %s\r\nIdempotency-Key: %s\r\nContent-Length: %d\r\n\r\n%s",
		s.path(), s.app.Token, guid, len(transfer), transfer)
}

// codeOn reads only the head of an answer.
func (s *stage) codeOn(conn net.Conn) string {
	head, err := http.ReadResponse(bufio.NewReader(conn), nil) // its body stays open: Close would read it
	if err != nil {
		s.Fatal(err)
	}
	return head.Header.Get("Waybill-Code")
}

func TestSlowReadersOfAStoredAnswerAreBounded(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	site.Env = append(site.Env, "WAYBILL_RELAY_MAX_ANSWER=16MiB")
	s := setUp(t, site, "", patient)[0]
	// It is more than the kernel buffers, and a quarter of one caller's share.
	large := reply{status: 200, body: strings.Repeat("x", 16<<20)}
	stored := s.guid(large)
	s.want(s.send(stored), "200 DONE 0000")
	large.after = make(gate)
	fresh := s.guid(large)
	freshAnswer := s.sendAside(fresh)
	s.awaitCall(fresh)

	var readers []net.Conn
	for code := ""; code != "E905"; {
		if len(readers) == 6 {
			t.Fatal("the hub holds an answer for each reader")
		}
		conn := s.dial()
		s.sendOn(conn, stored)
		readers, code = append(readers, conn), s.codeOn(conn)
	}

	close(large.after)
	s.want(<-freshAnswer, "200 DONE 0000") // it was admitted, and is owed its answer
	s.want(s.node.App("atm").Do("POST", s.path(), transfer, "Idempotency-Key", s.guid()), "201 DONE 0000")
	for _, conn := range readers {
		conn.Close()
	}
	s.want(s.insist(stored), "200 DONE 0000")
}
