// Package testenv starts real servers for tests: on 127.0.0.1, on free ports
// and in temporary folders.
//
// A Start function gives a test a server of its own, which it may stop and
// start again. A Shared function gives all tests of a process one server, and
// needs [Main] in TestMain. A server that is not installed skips the test, or
// fails it when CI=true.
//
// The package imports nothing of the product, so benchmarks can use it too.
package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long because build machines are busy.
const patience = 2 * time.Minute

// TB is the part of [testing.TB] that this package needs. Fatalf and Skipf
// must not return, and cleanups must run last in, first out.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Main runs the tests, stops the shared servers and exits. If the tests pass,
// it then runs the checks, such as
//
//	testenv.Main(m, func() error { return goleak.Find() })
func Main(m *testing.M, checks ...func() error) {
	code := m.Run()
	stopShared()
	for _, check := range checks {
		if code != 0 {
			break
		}
		if err := check(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: after the tests:", err)
			code = 1
		}
	}
	os.Exit(code)
}

func stopShared() {
	atExit.Lock()
	defer atExit.Unlock()
	for i := len(atExit.cleanups) - 1; i >= 0; i-- {
		atExit.cleanups[i]()
	}
	atExit.cleanups = nil
}

var atExit struct {
	sync.Mutex
	cleanups []func()
}

// processTB reports to one test, but keeps its cleanups for [Main].
type processTB struct{ TB }

func (processTB) Cleanup(f func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.cleanups = append(atExit.cleanups, f)
}

// shared holds a server that the first test to ask for it starts.
type shared[S any] struct {
	mu     sync.Mutex
	server *S
}

func (s *shared[S]) get(t TB, start func(TB) *S) *S {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server == nil {
		s.server = start(processTB{t})
	}
	return s.server
}

// Eventually waits until done reports true, and fails the test after two
// minutes. What names the condition, as in "the message is listed".
func Eventually(t TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("waited %v in vain until %s", patience, what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// uniqueName is valid for a database, a bucket and a queue.
func uniqueName() string { return "test" + strings.ToLower(rand.Text()[:16]) }

func must(t TB, what string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testenv: %s: %v", what, err)
	}
}

// tempDir is short enough for a Unix socket, and unlike the folder of
// [testing.T.TempDir] its parents are open to other users.
func tempDir(t TB, name string) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "waybill-"+name+"-")
	must(t, "make a folder", err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func writeFile(t TB, path, content string) string {
	t.Helper()
	must(t, "write a file", os.WriteFile(path, []byte(content), 0o644))
	return path
}
