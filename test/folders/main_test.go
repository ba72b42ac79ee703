//go:build unix

// Package folders_test checks collect, poll --names and --watch on the built binary.
package folders_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.2000s, want %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// ends checks an exit code and words in either stream.
func ends(t *testing.T, result hubtest.Result, code int, words ...string) hubtest.Result {
	t.Helper()
	if result.ExitCode != code {
		t.Fatalf("want exit %d, got %.3000s", code, result)
	}
	for _, word := range words {
		if !strings.Contains(result.Stdout+result.Stderr, word) {
			t.Errorf("want %q in %.3000s", word, result)
		}
	}
	return result
}

// drop puts a whole file into a folder, as a careful program does.
func drop(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, "next.tmp"), []byte(content), 0o644))
	must(t, os.Rename(filepath.Join(dir, "next.tmp"), filepath.Join(dir, name)))
}

// filesIn returns the content of each file in a folder, by name.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if entry.Name() != ".waybill" {
			content, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // it may just have been moved
			files[entry.Name()] = string(content)
		}
	}
	return files
}

func holds(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := filesIn(t, dir); !maps.Equal(got, want) {
		t.Errorf("the folder holds\n%.300q\nand not\n%.300q", got, want)
	}
}

func awaitFiles(t *testing.T, dir string, count int) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%s has %d files", dir, count), func() bool {
		visible, _ := filepath.Glob(filepath.Join(dir, "[^.]*"))
		return len(visible) == count
	})
}

// messagesOf returns what a partner has sent, the newest first.
func messagesOf(t *testing.T, node *hubtest.Node, partner string) []admin.Message {
	t.Helper()
	var list admin.MessageList
	must(t, json.Unmarshal([]byte(node.Admin().In(t).Get("/api/admin/v1/messages?size=1000&bpId="+partner).Want(200).Body), &list))
	return list.Messages
}

// service is a command that runs until it is stopped.
type service struct {
	t       *testing.T
	command *exec.Cmd
	log     string
}

func start(t *testing.T, site *hubtest.Site, args ...string) *service {
	t.Helper()
	s := &service{t, site.Command(t.Context(), args...), filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	must(t, err)
	defer log.Close()
	s.command.Stdout, s.command.Stderr = log, log
	must(t, s.command.Start())
	t.Cleanup(func() {
		if s.end(syscall.SIGKILL); t.Failed() {
			t.Logf("%s printed:\n%s", args[0], s.output())
		}
	})
	return s
}

func (s *service) output() string {
	text, err := os.ReadFile(s.log)
	must(s.t, err)
	return string(text)
}

func (s *service) await(count int, phrase string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%q is printed %d times", phrase, count), func() bool { return strings.Count(s.output(), phrase) >= count })
}

// end sends a signal, and returns the exit code.
func (s *service) end(signal syscall.Signal) int {
	if s.command.ProcessState == nil {
		_ = s.command.Process.Signal(signal)
		_ = s.command.Wait()
	}
	return s.command.ProcessState.ExitCode()
}
