package upgrade

import (
	"flag"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases to run out, so more of them fit than there are processors.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// fromEachRelease runs a test in parallel for each release, on a new site of each
// of the stacks. The site itself runs this tree.
func fromEachRelease(t *testing.T, test func(t *testing.T, site *hubtest.Site, release hubtest.Release), stacks ...hubtest.Stack) {
	t.Helper()
	t.Parallel()
	for _, release := range hubtest.Releases {
		for _, stack := range stacks {
			t.Run(release.String()+"/"+string(stack), func(t *testing.T) {
				t.Parallel()
				release.Binary(t) // a skip or a build comes before any server starts
				test(t, hubtest.NewSite(t, stack), release)
			})
		}
	}
}

// succeeded returns the output of a command that must not have failed.
func succeeded(t *testing.T, result hubtest.Result) string {
	t.Helper()
	if result.ExitCode != 0 {
		t.Fatalf("a command failed: %s", result)
	}
	return result.Stdout
}
