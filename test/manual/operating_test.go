//go:build unix

package manual_test

import (
	"net/http"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func followAuthentication(r *reader) {
	r.serve(bankConfig)
	r.openBank()
	tokens := strings.Fields(r.next())
	equal(r, "printed tokens", len(tokens), 3)
	partner, app, operator := r.hub.With(tokens[0]), r.hub.With(tokens[1]), r.hub.With(tokens[2])
	partner.BpID = "acme"
	partner.Get(partnerMessages).Want(http.StatusOK)
	partner.Get(overview).Want(http.StatusForbidden)
	transfer(app, "transfer-4711").Want(http.StatusOK)
	app.Get(feed).Want(http.StatusForbidden)
	operator.Get(overview).Want(http.StatusOK)

	r.next()
	r.await(partner, partnerMessages, `"code":"unauthenticated"`)
	transfer(app, "transfer-4711").Want(http.StatusOK)
}

func followBackup(r *reader) {
	bank := r.openBank()
	r.serve(bankConfig)
	r.standIns["/backups/"], r.standIns["TARGET"] = "backups/", "bank"
	before, after := hubtest.NewID(), hubtest.NewID()
	partner, app := r.hub.Partner("acme"), r.hub.App("erp")
	partner.Upload(before, "<before/>").Want(http.StatusCreated)
	answer := transfer(app, "before").Want(http.StatusOK).Body

	r.next()
	r.shows(r.file("backups/monday/SHA256SUMS"), "waybill.db", "payloads/", "token.key", "backup.json")
	partner.Upload(after, "<after/>").Want(http.StatusCreated)

	equal(r, "the old hub's exit code", r.hub.Stop(), 0)
	r.enter("mv waybill-data aside")
	r.shows(r.next(), "bank")
	r.hub.Start()
	equal(r, "the restored message", app.Get(internalMessages+"/"+before).Want(http.StatusOK).Body, "<before/>")
	app.Get(internalMessages + "/" + after).Want(http.StatusNotFound)
	equal(r, "the replay", transfer(app, "before").Want(http.StatusOK).Body, answer)
	r.shows(transfer(app, "new").Want(http.StatusServiceUnavailable).Body, "E905")

	r.enter("export WAYBILL_TOKEN=" + r.hub.Admin().Token)
	r.inline("waybill ledger resume")
	transfer(app, "new").Want(http.StatusOK)
	equal(r, "executions", bank.Total(), 2)
}

func followConsole(r *reader) {
	r.serve("")
	r.hub.With(strings.TrimSpace(r.next())).Get(overview).Want(http.StatusOK)
}

func followMonitoring(r *reader) {
	r.openBank()
	r.site.Configure("%s", r.localise(bankConfig))
	r.shows(r.next(), "ok", "bank", "warning", "lookup")
}

func followRunbook(r *reader) {
	followRunbookOnTransactions(r)
	followRunbookOnADeadScanner(r)
}

// followRunbookOnADeadScanner goes on with the hub, the bank and the operator's shell that the page has so far.
func followRunbookOnADeadScanner(r *reader) {
	clamd := testenv.StartClamd(r.t, testenv.ClamdOptions{})
	r.standIns[clamdAddress] = clamd.Address
	restartWith := func(maxWait string) {
		r.site.Configure("%s", r.localise(bankConfig+`
routes: [{message_type: Transfer, partners: [acme], target: bank}]
scan: {clamd: {address: "`+clamdAddress+`"}, max_wait: `+maxWait+`}`))
		equal(r, "the hub's exit code", r.hub.Stop(), 0)
		r.hub.Start()
	}
	partner, app, operator := r.hub.Partner("acme"), r.hub.App("erp"), r.hub.Admin()
	receipt := func(id string) string { return partnerMessages + "/" + id + "/status" }
	// logs holds the page's quotation and the hub's line to each other.
	logs := func(line string, count int) {
		r.shows(r.page.prose, "`"+line+"`")
		r.hub.AwaitLog(r.t, count, line)
	}

	// One message outlasts scan.max_wait during the outage, and one does not.
	failed, pending := hubtest.NewID(), hubtest.NewID()
	restartWith("1ms")
	clamd.Stop()
	partner.Upload(failed, "<transfer/>", "message-type", "Transfer").Want(http.StatusCreated)
	r.await(partner, receipt(failed), "SCAN_FAILED")
	logs("no message can be scanned, so all wait", 1)
	restartWith("1h")
	partner.Upload(pending, "<order/>").Want(http.StatusCreated)
	logs("no message can be scanned, so all wait", 2)

	for _, id := range []string{failed, pending} {
		r.shows(app.Get(internalMessages+"/"+id).Want(http.StatusForbidden).Body, `"code":"blocked"`)
	}
	r.shows(app.Get(feed).Body, failed, "SCAN_FAILED")
	r.shows(operator.Get(overview).Body, `"fault":"clamd at `+clamd.Address)
	r.await(r.hub.With(""), "/metrics", `waybill_messages_held{status="SCAN_PENDING"} 1`)
	r.hub.With("").Get("/readyz").Want(http.StatusOK)

	// A failed check would end the shell, which stops at the first error.
	const doctor = "waybill doctor --config waybill.yaml"
	r.standIns[doctor] = doctor + ` || echo "exit code $?"`
	r.shows(r.next(), "failed   scan.clamd", "exit code 1", pending, failed, "no verdict within 1ms: clamd at")

	clamd.Start()
	logs("scans succeed again", 1)
	r.await(partner, receipt(pending), "NO_THREATS_FOUND")
	partner.Upload(failed, "<transfer/>", "message-type", "Transfer").Want(http.StatusCreated)
	r.shows(partner.Get(receipt(failed)).Body, "SCAN_FAILED")

	r.enter("ID=" + failed)
	r.shows(r.next(), "NO_THREATS_FOUND")
	r.await(partner, receipt(failed), "replyMessageId")
}
