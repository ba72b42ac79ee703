package filelock

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const holdVariable = "FILELOCK_TEST_HOLD"

// TestMain lets the test binary play another process that holds a lock.
func TestMain(m *testing.M) {
	path := os.Getenv(holdVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	release, err := TryLock(path)
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = release()
}

func TestLockIsExclusiveUntilReleased(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		release, err := TryLock(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := TryLock(path); !errors.Is(err, ErrHeld) {
			t.Fatalf("second lock: %v", err)
		}
		if err := errors.Join(release(), release()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLockEndsWithItsProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), holdVariable+"="+path)
	_, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the child says %q", line)
	}
	if _, err := TryLock(path); !errors.Is(err, ErrHeld) {
		t.Errorf("while the child lives: %v", err)
	}
	if err := child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait() // It reports the kill.
	release, err := TryLock(path)
	if err != nil {
		t.Fatalf("after the child died: %v", err)
	}
	if err := release(); err != nil {
		t.Fatal(err)
	}
}

func TestMissingFolderIsNotAHeldLock(t *testing.T) {
	if _, err := TryLock(filepath.Join(t.TempDir(), "absent", "lock")); !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
}
