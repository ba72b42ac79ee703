//go:build unix

package folders_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestWatch(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(`exchange: {max_body: 100KB}`)
	node := site.Start()
	watch := func(t *testing.T, url, partner, dir string, more ...string) *service {
		return start(t, site, append([]string{"send", "--watch", dir, "--type", "Payment", "--settle", "50ms", "--url", url, "--token", site.Token("--partner", partner)}, more...)...)
	}

	t.Run("killed between sending and moving, and the same file tomorrow", func(t *testing.T) {
		t.Parallel()
		dir, archive, proxy := t.TempDir(), t.TempDir(), testenv.StartProxy(t, node.Address)
		// Each day's copy has the same time too, as from cp -p.
		deliver := func() {
			draft := filepath.Join(dir, "rent.part")
			must(t, os.WriteFile(draft, []byte("1200"), 0o644))
			must(t, os.Chtimes(draft, time.Time{}, time.Unix(1e9, 0)))
			must(t, os.Rename(draft, filepath.Join(dir, "rent.csv")))
		}
		deliver()
		proxy.StallOnly(testenv.Answers)
		first := watch(t, "http://"+proxy.Addr, "killed", dir, "--move-to", archive)
		testenv.Eventually(t, "the hub has the file", func() bool { return len(messagesOf(t, node, "killed")) == 1 })
		first.end(syscall.SIGKILL)
		holds(t, dir, map[string]string{"rent.csv": "1200"})

		second := watch(t, node.URL, "killed", dir, "--move-to", archive)
		awaitFiles(t, archive, 1)
		equal(t, "messages", len(messagesOf(t, node, "killed")), 1)

		deliver()
		awaitFiles(t, archive, 2)
		equal(t, "the exit code", second.end(syscall.SIGTERM), 0)
		messages := messagesOf(t, node, "killed")
		equal(t, "messages", len(messages), 2)
		holds(t, archive, map[string]string{"rent.csv": "1200", fmt.Sprintf("rent.%s.csv", messages[0].ID): "1200"})
		holds(t, dir, nil)
	})

	t.Run("killed again and again while files arrive", func(t *testing.T) {
		t.Parallel()
		const rounds, each = 4, 15
		dir := t.TempDir()
		for round := range rounds {
			for i := range each {
				drop(t, dir, fmt.Sprintf("%d-%d.csv", round, i), "the same bytes")
			}
			doomed := watch(t, node.URL, "often", dir)
			doomed.await(3, ".csv")
			doomed.end(syscall.SIGKILL)
		}
		drop(t, dir, "last.csv", "the same bytes")
		watch(t, node.URL, "often", dir).await(1, "last.csv")
		equal(t, "messages", len(messagesOf(t, node, "often")), rounds*each+1)
	})

	t.Run("a file that is too large is named once, and a second watcher is refused", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		drop(t, dir, "a\x1b[2J\nhuge.csv", strings.Repeat("x", 200_000))
		drop(t, dir, "small.csv", "1")
		running := watch(t, node.URL, "large", dir)
		running.await(1, "small.csv")
		lines := strings.Split(running.output(), "\n")
		if len(lines) != 3 || !strings.Contains(lines[0], `a\x1b[2J\nhuge.csv: it is not sent`) || !strings.Contains(lines[0], "HTTP 413") {
			t.Errorf("the output is %q", lines)
		}
		ends(t, node.RunAs(site.Token("--partner", "large"), "send", "--watch", dir, "--type", "Payment", "--state", t.TempDir()), 1, "another waybill command")
	})

	t.Run("a wrong credential ends a service at its start", func(t *testing.T) {
		t.Parallel()
		partner, app, empty, full := site.Token("--partner", "wrong"), site.Token("--app", "erp"), t.TempDir(), t.TempDir()
		drop(t, full, "a.csv", "1")
		for _, c := range []struct{ token, line, dir, answer string }{
			{"mistyped", "send --type T --watch", empty, "HTTP 401"},
			{partner, "send --partner other --type T --watch", empty, "HTTP 403"},
			{app + "x", "publish --partner wrong --type T --topic t --watch", empty, "HTTP 401"},
			{partner, "publish --partner wrong --type T --topic t --settle 0s --watch", full, "HTTP 403"},
			{app + "x", "publish --partner wrong --type T --topic t --settle 0s --watch", full, "HTTP 401"},
			{partner, "collect --follow --dir", empty, "HTTP 403"},
			{partner + "x", "poll --names --follow --dir", empty, "HTTP 401"},
		} {
			ends(t, node.RunAs(c.token, append(strings.Fields(c.line), c.dir)...), 4, c.answer)
		}
	})

	t.Run("an outage and a rotated token are waited out", func(t *testing.T) {
		t.Parallel()
		dir, secrets, proxy := t.TempDir(), t.TempDir(), testenv.StartProxy(t, node.Address)
		old := site.Token("--app", "rotating")
		drop(t, secrets, "token", old+"\n")
		proxy.Refuse()
		running := start(t, site, "publish", "--watch", dir, "--settle", "0s", "--partner", "rotated", "--type", "Invoice", "--topic", "invoices",
			"--url", "http://"+proxy.Addr, "--token-file", filepath.Join(secrets, "token"), "--json")
		running.await(1, "connection refused")
		proxy.Heal()
		running.await(1, `"event":"resumed"`)
		ends(t, node.Operate("token", "revoke", "--app", "rotating", "--reason", "rotated"), 0)
		testenv.Eventually(t, "the token is refused", func() bool { return node.RunAs(old, "events").ExitCode == 4 })
		drop(t, dir, "first.pdf", "1")
		drop(t, dir, "second.pdf", "2")
		running.await(1, "HTTP 401")
		drop(t, secrets, "token", "\ufeff"+site.Token("--app", "erp")+"\r\n")
		running.await(2, `"event":"sent"`)
		var events []string
		for line := range strings.Lines(running.output()) {
			events = append(events, strings.Split(line, `"`)[3])
		}
		equal(t, "the events", fmt.Sprint(events), "[waiting resumed waiting resumed sent sent]")
		listed := node.RunAs(site.Token("--partner", "rotated"), "poll", "--json").Stdout
		equal(t, "the order", slices.IsSorted([]int{0, strings.Index(listed, `"first.pdf"`), strings.Index(listed, `"second.pdf"`)}), true)
	})
}
