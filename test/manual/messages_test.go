//go:build unix

package manual_test

import (
	"net/http"
	"path/filepath"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	partnerMessages  = "/api/partner/v4/messages"
	internalMessages = "/api/internal/v3/messages"
	feed             = "/api/internal/v3/events"
	overview         = "/api/admin/v1/overview"
)

// await asks until the answer has the phrase.
func (r *reader) await(client *hubtest.Client, path, phrase string) {
	r.t.Helper()
	testenv.Eventually(r.t, path+" shows "+phrase, func() bool { return strings.Contains(client.Get(path).Body, phrase) })
}

func followExchange(r *reader) {
	r.serve("")
	r.next()
	partner, app := r.hub.With(r.variable("PARTNER")), r.hub.With(r.variable("APP"))
	partner.BpID = "acme"

	sent := r.next()
	order := r.variable("ORDER")
	r.shows(sent, order)
	r.shows(r.next(), `"messageId":"`+order, `"fileName":"order.xml"`, `"scanStatus":"NOT_SCANNED"`, `"collected":false`)

	r.shows(r.next(), `"type":"message.received"`, order)
	equal(r, "the download", r.file("received.xml"), r.file("order.xml"))
	r.await(partner, partnerMessages+"/"+order+"/status", `"collected":true`)

	r.next()
	invoice := r.variable("INVOICE")
	equal(r, "the list", strings.TrimSpace(r.next()), strings.TrimSpace(r.example("json")))
	equal(r, "the download", r.file("collected.xml"), r.file("invoice.xml"))

	// The block's curl confirms the invoice, which leaves this one to its poll.
	another := hubtest.NewID()
	app.Publish("acme", another, "<another/>").Want(http.StatusCreated)
	equal(r, "the poll names the confirmed invoice", strings.Contains(r.next(), invoice), false)
	equal(r, "the saved message", r.file("incoming/"+another+".xml"), "<another/>")
	r.shows(partner.Get(partnerMessages+"?acked=false").Body, `"messages":[]`)

	r.next()
	equal(r, "the resumed download", r.file("broken.xml"), r.file("order.xml"))

	events := app.Get(feed).Body
	for kind, want := range map[string]int{"message.received": 1, "message.sent": 2, "message.acknowledged": 2} {
		equal(r, "events of the type "+kind, strings.Count(events, `"type":"`+kind+`"`), want)
	}
}

func followEvents(r *reader) {
	r.serve("")
	first, second := hubtest.NewID(), hubtest.NewID()
	for _, id := range []string{first, second} {
		r.hub.Partner("acme").Upload(id, "<order/>").Want(http.StatusCreated)
	}
	printed := r.next()
	equal(r, "readings of the first event", strings.Count(printed, `"messageId":"`+first), 1)
	equal(r, "readings of the second event", strings.Count(printed, `"messageId":"`+second), 2)
	r.shows(r.hub.With(r.variable("TOKEN")).Get(feed+"?after=3").Want(http.StatusNotFound).Body, "unknown_cursor")
}

func followScanning(r *reader) {
	const scanned = 256 << 10
	r.standIns[clamdAddress] = testenv.StartClamd(r.t, testenv.ClamdOptions{MaxFileSize: scanned}).Address
	r.serve(r.example("yaml"))
	id, large := hubtest.NewID(), strings.Repeat("x", 2*scanned)
	partner, app := r.hub.Partner("acme"), r.hub.App("erp")
	partner.Upload(id, large).Want(http.StatusCreated)
	r.await(partner, partnerMessages+"/"+id+"/status", "SCAN_FAILED")
	r.enter("export WAYBILL_TOKEN=" + r.hub.Admin().Token + " ID=" + id)

	r.shows(r.next(), id, "SCAN_FAILED", "Heuristics.Limits.Exceeded")
	app.Get(internalMessages + "/" + id).Want(http.StatusForbidden)

	r.shows(r.next(), "NOT_SCANNED")
	equal(r, "the download", app.Get(internalMessages+"/"+id).Want(http.StatusOK).Body, large)
	r.shows(r.inline("waybill audit"), "raised MaxFileSize", "checked offline")
}

func followRoutes(r *reader) {
	r.standIns[clamdAddress] = testenv.SharedClamd(r.t).Address
	r.standIns["path: /transfers"] = "path: /transfers" // it is the bank's, and no file
	bank := r.openBank()
	r.serve(r.example("yaml"))

	upload := r.take()
	r.run(upload)
	id := r.variable("ID")
	r.await(r.hub.Partner("acme"), partnerMessages+"/"+id+"/status", "replyMessageId")
	r.shows(r.run(upload), `"messageType":"TransferResult"`, `"inReplyTo":"`+id)

	r.shows(r.next(), `"scanStatus":"NO_THREATS_FOUND"`, `"route":{"state":"DONE","code":"0000","replyMessageId":"`)
	replies, err := filepath.Glob(filepath.Join(r.site.Dir, "replies", "*"))
	must(r.t, err)
	equal(r, "saved replies", len(replies), 1)
	equal(r, "the reply", r.file("replies/"+filepath.Base(replies[0])), string(bank.Answer(id)))
	equal(r, "executions", bank.Total(), 1)
}
