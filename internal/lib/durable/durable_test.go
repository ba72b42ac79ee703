package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	stat, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "windows" && stat.Mode().Perm() != want {
		t.Errorf("%s has mode %v, want %v", path, stat.Mode().Perm(), want)
	}
}

func TestWriteReplacesAndCreateDoesNot(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "key")
	for _, step := range []struct {
		write      func(string, []byte) error
		data, want string
		err        error
	}{
		{CreateFile, "one", "one", nil},
		{CreateFile, "two", "one", fs.ErrExist},
		{WriteFile, "three", "three", nil},
	} {
		if err := step.write(path, []byte(step.data)); !errors.Is(err, step.err) {
			t.Fatalf("writing %q = %v, want %v", step.data, err, step.err)
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != step.want {
			t.Errorf("the file holds %q, %v; want %q", got, err, step.want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the folder holds %v, want the file alone", entries)
		}
		wantMode(t, path, 0o600)
	}
}

func TestMkdirAllMakesPrivateFolders(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	if err := errors.Join(MkdirAll(dir), MkdirAll(dir)); err != nil {
		t.Fatal(err)
	}
	wantMode(t, dir, 0o700)
	wantMode(t, filepath.Dir(dir), 0o700)

	file := filepath.Join(dir, "file")
	if err := WriteFile(file, nil); err != nil {
		t.Fatal(err)
	}
	if MkdirAll(file) == nil {
		t.Error("a file passed for a folder")
	}
}
