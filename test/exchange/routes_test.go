package exchange_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestRoutes(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		start(t, site, "exchange: {media_types: [application/xml, application/json, application/pdf], max_body: 3MiB}").play(
			scenario{"upload and collect", uploadAndCollect},
			scenario{"publish and download", publishAndDownload},
			scenario{"list shapes", listShapes},
			scenario{"filters and cursors", filtersAndCursors},
			scenario{"next", next},
			scenario{"one id has one content", oneIDHasOneContent},
			scenario{"forms of a path", formsOfAPath},
			scenario{"media types", mediaTypes},
			scenario{"metadata", metadata},
			scenario{"order of checks", orderOfChecks},
			scenario{"mistakes", mistakes},
			scenario{"v3 XML", v3XML},
			scenario{"receipt", receipt},
			scenario{"acknowledge", acknowledge},
			scenario{"feed", eventFeed},
			scenario{"waiting", waitingRequests},
			scenario{"broken-off upload", brokenOffUpload},
			scenario{"altered object", alteredObject},
			scenario{"object without a row", objectWithoutARow},
			scenario{"row without an object", rowWithoutAnObject},
			scenario{"early refusal of a large upload", earlyRefusal},
		)
	})
}

func encoded(json string) string { return base64.StdEncoding.EncodeToString([]byte(json)) }

func uploadAndCollect(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for _, body := range []string{"<order/>", "", "<not well formed \x00\xff", strings.Repeat("x", mib), strings.Repeat("y", mib+1)} {
		id := hubtest.NewID()
		if a := partner.Upload(id, body).Want(201); a.Body != "" || a.Header.Get("Location") != "" {
			t.Errorf("201 has neither body nor Location, got %s %v", a, a.Header)
		}
		served(t, app.Get(i3+"/"+id, "Accept", "application/xml"), body,
			"Content-Type", "application/xml", "Content-Length", fmt.Sprint(len(body)), "message-id", "",
			"Cache-Control", "no-cache, no-store, max-age=0, must-revalidate", "X-Content-Type-Options", "nosniff", "X-Frame-Options", "DENY")

		id = hubtest.NewID()
		pieces := chunk(body)
		if body != "" {
			pieces += chunk("")
		}
		beginUpload(t, h.Address, partner, id, chunked).send(pieces).answer().Want(201)
		served(t, app.Get(i3+"/"+id), body)
	}
	refused(t, app.Get(i3+"/"+hubtest.NewID()), 404, "no such message")
}

func publishAndDownload(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	plain := publish(app, partner, "<not well formed")
	rich := publish(app, partner, `{"n":1}`, "Content-Type", "application/json",
		"partner-topic", "north", "partner-external-reference", "ref 7", "mes-metadata", encoded(`{"a":"b"}`))

	served(t, partner.Get(p4+"/"+plain, "Accept", "application/xml"), "<not well formed",
		"Content-Type", "application/xml", "message-id", plain, "partner-topic", "", "partner-external-reference", "", "mes-metadata", "")
	served(t, partner.Get(p4+"/"+rich, "Accept", "application/json"), `{"n":1}`,
		"Content-Type", "application/json", "message-id", rich, "partner-topic", "north", "partner-external-reference", "ref 7", "mes-metadata", encoded(`{"a":"b"}`))
	served(t, partner.Get(p3+"/"+rich, "Accept", "application/xml"), `{"n":1}`,
		"Content-Type", "application/json", "message-id", "", "partner-topic", "", "mes-metadata", "")
	same(t, "the list after reading", listed(partner, ""), plain, rich)

	inbound := upload(partner, "<order/>")
	refused(t, partner.Get(p4+"/"+inbound), 404, "no such message")
	refused(t, app.Get(i3+"/"+plain), 404, "no such message")
}

func listShapes(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	served(t, partner.Get(p4), `{"messages":[]}`, "Content-Type", "application/json")
	served(t, partner.Get(p3), `<messages/>`, "Content-Type", "application/xml")

	plain, rich := publish(app, partner, "<a/>"), hubtest.NewID()
	app.Do("PUT", i3+"/"+rich+"?topicName=t&groupId=g%3C1%26", "{}", "bp-id", partner.BpID, "message-type", "Zürich", "Content-Type", "application/json",
		"partner-topic", "north", "partner-external-reference", "ref", "mes-metadata", encoded(`{"b":"<2>","aa":"1"}`)).Want(201)
	served(t, partner.Get(p4), `{"messages":[{"messageId":"`+plain+`","messageType":"Invoice","contentType":"application/xml"},`+
		`{"messageId":"`+rich+`","messageType":"Zürich","groupId":"g<1&","partnerTopic":"north","contentType":"application/json",`+
		`"partnerExternalReference":"ref","metadata":{"aa":"1","b":"<2>"}}]}`)
	served(t, partner.Get(p3), `<messages><message><messageId>`+plain+`</messageId><messageType>Invoice</messageType></message>`+
		`<message><messageId>`+rich+`</messageId><messageType>Zürich</messageType><groupId>g&lt;1&amp;</groupId><partnerTopic>north</partnerTopic></message></messages>`)
}

