package exchange_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// cutAfter is how much of the first answer gets through a badLink.
const cutAfter = 200 * kib

// badLink is a proxy that notes each request's range, and cuts the first answer short.
type badLink struct {
	url    string
	mu     sync.Mutex
	ranges []string
}

// startBadLink returns one that stays silent after the cut if it hangs, and else disconnects.
func (h hub) startBadLink(hangs bool) *badLink {
	link, forward := new(badLink), testenv.Forward(h.t, "http://"+h.Address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		link.mu.Lock()
		link.ranges = append(link.ranges, r.Header.Get("Range"))
		first := len(link.ranges) == 1
		link.mu.Unlock()
		if !first {
			forward.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		forward.ServeHTTP(whole, r)
		for name, values := range whole.Header() {
			w.Header()[name] = values
		}
		w.Write(whole.Body.Bytes()[:cutAfter])
		w.(http.Flusher).Flush()
		if hangs {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}))
	h.t.Cleanup(server.Close)
	link.url = strings.Replace(h.URL, "http://"+h.Address, server.URL, 1)
	return link
}

func (l *badLink) asked() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.ranges)
}

// wantOnlyFile checks that a folder holds one file, of that name and content.
func wantOnlyFile(t *testing.T, dir, name, content string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	same(t, "the files", files, filepath.Join(dir, name))
	if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
		t.Errorf("%s has %d bytes, which are not the message's %d: %v", name, len(got), len(content), err)
	}
}

func curlSavesAndResumes(t *testing.T, h hub) {
	partner, app, body := h.newPartner(), h.app(), noise(500*kib)
	curl := func(as *hubtest.Client, dir string, args ...string) error {
		command := exec.CommandContext(t.Context(), testenv.Program(t, "curl"), append([]string{"-q", "-sS", "--fail", "--noproxy", "*", "--oauth2-bearer", as.Token}, args...)...)
		command.Dir, command.Stderr = dir, t.Output()
		return command.Run()
	}
	id := hubtest.NewID()
	h.Site.WriteFile("März; 1.csv", []byte(body))
	h.must(curl(partner, h.Site.Dir, "-X", "PUT", "-F", `file=@"März; 1.csv"`, "-H", "bp-id: "+partner.BpID, "-H", "message-type: Order", h.URL+p4+"/"+id))

	dir := t.TempDir()
	h.must(curl(app, dir, "-OJ", h.URL+i3+"/"+id))
	wantOnlyFile(t, dir, "Marz; 1.csv", body) // curl does not read filename*

	dir, link := t.TempDir(), h.startBadLink(false)
	resume := []string{"-C", "-", "-o", "order.csv", link.url + i3 + "/" + id}
	if curl(app, dir, resume...) == nil {
		t.Fatal("curl has not noticed the cut")
	}
	h.must(curl(app, dir, resume...))
	wantOnlyFile(t, dir, "order.csv", body)
	same(t, "the ranges", link.asked(), "", fmt.Sprintf("bytes=%d-", cutAfter))
}

func (h hub) getThrough(link *badLink, id, dir string) *exec.Cmd {
	command := h.Site.Command(h.t.Context(), "get", id, "--output", filepath.Join(dir, "order.csv"), "--json")
	command.Env = append(command.Env, "WAYBILL_URL="+link.url, "WAYBILL_TOKEN="+h.app().Token)
	command.Stderr = h.t.Output()
	return command
}

var rest = fmt.Sprintf("bytes=%d-", cutAfter-1)

func getGoesOnByItself(t *testing.T, h hub) {
	body, dir, link := noise(500*kib), t.TempDir(), h.startBadLink(false)
	result, err := h.getThrough(link, upload(h.newPartner(), body, disposition, "attachment; filename=theirs.csv"), dir).Output()
	if err != nil || !strings.Contains(string(result), etagOf(body)) || !strings.Contains(string(result), `"theirs.csv"`) {
		t.Errorf("want the digest and the name in %s: %v", result, err)
	}
	wantOnlyFile(t, dir, "order.csv", body)
	same(t, "the ranges", link.asked(), "", rest)
}

func getGoesOnWhenRunAgain(t *testing.T, h hub) {
	body := noise(500 * kib)
	id := upload(h.newPartner(), body)
	for changed, ranges := range map[bool][]string{false: {"", rest}, true: {"", rest, ""}} {
		dir, link := t.TempDir(), h.startBadLink(true)
		killed := h.getThrough(link, id, dir)
		h.must(killed.Start())
		var parts []string
		testenv.Eventually(t, "the start has come", func() bool {
			parts, _ = filepath.Glob(filepath.Join(dir, ".*"))
			stat, err := os.Stat(strings.Join(parts, ""))
			return err == nil && stat.Size() == cutAfter
		})
		h.must(killed.Process.Kill())
		_ = killed.Wait() // it reports the kill
		if changed {
			h.must(os.WriteFile(parts[0], []byte("changed"+body[7:cutAfter]), 0o600))
		}

		h.must(h.getThrough(link, id, dir).Run())
		wantOnlyFile(t, dir, "order.csv", body)
		same(t, "the ranges", link.asked(), ranges...)
	}
}
