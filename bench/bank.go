package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/waybill/waybill/test/testenv"
)

const bankAnswer = `{"code":"0000","account":"CH9300762011623852957","amount":10,"balance":999990,"receipt":"R1"}`

// bank counts executions and does nothing else, so that it hides no contender's cost.
type bank struct {
	url  string
	mu   sync.Mutex
	book map[string]int
}

func startBank(t testenv.TB) *bank {
	b := &bank{book: map[string]int{}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if n, err := io.Copy(io.Discard, r.Body); err != nil || n != relayBodySize {
		http.Error(w, "the body is not whole", http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	b.book[r.Header.Get("Idempotency-Key")]++
	b.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, bankAnswer) // the load generator notices a loss
}

// audit fails unless exactly that many GUIDs were executed since the last audit, each once.
func (b *bank) audit(want int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	book := b.book
	b.book = map[string]int{}
	for guid, executions := range book {
		if executions != 1 {
			return fmt.Errorf("the bank executed %s %d times", guid, executions)
		}
	}
	if len(book) != want {
		return fmt.Errorf("the bank executed %d GUIDs, but %d were answered", len(book), want)
	}
	return nil
}
