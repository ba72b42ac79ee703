//go:build unix

package manual_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

const shellTimeout = 5 * time.Minute

// shell is one "bash -e", so that a block sees the variables, functions and
// background jobs of those before it.
type shell struct {
	t       *testing.T
	scripts string
	input   io.Writer
	ended   *bufio.Scanner
	count   int
}

func startShell(t *testing.T, dir string, env []string) *shell {
	t.Helper()
	s := &shell{t: t, scripts: t.TempDir()}
	ctx, cancel := context.WithTimeout(context.Background(), shellTimeout)
	t.Cleanup(cancel)
	bash := exec.CommandContext(ctx, testenv.Program(t, "bash"), "-e", "-u", "-o", "pipefail")
	bash.Dir, bash.Env = dir, append(env, "SCRIPTS="+s.scripts)
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	input, err := bash.StdinPipe()
	must(t, err)
	output, err := bash.StdoutPipe()
	must(t, err)
	must(t, bash.Start())
	t.Cleanup(func() {
		input.Close()
		_ = bash.Wait() // run has reported a failure already
		log := s.read("stderr")
		if strings.Contains(log, "DATA RACE") {
			t.Error("a command had a data race")
		}
		if t.Failed() {
			t.Logf("standard error ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	s.input, s.ended = input, bufio.NewScanner(output)
	s.run("the shell's set-up", `trap 'for job in $(jobs -p); do kill -9 "$job" || true; done; wait' EXIT`)
	return s
}

// run returns a script's standard output, and fails the test if the shell ends.
func (s *shell) run(name, script string) string {
	s.t.Helper()
	s.count++
	file := fmt.Sprint(s.count)
	must(s.t, os.WriteFile(filepath.Join(s.scripts, file), []byte(script), 0o600))
	fmt.Fprintf(s.input, `source "$SCRIPTS/%[1]s" </dev/null >"$SCRIPTS/%[1]s.out" 2>>"$SCRIPTS/stderr"; echo`+"\n", file)
	if !s.ended.Scan() {
		s.t.Fatalf("%s failed:\n%s\nIt printed:\n%s", name, script, s.read(file+".out"))
	}
	return s.read(file + ".out")
}

func (s *shell) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.scripts, name))
	must(s.t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
