//go:build unix

package manual_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/waybill/waybill/test/testenv"
)

// mock is what the backends of the worked examples share. They use none of the hub's code, and
// refuse no repeat, so that one would be counted.
type mock struct {
	mu sync.Mutex
	// executed has the GUID of each execution, and refused the reason for each request that was turned away.
	executed, refused []string
	dropsAnswer       bool
}

// listen serves one request at a time at an address of the page, until the server is closed.
func (m *mock) listen(r *reader, address string, handler http.Handler) *http.Server {
	r.t.Helper()
	listener, err := net.Listen("tcp", r.standIns[address])
	must(r.t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		m.locked(func() { handler.ServeHTTP(w, request) })
	})}
	// The hub could not tell an idle connection that is closed from one that lost its answer.
	server.SetKeepAlivesEnabled(false)
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() { server.Close() })
	return server
}

func (m *mock) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *mock) refuse(w http.ResponseWriter, status int, reason string) {
	m.refused = append(m.refused, reason)
	http.Error(w, reason, status)
}

func (m *mock) dropNextAnswer() { m.locked(func() { m.dropsAnswer = true }) }

// answer ends an execution.
func (m *mock) answer(w http.ResponseWriter, status int, contentType, body string) {
	if m.dropsAnswer {
		m.dropsAnswer = false
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

// wantExecuted wants exactly these executions, and no refusal.
func (m *mock) wantExecuted(r *reader, guids ...string) {
	r.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	equal(r, "refused", fmt.Sprint(m.refused), "[]")
	equal(r, "executed", fmt.Sprint(m.executed), fmt.Sprint(guids))
}

// startExample saves the page's config, and runs the block that starts the hub.
func (r *reader) startExample() {
	r.t.Helper()
	r.site.WriteFile("waybill.yaml", []byte(r.localise(r.example("yaml"))))
	r.next()
	r.awaitHub()
}

// newSecret writes a file as echo would, and returns the secret in it.
func (r *reader) newSecret(name string) string {
	secret := "{guid} +" + rand.Text()
	r.site.WriteFile(name, []byte(secret+"\n"))
	return secret
}

// promises returns what a block's comments say that it prints.
func (b block) promises() (phrases []string) {
	for line := range strings.Lines(b.text) {
		if phrase, isComment := strings.CutPrefix(line, "# "); isComment {
			phrases = append(phrases, strings.TrimSpace(phrase))
		}
	}
	return phrases
}

// runAsShown runs a block, and wants what its comments show.
func (r *reader) runAsShown(b block) string {
	r.t.Helper()
	printed := r.run(b)
	r.shows(printed, b.promises()...)
	return printed
}

// nextUntilDone runs the next block, which waits for a transaction's end. On a busy machine one wait may be too short.
func (r *reader) nextUntilDone() string {
	r.t.Helper()
	b := r.take()
	var printed string
	testenv.Eventually(r.t, "the transaction is DONE", func() bool {
		printed = r.run(b)
		return strings.Contains(printed, "Waybill-State: DONE") && !strings.Contains(printed, `"state":"UNKNOWN"`)
	})
	r.shows(printed, b.promises()...)
	return printed
}

// wantNowhere searches the hub's data and its log for a text.
func (r *reader) wantNowhere(text string) {
	r.t.Helper()
	equal(r, "the log holds "+text, strings.Contains(r.shell.read("stderr"), text), false)
	must(r.t, filepath.WalkDir(filepath.Join(r.site.Dir, "waybill-data"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a temporary file may be gone
			equal(r, path+" holds "+text, bytes.Contains(content, []byte(text)), false)
		}
		return err
	}))
}
