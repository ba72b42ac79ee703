package reload_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestARefusedConfigChangesNothingAndQuotesNoSecret(t *testing.T) {
	t.Parallel()
	bank, other, site := hubtest.StartBackend(t), hubtest.StartBackend(t), hubtest.NewSite(t, hubtest.Embedded)
	node := site.Configure("relay: {targets: {bank: {%s, url: %q}}}", patient, bank.URL).Start()
	app, admin := node.App("mobile"), node.Admin()
	// Each has a moved target, a new route and a new sink beside its mistake.
	const yaml = `relay: {targets: {bank: {url: %q, headers: {X-Key: hush-1}, %s}}}
routes: [{message_type: Transfer, partners: [acme], target: bank}]
events: {webhooks: [{url: "http://127.0.0.1:9/hush-2", secret: %s}]}
%s`
	cases := []struct{ inTarget, secret, more, want string }{
		{"", oldSecret, "log: [", "waybill.yaml:4"},
		{"timeoot: 1s", oldSecret, "", "waybill.yaml:1: relay.targets.bank.timeoot"},
		{"", "hush-3", "", "events.webhooks[0].secret"},
		{"", `"${file:absent}"`, "", "events.webhooks[0].secret"},
		{"", `"${SET_AFTER_THE_START}"`, "", "SET_AFTER_THE_START"},
		{"", oldSecret, "base_path: /hub\nadmin_listen: 127.0.0.1:0", "only a restart can change admin_listen, base_path"},
		{"", oldSecret, "database: {url: 'postgres://hub:hush-4@127.0.0.1:9/hub'}", "only a restart can change database.url"},
	}
	for _, c := range cases {
		site.Configure(yaml, other.URL, c.inTarget, c.secret, c.more)
		line, applied := node.TryReload()
		if applied || !strings.Contains(line, c.want) {
			t.Errorf("want a refusal with %q, got %s", c.want, line)
		}
		guid := hubtest.NewID()
		if must(pay(app, "bank", guid, "{}")).Want(http.StatusOK); bank.Attempts(guid) != 1 {
			t.Errorf("the target has moved, though the node logged %s", line)
		}
	}
	if sinks := sinksOf(admin); len(sinks) > 0 {
		t.Errorf("sinks were registered: %v", sinks)
	}
	wantText(t, admin.Get("/metrics").Body, "waybill_config_last_reload_successful 0",
		fmt.Sprintf(`waybill_config_reloads_total{result="refused"} %d`, len(cases)), `waybill_config_reloads_total{result="applied"} 0`)

	site.Configure(yaml, other.URL, "", oldSecret, "")
	wantText(t, node.Reload(), `added="route Transfer, sink webhook-`)
	wantText(t, admin.Get("/metrics").Body, "waybill_config_last_reload_successful 1")
	if log := node.Log(); strings.Contains(log, "hush") || strings.Contains(log, oldSecret) {
		t.Errorf("the log has a secret:\n%s", log)
	}
}
