package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	jsonType = "application/json"
	xmlType  = "application/xml"

	formType = "multipart/form-data; boundary=b1"
	form     = "--b1\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\nContent-Type: text/csv\r\n\r\na,b\r\n--b1--\r\n"
	binary   = "\x00\xff\xfe\r\n\x80 no text"
	latin1   = "<order>Z\xfcrich</order>"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // a buffer takes everything
	_ = writer.Close()
	return packed.String()
}

// fill stores some of everything, and ends with a call under way.
func (h *hub) fill() {
	h.fillInbound()
	h.behind.answerWith(func(event) int { return http.StatusServiceUnavailable })
	h.fillOutbound()
	h.fillByCommands()
	h.fillLedger()
	h.fillUnfinished()
	h.fillControls()
	h.awaitSinks("steady", "Transfer", "Later")
	h.watchLists()
}

// store sends a request, and keeps its repeat as a view.
func (h *hub) store(r request, status int) {
	h.t.Helper()
	h.do(r).Want(status)
	h.watch(r)
}

// upload returns the id of a new message of acme's once it has the scan status.
func (h *hub) upload(status, messageType, mediaType, body string, headers ...string) string {
	h.t.Helper()
	id := hubtest.NewID()
	h.store(request{acme, http.MethodPut, partnerAPI + "/" + id, body,
		append([]string{"message-type", messageType, "Content-Type", mediaType}, headers...)}, http.StatusCreated)
	h.await(receipt(id), status)
	return id
}

func story(id string) request { return get(operator, adminAPI+"/messages/"+id) }

func (h *hub) fillInbound() {
	const clean = "NO_THREATS_FOUND"
	unscannable := strings.Repeat("0123456789abcdef", scanLimit/16+1)
	released, v3 := h.upload("SCAN_FAILED", "Order", "text/plain", unscannable), hubtest.NewID()
	h.order("/messages/"+released+"/release", `{"reason":"checked offline"}`)
	h.store(request{acme, http.MethodPut, "/api/partner/v3/messages/" + v3, "<order/>", []string{"message-type", "Order", "Content-Type", xmlType}}, http.StatusCreated)
	h.await(receipt(v3), clean)
	routed := h.upload(clean, "Transfer", jsonType, `{"amount":1}`)
	h.await(receipt(routed), "replyMessageId")
	h.left.threat = h.upload("THREATS_FOUND", "Transfer", "text/plain", testenv.MalwareMarker)
	h.left.scanFailed = h.upload("SCAN_FAILED", "Order", "text/plain", unscannable)
	for _, id := range []string{
		released, v3, routed, h.left.threat, h.left.scanFailed,
		h.upload(clean, "Bestellung ü", xmlType, "<order/>", "partner-topic", "Zürich", "partner-external-reference", "a,b;'c'",
			"traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"),
		h.upload(clean, "Order", "application/octet-stream", binary),
		h.upload(clean, "Order", "text/xml; charset=ISO-8859-1", latin1),
		h.upload(clean, "Order", formType, form),
		h.upload(clean, "Order", "text/csv", gzipped("a,b\n"), "Content-Encoding", "gzip"),
	} {
		h.watch(collect(id), receipt(id), story(id))
	}
	h.watch(
		request{acme, http.MethodPut, partnerAPI + "/" + v3, "<other/>", []string{"message-type", "Order", "Content-Type", xmlType}},
		request{globex, http.MethodPut, partnerAPI + "/" + v3, "<order/>", []string{"message-type", "Order", "Content-Type", xmlType}})

	h.left.uncollected = h.upload(clean, "Order", xmlType, "<unread/>")
	h.watch(receipt(h.left.uncollected))
	h.awaitSinks("steady", "behind")
}

func (h *hub) publish(id string, to holder, query, mediaType, body string, headers ...string) string {
	h.t.Helper()
	h.store(request{erp, http.MethodPut, internalAPI + "/messages/" + id + "?" + query, body,
		append([]string{"bp-id", to[1], "message-type", "Invoice", "Content-Type", mediaType}, headers...)}, http.StatusCreated)
	h.watch(story(id))
	return id
}

func (h *hub) fillOutbound() {
	parked := hubtest.NewID()
	h.left.parked = parked
	h.steady.answerWith(func(e event) int {
		if e.MessageID == parked {
			return http.StatusUnprocessableEntity
		}
		return http.StatusNoContent
	})
	metadata := base64.StdEncoding.EncodeToString([]byte(`{"order":"4711","city":"Zürich"}`))
	ids := []string{
		h.publish(hubtest.NewID(), acme, "topicName=invoices&groupId=g1", xmlType, "<invoice/>",
			"mes-metadata", metadata, "partner-topic", "north", "partner-external-reference", "r1"),
		h.publish(parked, acme, "topicName=invoices", "application/pdf", binary),
		h.publish(strings.ToUpper(hubtest.NewID()), acme, "topicName=notes", "text/plain; charset=utf-8", strings.Repeat("large ", 300_000)),
		h.publish(hubtest.NewID(), acme, "topicName=notes", formType, form),
	}
	h.store(request{as: acme, method: http.MethodPut, path: partnerAPI + "/" + ids[0] + "/ack"}, http.StatusNoContent)
	for _, id := range ids {
		h.watch(get(acme, partnerAPI+"/"+id), get(acme, partnerAPI+"/"+id+"/next"), get(acme, partnerAPI+"?lastMessageId="+id), get(globex, partnerAPI+"/"+id))
	}
	h.publish(hubtest.NewID(), globex, "topicName=invoices", xmlType, "<never-fetched/>")
}

