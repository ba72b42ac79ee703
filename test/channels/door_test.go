package channels_test

import (
	"encoding/xml"
	"net/url"
	"strconv"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
)

type problem struct {
	Code, Detail, GUID string
	Retryable          bool
	Error              *struct{ Type, Code, Message string }
}

func errorObjects(h hub) {
	stranger := h.at(h.node, "")
	h.send("mounted", "taken", "{}").Want(201)
	for _, c := range []struct {
		answer hubtest.Answer
		status int
		kind   string
	}{
		{stranger.Do("POST", "/hub/relay/mounted/pay", "{}"), 401, "invalid_request_error"},
		{stranger.Do("POST", "/v1/pay", "{}"), 401, "invalid_request_error"},
		{stranger.Get(transactions + "taken"), 401, "invalid_request_error"},
		{h.at(h.node, h.site.Token("--partner", "acme")).Do("POST", "/v1/pay", "{}"), 403, "invalid_request_error"},
		{h.send("none", "g", "{}"), 404, "invalid_request_error"},
		{h.client().Get("/hub/api/relay/v2"), 404, "invalid_request_error"},
		{h.client().Do("PUT", transactions+"taken", ""), 405, "invalid_request_error"},
		{h.client().Get(transactions + "taken?wait=soon"), 400, "invalid_request_error"},
		{h.send("mounted", "g", strings.Repeat(" ", 5000)), 413, "invalid_request_error"},
		{h.send("mounted", "taken", "[]"), 422, "idempotency_error"},
		{h.send("mounted", "busy-once", "{}"), 503, "api_error"},
	} {
		p := hubtest.JSON[problem](c.answer.Want(c.status))
		if p.Error == nil || p.Error.Type != c.kind || p.Error.Code != p.Code || p.Error.Message != p.Detail ||
			c.answer.Header.Get("Stripe-Should-Retry") != strconv.FormatBool(c.status == 503) {
			h.Errorf("%s with %v", c.answer, c.answer.Header)
		}
	}
	if p := hubtest.JSON[problem](stranger.Get("/hub/api/internal/v3/events").Want(401)); p.Error != nil {
		h.Errorf("a problem of the exchange has %+v", p.Error)
	}
}

func mounts(h hub) {
	post := func(guid, path string) hubtest.Answer {
		return h.client().Do("POST", path, "{}", "Idempotency-Key", guid)
	}
	for i, path := range []string{"/v1", "/v1?x", "/v1/a%2Fb/?c=d"} {
		guid := "mount-" + strconv.Itoa(i)
		h.want(post(guid, path), "201 DONE 0000")
		h.want(post(guid, "/hub/relay/mounted"+path), "201 DONE 0000 replayed")
		if got := h.wantCalls(guid, 1).uri; got != path {
			h.Errorf("%s reached the bank as %s", path, got)
		}
	}
	for path, status := range map[string]int{"/v10": 404, "/hub/v1/x": 404, "/v1/../x": 400} {
		post("astray", path).Want(status)
	}
	staff := h.at(h.node.AtAdmin(), h.token)
	staff.Do("POST", "/v1/x", "{}", "Idempotency-Key", "astray").Want(404)
	h.wantCalls("astray", 0)
	if metrics := staff.Get("/metrics").Want(200).Body; strings.Contains(metrics, `route="/v1`) {
		h.Error("a mount has become a label")
	}
}

