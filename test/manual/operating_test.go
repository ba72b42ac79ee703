//go:build unix

package manual_test

import (
	"net/http"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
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
