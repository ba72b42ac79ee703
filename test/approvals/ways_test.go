package approvals_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const maxScanned = 4096

// way asks for an action on a subject, and returns the approval's id.
type way func(h *hub, subject string) string

func byCommand(line string) way {
	return func(h *hub, subject string) string {
		return h.askByCommand(strings.Fields(strings.ReplaceAll(line, "{}", subject))...)
	}
}

func byJob(action, row, more string) way {
	return func(h *hub, subject string) string {
		return h.askByAPI("/jobs", `{"id":%q,"action":%q,"rows":[%s],"reason":"ticket 815"%s}`, hubtest.NewID(), action, strings.ReplaceAll(row, "{}", subject), more)
	}
}

func byForm(path string, fields ...string) way {
	return func(h *hub, subject string) string {
		return h.askByForm(strings.ReplaceAll(path, "{}", subject), fields...)
	}
}

func byFile(h *hub, guid string) string {
	return h.askByCommand("ledger", "settle", "--file", h.site.WriteFile("findings.csv", []byte("guid,outcome,status\n"+guid+",done,200\n")))
}

func (h *hub) pastResolveAfter() string { return h.lostAt("cards") }

// reversible is at a backend that confirms no reversal, and that is paused so that none is repeated.
func (h *hub) reversible() string {
	guid := h.lostAt("atm")
	h.asker().Do("POST", api+"/targets/atm/pause", "").Want(http.StatusOK)
	return guid
}

func (h *hub) lostAt(target string) string {
	guid := h.newTransaction(target, "lost", "UNKNOWN")
	due := h.transaction(guid).ResolveAfter
	testenv.Eventually(h, "the backend can no longer execute it", func() bool { return time.Now().After(due) })
	return guid
}

func (h *hub) paused() string {
	h.asker().Do("POST", api+"/targets/cards/pause", "").Want(http.StatusOK)
	return "cards"
}

// account returns the name of a partner, which it adds if need be.
func (h *hub) account() string {
	if h.first.Operate("partners", "show", "globex").ExitCode != 0 {
		h.ends(h.asSecond("approvals", "approve", h.askByCommand("partners", "add", "globex")), 0)
	}
	return "globex"
}

func (h *hub) disabled() string {
	h.ends(h.first.Operate("partners", "disable", h.account()), 0)
	return "globex"
}

func (h *hub) failedScan() string {
	id := h.upload("Order", strings.Repeat("x", 2*maxScanned))
	testenv.Eventually(h, "the scan has failed", func() bool {
		return hubtest.JSON[admin.ItemDetail](h.asker().Get(api+"/messages/"+id)).Inbound.ScanStatus == "SCAN_FAILED"
	})
	return id
}

// spanOfOneMessage returns the time at which the span begins.
func (h *hub) spanOfOneMessage() string {
	from := time.Now().UTC().Format(time.RFC3339Nano)
	h.failedScan()
	return from
}

// heldUp returns the cursor of a new event that holds the sink up.
func (h *hub) heldUp() (cursor string) {
	id := h.upload("Fatal", marker)
	testenv.Eventually(h, "the sink is held up", func() bool {
		if held := hubtest.JSON[admin.OutboxStatus](h.asker().Get(api + "/outbox")).Sinks[0].HeldBy; held != nil && string(held.MessageID) == id {
			cursor = held.Cursor.String()
		}
		return cursor != ""
	})
	return cursor
}

