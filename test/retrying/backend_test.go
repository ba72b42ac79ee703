package retrying_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
)

// behaviour is what the backend does with a payment. The zero value books and confirms it.
type behaviour struct {
	// refuses does not book it, and says so with 429.
	refuses bool
	// declines books a decline.
	declines bool
	// hangsUp books it, and gives no answer.
	hangsUp bool
	// held books it, and answers once the channel is closed.
	held chan struct{}
}

// backend books a payment each time that it arrives. It counts by the payer's own
// description, so a repeat under another GUID would show too.
type backend struct {
	*httptest.Server

	mu         sync.Mutex
	behaviours map[string]behaviour
	booked     map[string]int
}

func startBackend(t *testing.T) *backend {
	b := &backend{behaviours: map[string]behaviour{}, booked: map[string]int{}}
	b.Server = httptest.NewServer(b)
	t.Cleanup(b.Close)
	return b
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a part of it would count under no payment's name
	if r.URL.Path == "/reversals" {
		return
	}
	var payment struct{ Description string }
	if json.Unmarshal(body, &payment) != nil {
		form, _ := url.ParseQuery(string(body))
		payment.Description = form.Get("description")
	}
	b.mu.Lock()
	does := b.behaviours[payment.Description]
	if !does.refuses {
		b.booked[payment.Description]++
	}
	b.mu.Unlock()
	if does.held != nil {
		<-does.held
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case does.refuses:
		w.WriteHeader(http.StatusTooManyRequests)
	case does.declines:
		w.WriteHeader(http.StatusPaymentRequired)
		io.WriteString(w, `{"code":"card_declined","error":{"type":"card_error","code":"card_declined"}}`)
	case does.hangsUp:
		panic(http.ErrAbortHandler)
	default:
		fmt.Fprintf(w, `{"id":%q}`, "paid-"+payment.Description)
	}
}

func (b *backend) behave(ref string, does behaviour) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.behaviours[ref] = does
}

func (b *backend) bookings(ref string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.booked[ref]
}
