package demo

import (
	"context"
	"fmt"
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
			for _, want := range []string{words, "NOT_SCANNED", "debited once", "removes it to confirm it", "Every result above was checked"} {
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

func TestAWrongResultEndsTheStory(t *testing.T) {
	t.Parallel()
	var story strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := &stage{Options: Options{Out: &story}, endPlay: cancel}
	s.check(nil, expect("the balance", 900, 900))
	s.tell("debited once")
	s.check(nil, expect("the balance", 800, 900))
	s.check(ctx.Err())
	s.tell("still debited once")
	if story.String() != "   debited once\n" || ctx.Err() == nil || fmt.Sprint(s.failure) != "the balance is 800, and should be 900" {
		t.Errorf("it told %q, and failed with %v", &story, s.failure)
	}
}
