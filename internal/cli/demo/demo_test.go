package demo

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheDemoGoesOnWithoutAScanner(t *testing.T) {
	t.Parallel()
	broken := filepath.Join(t.TempDir(), "clamd")
	if err := os.WriteFile(broken, []byte("#!/bin/sh\necho 'cannot read the config' >&2\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for clamd, words := range map[string]string{"": "clamd is not installed", broken: "did not start"} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			var story strings.Builder
			if err := Run(t.Context(), Options{Exit: true, Clamd: clamd, Out: &story, Log: t.Output()}); err != nil {
				t.Fatalf("%v\n%s", err, &story)
			}
			for _, want := range []string{words, "NOT_SCANNED", "debited once", "Every result above was checked"} {
				if !strings.Contains(story.String(), want) {
					t.Errorf("want %q in\n%s", want, &story)
				}
			}
		})
	}
}

func TestAnAddressInUseIsNamed(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	err = Run(t.Context(), Options{Listen: taken.Addr().String(), Out: t.Output(), Log: t.Output()})
	if err == nil || !strings.Contains(err.Error(), taken.Addr().String()) {
		t.Error(err)
	}
}
