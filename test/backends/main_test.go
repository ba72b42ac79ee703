// Package backends_test checks on the built binary how the hub reaches a backend:
// at several addresses, with tokens and signatures, and by doctor's probe.
package backends_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// server is a backend or an issuer that keeps what it was asked.
type server struct {
	url string

	mu       sync.Mutex
	requests []*http.Request
}

func start(t *testing.T, serve http.HandlerFunc) *server {
	s := new(server)
	started := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice a hang-up
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(context.Background()))
		s.mu.Unlock()
		serve(w, r)
	}))
	t.Cleanup(started.Close)
	s.url = started.URL
	return s
}

// got returns the requests whose method and path begin so.
func (s *server) got(start string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.HasPrefix(r.Method+" "+r.RequestURI, start) })
}

func reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	io.WriteString(w, body)
}

func nowhere(t *testing.T) string { return "http://" + testenv.FreeAddress(t) }
