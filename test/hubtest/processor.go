package hubtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
)

// Processor is a backend that decides later and takes reversals. It hangs up on a GUID that
// begins with "lost", and answers any other with 202. Until it is told otherwise, its lookup
// says "processing" of those and fails for the lost ones, and it confirms no reversal.
type Processor struct {
	URL string

	mu        sync.Mutex
	lookups   map[string]int
	confirms  map[string]bool
	reversals map[string]int
}

// StartProcessor starts one for this test alone.
func StartProcessor(t testing.TB) *Processor {
	p := &Processor{lookups: map[string]int{}, confirms: map[string]bool{}, reversals: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Lookup returns the keys of a target that can be PENDING, in YAML's flow style.
func (p *Processor) Lookup() string {
	return fmt.Sprintf(`pending: {status: 202}, lookup: {url: "%s/lookup/{guid}", every: 100ms, `+
		`found: {status: 200}, pending: {status: 202}, absent: {status: 404, body_contains: NONE}}`, p.URL)
}

// Reversal returns the key of a target that can reverse, with any more of its members.
func (p *Processor) Reversal(more string) string {
	return fmt.Sprintf(`reversal: {url: "%s/reversals/{guid}", body: "{}", confirmed: {status: 200}, %s}`, p.URL, more)
}

// AnswerLookups sets the status with which the lookup answers for a GUID.
func (p *Processor) AnswerLookups(guid string, status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lookups[guid] = status
}

// Confirm lets a GUID's reversals succeed from now on.
func (p *Processor) Confirm(guid string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirms[guid] = true
}

// Reversals returns how many have arrived for a GUID.
func (p *Processor) Reversals(guid string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reversals[guid]
}

func (p *Processor) serve(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // it is not looked at
	p.mu.Lock()
	defer p.mu.Unlock()
	status := http.StatusAccepted
	switch folder, guid := path.Split(r.URL.Path); {
	case folder == "/reversals/":
		p.reversals[guid]++
		status = http.StatusServiceUnavailable
		if p.confirms[guid] {
			status = http.StatusOK
		}
	case folder == "/lookup/" && p.lookups[guid] != 0:
		status = p.lookups[guid]
	case folder == "/lookup/" && strings.HasPrefix(guid, "lost"):
		status = http.StatusInternalServerError
	case strings.HasPrefix(r.Header.Get("Idempotency-Key"), "lost"):
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	if status == http.StatusNotFound {
		_, _ = io.WriteString(w, "NONE") // the hub may have left
	}
}
