package encryption_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/fieldindex"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// markers names one round of traffic, which has a marker of its own for each of the places.
type markers string

var places = []string{
	"body", "header", "path", "query", "waiting body", "answer", "answer's header", "reason",
	"lookup's answer", "lookup's reason", "command's settlement", "job's settlement", "approval's settlement",
	"indexed value", "pending answer", "reversal's reason",
}

// of is short enough for a backend's code, which reasons quote.
func (m markers) of(place string) string {
	return fmt.Sprintf("M%X", sha256.Sum256([]byte(string(m)+place)))[:15]
}

// spellings are a value as it is, in hex, and in Base64 at each of the three offsets.
func spellings(value []byte) [][]byte {
	all := [][]byte{value, hex.AppendEncode(nil, value)}
	for skip := range 3 {
		rest := value[skip:]
		all = append(all, base64.StdEncoding.AppendEncode(nil, rest[:len(rest)/3*3]))
	}
	return all
}

func holds(content, value []byte) bool {
	return slices.ContainsFunc(spellings(value), func(spelling []byte) bool { return bytes.Contains(content, spelling) })
}

// stored returns all that rests of a site, by where it does.
func stored(t *testing.T, site *hubtest.Site) map[string][]byte {
	t.Helper()
	all := map[string][]byte{}
	add := func(name, folder string) {
		eachContent(t, []string{folder}, func(_ string, content []byte) { all[name] = append(all[name], content...) })
	}
	if site.DatabaseURL != "" {
		all["the dump"] = testenv.DumpText(t, site.DatabaseURL)
		return all
	}
	add("the data folder", site.Data)
	backup := filepath.Join(t.TempDir(), "backup")
	wantSaid(t, site.Run("backup", backup), 0)
	add("a backup", backup)
	return all
}

// wantMarkers fails unless every marker of the round is found, or none.
func wantMarkers(t *testing.T, contents map[string][]byte, round markers, want bool) {
	t.Helper()
	digest := fieldindex.Keys(relay.Fields{"account": round.of("indexed value")}, fieldindex.Clear)
	for name, content := range contents {
		if found := holds(content, digest); found != want {
			t.Errorf("the indexed value's digest of the round %q: found in %s is %t", round, name, found)
		}
		for _, place := range places {
			if found := holds(content, []byte(round.of(place))); found != want {
				t.Errorf("the marker in the %s of the round %q: found in %s is %t", place, round, name, found)
			}
		}
	}
}

