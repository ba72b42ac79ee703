package reload_test

import (
	"net/http"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestGUIDFromChangesOnlyAtAnOperatorsWord(t *testing.T) {
	t.Parallel()
	bank, site := hubtest.StartBackend(t), hubtest.NewSite(t, hubtest.Embedded)
	const (
		yaml = `relay: {targets: {bank: {` + patient + `, url: %q, guid_from: "%s-{header.X-Ref}", %s}}}` + "\n%s"
		hook = "events: {webhooks: [{name: hook, url: 'http://127.0.0.1:9', secret: " + oldSecret + "}]}"
	)
	node := site.Configure(yaml, bank.URL, "old", "", "").Start()
	app, admin := node.App("mobile"), node.Admin()
	send := func(reference string) { must(pay(app, "bank", "", "{}", "X-Ref", reference)).Want(http.StatusOK) }
	refused := func() {
		t.Helper()
		site.Configure(yaml, bank.URL, "new", "", hook)
		line, _ := node.TryReload()
		wantText(t, line, "config reload refused", "relay.targets.bank.guid_from", "confirm_guid_change")
	}
	send("1")

	refused()
	send("1")
	if bank.Attempts("old-1") != 1 || bank.Attempts("new-1") != 0 {
		t.Error("a resend was executed again")
	}
	// Leaving the target out for a while is no way round.
	site.Configure("")
	node.Reload()
	refused()
	if sinks := sinksOf(admin); len(sinks) > 0 {
		t.Errorf("a refused reload has registered %v", sinks)
	}

	// A confirmation that is refused for another mistake is not recorded, so the old rule needs none.
	const confirmed = `confirm_guid_change: {was: "old-{header.X-Ref}", reason: no caller resends}`
	site.Configure(yaml, bank.URL, "new", confirmed, "base_path: /hub")
	if line, applied := node.TryReload(); applied {
		t.Fatal(line)
	}
	site.Configure(yaml, bank.URL, "old", "", "")
	node.Reload()

	site.Configure(yaml, bank.URL, "new", confirmed, "")
	node.Reload()
	if send("2"); bank.Attempts("new-2") != 1 {
		t.Error("the confirmed rule is not in force")
	}
	wantText(t, admin.Get("/api/admin/v1/audit").Want(http.StatusOK).Body, "no caller resends")
}
