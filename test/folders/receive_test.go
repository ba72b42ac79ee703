//go:build unix

package folders_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func named(name string) []string {
	return []string{"Content-Disposition", "attachment; filename*=UTF-8''" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")}
}

func erase(t *testing.T, node *hubtest.Node, id string) {
	t.Helper()
	ends(t, node.Operate("messages", "erase", id, "--reason", "asked for"), 0)
}

func TestReceiving(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	node := site.Start()
	app := node.App("erp")

	t.Run("hostile names stay inside the folder, and overwrite nothing", func(t *testing.T) {
		t.Parallel()
		long := strings.Repeat("é", 150) + ".csv"
		want := map[string]string{"taken.csv": "the consumer's own"}
		for _, c := range []struct{ name, saved string }{
			{"../../up.csv", "up.csv"}, {`..\..\back.csv`, "back.csv"}, {"a\x1b[2J\n.csv", "a[2J.csv"}, {"..", "ID.xml"},
			{"CON", "_CON"}, {"nul.txt", "_nul.txt"}, {"c:d*.csv. ", "c_d_.csv"}, {"-rf", "_-rf"}, {".waybill", "_.waybill"},
			{"taken.csv", "taken.ID.csv"}, {"TAKEN.csv", "TAKEN.ID.csv"},
			{long, strings.Repeat("é", 125) + ".csv"}, {long, strings.Repeat("é", 107) + ".ID.csv"},
		} {
			id := hubtest.NewID()
			node.Partner("hostile").In(t).Upload(id, id, append(named(c.name), "message-type", "Hostile")...).Want(http.StatusCreated)
			app.In(t).Publish("hostile", id, id, named(c.name)...).Want(http.StatusCreated)
			want[strings.Replace(c.saved, "ID", id, 1)] = id
		}
		for token, command := range map[string][]string{app.Token: {"collect", "--type", "Hostile"}, site.Token("--partner", "hostile"): {"poll", "--names"}} {
			outer := t.TempDir()
			dir := filepath.Join(outer, "a", "in")
			must(t, os.MkdirAll(dir, 0o755))
			drop(t, dir, "taken.csv", want["taken.csv"])
			ends(t, node.RunAs(token, append(command, "--dir", dir)...), 0)
			holds(t, dir, want)
			holds(t, outer, map[string]string{"a": ""})
			must(t, os.Remove(filepath.Join(dir, "up.csv")))
			equal(t, "the next run", node.RunAs(token, append(command, "--dir", dir)...), hubtest.Result{})
		}
	})

	t.Run("send passes the name on, and the id does not depend on it", func(t *testing.T) {
		t.Parallel()
		from, dir, token := t.TempDir(), t.TempDir(), site.Token("--partner", "namer")
		drop(t, from, "März 2026.csv", "1")
		drop(t, from, "other.csv", "1")
		id := ends(t, node.RunAs(token, "send", filepath.Join(from, "März 2026.csv"), "--type", "Named"), 0).Stdout
		equal(t, "the id under another name", ends(t, node.RunAs(token, "send", filepath.Join(from, "other.csv"), "--type", "Named"), 0).Stdout, id)
		ends(t, node.RunAs(app.Token, "collect", "--dir", dir, "--type", "Named", "--json"), 0, `"event":"saved"`, `"bpId":"namer"`, strings.TrimSpace(id))
		holds(t, dir, map[string]string{"März 2026.csv": "1"})
	})

	t.Run("collect goes on past an erased message", func(t *testing.T) {
		t.Parallel()
		dir, erased := t.TempDir(), hubtest.NewID()
		node.Partner("erasing").In(t).Upload(erased, "secret", "message-type", "Erasable").Want(http.StatusCreated)
		node.Partner("erasing").In(t).Upload(hubtest.NewID(), "kept", append(named("b.csv"), "message-type", "Erasable")...).Want(http.StatusCreated)
		erase(t, node, erased)
		ends(t, node.RunAs(app.Token, "collect", "--dir", dir, "--type", "Erasable"), 0, erased+" of erasing: an operator has erased it")
		holds(t, dir, map[string]string{"b.csv": "kept"})
	})

	for _, flags := range [][]string{nil, {"--names"}} {
		t.Run(fmt.Sprint("poll goes on past a message that is erased once it is listed ", flags), func(t *testing.T) {
			t.Parallel()
			dir, partner, erased, kept := t.TempDir(), fmt.Sprint("poller", len(flags)), hubtest.NewID(), hubtest.NewID()
			app.In(t).Publish(partner, erased, "secret").Want(http.StatusCreated)
			app.In(t).Publish(partner, kept, "kept").Want(http.StatusCreated)
			hub, once := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: node.Address}), sync.Once{}
			between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, erased) {
					once.Do(func() {
						equal(t, "erasing", node.Operate("messages", "erase", erased, "--reason", "asked for").ExitCode, 0)
					})
				}
				hub.ServeHTTP(w, r)
			}))
			defer between.Close()
			token := site.Token("--partner", partner)
			ends(t, node.RunAs(token, append([]string{"poll", "--dir", dir, "--url", between.URL}, flags...)...), 0, erased, "erased")
			holds(t, dir, map[string]string{kept + ".xml": "kept"})
			equal(t, "the next poll", node.RunAs(token, "poll"), hubtest.Result{})
		})
	}
}

func TestAFileThatIsLaterFoundInfectedIsTakenBack(t *testing.T) {
	t.Parallel()
	const tomorrows = "KNOWN-ONLY-TO-TOMORROWS-SIGNATURES"
	clamd := testenv.StartClamd(t, testenv.ClamdOptions{})
	site := hubtest.NewSite(t, hubtest.Embedded).Configure(`scan: {clamd: {address: %q}}`, clamd.Address)
	node, dir := site.Start(), t.TempDir()
	partner, token := node.Partner("acme"), site.Token("--app", "erp")
	upload := func(name, content string) string {
		id := hubtest.NewID()
		partner.Upload(id, content, named(name)...).Want(http.StatusCreated)
		return id
	}
	follower := start(t, site, "collect", "--dir", dir, "--follow", "--url", node.URL, "--token", token)
	threat := upload("threat.csv", testenv.MalwareMarker)
	there, replaced := upload("there.csv", tomorrows+"1"), upload("daily.csv", tomorrows+"2")
	follower.await(1, threat+" of acme: the scanner found a threat")
	awaitFiles(t, dir, 2)
	must(t, os.Remove(filepath.Join(dir, "daily.csv")))

	node.Restart()
	upload("daily.csv", "clean")
	awaitFiles(t, dir, 2)

	clamd.Stop()
	must(t, os.WriteFile(filepath.Join(clamd.Folder(), "update.ndb"), fmt.Appendf(nil, "Waybill.Test.Later:0:*:%x\n", tomorrows), 0o644))
	clamd.Start()
	ends(t, node.Operate("messages", "rescan", there), 0, "THREATS_FOUND")
	follower.await(1, "there.csv, message "+there+" of acme: the scanner has found a threat in it, so the file was taken back")
	equal(t, "the exit code", follower.end(syscall.SIGTERM), 0)

	ends(t, node.Operate("messages", "rescan", replaced), 0, "THREATS_FOUND")
	ends(t, node.RunAs(token, "collect", "--dir", dir), 0, replaced, "no longer there")
	holds(t, dir, map[string]string{"daily.csv": "clean"})
}