// publishThree gives each filter something to select.
func publishThree(h hub, partner *hubtest.Client) (a, b, c string) {
	app := h.app()
	put := func(body, query, partnerTopic, reference string) string {
		id := hubtest.NewID()
		app.Do("PUT", i3+"/"+id+"?"+query, body, "bp-id", partner.BpID, "message-type", "Invoice", "Content-Type", "application/xml",
			"partner-topic", partnerTopic, "partner-external-reference", reference).Want(201)
		return id
	}
	return put("<a/>", "topicName=t1&groupId=g1", "north", "r1"), put("<b/>", "topicName=t2&groupId=g1", "south", "r2"), put("<c/>", "topicName=t1&groupId=g%272", "north", "r3")
}

func filtersAndCursors(t *testing.T, h hub) {
	partner := h.newPartner()
	foreign := publish(h.app(), h.newPartner(), "<x/>")
	a, b, c := publishThree(h, partner)
	for query, want := range map[string][]string{
		"topicName=t1":                        {a, c},
		"topicName=T1":                        nil,
		"topicName=t%25":                      nil,
		"groupId=g1":                          {a, b},
		"groupId=g%272":                       {c},
		"partnerTopic=south":                  {b},
		"partnerExternalReference=r3":         {c},
		"topicName=t1&groupId=g1":             {a},
		"topicName=&groupId=%20&size=":        {a, b, c},
		"topicname=t2&unknown=1":              {a, b, c},
		"size=0":                              nil,
		"size=2":                              {a, b},
		"size=2147483647":                     {a, b, c},
		"lastMessageId=" + a:                  {b, c},
		"lastMessageID=" + a:                  {b, c},
		"lastMessageId=" + strings.ToUpper(b): {c},
		"lastMessageId=" + c:                  nil,
		"topicName=t1&lastMessageId=" + b:     {c},
		"lastMessageId=":                      {a, b, c},
		"lastMessageId=" + foreign:            {a, b, c},
		"lastMessageId=" + hubtest.NewID():    {a, b, c},
	} {
		same(t, "v4 "+query, listed(partner, query), want...)
		if strings.HasPrefix(query, "partnerExternalReference") {
			want = []string{a, b, c} // v3 has no such filter
		}
		var got []string
		for _, rest := range strings.Split(partner.Get(p3+"?"+query).Want(200).Body, "<messageId>")[1:] {
			got = append(got, rest[:len(a)])
		}
		same(t, "v3 "+query, got, want...)
	}
}

func next(t *testing.T, h hub) {
	partner := h.newPartner()
	foreign := publish(h.app(), h.newPartner(), "<x/>")
	a, b, c := publishThree(h, partner)
	served(t, partner.Get(p4+"/"+a+"/next", "Accept", "application/json"), "<b/>",
		"Content-Type", "application/xml", "message-id", b, "partner-topic", "south", "partner-external-reference", "r2")
	served(t, partner.Get(p3+"/"+a+"/next"), "<b/>", "Content-Type", "application/xml", "message-id", b, "partner-topic", "")
	served(t, partner.Get(p4+"/"+a+"/next?partnerExternalReference=r3"), "<c/>")
	served(t, partner.Get(p3+"/"+a+"/next?partnerExternalReference=r3"), "<b/>")
	for _, api := range []string{p3, p4} {
		served(t, partner.Get(api+"/"+a+"/next?topicName=t1"), "<c/>", "message-id", c)
		served(t, partner.Get(api+"/"+a+"/next?partnerTopic=north"), "<c/>")
		served(t, partner.Get(api+"/"+a+"/next?groupId=none"), "<b/>")
		for cursor, code := range map[string]string{c: "nothing_new", foreign: "unknown_cursor", hubtest.NewID(): "unknown_cursor"} {
			if p := refused(t, partner.Get(api+"/"+cursor+"/next"), 404, ""); p.Code != code {
				t.Errorf("got the code %s, want %s", p.Code, code)
			}
		}
	}
	h.removeObject(b)
	served(t, partner.Get(p4+"/"+a+"/next"), "<c/>", "message-id", c)
}

func oneIDHasOneContent(t *testing.T, h hub) {
	partner, other, app := h.newPartner(), h.newPartner(), h.app()
	id := upload(partner, "<a/>")
	partner.Upload(id, "<a/>", "message-type", "Other", "Content-Type", "application/json").Want(201)
	uploadV3(partner, id, "<a/>").Want(201)
	refused(t, partner.Upload(id, "<longer/>"), 409, "another length")
	refused(t, partner.Upload(id, "<b/>"), 409, "other content")
	refused(t, uploadV3(partner, id, "<b/>"), 409, "other content")
	refused(t, other.Upload(id, "<a/>"), 409, "another partner")
	served(t, app.Get(i3+"/"+id), "<a/>", "Content-Type", "application/xml")

	// Each direction has its own ids.
	app.Publish(partner.BpID, id, "<c/>").Want(201)
	app.Publish(partner.BpID, id, "<c/>", "Content-Type", "application/json").Want(201)
	refused(t, app.Publish(partner.BpID, id, "<d/>"), 409, "other content")
	refused(t, app.Publish(other.BpID, id, "<c/>"), 409, "another partner")
	served(t, partner.Get(p4+"/"+id), "<c/>", "Content-Type", "application/xml")
	same(t, "the partner's list", listed(partner, ""), id)
	same(t, "the other's list", listed(other, ""))
	same(t, "events", h.story(id), "received NOT_SCANNED", "sent")
}

