package exchange_test

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	payments = "<payments><payment>100</payment></payments>"
	formType = "multipart/form-data; boundary=edge"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // a buffer takes everything
	_ = w.Close()
	return packed.String()
}

func inBase64(raw []byte) string { return base64.StdEncoding.EncodeToString(raw) }

func sha256Of(text string) string {
	sum := sha256.Sum256([]byte(text))
	return inBase64(sum[:])
}

// multipart joins parts, each of which begins with its header.
func multipart(boundary string, parts ...string) string {
	return "--" + boundary + "\r\n" + strings.Join(parts, "\r\n--"+boundary+"\r\n") + "\r\n--" + boundary + "--\r\n"
}

func filePart(content string, headers ...string) string {
	return strings.Join(append(headers, `Content-Disposition: form-data; name="file"; filename="a.csv"`), "\r\n") + "\r\n\r\n" + content
}

func base64Part(content string) string {
	return "Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\n\r\n" + inBase64([]byte(content))
}

// door is one way to store a message, and the download of what it stored.
type door struct {
	name string
	put  func(id, body string, headers ...string) hubtest.Answer
	get  func(id string) hubtest.Answer
}

func (h hub) doors() []door {
	partner, app := h.newPartner(), h.app()
	collect := func(id string) hubtest.Answer { return app.Get(i3 + "/" + id) }
	return []door{
		{"v4", partner.Upload, collect},
		{"publish", func(id, body string, headers ...string) hubtest.Answer {
			return app.Publish(partner.BpID, id, body, headers...)
		}, func(id string) hubtest.Answer { return partner.Get(p4 + "/" + id) }},
		{"v3", func(id, body string, headers ...string) hubtest.Answer {
			return uploadV3(partner, id, body, headers...)
		}, collect},
	}
}

// statement is a body with what its sender says of it. A refusal has a status
// and a cause; anything else must be served as payments.
type statement struct {
	body    string
	headers []string
	status  int
	cause   string
}

func takes(body string, headers ...string) statement { return statement{body: body, headers: headers} }

func refuses(status int, cause, body string, headers ...string) statement {
	return statement{body, headers, status, cause}
}

func (h hub) try(doors []door, statements ...statement) {
	h.t.Helper()
	for _, d := range doors {
		for i, s := range statements {
			id := hubtest.NewID()
			answer, download := d.put(id, s.body, s.headers...), d.get(id)
			if s.status == 0 && (answer.Status != 201 || download.Body != payments) || s.status != 0 && (answer.Status != s.status || download.Status != 404) {
				h.t.Errorf("%s, case %d with %q: got %s, and then %s", d.name, i, s.headers, answer, download)
			} else if s.status != 0 {
				refused(h.t, answer, s.status, s.cause)
			}
		}
	}
	testenv.Eventually(h.t, "no temporary file is left", func() bool { return len(h.temporaryFiles()) == 0 })
}

func TestWhatASenderSaysOfItsBytes(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := start(t, site, "exchange: {max_body: 3MiB, spool_quota: 4MiB}")
		h.play(
			scenario{"parameters", keptParameters},
			scenario{"a repeat says so", toldRepeats},
			scenario{"a lost payload comes back under its first labels", firstLabels},
		)
		if h.embedded() { // these end before any store is asked
			h.play(
				scenario{"ranges", ranges}, scenario{"digests", digests}, scenario{"trailers and framing", trailers},
				scenario{"codings", codings}, scenario{"forms", forms}, scenario{"the charset of XML", xmlCharsets},
				scenario{"operators' orders", orders},
			)
		}
	})
}

func ranges(_ *testing.T, h hub) {
	n := len(payments)
	with := func(format string, args ...any) statement {
		return refuses(400, "whole", payments, "Content-Range", fmt.Sprintf(format, args...))
	}
	h.try(h.doors(),
		with("bytes 20-%d/%d", n+19, n+20), with("bytes 0-%d/%d", n-1, n+20), with("bytes 0-%d/*", n-1),
		with("bytes 0-%d/%d", n, n+1), with("bytes */%d", n), with("items 0-0/1"),
		takes(payments, "Content-Range", fmt.Sprintf("bytes 0-%d/%d", n-1, n)))
	h.try(h.doors()[:2], refuses(400, "whole", multipart("b", "Content-Range: bytes 0-1/9\r\n\r\nab"), "Content-Type", "multipart/byteranges; boundary=b"))
}

