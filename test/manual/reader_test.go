//go:build unix

package manual_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// What the manual names, and a test must never reach.
const (
	hubAddress   = "127.0.0.1:8080"
	bankAddress  = "127.0.0.1:9000"
	clamdAddress = "127.0.0.1:3310"
)

// outside finds a URL, an address, an absolute path or sudo.
var outside = regexp.MustCompile(`\w+://\S+|[\w.]+:\d{2,5}\b|(?:^|[\s"'=>])/\w\S*|\bsudo\b`)

// reader follows a page in a folder of its own.
type reader struct {
	t    *testing.T
	page page
	site *hubtest.Site
	// hub is where the page's commands go, whether the page or serve starts it.
	hub *hubtest.Node
	// standIns maps the page's words to what is run in their place.
	standIns map[string]string
	ahead    []block
	shell    *shell
}

func newReader(t *testing.T, p page) *reader {
	r := &reader{t: t, page: p, site: hubtest.NewSite(t, hubtest.Embedded), ahead: p.commands(), standIns: map[string]string{}}
	for _, address := range []string{hubAddress, bankAddress, clamdAddress} {
		r.standIns[address] = testenv.FreeAddress(t)
	}
	r.hub = &hubtest.Node{Site: r.site, Address: r.standIns[hubAddress], URL: "http://" + r.standIns[hubAddress]}
	r.site.Env = []string{"WAYBILL_URL=" + r.hub.URL, "WAYBILL_LISTEN=" + r.hub.Address}
	return r
}

// localise puts the stand-ins in, and refuses text that would still reach outside the test.
func (r *reader) localise(text string) string {
	r.t.Helper()
	var pairs []string
	rest := text
	for documented, standIn := range r.standIns {
		pairs = append(pairs, documented, standIn)
		rest = strings.NewReplacer("http://"+documented, "own", documented, "own").Replace(rest)
	}
	if found := outside.FindString(rest); found != "" {
		r.t.Fatalf("%s: %q needs a stand-in in:\n%s", r.page.name, found, text)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// serve starts the hub that the page presumes. It must come before any command.
func (r *reader) serve(config string) {
	r.t.Helper()
	r.hub = r.site.Configure("%s", r.localise(config)).Start()
	r.standIns[hubAddress] = r.hub.Address
}

// awaitHub waits for a hub that the page has started, as a person would.
func (r *reader) awaitHub() {
	r.t.Helper()
	testenv.Eventually(r.t, "the page's hub is ready", func() bool {
		answer, err := r.hub.With("").Try(http.MethodGet, "/readyz", "")
		return err == nil && answer.Status == http.StatusOK
	})
}

// openBank puts the sample bank where the page has its backend.
func (r *reader) openBank() *samplebank.Bank {
	r.t.Helper()
	listener, err := net.Listen("tcp", r.standIns[bankAddress])
	must(r.t, err)
	bank := samplebank.New(samplebank.Options{})
	server := &http.Server{Handler: bank}
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() {
		bank.Close()
		server.Close()
	})
	return bank
}

// enter runs what the prose tells the reader to do in words.
func (r *reader) enter(script string) string {
	r.t.Helper()
	return r.execute(r.page.name, script)
}

// next runs the page's next block, and returns its standard output.
func (r *reader) next() string {
	r.t.Helper()
	return r.run(r.take())
}

func (r *reader) take() (b block) {
	r.t.Helper()
	if len(r.ahead) == 0 {
		r.t.Fatalf("%s has no further block", r.page.name)
	}
	b, r.ahead = r.ahead[0], r.ahead[1:]
	return b
}

func (r *reader) run(b block) string {
	r.t.Helper()
	return r.execute(fmt.Sprintf("%s:%d", r.page.name, b.line), b.text)
}

// inline runs the first command in the prose that begins with start.
func (r *reader) inline(start string) string {
	r.t.Helper()
	for _, span := range codeSpan.FindAllStringSubmatch(r.page.prose, -1) {
		if strings.HasPrefix(span[1], start) {
			return r.enter(span[1])
		}
	}
	r.t.Fatalf("%s does not mention %q", r.page.name, start)
	return ""
}

func (r *reader) execute(name, script string) string {
	r.t.Helper()
	if r.shell == nil {
		bin := r.t.TempDir()
		must(r.t, os.Symlink(hubtest.Binary(r.t), filepath.Join(bin, "waybill")))
		must(r.t, os.Symlink(testenv.Program(r.t, "curl"), filepath.Join(bin, "curl")))
		r.shell = startShell(r.t, r.site.Dir, []string{
			"PATH=" + bin + ":" + testenv.SearchPath(), "HOME=" + r.site.Dir, "TMPDIR=" + os.TempDir(), "GORACE=atexit_sleep_ms=0",
			"WAYBILL_URL=" + r.hub.URL, "WAYBILL_LISTEN=" + r.hub.Address,
		})
	}
	return r.shell.run(name, r.localise(script))
}

// example returns the page's first block in a language.
func (r *reader) example(language string) string {
	r.t.Helper()
	i := slices.IndexFunc(r.page.blocks, func(b block) bool { return b.language == language })
	if i < 0 {
		r.t.Fatalf("%s has no %s block", r.page.name, language)
	}
	return r.page.blocks[i].text
}

func (r *reader) file(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.site.Dir, name))
	must(r.t, err)
	return string(content)
}

func (r *reader) variable(name string) string {
	r.t.Helper()
	return r.enter(`printf %s "$` + name + `"`)
}

// shows wants each phrase in a text.
func (r *reader) shows(text string, phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.t.Fatalf("want %q in:\n%.3000s", phrase, text)
		}
	}
}

func equal[T comparable](r *reader, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got %.500q, want %.500q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
