package relay_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/testenv"
)

// reply is how the bank treats one call. The zero value executes it and answers
// 201 with a receipt.
type reply struct {
	status int
	header http.Header
	body   string
	// ignore leaves the call unexecuted, and hangUp leaves it unanswered.
	ignore, hangUp bool
	// The bank waits for before ahead of executing, and for after ahead of answering.
	before, after gate
}

var (
	executedUnanswered = reply{hangUp: true}
	lost               = reply{ignore: true, hangUp: true}
	throttled          = reply{ignore: true, status: http.StatusTooManyRequests}
)

// gate holds calls until it is closed. A nil gate holds nothing.
type gate chan struct{}

type call struct {
	method, uri, body string
	header            http.Header
}

// bank is a backend that is not idempotent. It follows a script for each GUID,
// answers lookups truthfully under /lookup, and fails the test if it executes a
// GUID twice.
type bank struct {
	url     string
	network *testenv.Proxy
	closing chan struct{}

	mu       sync.Mutex
	scripts  map[string][]reply
	calls    map[string][]call
	lookups  map[string][]call
	executed map[string]int
}

func startBank(t *testing.T) *bank {
	b := &bank{
		closing: make(chan struct{}), scripts: map[string][]reply{},
		calls: map[string][]call{}, lookups: map[string][]call{}, executed: map[string]int{},
	}
	server := httptest.NewServer(b)
	b.network = testenv.StartProxy(t, server.Listener.Addr().String())
	b.url = "http://" + b.network.Addr
	t.Cleanup(func() {
		close(b.closing)
		server.Close()
		for guid, count := range b.executed {
			if count > 1 && guid != "" {
				t.Errorf("the bank executed %s %d times", guid, count)
			}
		}
	})
	return b
}

func receiptOf(guid string) string { return fmt.Sprintf(`{"paid":%q}`, guid) }

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	seen := call{r.Method, r.RequestURI, string(body), r.Header}
	w.Header().Set("Content-Type", "application/json")
	if guid, isLookup := strings.CutPrefix(r.URL.Path, "/lookup/"); isLookup {
		b.answerLookup(w, guid, seen)
		return
	}
	guid := cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get("X-Reference"))
	next := b.take(guid, seen)
	b.pass(next.before)
	if !next.ignore {
		b.mu.Lock()
		b.executed[guid]++
		b.mu.Unlock()
	}
	b.pass(next.after)
	if next.hangUp {
		panic(http.ErrAbortHandler)
	}
	if next.status == 0 {
		next.status, next.body = http.StatusCreated, receiptOf(guid)
	}
	maps.Copy(w.Header(), next.header)
	w.WriteHeader(next.status)
	fmt.Fprint(w, next.body)
}

func (b *bank) take(guid string, seen call) (next reply) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls[guid] = append(b.calls[guid], seen)
	if script := b.scripts[guid]; len(script) > 0 {
		next, b.scripts[guid] = script[0], script[1:]
	}
	return next
}

func (b *bank) pass(g gate) {
	if g != nil {
		select {
		case <-g:
		case <-b.closing:
		}
	}
}

func (b *bank) answerLookup(w http.ResponseWriter, guid string, seen call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lookups[guid] = append(b.lookups[guid], seen)
	if b.executed[guid] == 0 {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"error":"NO_SUCH_TRANSACTION"}`)
		return
	}
	fmt.Fprint(w, receiptOf(guid))
}

// script sets the replies to a GUID's next calls, and returns the GUID.
func (b *bank) script(guid string, replies ...reply) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scripts[guid] = replies
	return guid
}

func (b *bank) callsOf(guid string) []call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls[guid])
}

func (b *bank) lookupsOf(guid string) []call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.lookups[guid])
}

func (b *bank) lookupCount() (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, calls := range b.lookups {
		count += len(calls)
	}
	return count
}

func (b *bank) executions(guid string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.executed[guid]
}

// guids counts the GUIDs that the bank was called with.
func (b *bank) guids() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.calls)
}