func digests(_ *testing.T, h hub) {
	right, wrong := sha256Of(payments), sha256Of("other")
	long, weak := sha512.Sum512([]byte(payments)), md5.Sum([]byte(payments))
	packed := gzipped(payments)
	h.try(h.doors(),
		takes(payments, "Content-Digest", "sha-256=:"+right+":"),
		takes(payments, "Repr-Digest", "unixsum=:AAE=:, sha-512=:"+inBase64(long[:])+":;note=1"),
		takes(payments, "Digest", "SHA-256="+right+",MD5="+inBase64(weak[:])),
		takes(payments, "Content-MD5", fmt.Sprintf("%x", weak)),
		takes(packed, "Content-Encoding", "gzip", "Content-Digest", "sha-256=:"+sha256Of(packed)+":"),
		refuses(400, "Content-Digest", packed, "Content-Encoding", "gzip", "Content-Digest", "sha-256=:"+right+":"),
		refuses(400, "Content-Digest", payments, "Content-Digest", "sha-256=:"+wrong+":"),
		refuses(400, "Repr-Digest", payments, "Repr-Digest", "sha-256=:"+wrong+":", "Content-Digest", "sha-256=:"+right+":"),
		refuses(400, "SHA-256", payments, "Digest", "sha-512="+inBase64(long[:])+", sha-256="+wrong),
		refuses(400, "MD5", payments, "Content-MD5", inBase64(make([]byte, 16))),
		refuses(400, "Base64", payments, "Content-Digest", "sha-256=:short:"),
		refuses(400, "cannot be checked", payments, "Content-Digest", "unixsum=:AAE=:"))
}

func trailers(t *testing.T, h hub) {
	partner := h.newPartner()
	for _, announced := range [][]string{nil, {"Trailer", "Content-Digest"}} {
		for digest, status := range map[string]int{sha256Of(payments): 201, sha256Of("other"): 400} {
			beginUpload(t, h.Address, partner, hubtest.NewID(), chunked, announced...).
				send(chunk(payments) + "0\r\nContent-Digest: sha-256=:" + digest + ":\r\n\r\n").answer().Want(status)
		}
	}
	beginUpload(t, h.Address, partner, hubtest.NewID(), chunked, "Content-Range", "bytes 0-99/100").send(chunk(payments) + chunk("")).answer().Want(400)

	for framing, status := range map[string]int{
		"HTTP/1.1\r\nTransfer-Encoding: gzip, chunked": http.StatusNotImplemented,
		"HTTP/1.0\r\nTransfer-Encoding: chunked":       http.StatusBadRequest,
	} {
		id := hubtest.NewID()
		conn, err := net.Dial("tcp", h.Address)
		h.must(err)
		defer conn.Close()
		fmt.Fprintf(conn, "PUT %s/%s %s\r\nHost: hub\r\nConnection: close\r\nAuthorization: Bearer %s\r\nbp-id: %s\r\nmessage-type: Order\r\nContent-Type: text/csv\r\n\r\n%s",
			p4, id, framing, partner.Token, partner.BpID, chunk(payments)+chunk(""))
		var got int
		_, err = fmt.Fscanf(conn, "%s %d", new(string), &got)
		if h.must(err); got != status {
			t.Errorf("%q: got %d, want %d", framing, got, status)
		}
		h.wantNoTrace(id)
	}
}

