//go:build unix

package config

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func TestAConfigFromAPipeIsNotReadAgain(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	writer.Close()
	pipe := fmt.Sprint("/dev/fd/", reader.Fd())
	for _, src := range []Sources{{File: pipe}, {Env: []string{"WAYBILL_CONFIG=" + pipe}}} {
		if _, err := LoadAgain(src); err == nil || !strings.Contains(err.Error(), "cannot be read again") {
			t.Errorf("%+v: got %v", src, err)
		}
	}
	for _, src := range []Sources{{}, {File: os.DevNull}} {
		if _, err := LoadAgain(src); err != nil {
			t.Errorf("%+v: got %v", src, err)
		}
	}
}

func TestASnapshotLeavesAPipeToThePartThatReadsIt(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	fmt.Fprint(writer, "the certificate")
	writer.Close()
	SnapshotOf(Target{TLS: ClientTLS{CAFile: fmt.Sprint("/dev/fd/", reader.Fd())}})
	if left, err := io.ReadAll(reader); string(left) != "the certificate" {
		t.Errorf("the pipe holds %q: %v", left, err)
	}
}
