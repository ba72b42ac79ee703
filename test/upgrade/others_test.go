package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"testing"
)

// backend counts the requests for each GUID, and answers by the path's last part.
type backend struct {
	*httptest.Server

	mu       sync.Mutex
	arrivals map[string]int
	bodies   map[string]string
	// mended makes it execute what it would refuse.
	mended bool
}

func newBackend(t *testing.T) *backend {
	b := &backend{arrivals: map[string]int{}, bodies: map[string]string{}}
	b.Server = httptest.NewServer(b)
	t.Cleanup(b.Close)
	return b
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path.Dir(r.URL.Path) == "/lookup" {
		fmt.Fprintf(w, `{"found":%q}`, path.Base(r.URL.Path))
		return
	}
	guid := r.Header.Get("Idempotency-Key")
	body, _ := io.ReadAll(r.Body) // one that broke off differs from what is expected
	b.mu.Lock()
	b.arrivals[guid]++
	b.bodies[guid] = string(body)
	booking, mended := len(b.arrivals), b.mended
	b.mu.Unlock()

	status, mediaType, answer := http.StatusOK, "application/json", fmt.Sprintf(`{"code":"A1","booking":%d}`, booking)
	switch path.Base(r.URL.Path) {
	case "decline":
		status = http.StatusPaymentRequired
	case "error":
		status = http.StatusInternalServerError
	case "unclear":
		status = http.StatusBadGateway
	case "refuse":
		if !mended {
			status = http.StatusServiceUnavailable
		}
	case "empty":
		status, answer = http.StatusNoContent, ""
	case "echo":
		mediaType, answer = r.Header.Get("Content-Type"), string(body)
	case "hang":
		<-r.Context().Done()
		return
	}
	w.Header()["Content-Type"], w.Header()["X-Booking"] = []string{mediaType}, []string{fmt.Sprint(booking), "twice"}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer) // the hub may be dead
}

func (b *backend) mend() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mended = true
}

func (b *backend) counts() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.arrivals)
}

func (b *backend) body(guid string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bodies[guid]
}

// event is what these tests read of one.
type event struct{ Cursor, Type, IdempotenceID, MessageID string }

// receiver is a webhook's endpoint.
type receiver struct {
	*httptest.Server

	mu sync.Mutex
	// answer gives the status for an event.
	answer func(event) int
	taken  []event
	// ids holds the first webhook-id that came with each cursor.
	ids map[string]string
}

func takeAll(event) int { return http.StatusNoContent }

func newReceiver(t *testing.T) *receiver {
	r := &receiver{answer: takeAll, ids: map[string]string{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var e event
		if json.NewDecoder(request.Body).Decode(&e) != nil {
			panic(http.ErrAbortHandler) // the hub was killed
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		id := request.Header.Get("webhook-id")
		if first, repeated := r.ids[e.Cursor]; repeated && first != id {
			t.Errorf("the webhook-id of %+v changed from %s to %s", e, first, id)
		}
		r.ids[e.Cursor] = id
		status := r.answer(e)
		if status == http.StatusNoContent {
			r.taken = append(r.taken, e)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) answerWith(answer func(event) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) events() []event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taken)
}