func codings(t *testing.T, h hub) {
	const coding = "Content-Encoding"
	packed := gzipped(payments)
	h.try(h.doors(),
		takes(packed, coding, "gzip"), takes(packed, coding, "X-GZIP"), takes(packed, coding, "identity, gzip"),
		takes(gzipped(payments[:9])+gzipped(payments[9:]), coding, "gzip"),
		takes(payments, coding, "identity"), takes(payments, coding, "UTF-8"), takes(payments, "Content-Transfer-Encoding", "binary"),
		refuses(415, "br", packed, coding, "br"), refuses(415, "deflate", packed, coding, "gzip, deflate"),
		refuses(415, "once", gzipped(packed), coding, "gzip, gzip"),
		refuses(415, "base64", inBase64([]byte(payments)), "Content-Transfer-Encoding", "base64"),
		refuses(400, "gzip", payments, coding, "gzip"), refuses(400, "gzip", "", coding, "gzip"),
		refuses(400, "cut short", packed[:len(packed)-3], coding, "gzip"), refuses(400, "after its end", packed+"x", coding, "gzip"),
		refuses(400, "after its end", packed+payments, coding, "gzip"))

	v4 := h.doors()[0]
	h.try([]door{v4}, refuses(413, "unpacks", gzipped(strings.Repeat("0", 3*mib+1)), coding, "gzip"))
	id, largest := hubtest.NewID(), strings.Repeat("0", 3*mib)
	v4.put(id, gzipped(largest), coding, "gzip").Want(201)
	served(t, v4.get(id), largest, coding, "")
	v4.put(id, largest).Want(201)
	if got := v4.put(hubtest.NewID(), packed, coding, "zstd").Header.Get("Accept-Encoding"); got != "gzip" {
		t.Errorf("Accept-Encoding is %q", got)
	}
}

func forms(t *testing.T, h hub) {
	form := func(parts ...string) string { return multipart("edge", parts...) }
	const button = "Content-Disposition: form-data; name=\"send\"\r\n\r\nSend"
	const unused = "Content-Disposition: form-data; name=\"more\"; filename=\"\"\r\nContent-Type: application/octet-stream\r\n\r\n"
	one := form(filePart(payments))
	statements := []statement{
		takes(one), takes(form(button, filePart(payments), unused, button)), takes(gzipped(one), "Content-Encoding", "gzip"),
		takes(form(filePart(inBase64([]byte(payments)), "Content-Transfer-Encoding: base64"))),
		takes(one, "Content-Digest", "sha-256=:"+sha256Of(one)+":"),
		refuses(400, "no file", form(button, unused)), refuses(400, "several files", form(filePart(payments), button, filePart("more"))),
		refuses(400, "cut short", one[:len(one)-8]), refuses(400, "cut short", one[:len(one)-20]), refuses(400, "boundary", payments),
		refuses(400, "boundary", one, "Content-Type", "multipart/form-data"),
		refuses(400, "gzip", gzipped(one)+"x", "Content-Encoding", "gzip"),
		refuses(400, "encoded", form(filePart("not base64!", "Content-Transfer-Encoding: base64"))),
		refuses(415, "x-uuencode", form(filePart(payments, "Content-Transfer-Encoding: x-uuencode"))),
		refuses(415, "Content-Encoding", form(filePart(gzipped(payments), "Content-Encoding: gzip"))),
		// With the form itself, the file would need more of the spool than a sender may ever take.
		refuses(413, "spool", form(filePart(strings.Repeat("0", 2*mib)))),
	}
	for i := range statements {
		statements[i].headers = slices.Concat([]string{"Content-Type", formType}, statements[i].headers)
	}
	doors := h.doors()
	h.try(doors[:2], statements...)
	h.try(doors[2:], refuses(415, "application/xml", one, "Content-Type", formType))

	for _, d := range doors[:2] {
		id := hubtest.NewID()
		for _, boundary := range []string{"first", "----=_Part_2"} {
			body := multipart(boundary, filePart("a;b", "Content-Type: text/csv; charset=windows-1252"))
			d.put(id, body, "Content-Type", "multipart/form-data; boundary="+boundary).Want(201)
		}
		served(t, d.get(id), "a;b", "Content-Type", "text/csv; charset=windows-1252")
	}
}

func xmlCharsets(t *testing.T, h hub) {
	const latin1, declared = "<a>\xfc</a>", `<?xml version="1.0" encoding="ISO-8859-1"?>`
	v3 := h.doors()[2]
	for _, c := range []struct{ body, sent, kept string }{
		{latin1, "text/xml; charset=ISO-8859-1", "application/xml; charset=ISO-8859-1"},
		{declared + latin1, "application/xml; charset=latin1", "application/xml; charset=latin1"},
		{"<a>ü</a>", "application/xml;charset=UTF-8", "application/xml; charset=UTF-8"},
		// MES takes these, and a receiver must not be misled.
		{declared + latin1, "application/xml; charset=UTF-8; a=b", "application/xml; a=b"},
		{"<a>ü</a>", "application/xml; charset=us-ascii", "application/xml"},
		{"<a/>", "application/xml; charset=x", "application/xml"},
	} {
		id := hubtest.NewID()
		v3.put(id, c.body, "Content-Type", c.sent).Want(201)
		served(t, v3.get(id), c.body, "Content-Type", c.kept)
	}
	h.try([]door{v3}, refuses(400, "Invalid XML", latin1, "Content-Type", "text/xml; charset=UTF-8"),
		refuses(400, "Invalid XML", gzipped("<a>"), "Content-Encoding", "gzip"))
}

