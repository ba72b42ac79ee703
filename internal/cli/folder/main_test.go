package folder

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// eager never waits, and patient waits for longer than any test.
var (
	eager   = pace{time.Nanosecond, time.Millisecond, time.Nanosecond, time.Nanosecond}
	patient = pace{time.Nanosecond, time.Millisecond, time.Hour, time.Hour}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

// files is the content of each file in a folder, by name.
type files map[string]string

func filesIn(t *testing.T, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	found := files{}
	for _, entry := range entries {
		if entry.Name() != stateFolder {
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			must(t, err)
			found[entry.Name()] = string(content)
		}
	}
	return found
}

func holds(t *testing.T, dir string, want files) {
	t.Helper()
	if got := filesIn(t, dir); !maps.Equal(got, want) {
		t.Errorf("the folder holds %.200q, and not %.200q", got, want)
	}
}

// journal keeps reports.
type journal []Report

func (j *journal) add(r Report) { *j = append(*j, r) }

// take returns the reports since the last call, as in "sent a.csv, waiting".
func (j *journal) take() string {
	var lines []string
	for _, r := range *j {
		name := r.FileName
		if r.File != "" {
			name = filepath.Base(r.File)
		}
		lines = append(lines, strings.TrimSpace(string(r.Kind)+" "+name))
	}
	*j = nil
	return strings.Join(lines, ", ")
}

type crash struct{}

// crashesAt runs work, and ends it dead at the nth step, unless it has fewer.
func crashesAt(n int, s *state, work func()) (crashed bool) {
	s.atStep = func() {
		if n--; n == 0 {
			panic(crash{})
		}
	}
	defer func() {
		cause := recover()
		if _, crashed = cause.(crash); cause != nil && !crashed {
			panic(cause)
		}
	}()
	defer s.close()
	work()
	return false
}

// atEachStep plays a scene with a crash at its first step, then at its second, and so on to its last.
func atEachStep(t *testing.T, atLeast int, scene func(step int) (crashed bool)) {
	t.Helper()
	step := 1
	for ; scene(step); step++ {
		if t.Failed() {
			t.Fatalf("that was after a crash at step %d", step)
		}
	}
	if step < atLeast {
		t.Errorf("the scene has only %d steps", step)
	}
}