func (h *hub) fillByCommands() {
	site := h.node.Site
	site.WriteFile("order.xml", []byte("<order>by command</order>"))
	site.WriteFile("payments.csv", []byte("a;b\r\n"))
	site.WriteFile("packed.gz", []byte(gzipped("a,b\n")))
	h.left.commands = []command{
		{acme, "send order.xml payments.csv packed.gz --type Order --reference nov --wait 30s"},
		{acme, "send payments.csv --type Transfer --content-type text/csv;charset=windows-1252 --wait 30s"},
		{erp, "publish order.xml payments.csv --partner acme --type Invoice --topic invoices --group g2 --metadata a=b"},
	}
	for _, c := range h.left.commands {
		h.left.outputs = append(h.left.outputs, succeeded(h.t, h.run(site, command{c.as, c.line + " --json"})))
	}
}

func call(guid, path, mediaType, body string, headers ...string) request {
	return request{mobile, http.MethodPost, "/relay/" + path, body, append([]string{"Idempotency-Key", guid, "Content-Type", mediaType}, headers...)}
}

func transaction(guid string) request {
	return get(operator, adminAPI+"/transactions/"+guid+"?body=true")
}

// fillLedger stores DONE transactions, with every way to get there and every input of a fingerprint.
func (h *hub) fillLedger() {
	done := func(guid string, status int, first request, resends ...request) {
		h.t.Helper()
		h.store(first, status)
		for _, resend := range resends {
			h.store(resend, status)
		}
		h.watch(inquire(guid), transaction(guid))
	}
	for guid, c := range map[string]struct {
		status                int
		path, mediaType, body string
	}{
		"plain":       {200, "bank/book?b=2&a=%C3%BC", jsonType, `{"amount":1}`},
		"escaped":     {200, "bank/a%2Fb/%C3%BC/book", jsonType, `{"amount":1}`},
		"declined":    {402, "bank/decline", jsonType, `{"amount":2}`},
		"error":       {500, "bank/error", jsonType, `{"amount":3}`},
		"empty":       {204, "bank/empty", jsonType, ""},
		"binary":      {200, "bank/echo", "application/octet-stream", binary},
		"latin1":      {200, "bank/echo", "text/xml; charset=ISO-8859-1", latin1},
		"form":        {200, "bank/echo", formType, form},
		"broken-form": {200, "bank/book", formType, "--b1\r\nno end"},
		"encoded":     {200, "bank/book", "application/x-www-form-urlencoded", "b=2&a=1"},
		"too-large":   {200, "bank/echo", "text/plain", strings.Repeat("large ", 20_000)},
		"lax-form":    {200, "lax/book", formType, form},
		"lax-broken":  {200, "lax/book", jsonType, `{"sentAt":1,`},
		"lax-latin1":  {200, "lax/book", "text/xml; charset=ISO-8859-1", "<o><sentAt>1</sentAt><to>Z\xfcrich</to></o>"},
		"lax-utf8":    {200, "lax/book", "text/xml; charset=ISO-8859-1", "<o><sentAt>1</sentAt><to>Zürich</to></o>"},
	} {
		done(guid, c.status, call(guid, c.path, c.mediaType, c.body))
	}
	done("packed", 200, call("packed", "lax/book", jsonType, gzipped(`{"sentAt":1}`), "Content-Encoding", "gzip"))
	done("Quoted'1", 200, call(`"Quoted'1"`, "bank/book", jsonType, "{}"), call("Quoted'1", "bank/book", "text/plain", "{}"))
	for guid, c := range map[string]struct{ mediaType, body string }{
		"in-json":     {jsonType, `{"header":{"guid":%q, "sentAt":%d},"amount":1.50}`},
		"in-json-bom": {jsonType, "\uFEFF" + `{"header":{"guid":%q,"sentAt":[%d]},"to":"\u00fc"}`},
		"in-xml":      {xmlType, `<b:o xmlns:b="urn:b"><b:header><guid>%s</guid><sentAt>%d</sentAt></b:header><!-- c --></b:o>`},
		"in-latin1":   {"text/xml", `<?xml version="1.0" encoding="ISO-8859-1"?><o><header><guid>%s</guid><sentAt>%d</sentAt></header>` + latin1 + `</o>`},
	} {
		done(guid, 200, call("", "fields/book", c.mediaType, fmt.Sprintf(c.body, guid, 1)), call("", "fields/book", c.mediaType, fmt.Sprintf(c.body, guid, 22)))
	}
	other := call("plain", "bank/book?b=2&a=%C3%BC", jsonType, `{"amount":1}`)
	other.as = erp
	h.store(other, http.StatusUnprocessableEntity)
	h.store(call("plain", "bank/book?b=2&a=%C3%BC", jsonType, `{"amount":9}`), http.StatusUnprocessableEntity)

	async := call("async", "bank/book", jsonType, "{}", "Prefer", "respond-async")
	h.do(async).Want(http.StatusAccepted)
	h.await(inquire("async"), "DONE")
	done("async", 200, async)

	cancelled, settled, lookedUp := call("cancelled", "bank/refuse", jsonType, "{}"), call("settled", "bank/unclear", jsonType, "{}"), call("looked-up", "asked/unclear", jsonType, "{}")
	h.do(cancelled).Want(http.StatusServiceUnavailable)
	h.order("/transactions/cancelled/cancel", `{"reason":"paid another way"}`)
	done("cancelled", http.StatusGone, cancelled)
	h.do(settled).Want(http.StatusGatewayTimeout)
	h.order("/ledger/settle", `{"reason":"the bank's journal","findings":[{"guid":"settled","outcome":"done","status":201,"code":"0051","body":"<booked/>"}]}`)
	done("settled", http.StatusCreated, settled)
	h.do(lookedUp)
	h.await(inquire("looked-up"), "DONE")
	done("looked-up", http.StatusOK, lookedUp)
}