func builtGUIDs(h hub) {
	const guid, form = "mobile:r1:o-7", "application/x-www-form-urlencoded"
	first := h.want(h.send("built", "", "order[id]=o-7", "X-Ref", "r1", "Content-Type", form), "201 DONE 0000")
	h.wantText(first.Header.Get("Waybill-Guid"), guid)
	h.want(h.send("built", "no GUID at all", "order[id]=o-7", "X-Ref", "r1", "Content-Type", form), "201 DONE 0000 replayed")
	conflict := h.want(h.send("built", "", `{"order":{"id":"o-7"}}`, "X-Ref", "r1"), "422 E904")
	h.wantText(hubtest.JSON[problem](conflict).GUID, guid)
	h.wantCalls(guid, 1)
	h.want(h.client().Get(transactions+url.PathEscape(guid)), "200 DONE 0000")

	h.wantText(h.want(h.send("built", "g", `{"order":{"id":1}}`), "400").Body, "{header.X-Ref}")
	h.wantText(h.want(h.send("built", "g", `{"order":{}}`, "X-Ref", "r2"), "400").Body, "{request.order.id}")
	h.wantText(h.want(h.send("built", "g", `{"order":{"id":"a b"}}`, "X-Ref", "r2"), "400").Body, "make no GUID")

	h.want(h.send("keyed", "1", "{}"), "201 DONE 0000")
	h.wantCalls("mobile:1", 1)
	h.want(h.client().Get("/hub/relay/built/balance", "Idempotency-Key", "2"), "201")
	h.want(h.client().Get("/hub/relay/keyed/balance", "Idempotency-Key", "2"), "201 DONE 0000")
}

func faults(h hub) {
	for target, version := range map[string]struct{ mediaType, client, server string }{
		"soap11": {"text/xml; charset=utf-8", "soap:Client", "soap:Server"},
		"soap12": {"application/soap+xml; charset=utf-8", "soap:Sender", "soap:Receiver"},
	} {
		wantFault := func(answer hubtest.Answer, marks, blamed, code string) {
			h.Helper()
			var fault struct {
				In11 string `xml:"Body>Fault>faultcode"`
				In12 string `xml:"Body>Fault>Code>Value"`
			}
			err := xml.Unmarshal([]byte(h.want(answer, marks).Body), &fault)
			if retry := answer.Header.Get("Retry-After") != ""; err != nil || fault.In11+fault.In12 != blamed ||
				answer.Header.Get("Content-Type") != version.mediaType || retry != (blamed == version.server) {
				h.Errorf("%v in %s with %v", err, answer, answer.Header)
			}
			h.wantText(answer.Body, "<code>"+code+"</code>")
		}
		guid := "busy-" + target
		wantFault(h.send(target, guid, "<a/>"), "500 FAILED E902", version.server, "E902")
		wantFault(h.send(target, guid, "<b/>"), "500 E904", version.client, "E904")
		wantFault(h.send(target, "", "<a/>"), "500", version.client, "invalid_request")
		wantFault(h.send(target, guid, "<a/>", "Authorization", "Bearer "+h.site.Token("--app", "atm")), "500", version.client, "forbidden")
		h.want(h.send(target, guid, "<a/>"), "201 DONE 0000")

		// A stranger is asked for its password, as at a target that does not exist.
		known, unknown := h.send(target, guid, "<a/>", "Authorization", "").Want(401), h.send("none", guid, "<a/>", "Authorization", "")
		h.wantText(strings.Join(known.Header.Values("Www-Authenticate"), ", "), "Basic")
		h.wantText(hubtest.JSON[problem](known).Detail, hubtest.JSON[problem](unknown).Detail)
	}
}

func resendsAfterAReload(h hub) {
	const body = `{"amount":1,"card":{"cvc":"stored-before"}}`
	h.want(h.send("changing", "before", body), "201 DONE 0000")
	h.want(h.send("changing", "busy-before", body), "503 FAILED E902")
	h.configure(`never_store: [card.cvc], headers: {X-Branch: "{header.X-Office}"}, mount: /v2`)
	h.node.Reload()

	h.wantText(h.want(h.send("changing", "after", body), "400").Body, "{header.X-Office}")
	h.want(h.send("changing", "before", body), "201 DONE 0000 replayed")
	h.want(h.send("changing", "before", body, "X-Office", "7"), "201 DONE 0000 replayed")
	h.wantText(h.want(h.send("changing", "busy-before", body), "503 FAILED E902").Body, "{header.X-Office}")
	h.want(h.send("changing", "busy-before", body, "X-Office", "7"), "201 DONE 0000")
	h.wantText(h.wantCalls("busy-before", 2).body, body)
	h.wantCalls("before", 1)
	h.wantCalls("after", 0)
	h.want(h.client().Do("POST", "/v2/pay", "{}", "Idempotency-Key", "newly-mounted", "X-Office", "7"), "201 DONE 0000")
}
