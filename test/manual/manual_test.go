//go:build unix

package manual_test

import (
	"slices"
	"testing"
)

// walks follow a page each. A walk must run all its page's sh blocks, in order,
// but for those in notRun.
var walks = map[string]func(*reader){
	"README.md":              followReadme,
	"docs/accounts.md":       followAccounts,
	"docs/authentication.md": followAuthentication,
	"docs/backup.md":         followBackup,
	"docs/console.md":        followConsole,
	"docs/events.md":         followEvents,
	"docs/example-cards.md":  followCardsExample,
	"docs/example-rest.md":   followRESTExample,
	"docs/example-soap.md":   followSOAPExample,
	"docs/exchange.md":       followExchange,
	"docs/folders.md":        followFolders,
	"docs/monitoring.md":     followMonitoring,
	"docs/moving.md":         followMoving,
	"docs/partners.md":       followPartners,
	"docs/relay.md":          followRelay,
	"docs/routes.md":         followRoutes,
	"docs/runbook.md":        followRunbook,
	"docs/scanning.md":       followScanning,
	"docs/sftp.md":           followSFTP,
}

// excuse names the blocks of a page that begin with start, and why no walk runs them.
type excuse struct{ page, start, reason string }

const wholePage = ""

var notRun = []excuse{
	{"README.md", "go run ./cmd/waybill demo", "test/cli plays the demo, and make test would run this test again"},
	{"CONTRIBUTING.md", "make test", "it would run this test again"},
	{"docs/install.md", "make build", "it writes to the checkout, and test/cli plays the demo"},
	{"docs/install.md", "make dist", "it installs a system service, as root"},
	{"docs/install.md", "docker build", "it needs Docker"},
	{"docs/install.md", "docker compose", "it needs Docker"},
	{"docs/moving.md", "waybill migrate --from waybill-data --config cluster.yaml --undo", "it needs an unfinished move, which test/move makes and undoes"},
	{"docs/performance.md", wholePage, "a benchmark needs minutes on an idle machine"},
	{"docs/testing.md", "make test", "it would run this test again"},
	{"docs/testing.md", "WAYBILL_TEST_KAFKA_BROKERS=", "it needs the reader's own Kafka"},
}

func (e excuse) covers(p page, b block) bool {
	return e.page == p.name && b.language == "sh" && b.startsWith(e.start)
}

// commands returns the blocks that the page's walk must run.
func (p page) commands() []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool {
		return b.language != "sh" || slices.ContainsFunc(notRun, func(e excuse) bool { return e.covers(p, b) })
	})
}

func TestPages(t *testing.T) {
	for name, walk := range walks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, readPage(t, name))
			walk(r)
			for _, b := range r.ahead {
				t.Errorf("%s:%d: run this block in the page's walk, or add it to notRun", name, b.line)
			}
		})
	}
}

func TestNoBlockGoesUnrunInSilence(t *testing.T) {
	languages := []string{"sh", "csv", "go", "ini", "json", "mermaid", "nginx", "sql", "text", "xml", "yaml"}
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			if !slices.Contains(languages, b.language) {
				t.Errorf("%s:%d: mark this block as one of %v, with sh for commands", p.name, b.line, languages)
			}
		}
		if walks[p.name] == nil {
			for _, b := range p.commands() {
				t.Errorf("%s:%d: give this page a walk, or add the block to notRun", p.name, b.line)
			}
		}
		for _, e := range notRun {
			if e.page == p.name && e.start != wholePage && !slices.ContainsFunc(p.blocks, func(b block) bool { return e.covers(p, b) }) {
				t.Errorf("%s has no block that begins with %q: take it out of notRun", p.name, e.start)
			}
		}
	}
}
