// Package reload_test sends SIGHUP to the built binary.
package reload_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// patient are the times of a target that a busy machine must not make late.
const patient = "timeout: 1m, max_processing: 1m"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pay(app *hubtest.Client, target, guid, body string, headers ...string) (hubtest.Answer, error) {
	return app.Try(http.MethodPost, "/relay/"+target+"/payments", body, append([]string{"Idempotency-Key", guid, "Content-Type", "application/json"}, headers...)...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.3000s", part, text)
		}
	}
}

// load calls do from several goroutines, each time with a new id.
type load struct {
	t       *testing.T
	ended   atomic.Bool
	count   atomic.Int64
	running sync.WaitGroup

	mu  sync.Mutex
	ids []string
}

func startLoad(t *testing.T, width int, do func(id string) error) *load {
	l := &load{t: t}
	t.Cleanup(func() { l.stop() })
	for range width {
		l.running.Go(func() {
			for !l.ended.Load() {
				id := hubtest.NewID()
				if err := do(id); err != nil && !l.ended.Swap(true) {
					t.Errorf("%s: %v", id, err)
				}
				l.mu.Lock()
				l.ids = append(l.ids, id)
				l.mu.Unlock()
				l.count.Add(1)
			}
		})
	}
	return l
}

// advance waits until so many more requests have ended.
func (l *load) advance(requests int64) {
	l.t.Helper()
	goal := l.count.Load() + requests
	testenv.Eventually(l.t, "the load goes on", func() bool { return l.count.Load() >= goal || l.ended.Load() })
}

// stop returns the ids of all requests.
func (l *load) stop() []string {
	l.ended.Store(true)
	l.running.Wait()
	return l.ids
}

func unless(status int, answer hubtest.Answer, err error) error {
	if err == nil && answer.Status != status {
		return fmt.Errorf("want %d, got %s", status, answer)
	}
	return err
}