// send starts a node and gives it a round of traffic, in which every place gets its marker.
func (m markers) send(t *testing.T, site *hubtest.Site, b *bank, keys ...string) *hubtest.Node {
	b.begin(m)
	node := listKeys(site, b.settingsOfThisRelease(), keys...).Start()
	call := func(target, guid, body string, headers ...string) hubtest.Answer {
		path := "/relay/" + target + "/" + m.of("path") + "?account=" + m.of("query")
		return node.App("shop").Do("POST", path, body, append(headers, "Idempotency-Key", guid+"-"+string(m), "Account", m.of("header"))...)
	}
	operate := func(code int, args ...string) { wantSaid(t, node.Operate(append(args, "--reason", "a test")...), code) }
	settle := func(code int, guid, place string) {
		operate(code, "ledger", "settle", guid+"-"+string(m), "--done", "--status", "200", "--body", site.WriteFile("answer", []byte(m.of(place))))
	}

	call("bank", "paid", m.of("body")).Want(http.StatusOK)
	for guid, body := range map[string]string{"indexed": `{"account":"` + m.of("indexed value") + `"}`, "taken": "{}", "open-reversed": "{}"} {
		testenv.Eventually(t, "the bank has "+guid, func() bool {
			call("cards", guid, body)
			return len(b.bodies(guid+"-"+string(m))) > 0
		})
	}
	for _, guid := range []string{"found", "open", "open-command", "open-job", "open-approval"} {
		var got hubtest.Answer
		testenv.Eventually(t, "the bank has "+guid, func() bool { // a claim that outlasts the timeout is not sent
			got = call("hasty", guid, m.of("body"))
			return len(b.bodies(guid+"-"+string(m))) > 0
		})
		if got.Header.Get("Waybill-State") != "UNKNOWN" {
			t.Fatalf("%s is not UNKNOWN: %s", guid, got)
		}
		call("hasty", "between-"+guid, "") // or the breaker would open
	}
	settle(0, "open-command", "command's settlement")
	node.Admin().Do("POST", "/api/admin/v1/jobs", fmt.Sprintf(`{"id":"a-job-%[1]s","action":"settle-done","reason":"a test",
		"rows":[{"subject":"open-job-%[1]s","attempt":1}],"answer":{"status":200,"body":%[2]q}}`, m, m.of("job's settlement")),
		"Content-Type", "application/json").Want(http.StatusOK)
	testenv.Eventually(t, "the lookup has found one", func() bool {
		operate(0, "ledger", "resolve")
		return strings.Contains(call("hasty", "found", m.of("body")).Body, m.of("lookup's answer"))
	})
	testenv.Eventually(t, "a lookup's reason is on the audit trail", func() bool {
		operate(0, "ledger", "resolve")
		return strings.Contains(node.Admin().Get("/api/admin/v1/audit?subject=open-"+string(m)).Body, m.of("lookup's reason"))
	})

	id := hubtest.NewID()
	node.Partner("acme").Upload(id, `{"account":"`+m.of("body")+`"}`, "message-type", "Transfer", "Content-Type", "application/json").Want(http.StatusCreated)
	testenv.Eventually(t, "the routed message has its reply", func() bool {
		return strings.Contains(node.Partner("acme").Get("/api/partner/v4/messages/"+id+"/status").Body, "replyMessageId")
	})

	testenv.Eventually(t, "a reversal has been refused", func() bool {
		return strings.Contains(node.Admin().Get("/api/admin/v1/transactions/open-reversed-"+string(m)).Body, m.of("reversal's reason"))
	})

	operate(0, "ledger", "pause", "hasty")
	call("hasty", "waiting", m.of("waiting body")).Want(http.StatusServiceUnavailable)
	operate(0, "ledger", "resume", "hasty")

	listKeys(site, b.settingsOfThisRelease()+"operators: {approve: [settle]}\n", keys...)
	node.Restart()
	settle(7, "open-approval", "approval's settlement")
	return node
}

func TestNoRequestOrAnswerRestsInClear(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		const before, after markers = "before", "after"
		b := newBank(t)
		before.send(t, site, b).Kill()
		node := after.send(t, site, b, "first.key")
		// The round from before is the control: the search can find every marker.
		contents := stored(t, site)
		wantMarkers(t, contents, before, true)
		wantMarkers(t, contents, after, false)

		wantIndexed := func() {
			t.Helper()
			for round, other := range map[markers]markers{before: after, after: before} {
				listed := node.Operate("ledger", "list", "--field", "account="+round.of("indexed value"))
				if !strings.Contains(listed.Stdout, "indexed-"+string(round)) || strings.Contains(listed.Stdout, "indexed-"+string(other)) {
					t.Errorf("the search for the round %q gives %s", round, listed)
				}
			}
		}
		wantIndexed()
		wantSaid(t, node.Operate("encryption", "status"), 0, "may still be in clear")
		if done := rotate(t, node); done.Rows == 0 {
			t.Errorf("the rotation has found nothing in clear: %+v", done)
		}
		wantSaid(t, node.Operate("encryption", "status"), 0, "All is encrypted, under the first key")
		wantIndexed()
		contents = stored(t, site)
		wantMarkers(t, contents, before, false)
		wantMarkers(t, contents, after, false)

		for _, round := range []markers{before, after} {
			shown := node.Admin().Get("/api/admin/v1/transactions/open-"+string(round)+"?body=true").Want(http.StatusOK).Body +
				node.Admin().Get("/api/admin/v1/jobs/a-job-"+string(round)).Want(http.StatusOK).Body
			for _, place := range []string{"body", "path", "query", "reason", "lookup's reason", "job's settlement"} {
				if !strings.Contains(shown, round.of(place)) {
					t.Errorf("an operator is not shown the %s of the round %q: %s", place, round, shown)
				}
			}
		}
	})
}