func orders(t *testing.T, h hub) {
	const order = `{"dryRun":true}`
	purge := func(body string, headers ...string) hubtest.Answer {
		return begin(t, h.Address, h.operator(), "POST", admin+"/ledger/purge", append(headers, "Content-Length", fmt.Sprint(len(body)))...).send(body).answer()
	}
	purge(gzipped(order), "Content-Encoding", "gzip").Want(200)
	refused(t, purge(order, "Content-Encoding", "br"), 415, "br")
	refused(t, purge(order, "Content-Digest", "sha-256=:"+sha256Of("{}")+":"), 400, "Content-Digest")
	refused(t, purge("{}", "Content-Range", "bytes 0-1/15"), 400, "whole")
}

func keptParameters(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	cursor := publish(app, partner, "<first/>")
	for _, full := range []string{"text/csv; charset=windows-1252", `multipart/related; type=application/xop+xml; boundary="B 1"`} {
		bare, _, _ := strings.Cut(full, ";")
		in, out := upload(partner, "a", "Content-Type", full), publish(app, partner, "a", "Content-Type", full)
		served(t, app.Get(i3+"/"+in, "Accept", bare), "a", "Content-Type", full)
		served(t, partner.Get(p4+"/"+out), "a", "Content-Type", full)
		served(t, partner.Get(p4+"/"+cursor+"/next"), "a", "Content-Type", full)
		served(t, partner.Do("HEAD", p4+"/"+out, ""), "", "Content-Type", full)
		if list := partner.Get(p4 + "?lastMessageId=" + cursor).Body; !strings.Contains(list, `"contentType":"`+bare+`"`) {
			t.Errorf("the list is %s", list)
		}
		h.await(in, "received NOT_SCANNED")
		for _, e := range h.events() {
			if e["messageId"] == in && e["contentType"] != bare {
				t.Errorf("the event is %v", e)
			}
		}
		cursor = out
	}
	for sent, kept := range map[string]string{
		"text/csv; charset=utf-8, text/html":            "text/csv; charset=utf-8",
		"text/csv; a=b,multipart/form-data; boundary=x": "text/csv; a=b",
		`text/csv; header; charset=windows-1252; a="b`:  "text/csv; charset=windows-1252",
		`text/csv; a="b, text/html"`:                    `text/csv; a="b, text/html"`,
	} {
		served(t, app.Get(i3+"/"+upload(partner, "a", "Content-Type", sent)), "a", "Content-Type", kept)
	}
	refused(t, partner.Upload(hubtest.NewID(), "a", "Content-Type", "text/csv; a="+strings.Repeat("b", 2000)), 400, "Content-Type")
}

func toldRepeats(t *testing.T, h hub) {
	for _, d := range h.doors() {
		id := hubtest.NewID()
		told := func(headers ...string) []string {
			header := d.put(id, payments, headers...).Want(201).Header
			_, undated := time.Parse(time.RFC3339, header.Get("Waybill-Stored-At"))
			return []string{header.Get("Idempotent-Replayed"), fmt.Sprint(undated == nil), header.Get("Waybill-Labels-Differ")}
		}
		same(t, d.name+": the first", told(), "", "false", "")
		same(t, d.name+": a repeat", told(), "true", "true", "")
		same(t, d.name+": another type", told("message-type", "Other"), "true", "true", "message-type")
	}
}

func firstLabels(t *testing.T, h hub) {
	partner := h.newPartner()
	id := upload(partner, payments, "Content-Type", "text/xml; charset=utf-8", "partner-topic", "first")
	h.removeObject(id)
	again := partner.Upload(id, payments, "message-type", "Transfer", "partner-topic", "second").Want(201)
	same(t, "the ignored labels", again.Header.Values("Waybill-Labels-Differ"), "Content-Type, message-type, partner-topic")
	served(t, h.app().Get(i3+"/"+id), payments, "Content-Type", "text/xml; charset=utf-8")
	testenv.Eventually(t, "it is announced again", func() bool { return len(h.story(id)) == 2 })
	for _, e := range h.events() {
		if e["messageId"] == id {
			same(t, "the event's labels", []string{e["messageType"], e["partnerTopic"]}, "Order", "first")
		}
	}
}