func formsOfAPath(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	const canonical = "0000000a-000b-000c-000d-00000000000e"
	partner.Upload("A-b-C-d-E/", "<in/>").Want(201)
	uploadV3(partner, canonical+"/", "<in/>").Want(201)
	app.Publish(partner.BpID, "a-b-c-d-e/", "<out/>").Want(201)
	same(t, "the list", listed(partner, ""), canonical)
	publish(app, partner, "<second/>")

	for path, c := range map[string]*hubtest.Client{
		p3: partner, p4: partner, p3 + "/" + canonical: partner, p4 + "/" + canonical: partner, p3 + "/" + canonical + "/next": partner,
		p4 + "/" + canonical + "/next": partner, i3 + "/" + canonical: app, feed: app,
	} {
		whole := c.Get(path).Want(200)
		served(t, c.Get(path+"/"), whole.Body)
		served(t, c.Do("HEAD", path, ""), "", "Content-Length", fmt.Sprint(len(whole.Body)), "Content-Type", whole.Header.Get("Content-Type"))
		refused(t, c.Get(path+"//"), 404, "no such route")
		refused(t, c.Get(strings.ToUpper(path)), 404, "no such route")
	}
	refused(t, partner.Get("/api/partner/v2/messages"), 404, "no such route")
	wrongMethod := partner.Do("DELETE", p4+"/"+canonical, "")
	if refused(t, wrongMethod, 405, "PUT"); wrongMethod.Header.Get("Allow") != "GET, HEAD, PUT" {
		t.Errorf("Allow is %q", wrongMethod.Header.Get("Allow"))
	}
}

func mediaTypes(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for sent, kept := range map[string]string{
		"application/pdf": "", "application/pdf;charset=UTF-8": "; charset=UTF-8", "application/pdf; charset=x": "; charset=x", "Application/PDF": "", "application/pdf ; broken": "",
	} {
		served(t, app.Get(i3+"/"+upload(partner, "%PDF", "Content-Type", sent)), "%PDF", "Content-Type", "application/pdf"+kept)
		served(t, partner.Get(p4+"/"+publish(app, partner, "%PDF", "Content-Type", sent)), "%PDF", "Content-Type", "application/pdf"+kept)
	}
	for sent, kept := range map[string]string{"text/xml": "", "Application/XML; charset=latin1": "; charset=latin1"} {
		id := hubtest.NewID()
		uploadV3(partner, id, "<a/>", "Content-Type", sent).Want(201)
		served(t, app.Get(i3+"/"+id), "<a/>", "Content-Type", "application/xml"+kept)
	}
	in, out := upload(partner, "<a/>"), publish(app, partner, "<a/>")
	for accept, status := range map[string]int{
		"": 200, "*/*": 200, "application/*": 200, "APPLICATION/XML": 200, "application/xml;charset=UTF-8": 200, "text/html, application/xml;q=0.1": 200,
		"application/json": 406, "text/*": 406, "*/*, application/xml;q=0": 406,
	} {
		app.Get(i3+"/"+in, "Accept", accept).Want(status)
		for _, path := range []string{p4 + "/" + out, p3 + "/" + out, p3} {
			partner.Get(path, "Accept", accept).Want(status)
		}
	}
	refused(t, partner.Get(p4, "Accept", "application/xml"), 406, "application/json")
	refused(t, partner.Get(p3+"/"+out+"/next", "Accept", "application/json"), 406, "application/xml")
}

func metadata(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for sent, want := range map[string]string{
		encoded(`{ "b" : "2", "a": "Zürich\n\"😀" }`):  `{"a":"Zürich\n\"😀","b":"2"}`,
		strings.TrimRight(encoded(`{"ab":"c"}`), "="): `{"ab":"c"}`,
		encoded("\ufeff{\"\":\"\"}\r\n"):              `{"":""}`,
		" ":                                           "",
	} {
		served(t, partner.Get(p4+"/"+publish(app, partner, "<a/>", "mes-metadata", sent)), "<a/>", "mes-metadata", encoded(want))
	}
	id := hubtest.NewID()
	for sent, cause := range map[string]string{
		"not base64!": "Base64", encoded(`{"a":`): "JSON", encoded("{\"a\":\"\xff\"}"): "UTF-8", encoded(`{"a":"\u0000"}`): `\u0000`,
		encoded(`{}`): "at least one member", encoded(`{"a":null}`): "strings", encoded(`{"a":{"b":"c"}}`): "strings", encoded(`["a"]`): "object",
	} {
		refused(t, app.Publish(partner.BpID, id, "<a/>", "mes-metadata", sent), 400, cause)
	}
	h.wantNoTrace(id)
	upload(partner, "<a/>", "mes-metadata", "only read on a publish")
}