// The hub encrypts, so every plan and result is also sealed and opened.
// The commands call each action's own endpoint, so they stand for that way too.
func TestEveryWayInWaits(t *testing.T) {
	const attempt, message, event = `{"subject":"{}","attempt":1}`, `{"subject":"{}"}`, `{"subject":"orders","cursor":"{}"}`
	onMessage := func(action string) []way {
		return []way{byCommand("messages " + action + " {}"), byJob(action, message, ""), byForm("/do/" + action + "?subject={}"), byForm("/bulk/" + action + "?pick={}")}
	}
	onParked := func(verb string) []way {
		return []way{
			byCommand("outbox " + verb + " orders --cursor {}"), byCommand("outbox " + verb + " orders"), byJob(verb+"-event", event, ""),
			byForm("/do/" + verb + "-event?subject=orders&cursor={}"), byForm("/bulk/" + verb + "-event?pick={}:orders"),
		}
	}
	actions := []struct {
		audit audit.Action
		// subject gives the action work. Where that lasts, once is true, and all ways get the same.
		subject func(*hub) string
		once    bool
		ways    []way
	}{
		{audit.LedgerSettle, (*hub).unknown, false, []way{
			byCommand("ledger settle {} --done --status 200"), byFile, byJob("settle-done", attempt, `,"answer":{"status":200}`),
			byForm("/do/settle-done?subject={}&attempt=1", "status", "200"), byForm("/bulk/settle-done?scope=all&target=bank", "status", "200"),
		}},
		{audit.LedgerReprocess, (*hub).failed, false, []way{
			byCommand("ledger reprocess {}"), byCommand("ledger reprocess"), byJob("reprocess", attempt, ""),
			byForm("/do/reprocess?subject={}"), byForm("/bulk/reprocess?scope=all"),
		}},
		{audit.LedgerCancel, (*hub).failed, false, []way{
			byCommand("ledger cancel {}"), byJob("cancel", attempt, ""), byForm("/do/cancel?subject={}"), byForm("/bulk/cancel?scope=all"),
		}},
		{audit.LedgerResolve, (*hub).pastResolveAfter, true, []way{
			byCommand("ledger resolve {}"), byCommand("ledger resolve --target cards"), byJob("resolve", attempt, ""),
			byForm("/do/resolve?subject={}"), byForm("/bulk/resolve?scope=all"),
		}},
		{audit.LedgerSettle, (*hub).pastResolveAfter, false, []way{byJob("settle-failed", attempt, "")}},
		{audit.LedgerReverse, (*hub).reversible, true, []way{
			byCommand("ledger reverse {}"), byJob("reverse", attempt, ""), byForm("/do/reverse?subject={}"), byForm("/bulk/reverse?scope=all&target=atm"),
		}},
		{audit.LedgerPurge, func(*hub) string { return "" }, true, []way{byCommand("ledger purge")}},
		{audit.TargetResume, (*hub).paused, false, []way{byCommand("ledger resume {}"), byForm("/do/resume?subject={}")}},
		{audit.MessageRescan, (*hub).failedScan, true, onMessage("rescan")},
		{audit.MessageRescan, (*hub).spanOfOneMessage, true, []way{byCommand("messages rescan --from {}")}},
		{audit.MessageErase, (*hub).failedScan, false, onMessage("erase")},
		{audit.MessageSeen, (*hub).failedScan, true, onMessage("seen")},
		{audit.MessageRelease, (*hub).failedScan, false, onMessage("release")},
		{audit.OutboxDrop, (*hub).parked, false, onParked("drop")},
		{audit.OutboxRetry, (*hub).parked, true, onParked("retry")},
		{audit.AccountAdd, func(*hub) string { return hubtest.NewID() }, false, []way{
			byCommand("apps add {}"), func(h *hub, name string) string { return h.askByForm("/account/add?kind=partner", "name", name) },
		}},
		{audit.AccountSet, (*hub).account, true, []way{byCommand("partners set {} --types Order"), byForm("/account/set?kind=partner&name={}", "types", "Invoice")}},
		{audit.AccountEnable, (*hub).disabled, false, []way{byCommand("partners enable {}")}},
		{audit.CredentialAdd, (*hub).account, true, []way{byCommand("credentials add --partner {} --issuer waybill:local --subject gateway")}},
		{audit.EncryptionRotate, func(*hub) string { return "" }, true, []way{byCommand("encryption rotate")}},
		{audit.OutboxPark, (*hub).heldUp, false, []way{byCommand("outbox park orders"), byJob("park", event, ""), byForm("/do/park?subject=orders&cursor={}")}},
	}
	scanner := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: maxScanned})
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := startHub(t, site, startReceiver(t)+fmt.Sprintf("scan: {clamd: {address: %q}}\nencryption: {key_files: [%q]}", scanner.Address, site.NewKeyFile("data.key")))
		for _, action := range actions {
			h.run(string(action.audit), func(h *hub) {
				var subject string
				for i, ask := range action.ways {
					if i == 0 || !action.once {
						subject = action.subject(h)
					}
					h.waitsAndRuns(i, action.audit, func() string { return ask(h, subject) })
				}
			})
		}
	})
}

// waitsAndRuns goes by the audit trail, on which each action commits its entry.
func (h *hub) waitsAndRuns(way int, action audit.Action, ask func() string) {
	var before int64
	if trail := h.trail(0); len(trail) > 0 {
		before = trail[0].Seq
	}
	id := ask()
	if trail := h.trail(before); len(trail) != 1 || trail[0].Action != audit.ApprovalAsk || trail[0].Subject != id || trail[0].Actor != hubtest.Operator {
		h.Fatalf("way %d: the approval is %q, and before it the trail has %+v", way, id, trail)
	}
	answer := h.second().Do("POST", api+"/approvals/"+id+"/approve", "").Want(http.StatusOK)
	testenv.Eventually(h, "it has ended", func() bool { return h.approval(id).State == admin.ApprovalEnded })
	var got []string
	for _, entry := range h.trail(before) {
		got = append(got, fmt.Sprint(entry.Action, " ", entry.Actor, " ", entry.Reason))
	}
	want := []string{fmt.Sprintf("%s on-call ticket 815 [approved by second, approval %s]", action, id), "approval.approve second ", "approval.ask on-call ticket 815"}
	if !slices.Equal(got, want) {
		h.Errorf("way %d: the trail has %q after %s", way, got, answer)
	}
}
