package operations_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/cli/backup"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// loseData ends the node and takes its data folder away.
func loseData(t *testing.T, node *hubtest.Node) {
	t.Helper()
	node.Kill()
	must(t, os.RemoveAll(node.Site.Data))
}

func TestABackupUnderLoadHoldsAllThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	site, bank := hubtest.NewSite(t, hubtest.Embedded), startBank(t)
	node := site.Configure("relay: {targets: {bank: {url: %q, timeout: 1m}}}", bank.URL).Start()
	partner, app := node.Partner("acme"), node.App("erp")
	body := func(id string) string { return strings.Repeat(id, 100) }

	var mu sync.Mutex
	var acknowledged []string
	soFar := func() []string { mu.Lock(); defer mu.Unlock(); return slices.Clone(acknowledged) }
	var stop atomic.Bool
	var load sync.WaitGroup
	defer func() { stop.Store(true); load.Wait() }()
	for range 3 {
		load.Go(func() {
			for id := hubtest.NewID(); !stop.Load(); id = hubtest.NewID() {
				for _, step := range []struct {
					client             *hubtest.Client
					method, path, body string
				}{
					{partner, http.MethodPut, "/api/partner/v4/messages/" + id, body(id)},
					{app, http.MethodPut, "/api/internal/v3/messages/" + id + "?topicName=t", body(id)},
					{app, http.MethodPost, "/relay/bank/transfers", transfer},
				} {
					answer, err := step.client.Try(step.method, step.path, step.body, "bp-id", "acme", "message-type", "T", "Content-Type", "text/plain", "Idempotency-Key", id)
					if err != nil || answer.Status > 201 {
						t.Errorf("the load got %d, %v", answer.Status, err)
						return
					}
				}
				mu.Lock()
				acknowledged = append(acknowledged, id)
				mu.Unlock()
			}
		})
	}
	testenv.Eventually(t, "there is load", func() bool { return len(soFar()) >= 30 })
	before := soFar()
	succeed(t, site.Run("backup", "backups/monday"))
	if stop.Store(true); len(soFar()) == len(before) {
		t.Error("the hub did nothing during the backup")
	}
	load.Wait()

	loseData(t, node)
	succeed(t, site.Run("restore", "backups/monday"))
	node.Start()
	for _, id := range before { // with the old tokens
		inbound, outbound := app.Get("/api/internal/v3/messages/"+id).Want(200), partner.Get("/api/partner/v4/messages/"+id).Want(200)
		if inbound.Body != body(id) || outbound.Body != body(id) {
			t.Errorf("%s has changed", id)
		}
		if replay := pay(app, id).Want(200); replay.Body != string(bank.Answer(id)) || bank.Executions(id) != 1 {
			t.Errorf("got %s after %d executions", replay, bank.Executions(id))
		}
	}
	// What got in while the backup ran has its payload too.
	for _, m := range hubtest.JSON[struct{ Messages []struct{ MessageID string } }](partner.Get("/api/partner/v4/messages?lastMessageId=" + before[len(before)-1])).Messages {
		partner.Get("/api/partner/v4/messages/" + m.MessageID).Want(200)
	}
}

func TestRestoreRefusesWhatIsNotSafe(t *testing.T) {
	t.Parallel()
	site, id := hubtest.NewSite(t, hubtest.Embedded), hubtest.NewID()
	wantFailure(t, site.Run("backup", "good"), "--data")
	site.Configure(`
relay: {targets: {bank: {url: "http://%s"}}}
routes: [{message_type: Transfer, partners: [acme], target: bank}]`, testenv.FreeAddress(t))
	node := site.Start()
	node.Partner("acme").Upload(id, "<order/>").Want(201)
	app := node.App("erp")
	succeed(t, site.Run("backup", "good"))
	wantFailure(t, site.Run("backup", "good"), "not empty")
	wantFailure(t, site.Run("restore", "good"), "not empty")
	if drafts, _ := filepath.Glob(filepath.Join(site.Dir, ".good*")); len(drafts) > 0 {
		t.Errorf("left behind: %v", drafts)
	}
	loseData(t, node)

	good := filepath.Join(site.Dir, "good")
	payloads, _ := filepath.Glob(filepath.Join(good, "payloads", "*", "*", id+"*"))
	sums := readFile(t, filepath.Join(good, "SHA256SUMS"))
	for _, damage := range []struct{ path, content, want string }{
		{payloads[0], "<other/>", "checksum differs"},
		{filepath.Join(good, "waybill.db"), "", "checksum differs"},
		{filepath.Join(good, "SHA256SUMS"), sums[:strings.Index(sums, "\n")+1], "ends early"},
		{filepath.Join(good, "SHA256SUMS"), "0  ../waybill.yaml\n" + sums, "no file inside"},
		{filepath.Join(good, "SHA256SUMS"), "0  lost\n" + sums, "missing"},
		{filepath.Join(good, "backup.json"), `{"format":2}`, "format 2"},
	} {
		whole := readFile(t, damage.path)
		must(t, os.WriteFile(damage.path, []byte(damage.content), 0o600))
		if _, err := backup.Verify(t.Context(), good); !strings.Contains(fmt.Sprint(err), damage.want) {
			t.Errorf("got %v, want %q", err, damage.want)
		}
		if damage.path == payloads[0] {
			wantFailure(t, site.Run("restore", "good"), "damaged")
			if _, err := os.Stat(site.Data); err == nil {
				t.Error("a damaged backup made a data folder")
			}
		}
		must(t, os.WriteFile(damage.path, []byte(whole), 0o600))
	}

	// Without the route, the restore stops when the database is in place but not
	// yet amended: the worst moment for a crash.
	site.WriteFile("empty.yaml", nil)
	wantFailure(t, site.Run("restore", "good", "--config", "empty.yaml"), `"Transfer"`)
	for _, command := range [][]string{{"serve", "--listen", node.Address}, {"backup", "other"}} {
		wantFailure(t, site.Run(command...), "has not finished")
	}

	// The backup comes back from a store that keeps neither times nor empty folders.
	must(t, filepath.WalkDir(good, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && os.Remove(path) == nil {
			return fs.SkipDir
		}
		return os.Chtimes(path, time.Now(), time.Now())
	}))
	succeed(t, site.Run("restore", "good"))
	node.Start()
	if got := app.Get("/api/internal/v3/messages/" + id).Want(200).Body; got != "<order/>" {
		t.Errorf("got %q", got)
	}
	node.Partner("acme").Upload(id, "<order/>").Want(201)
}
