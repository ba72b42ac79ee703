package exchange_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// orderOfChecks makes two mistakes in each request. The one that MES checks first answers.
func orderOfChecks(t *testing.T, h hub) {
	partner, app, id := h.newPartner(), h.app(), hubtest.NewID()
	nobody, roleless := h.With("").In(t), h.partnerWith(partner.BpID, "other_@b2bmessagein")
	large := strings.Repeat("x", 3*mib+1)

	refused(t, nobody.Upload(id, large), 401, "no token")
	refused(t, nobody.Get("/api/unknown"), 401, "no token")
	refused(t, uploadV3(partner, id, large, "Content-Type", "text/plain"), 413, "3145728")
	refused(t, partner.Do("POST", p4+"/no-uuid", ""), 405, "PUT")
	refused(t, uploadV3(partner, "no-uuid", "<a/>", "Content-Type", "application/json"), 415, "application/xml")
	refused(t, uploadV3(partner, "no-uuid", "<a/>", "Content-Type", ""), 415, "application/xml")
	refused(t, partner.Get(p4+"?size=x", "Accept", "text/plain"), 406, "Accept")
	refused(t, roleless.Upload("no-uuid", "<a/>"), 400, "UUID")
	refused(t, roleless.Get(p4+"?lastMessageId=x"), 400, "lastMessageId")
	refused(t, roleless.Upload(id, "<a/>", "Content-Type", "text/plain"), 403, "role")
	refused(t, partner.Upload(id, "<a/>", "Content-Type", "text/plain", "bp-id", "other"), 406, "text/plain")
	refused(t, uploadV3(partner, id, "<broken", "bp-id", "other"), 403, "bp-id")
	refused(t, partner.Publish("other", id, "<a/>", "mes-metadata", "!"), 403, "userroles")
	refused(t, app.Publish("other", id, "<a/>", "mes-metadata", "!", "Content-Type", "text/plain"), 406, "text/plain")
	h.wantNoTrace(id)
}

func mistakes(t *testing.T, h hub) {
	partner, app, id := h.newPartner(), h.app(), hubtest.NewID()
	for _, header := range []string{"bp-id", "message-type", "Content-Type"} {
		for _, absentOrBlank := range []string{"", " "} {
			refused(t, partner.Upload(id, "<a/>", header, absentOrBlank), 400, header)
			refused(t, app.Publish(partner.BpID, id, "<a/>", header, absentOrBlank), 400, header)
		}
	}
	refused(t, uploadV3(partner, id, "<a/>", "message-type", " "), 400, "message-type")
	refused(t, partner.Upload(id, "<a/>", "message-type", "", "messageType", "Order"), 400, "message-type")
	refused(t, partner.Upload(id, "<a/>", "Content-Type", "*/*"), 400, "Content-Type")
	refused(t, partner.Upload(strings.ReplaceAll(id, "-", ""), "<a/>"), 400, "UUID")
	refused(t, beginUpload(t, h.Address, partner, id, 0, "bp-id", "other").answer(), 400, "bp-id")
	for query, cause := range map[string]string{
		"": "topicName", "topicName=%20": "topicName", "topicName=a%00": "topicName", "topicName=%ff": "topicName", "topicName=a&groupId=a%0ab": "groupId", "topicName=50%": "percent",
	} {
		refused(t, app.Do("PUT", i3+"/"+id+"?"+query, "<a/>", "bp-id", "acme", "message-type", "Invoice", "Content-Type", "application/xml"), 400, cause)
	}
	h.wantNoTrace(id)

	for _, api := range []string{p3, p4} {
		for _, query := range []string{"size=-1", "size=1.5", "size=2147483648", "lastMessageId=7", "wait=soon", "wait=-1s", "acked=true", "topicName=%00"} {
			name, _, _ := strings.Cut(query, "=")
			refused(t, partner.Get(api+"?"+query), 400, name)
		}
		for _, path := range []string{api, api + "/" + id, api + "/" + id + "/next"} {
			refused(t, partner.Get(path, "bp-id", ""), 400, "bp-id")
		}
	}
}

func utf16WithMark(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		if bigEndian {
			out = append(out, byte(unit>>8), byte(unit))
		} else {
			out = append(out, byte(unit), byte(unit>>8))
		}
	}
	return string(out)
}

func v3XML(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	padding := strings.Repeat(" ", mib) // beyond what is checked in memory
	for _, document := range []string{
		"<a/>", "\ufeff<a>ü</a>", "<?xml version=\"1.0\"?>\r\n<!-- c -->\r\n<a/>\r\n<?pi?>", `<?xml version="1.1"?><a/>`,
		utf16WithMark("<a>ü</a>", false), utf16WithMark(`<?xml version="1.0" encoding="UTF-16"?><a>ü</a>`, true),
		"<?xml version='1.0' encoding='latin1'?><a>\xfc</a>", "<?xml version='1.0' encoding='Windows-1252'?><a>\x80</a>",
		`<!DOCTYPE a SYSTEM "a.dtd"><a/>`, `<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>`, "<a>" + padding + "</a>",
	} {
		id := hubtest.NewID()
		uploadV3(partner, id, document).Want(201)
		served(t, app.Get(i3+"/"+id), document)
	}
	id := hubtest.NewID()
	for _, document := range []string{
		"", " \n", "text", "<a>", "<a></b>", `<a b="1" b="2"/>`, "<a/><a/>", "<a/>text", "<p:a/>", "<a>\x01</a>", "<a>\xfc</a>", "<a>" + padding + "</b>",
	} {
		if p := refused(t, uploadV3(partner, id, document), 400, ""); !strings.HasPrefix(p.Detail, "Invalid XML") {
			t.Errorf("%.20q: got %q", document, p.Detail)
		}
	}
	h.wantNoTrace(id)
	uploadV3(partner, id, "<corrected/>").Want(201)
}

// earlyRefusal sends all of a body before it reads, as many clients do. The
// body is larger than the sockets' buffers, so a hub that hung up would reset it.
func earlyRefusal(t *testing.T, h hub) {
	expired := h.holder(authtest.Claims{"userroles": []string{inWrite}, "exp": time.Now().Add(-time.Hour).Unix()})
	expired.BpID = "acme"
	body, id := strings.Repeat("x", 12*mib), hubtest.NewID()
	ways := map[string]func(*testing.T) string{"direct": func(*testing.T) string { return h.Address }}
	if h.embedded() { // no store is reached, so one stack will do
		ways["nginx"] = func(t *testing.T) string { return strings.TrimPrefix(testenv.StartNginx(t, h.Address).URL, "http://") }
		ways["streaming nginx"] = func(t *testing.T) string {
			return strings.TrimPrefix(testenv.StartNginx(t, h.Address, testenv.NoRequestBuffering).URL, "http://")
		}
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			address := way(t)
			for status, c := range map[int]*hubtest.Client{401: expired, 413: h.newPartner()} {
				refused(t, beginUpload(t, address, c, id, len(body)).send(body).answer(), status, "")
				refused(t, beginUpload(t, address, c, id, chunked).send(chunk(body)+chunk("")).answer(), status, "")

				asking := beginUpload(t, address, c, id, len(body), "Expect", "100-continue")
				answer := asking.answer()
				if answer.Status == 100 && name != "direct" { // nginx says so itself
					answer = asking.send(body).answer()
				}
				refused(t, answer, status, "")
				asking.Close()
			}
		})
	}
	h.wantNoTrace(id)
}
