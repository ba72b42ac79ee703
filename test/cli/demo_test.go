package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/test/chromium"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestDemoStaysUpAndItsLinesWork(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "clamd")
	site, temp := hubtest.NewSite(t, hubtest.Embedded), filepath.Join(t.TempDir(), "it's 100% $odd")
	if err := os.Mkdir(temp, 0o700); err != nil {
		t.Fatal(err)
	}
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
	output := paste(t, script, "")
	for _, pattern := range []string{`Waybill-State: `, `201 Created`, `"message.received"`, `transfer-2 +UNKNOWN`, `transfer-3 +FAILED`, `transfer-3 +bank +FAILED`} {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("want %s in\n%s", pattern, output)
		}
	}

	t.Run("sftp", func(t *testing.T) { pasteTheSFTPCommand(t, invitation) })
	t.Run("portal", func(t *testing.T) { followThePortalsLink(t, invitation) })

	equal(t, "the exit code after Ctrl-C", demo.interrupt(), 0)
	left, _ := os.ReadDir(temp)
	equal(t, "files left behind", len(left), 0)
	if _, err := os.Stat(site.Data); err == nil {
		t.Error("the demo used WAYBILL_DATA")
	}
}

// paste runs a script as a visitor would, who then types the input.
func paste(t *testing.T, script, input string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Env, shell.Stdin = []string{"PATH=" + testenv.SearchPath(), "GORACE=atexit_sleep_ms=0"}, strings.NewReader(input)
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func pasteTheSFTPCommand(t *testing.T, invitation string) {
	testenv.Program(t, "sftp")
	_, part, _ := strings.Cut(invitation, "only SFTP:\n\n")
	paragraphs := strings.Split(part, "\n\n")
	command, typed := paragraphs[0], paragraphs[1]+"\n"
	if output := paste(t, command, typed); !regexp.MustCompile(`payment\.json\.\S+\.json`).MatchString(output) || strings.Contains(output, "known hosts") {
		t.Fatalf("want a receipt, and no host added to any list, in\n%s", output)
	}
	// The story has left one answer unconfirmed.
	testenv.Eventually(t, "the answer appears", func() bool { return strings.Count(paste(t, command, "ls -1 receive\n"), ".json") == 2 })
}

func followThePortalsLink(t *testing.T, invitation string) {
	browser, link := chromium.Start(t), regexp.MustCompile(`http://\S+/portal/\S+`).FindString(invitation)
	if err := chromedp.Do(browser, chromedp.Navigate(link)); err != nil {
		t.Fatal(err)
	}
	var page string
	testenv.Eventually(t, "the link has signed in", func() bool {
		// A page that is on its way out cannot be asked.
		page, _ = chromedp.Run(browser, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		return strings.Contains(page, "Files you have sent")
	})
	for _, word := range []string{"Mailbox of acme", "Transfer", "payroll.json"} {
		if !strings.Contains(page, word) {
			t.Errorf("want %q in\n%s", word, page)
		}
	}
}
