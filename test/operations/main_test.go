// Package operations_test checks metrics, traces, doctor, backup and restore on the built binary.
package operations_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const transfer = `{"account":"a","amount":10}`

// bank is the sample bank on a port, which also notes each GUID's traceparent.
type bank struct {
	*samplebank.Bank
	URL          string
	traceParents sync.Map
}

func startBank(t *testing.T) *bank {
	b := &bank{Bank: samplebank.New(samplebank.Options{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.traceParents.Store(r.Header.Get("Idempotency-Key"), r.Header.Get("Traceparent"))
		b.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(b.Close)
	b.URL = server.URL
	return b
}

func (b *bank) traceParent(guid string) string {
	value, _ := b.traceParents.Load(guid)
	text, _ := value.(string)
	return text
}

func pay(caller *hubtest.Client, guid string, headers ...string) hubtest.Answer {
	return caller.Do(http.MethodPost, "/relay/bank/transfers", transfer, append(headers, "Idempotency-Key", guid, "Content-Type", "application/json")...)
}

func order(operator *hubtest.Client, path string) {
	operator.Do(http.MethodPost, "/api/admin/v1"+path, `{"reason":"a test"}`).Want(200)
}

func succeed(t *testing.T, result hubtest.Result) hubtest.Result {
	t.Helper()
	if result.ExitCode != 0 {
		t.Fatal(result)
	}
	return result
}

func wantFailure(t *testing.T, result hubtest.Result, text string) {
	t.Helper()
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, text) {
		t.Fatalf("want exit 1 and %q, got %s", text, result)
	}
}

func decode[T any](t *testing.T, result hubtest.Result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		t.Fatalf("%v in %s", err, result)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
