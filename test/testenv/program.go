package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Program returns the path of a program without which the test cannot go on.
func Program(t TB, name string) string {
	t.Helper()
	path := FindProgram(name)
	if path == "" {
		missing(t, name)
	}
	return path
}

// FindProgram returns the path of an installed program, or "". It looks on PATH, in the
// repository's .tools/bin, and where Debian keeps servers.
func FindProgram(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	postgresDirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // The pattern is well formed.
	slices.Reverse(postgresDirs)
	for _, dir := range slices.Concat([]string{filepath.Join(toolsDir(), "bin"), "/usr/sbin"}, postgresDirs) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// SearchPath returns a PATH on which a shell also finds what `make tools` has installed.
func SearchPath() string {
	return os.Getenv("PATH") + string(filepath.ListSeparator) + filepath.Join(toolsDir(), "bin")
}

// Paramiko returns the path of a Python that has paramiko: Debian's, or the one that `make tools` has installed.
func Paramiko(t TB) string {
	t.Helper()
	const debian = "/usr/bin/python3"
	if exec.Command(debian, "-c", "import importlib.util as u, sys; sys.exit(not u.find_spec('paramiko'))").Run() == nil {
		return debian
	}
	return Program(t, "paramiko")
}

// NodeProject returns the folder in which `make tools` has installed the npm
// packages that test/testenv/NAME locks, once it has the given one.
func NodeProject(t TB, name, npmPackage string) string {
	t.Helper()
	dir := filepath.Join(toolsDir(), name)
	if _, err := os.Stat(filepath.Join(dir, "node_modules", npmPackage)); err != nil {
		missing(t, npmPackage)
	}
	return dir
}

func missing(t TB, name string) {
	t.Helper()
	Missing(t, name, "run `make tools`")
}

// Missing ends a test that lacks something which the remedy would supply. It
// skips the test, or fails it when CI=true.
func Missing(t TB, name, remedy string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("testenv: %s is missing, and CI=true allows no skip; %s", name, remedy)
	}
	NoteSkip(t, name)
	t.Skipf("testenv: %s is missing; %s", name, remedy)
}

// NoteSkip records that a test leaves something out for lack of name. Go hides
// skips without -v, so they go to the file that `make test` reads at its end.
func NoteSkip(t TB, name string) {
	t.Helper()
	if path := os.Getenv("WAYBILL_TEST_SKIPS"); path != "" {
		suite, _ := os.Getwd()
		if relative, err := filepath.Rel(Root(), suite); err == nil {
			suite = relative
		}
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		must(t, "record a skip", err)
		defer file.Close()
		_, err = fmt.Fprintf(file, "%s: needs %s\n", suite, name)
		must(t, "record a skip", err)
	}
}

func toolsDir() string { return filepath.Join(Root(), ".tools") }

// Root returns the repository's folder. It searches upwards for this package rather than
// for go.mod, since bench/ is a module of its own.
func Root() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "testenv")); err == nil {
			return dir
		}
	}
	return start
}
