package upgrade

import (
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// legacy is a hub that a release has filled, with what it showed last.
type legacy struct {
	*hub
	arrivals map[string]int
	trail    hubtest.Answer
	cursor   string
}

// leftBy returns a hub whose release is still running.
func leftBy(t *testing.T, site *hubtest.Site, release hubtest.Release) *legacy {
	h := newHub(t, site.As(release))
	h.fill()
	h.record()
	events := h.feed("")
	return &legacy{h, h.backend.counts(), h.do(auditTrail).Want(http.StatusOK), events[len(events)-1].Cursor}
}

var auditTrail = get(operator, adminAPI+"/audit?size=1000")

func TestAReleasesStoreOpensWhole(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		l := leftBy(t, site, release)
		l.node.Kill()
		l.node = site.Start()
		l.checkStored(false)
		l.finishWork()
		l.checkSinks()
	}, hubtest.Embedded, hubtest.Cluster)
}

func TestAReleasesDataFolderMovesToACluster(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		l := leftBy(t, site, release)
		l.node.Kill()
		site.DatabaseURL = testenv.SharedPostgres(t).NewDatabase(t)
		site.UseMinIO(testenv.SharedMinIO(t))
		succeeded(t, site.Run("migrate", "--from", site.Data))
		if result := l.node.Site.Run("serve", "--listen", "127.0.0.1:0"); result.ExitCode != 1 {
			t.Errorf("the release on the folder that has moved: %s", result)
		}
		l.node = site.Start()
		l.checkStored(false)
		l.finishWork()
		l.checkSinks()
	}, hubtest.Embedded)
}

func TestAReleasesBackupIsRestored(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		l := leftBy(t, site, release)
		succeeded(t, l.node.Site.Run("backup", "monday"))
		l.node.Kill()
		site.Data = filepath.Join(site.Dir, "restored")
		succeeded(t, site.Run("restore", "monday", "--reason", "the disk failed"))
		l.node = site.Start()
		l.checkStored(true)

		// The release may have sent any of these after its backup.
		l.backend.mend()
		l.scanner.Heal()
		for _, target := range []string{"bank", "held", "slow"} {
			l.order("/targets/"+target+"/resume", `{"reason":"the backend's journal is checked"}`)
		}
		l.await(receipt(l.left.pendingRouted), "NO_THREATS_FOUND")
		l.checkSinks()
		for _, r := range []request{failedCall, unknownCall, receivedCall, sentCall} {
			l.do(r).Want(http.StatusGatewayTimeout)
		}
		for _, id := range []string{l.left.waitingRouted, l.left.pendingRouted} {
			l.await(receipt(id), `"state":"UNKNOWN"`)
		}
		l.do(call("new", "bank/book", jsonType, "{}")).Want(http.StatusOK)
		l.wantExecuted("new")
	}, hubtest.Embedded)
}

// checkStored reads and repeats everything, none of which may reach the backend or make a message.
func (l *legacy) checkStored(restored bool) {
	if differences := answerDifferences(l.trail, l.do(auditTrail)); differences != nil {
		l.t.Errorf("the audit trail: %q", differences)
	}
	for i, c := range l.left.commands {
		got := l.run(l.node.Site, command{c.as, c.line + " --json"})
		if differences := lacks("", jsonLines(l.left.outputs[i]), jsonLines(got.Stdout)); differences != nil || got.ExitCode != 0 {
			l.t.Errorf("waybill %s: %q\n%s", c.line, differences, got)
		}
	}
	l.compare(restored)
	if answer := l.do(sentCall); !slices.Contains([]string{"SENT", "UNKNOWN"}, answer.Header.Get("Waybill-State")) {
		l.t.Errorf("the call that was under way: %s", answer)
	}
	if sinks := l.sinks(); sinks["steady"].Parked != 1 || sinks["behind"].Waiting == 0 {
		l.t.Errorf("the sinks: %+v", sinks)
	}
	l.wantExecuted()
}

func jsonLines(text string) (values []any) {
	for line := range strings.Lines(text) {
		values = append(values, decode(line))
	}
	return values
}

// wantExecuted wants one more request at the backend for each of these GUIDs than the release made, and no other.
func (l *legacy) wantExecuted(guids ...string) {
	l.t.Helper()
	want := maps.Clone(l.arrivals)
	for _, guid := range guids {
		want[guid]++
	}
	if got := l.backend.counts(); !maps.Equal(got, want) {
		l.t.Errorf("the backend's requests by GUID:\ngot  %v\nwant %v", got, want)
	}
}

// finishWork lifts what held the release up, and expects each piece of its work to be done once.
func (l *legacy) finishWork() {
	l.backend.mend()
	l.scanner.Heal()
	l.order("/targets/held/resume", `{"reason":"morning"}`)
	l.order("/messages/"+l.left.scanFailed+"/release", `{"reason":"checked offline"}`)
	l.order("/ledger/settle", `{"reason":"the bank's journal","findings":[{"guid":"unknown","outcome":"done","status":200}]}`)
	l.do(unknownCall).Want(http.StatusOK)
	l.do(failedCall).Want(http.StatusOK)
	l.await(inquire("received"), "DONE")
	l.await(receipt(l.left.waitingRouted), "replyMessageId")
	l.await(receipt(l.left.pendingRouted), "replyMessageId")
	l.await(get(acme, partnerAPI+"?topicName=bookings"), `"messageType":"Booked"`)
	l.await(collect(l.left.pending), "<pending/>")
	l.await(collect(l.left.uncollected), "<unread/>")
	l.do(collect(l.left.scanFailed)).Want(http.StatusOK)
	l.do(collect(l.left.threat)).Want(http.StatusForbidden)

	l.wantExecuted("failed", "received", l.left.waitingRouted, l.left.pendingRouted)
	for guid, want := range map[string]string{"failed": form, "received": binary, l.left.waitingRouted: `{"amount":6}`, l.left.pendingRouted: `{"amount":7}`} {
		if got := l.backend.body(guid); got != want {
			l.t.Errorf("for %s the backend got %q, want %q", guid, got, want)
		}
	}
}

// checkSinks expects each sink to go on where the release left it: with every event, and none again.
func (l *legacy) checkSinks() {
	l.steady.answerWith(takeAll)
	l.behind.answerWith(takeAll)
	l.await(receipt(l.left.pending), "NO_THREATS_FOUND")
	if news := l.feed(l.cursor); !slices.ContainsFunc(news, func(e event) bool { return e.MessageID == l.left.pending }) {
		l.t.Errorf("after the release's last cursor come only %+v", news)
	}
	l.order("/outbox/retry", `{"sink":"steady","reason":"mended"}`)
	testenv.Eventually(l.t, "the parked event arrives", func() bool {
		return slices.ContainsFunc(l.steady.events(), func(e event) bool { return e.MessageID == l.left.parked })
	})
	l.awaitSinks("steady", "behind", "Transfer", "Later")
	byID := func(a, b event) int { return strings.Compare(a.IdempotenceID+a.Type, b.IdempotenceID+b.Type) }
	want := slices.SortedFunc(slices.Values(l.feed("")), byID)
	for name, r := range map[string]*receiver{"steady": l.steady, "behind": l.behind} {
		if got := slices.SortedFunc(slices.Values(r.events()), byID); !slices.Equal(got, want) {
			l.t.Errorf("the sink %s took\n%v\nof\n%v", name, got, want)
		}
	}
}