// The calls that the release leaves unfinished.
var (
	failedCall   = call("failed", "bank/refuse", formType, form)
	unknownCall  = call("unknown", "bank/unclear", jsonType, `{"amount":4}`)
	receivedCall = call("received", "held/book", "application/octet-stream", binary, "Prefer", "respond-async")
	sentCall     = call("sent", "slow/hang", jsonType, `{"amount":5}`, "Prefer", "respond-async")
)

func (h *hub) fillUnfinished() {
	h.order("/targets/held/pause", `{"reason":"the bank's night"}`)
	h.do(failedCall).Want(http.StatusServiceUnavailable)
	h.do(unknownCall).Want(http.StatusGatewayTimeout)
	h.do(receivedCall).Want(http.StatusAccepted)
	h.do(sentCall).Want(http.StatusAccepted)
	testenv.Eventually(h.t, "a call is under way", func() bool { return h.backend.counts()["sent"] == 1 })
	h.left.waitingRouted = h.upload("RECEIVED", "Later", jsonType, `{"amount":6}`)
	h.scanner.Refuse()
	h.left.pending = h.upload("SCAN_PENDING", "Order", xmlType, "<pending/>")
	h.left.pendingRouted = h.upload("SCAN_PENDING", "Transfer", jsonType, `{"amount":7}`)
	h.watch(collect(h.left.pending), receipt(h.left.pending), collect(h.left.pendingRouted))
	h.watchUnlessRestored(unknownCall, receivedCall, receipt(h.left.waitingRouted), receipt(h.left.pendingRouted))
	for _, guid := range []string{"failed", "unknown", "received"} {
		h.watchUnlessRestored(inquire(guid), transaction(guid))
	}
}

func (h *hub) fillControls() {
	h.do(get(revoked, partnerAPI)).Want(http.StatusOK)
	succeeded(h.t, h.run(h.node.Site, command{operator, "token revoke --partner initech --reason leak"}))
	h.store(get(revoked, partnerAPI), http.StatusUnauthorized)
}

func (h *hub) watchLists() {
	for _, query := range []string{"", "acked=false", "topicName=results", "groupId=g1", "partnerTopic=north", "partnerExternalReference=r1", "size=2"} {
		h.watch(get(acme, partnerAPI+"?"+query))
	}
	h.watch(get(globex, partnerAPI), get(acme, "/api/partner/v3/messages"))
	for _, reply := range hubtest.JSON[struct{ Messages []struct{ MessageID string } }](h.do(get(acme, partnerAPI+"?topicName=results"))).Messages {
		h.watch(get(acme, partnerAPI+"/"+reply.MessageID))
	}
	for _, query := range []string{"direction=inbound", "direction=outbound", "status=SCAN_FAILED", "direction=outbound&bpId=globex"} {
		h.watch(get(operator, adminAPI+"/messages?"+query))
	}
	h.watch(get(operator, adminAPI+"/transactions?state=DONE"))
	h.watchUnlessRestored(get(operator, adminAPI+"/transactions?target=bank"))
	// The cursors of operators' lists are kept by programs too.
	for _, list := range []string{"/transactions?state=DONE&size=3", "/messages?size=3"} {
		next := hubtest.JSON[struct{ Next string }](h.do(get(operator, adminAPI+list))).Next
		h.watch(get(operator, adminAPI+list+"&before="+next))
	}
	events := h.feed("")
	for _, cursor := range []string{"", events[len(events)/2].Cursor, events[len(events)-1].Cursor} {
		h.watch(get(erp, internalAPI+"/events?size=1000&after="+cursor))
	}
}
