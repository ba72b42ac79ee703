package cli

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileThatGrowsWhileItIsReadIsNotSent(t *testing.T) {
	name := filepath.Join(t.TempDir(), "order.xml")
	if err := os.WriteFile(name, []byte("<order>"), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := new(session).openUpload(name)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if err := os.WriteFile(name, []byte("<order></order>"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, source); exitCode(err) != exitLater {
		t.Errorf("the read ends with %v", err)
	}
}
