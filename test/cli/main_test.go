// Package cli_test checks the commands on the built binary.
package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// ends checks an exit code and words in either stream, and returns standard output.
func ends(t *testing.T, result hubtest.Result, code int, words ...string) string {
	t.Helper()
	if result.ExitCode != code {
		t.Fatalf("want exit %d, got %.3000s", code, result)
	}
	for _, word := range words {
		if !strings.Contains(result.Stdout+result.Stderr, word) {
			t.Errorf("want %q in %.3000s", word, result)
		}
	}
	return result.Stdout
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.1000s", err, text)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// running is a command that goes on until it is interrupted.
type running struct {
	t       *testing.T
	command *exec.Cmd
	lines   *bufio.Scanner
}

func launch(t *testing.T, command *exec.Cmd) *running {
	t.Helper()
	out, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	command.Stderr = t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	r := &running{t, command, bufio.NewScanner(out)}
	limit := time.AfterFunc(2*time.Minute, func() { _ = command.Process.Kill() })
	t.Cleanup(func() {
		r.interrupt()
		limit.Stop()
	})
	return r
}

// readUntil returns the output up to the first line that has the word.
func (r *running) readUntil(word string) string {
	r.t.Helper()
	var text strings.Builder
	for r.lines.Scan() {
		if text.WriteString(r.lines.Text() + "\n"); strings.Contains(r.lines.Text(), word) {
			return text.String()
		}
	}
	r.t.Fatalf("the output ended without %q:\n%s", word, &text)
	return ""
}

// interrupt is Ctrl-C, and returns the exit code.
func (r *running) interrupt() int {
	if r.command.ProcessState == nil {
		_ = r.command.Process.Signal(os.Interrupt)
		_ = r.command.Wait()
	}
	return r.command.ProcessState.ExitCode()
}
