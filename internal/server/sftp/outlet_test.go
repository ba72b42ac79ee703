package sftp

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
)

func TestWhatTheOutletHoldsBackGoesOutInOrder(t *testing.T) {
	for name, sizes := range map[string][]int{"two parts": {firstPart, 9}, "no second part": {firstPart}, "only first parts": {3, firstPart, firstPart, firstPart}} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer near.Close()
			var parts [][]byte
			for i, size := range sizes {
				parts = append(parts, bytes.Repeat([]byte{byte(i)}, size))
			}
			go func() {
				socket := newOutlet(near)
				for _, part := range parts {
					if n, err := socket.Write(part); n != len(part) || err != nil {
						t.Errorf("%s: wrote %d of %d: %v", name, n, len(part), err)
					}
				}
			}()
			want := bytes.Join(parts, nil)
			got := make([]byte, len(want))
			if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: other bytes arrived: %v", name, err)
			}
		})
	}
}
