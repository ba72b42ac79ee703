package console_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// backend counts what it executes. It hangs up on a GUID that begins with "lost",
// and refuses the first attempt of one that begins with "busy".
type backend struct {
	url string
	// held keeps answers back while it is locked.
	held sync.RWMutex

	mu       sync.Mutex
	attempts map[string]int
}

func startBackend(t *testing.T) *backend {
	b := &backend{attempts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		guid := r.Header.Get("Idempotency-Key")
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		b.attempts[guid]++
		first := b.attempts[guid] == 1
		b.mu.Unlock()
		b.held.RLock()
		defer b.held.RUnlock()
		switch {
		case strings.HasPrefix(guid, "lost"):
			panic(http.ErrAbortHandler)
		case strings.HasPrefix(guid, "busy") && first:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *backend) attemptsOf(guid string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.attempts[guid]
}
