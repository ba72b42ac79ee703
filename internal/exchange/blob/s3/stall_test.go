package s3

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestAStallIsNamedByWhicheverDirectionFailsLast(t *testing.T) {
	t.Parallel()
	type direction func(*watchedConn, []byte) (int, error)
	read, write := (*watchedConn).Read, (*watchedConn).Write
	for name, c := range map[string]struct {
		stalled, afterClose direction
		want                error
	}{
		"a write after a stalled read": {read, write, os.ErrDeadlineExceeded},
		"a read after a stalled write": {write, read, os.ErrDeadlineExceeded},
		"a write after no stall":       {nil, write, io.ErrClosedPipe},
	} {
		near, far := net.Pipe()
		conn := &watchedConn{Conn: near, stall: time.Millisecond}
		if c.stalled != nil {
			if _, err := c.stalled(conn, []byte{0}); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s: the stall gave %v", name, err)
			}
		}
		must(t, conn.Close())
		if _, err := c.afterClose(conn, []byte{0}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		must(t, far.Close())
	}
}
