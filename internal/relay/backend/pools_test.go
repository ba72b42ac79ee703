package backend

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestOneCallTriesAnAddressWhoseRestIsOver(t *testing.T) {
	ps := Pools{new(Pool), new(Pool)}
	ps[0].rest()
	resting := ps.inOrder()
	ps[0].restUntil.Store(new(time.Now()))
	if got := fmt.Sprint(resting, ps.inOrder(), ps.inOrder()); got != "[1 0] [0 1] [1 0]" {
		t.Errorf("got %s", got)
	}
}

func TestAnAddressThatConnectsIsPreferredAgain(t *testing.T) {
	overBoth(t, func(t *testing.T, start func(func(net.Conn)) *Pool) {
		ps := Pools{start(func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }), &Pool{Address: testenv.FreeAddress(t)}}
		ps[0].IdleTimeout, ps[0].MaxIdle = time.Minute, 1
		defer ps.Close()
		for _, by := range []string{"a new connection", "an idle one"} {
			ps[0].restUntil.Store(new(time.Now()))
			failures := make(addressErrors, 2)
			address, c := ps.connectAny(t.Context(), ps.inOrder(), time.Now().Add(time.Minute), failures)
			if c == nil {
				t.Fatal(failures)
			}
			if ps[0].put(c); address != 0 || ps[0].rests() {
				t.Errorf("address %d gave %s, and the order is %v", address, by, ps.inOrder())
			}
		}
	})
}

func TestTheHubIsBlamedOnlyIfEveryAddressFailedByItsShortage(t *testing.T) {
	short, refused := syscall.EMFILE, syscall.ECONNREFUSED
	for i, errs := range []addressErrors{{short, short}, {short, refused}, {refused, short}} {
		if got := Failure(nothingSent(errs)); got.Result != relay.NotExecuted || (got.Blame == relay.BlameHub) != (i == 0) {
			t.Errorf("%v: got %+v", errs, got)
		}
	}
}

func TestAStreamIsRewoundWithItsEndUnlessTooMuchWasRead(t *testing.T) {
	broken := errors.New("the digest differs")
	stream := &rewinder{source: iotest.DataErrReader(io.MultiReader(strings.NewReader("body"), iotest.ErrReader(broken)))}
	for range 2 {
		stream.next = 0
		if got, err := io.ReadAll(stream); string(got) != "body" || !errors.Is(err, broken) || stream.lost {
			t.Errorf("got %q and %v", got, err)
		}
	}
	stream = &rewinder{source: bytes.NewReader(make([]byte, maxRewind+1))}
	if got, _ := io.ReadAll(stream); len(got) != maxRewind+1 || !stream.lost {
		t.Errorf("after %d bytes, lost is %t", len(got), stream.lost)
	}
}
