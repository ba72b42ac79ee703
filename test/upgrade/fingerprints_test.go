package upgrade

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
)

func TestWhatAReleaseFingerprintedIsKnownAgain(t *testing.T) {
	type request struct{ contentType, body string }
	const form = "application/x-www-form-urlencoded"
	requests := map[string]request{
		"json": {"application/json", `{ "at":"noon", "card": {"cvc":"737"}, "amount":100 }`},
		"curl": {form, `{"amount":100,"at":"noon","card":{"cvc":"737"}}`},
		"xml":  {"text/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><r><at>noon</at> <card><cvc>737</cvc></card><amount>100</amount>\xfc</r>"},
		"form": {form, "at=noon&card[cvc]=737&amount=100"},
	}
	targets := map[string]string{
		"kept": "keep_request: true", "dropped": "keep_request: false",
		"kept-ignoring": "keep_request: true, ignore_fields: [at]", "dropped-ignoring": "keep_request: false, ignore_fields: [at]",
	}
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		backend := hubtest.StartBackend(t)
		// Each start is a new process, which remembers no answer.
		run := func(site *hubtest.Site, more string, check func(guid string, send func(old, changed string) hubtest.Answer)) {
			settings := "relay:\n  targets:\n"
			for name, keys := range targets {
				settings += fmt.Sprintf("    %s: {url: '%s', timeout: 90s, %s, %s}\n", name, backend.URL, keys, more)
			}
			site.Configure("%s", settings)
			node := site.Start()
			defer node.Stop()
			app := node.App("mobile")
			for target := range targets {
				for name, r := range requests {
					guid := target + "-" + name
					check(guid, func(old, changed string) hubtest.Answer {
						return app.Do(http.MethodPost, "/relay/"+target+"/pay?a=1", strings.Replace(r.body, old, changed, 1), wire.HeaderGUID, guid, "Content-Type", r.contentType)
					})
				}
			}
		}
		run(site.As(release), "", func(_ string, send func(_, _ string) hubtest.Answer) { send("", "").Want(http.StatusOK) })

		for _, more := range []string{"", "never_store: [card.cvc]"} {
			run(site, more, func(guid string, send func(_, _ string) hubtest.Answer) {
				resends := []hubtest.Answer{send("", "")}
				// A release read no fields in forms, so only a kept one can be compared without them.
				if strings.Contains(guid, "ignoring") && guid != "dropped-ignoring-form" {
					resends = append(resends, send("noon", "dusk"))
				}
				for _, got := range resends {
					if got.Header.Get(wire.HeaderReplayed) != "true" || backend.Attempts(guid) != 1 {
						t.Errorf("with {%s}, a resend of %s got %s", more, guid, got)
					}
				}
				if got := send("100", "900"); wire.Code(got.Header.Get(wire.HeaderCode)) != wire.CodeConflict {
					t.Errorf("with {%s}, another amount under %s got %s", more, guid, got)
				}
			})
		}
	}, hubtest.Embedded)
}
