package transfer

import (
	"bytes"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// slowClient takes so many bytes a second, until the write deadline.
type slowClient struct {
	*httptest.ResponseRecorder
	rate     int
	deadline time.Time
}

func (c *slowClient) SetWriteDeadline(deadline time.Time) error {
	c.deadline = deadline
	return nil
}

func (c *slowClient) Write(p []byte) (int, error) {
	for left := len(p); left > 0; left -= c.rate {
		if time.Sleep(time.Second); time.Now().After(c.deadline) {
			return 0, os.ErrDeadlineExceeded
		}
	}
	return len(p), nil
}

func TestPaceOfDownloads(t *testing.T) {
	const size = 1 << 20
	for rate, want := range map[int]bool{5 << 10: true, 2 << 10: false, 0: false} {
		synctest.Test(t, func(t *testing.T) {
			client, began := &slowClient{ResponseRecorder: httptest.NewRecorder(), rate: rate}, time.Now()
			whole, err := stream(client, bytes.NewReader(make([]byte, size)), size, func() {})
			if took := time.Since(began); whole != want || err != nil || !whole && (took-StallTimeout).Abs() > 3*time.Second {
				t.Errorf("at %d bytes a second: whole=%t after %s: %v", rate, whole, took, err)
			}
		})
	}
}