func TestTheScannerSeesWhatAReceiverUnpacks(t *testing.T) {
	t.Parallel()
	h := start(t, hubtest.NewSite(t, hubtest.Embedded), "exchange: {media_types: [text/csv, multipart/related, message/rfc822]}\nscan: {clamd: {address: %q}}", testenv.SharedClamd(t).Address)
	const related, text = "multipart/related; boundary=b1", "Content-Type: text/plain\r\n\r\nhello"
	marked := "some text, and " + testenv.MalwareMarker
	// An opening line keeps clamd from guessing that it is a mail.
	parts := func(parts ...string) string { return "A preamble.\r\n" + multipart("b1", parts...) }
	partner := h.newPartner()
	for _, c := range []struct{ name, contentType, body, want string }{
		{"clean parts", related, parts(text, base64Part("harmless")), "NO_THREATS_FOUND"},
		{"base64", related, multipart("b1", "\r\nhello", base64Part(marked)), "THREATS_FOUND"},
		{"base64 after a preamble", related, parts(text, base64Part(marked)), "THREATS_FOUND"},
		{"quoted-printable", related, parts("Content-Transfer-Encoding: quoted-printable\r\n\r\n" + strings.ReplaceAll(marked, "-", "=2D")), "THREATS_FOUND"},
		{"a packed file as a part", related, parts("\r\n" + gzipped(strings.Repeat(marked, 9))), "THREATS_FOUND"},
		{"nested", related, parts("Content-Type: multipart/mixed; boundary=in\r\n\r\n" + multipart("in", base64Part(marked))), "THREATS_FOUND"},
		{"a mail", "message/rfc822", base64Part(marked), "THREATS_FOUND"},
		{"no boundary", "multipart/related", parts("\r\nhello"), "SCAN_FAILED"},
		{"an unknown coding", related, parts("Content-Transfer-Encoding: x-rot13\r\n\r\nuryyb"), "SCAN_FAILED"},
		{"a boundary after a bare line feed", related, parts("\r\nhello\n--b1\n" + base64Part("hidden")), "SCAN_FAILED"},
		{"a form", formType, multipart("edge", filePart(inBase64([]byte(marked)), "Content-Type: text/csv", "Content-Transfer-Encoding: base64")), "THREATS_FOUND"},
	} {
		id := upload(partner, c.body, "Content-Type", c.contentType)
		testenv.Eventually(t, c.name+" has its verdict", func() bool { return len(h.story(id)) > 0 })
		same(t, c.name, h.story(id), "received "+c.want)
	}
	refused(t, partner.Upload(hubtest.NewID(), multipart("edge", filePart("a", "Content-Type: text/html")), "Content-Type", formType), 406, "text/html")
}

func TestARetryOfWhatAnEarlierReleaseStoredAsItCame(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	h := start(t, site.As(hubtest.Releases[0]), "")
	uploads := map[string]statement{
		hubtest.NewID(): takes(gzipped(payments), "Content-Encoding", "gzip"),
		hubtest.NewID(): takes("\x0b\x01\x80abc\x03", "Content-Encoding", "br"),
		hubtest.NewID(): takes(multipart("edge", filePart(payments)), "Content-Type", formType),
		hubtest.NewID(): takes(multipart("edge", filePart("a"), filePart("b")), "Content-Type", formType),
	}
	doors := h.doors()[:2]
	for _, d := range doors {
		for id, s := range uploads {
			d.put(id, s.body, s.headers...).Want(201)
		}
	}
	h.Stop()
	h.Site = site
	h.Start()
	for _, d := range doors {
		for id, s := range uploads {
			again := d.put(id, s.body, s.headers...).Want(201)
			same(t, "the repeat", []string{again.Header.Get("Idempotent-Replayed"), again.Header.Get("Waybill-Labels-Differ")}, "true", "")
			served(t, d.get(id), s.body)
			refused(t, d.put(id, gzipped("other"), "Content-Encoding", "gzip"), 409, "in use")
		}
	}
}
