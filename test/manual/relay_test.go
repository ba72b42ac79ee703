//go:build unix

package manual_test

import (
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	bankConfig   = `relay: {targets: {bank: {url: "http://` + bankAddress + `", timeout: 1m}}}`
	transactions = "/api/relay/v1/transactions/"
)

func transfer(caller *hubtest.Client, guid string) hubtest.Answer {
	return caller.Do(http.MethodPost, "/relay/bank/transfers", `{"account":"acme","amount":100}`, "Idempotency-Key", guid)
}

// bePatient keeps a busy machine from turning the page's calls UNKNOWN. A target
// needs a URL, so it gets a dead one, which the page's --target replaces.
func (r *reader) bePatient() {
	r.standIns["DEAD"] = "http://" + testenv.FreeAddress(r.t)
	r.enter("export WAYBILL_RELAY_TARGETS_BANK_TIMEOUT=1m WAYBILL_RELAY_TARGETS_BANK_URL=DEAD")
}

func followReadme(r *reader) {
	// The tests' binary is on PATH already, and is built from the same package.
	r.standIns["go build -o bin/ ./cmd/waybill"] = "true"
	r.bePatient()
	r.next()
	r.awaitHub()

	send := r.take()
	r.shows(r.run(send), "message.received", "<order/>")
	id := r.variable("ID")
	equal(r, "messages after sending again", strings.Count(r.run(send), "message.received"), 1)
	equal(r, "the id after sending again", r.variable("ID"), id)

	call := r.take()
	r.shows(r.run(call), "HTTP/1.1 503", "Waybill-Code: E902")
	bank := r.openBank()
	r.shows(r.run(call), "HTTP/1.1 200", "Waybill-Code: 0000")
	r.shows(r.run(call), "Idempotent-Replayed: true", string(bank.Answer("transfer-4711")))
	equal(r, "executions", bank.Total(), 1)
}

func followRelay(r *reader) {
	bank := r.openBank()
	r.bePatient()
	r.next()
	r.awaitHub()

	call := r.take()
	r.shows(r.run(call), "HTTP/1.1 200", "Waybill-State: DONE", "Waybill-Code: 0000")
	r.shows(r.run(call), "Idempotent-Replayed: true")

	async := r.take()
	r.shows(r.run(async), "HTTP/1.1 202", "Location: "+transactions+"transfer-4712")
	r.await(r.hub.With(r.variable("TOKEN")), transactions+"transfer-4712", `"state":"DONE"`)
	r.shows(r.next(), `{"guid":"transfer-4712","state":"DONE","code":"0000","attempts":1,`)
	r.shows(r.run(async), "HTTP/1.1 200", string(bank.Answer("transfer-4712")))
	equal(r, "the debits", samplebank.DefaultOpeningBalance-bank.Balance("acme"), 350)
}

func followRunbookOnTransactions(r *reader) {
	bank := r.openBank()
	r.serve(`relay: {targets: {bank: {url: "http://` + bankAddress + `", timeout: 10s, max_processing: 1ms}}}`)
	mobile := r.hub.App("mobile")
	executed, lost := samplebank.Behaviour{Drop: true}, samplebank.Behaviour{Refuse: http.StatusBadGateway}
	fates := map[string]samplebank.Behaviour{"transfer-4711": executed, "transfer-4712": lost, "transfer-4713": executed, "transfer-4714": lost}
	bank.SetBehave(func(guid string, _ int) samplebank.Behaviour { return fates[guid] })
	var resolveAfter time.Time
	for guid := range fates {
		transfer(mobile, guid).Want(http.StatusGatewayTimeout)
		resolveAfter = hubtest.JSON[struct{ ResolveAfter time.Time }](r.hub.Admin().Get("/api/admin/v1/transactions/" + guid)).ResolveAfter
	}
	bank.SetBehave(nil)

	r.shows(r.next(), "transfer-4711", "transfer-4714", "UNKNOWN", "Resolve after")
	r.inline("waybill ledger pause")
	transfer(mobile, "during-the-pause").Want(http.StatusServiceUnavailable)
	testenv.Eventually(r.t, "the bank can no longer act", func() bool { return time.Now().After(resolveAfter) })
	r.shows(r.inline("waybill ledger resolve"), "transfer-4711", "no lookup")

	r.next()
	equal(r, "the settled answer", transfer(mobile, "transfer-4711").Want(http.StatusOK).Body, r.file("answer.json"))
	r.shows(mobile.Get(transactions+"transfer-4712").Body, `"state":"FAILED"`)

	r.next()
	sheet, filledIn := r.file("findings.csv"), r.example("csv")
	columns, _, _ := strings.Cut(filledIn, "\n")
	r.shows(sheet, append(strings.Split(columns, ","), "transfer-4713", "transfer-4714")...)
	r.site.WriteFile("findings.csv", []byte(filledIn))
	r.shows(r.next(), "on-call", "ticket 815", "statement of 3 May")
	equal(r, "the settled answer", transfer(mobile, "transfer-4713").Want(http.StatusOK).Body, `{"entry":17}`)

	r.inline("waybill ledger resume")
	r.inline("waybill ledger cancel")
	transfer(mobile, "transfer-4714").Want(http.StatusGone)
	r.inline("waybill ledger reprocess transfer")
	r.inline("waybill ledger reprocess --target")
	for guid, want := range map[string]int{"transfer-4711": 1, "transfer-4712": 1, "transfer-4713": 1, "transfer-4714": 0, "during-the-pause": 1} {
		if want > 0 {
			r.await(mobile, transactions+guid, `"state":"DONE"`)
		}
		equal(r, "executions of "+guid, bank.Executions(guid), want)
	}
}
