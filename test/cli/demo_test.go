package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestDemoStaysUpAndItsLinesWork(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "clamd")
	site, temp := hubtest.NewSite(t, hubtest.Embedded), t.TempDir()
	site.Configure("no_such_key: the demo must not read this")
	site.Env = []string{"TMPDIR=" + temp}
	demo := launch(t, site.Command(t.Context(), "demo", "--listen", "127.0.0.1:0"))
	story := demo.readUntil("Ctrl-C")
	for _, word := range []string{"409", "THREATS_FOUND", "504, UNKNOWN", "holds 900: debited once", "executes it once", "/console/signin#token=ey"} {
		if !strings.Contains(story, word) {
			t.Errorf("want %q in\n%s", word, story)
		}
	}

	_, invitation, _ := strings.Cut(story, "in another terminal:")
	script, _, _ := strings.Cut(invitation, "Or deal with them")
	if !strings.Contains(script, "export WAYBILL_URL=http://127.0.0.1:") {
		t.Fatalf("the lines do not name the demo's hub:\n%s", script)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, pattern := range []string{`Waybill-State: `, `201 Created`, `"message.received"`, `transfer-2 +UNKNOWN`, `transfer-3 +FAILED`, `transfer-3 +bank +FAILED`} {
		if !regexp.MustCompile(pattern).Match(output) {
			t.Errorf("want %s in\n%s", pattern, output)
		}
	}

	equal(t, "the exit code after Ctrl-C", demo.interrupt(), 0)
	left, _ := os.ReadDir(temp)
	equal(t, "files left behind", len(left), 0)
	if _, err := os.Stat(site.Data); err == nil {
		t.Error("the demo used WAYBILL_DATA")
	}
}
