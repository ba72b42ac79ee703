package portal_test

import (
	"io"
	"mime"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
)

func TestAFileIsConfirmedOnlyAfterItsWholeDownload(t *testing.T) {
	h := newHub(t)
	const content = "<script>alert(1)</script>"
	clerk, id := h.clerk("acme", noLimits), string(h.publish("acme", "invoice.html", content))
	file := "/files/" + id
	clerk.get("/files").says("Files for you : 1 waiting", "invoice.html New", "25 bytes")
	clerk.do("HEAD", file, "").want(200)
	start := clerk.get(file, "Range", "bytes=0-9").want(206)
	clerk.confirm(id).want(409).says("Download the whole file first", "invoice.html New")

	rest := clerk.get(file, "Range", "bytes=10-", "If-Range", start.header.Get("ETag")).want(206).
		has("Content-Type", "application/octet-stream").has("X-Content-Type-Options", "nosniff").
		has("Content-Security-Policy", "sandbox").has("Content-Disposition", `attachment; filename="invoice.html"`)
	if start.body+rest.body != content {
		t.Errorf("the parts are %q and %q", start.body, rest.body)
	}
	clerk.get(file, "Range", "bytes=99-").want(416).has("Content-Security-Policy", "style-src")
	clerk.awaits("/files", "invoice.html Downloaded")
	for range 2 {
		clerk.confirm(id).want(200).says("You have confirmed", "No files are waiting")
	}
}

func TestAFileThatIsNotThereIsToldInPlainWords(t *testing.T) {
	h := newHub(t)
	clerk, others, erased := h.clerk("acme", noLimits), h.publish("globex", "theirs.xml", "secret"), h.publish("acme", "erased.xml", "e")
	clerk.get("/files/" + string(others)).want(404).says("no longer here").lacks("secret")
	clerk.confirm(string(others)).want(404).says("no longer here")
	clerk.get("/files/not-an-id").want(404)
	must(h.Exchange.Erase(t.Context(), exchange.Key{Direction: exchange.Outbound, ID: erased}, intent))
	clerk.get("/files/" + string(erased)).want(410).says("has been erased")
	clerk.get("/files").says("No files are waiting")
}

func TestADownloadEndsWithItsSession(t *testing.T) {
	h := newHub(t)
	const size = 24 << 20 // more than the sockets hold
	clerk, id := h.clerk("acme", noLimits), h.publish("acme", "large.bin", strings.Repeat("x", size))
	response := must(transport.RoundTrip(clerk.request("GET", "/files/"+string(id), nil)))
	defer response.Body.Close()
	h.disable("acme")
	h.awaitLog("route=/portal/files/{messageId}", "messageId="+string(id), "is disabled")
	if got, err := io.Copy(io.Discard, response.Body); err == nil || got == size {
		t.Errorf("%d bytes came, and then %v", got, err)
	}
}

func TestAHostileNameStaysText(t *testing.T) {
	h := newHub(t)
	const markup = `<img src=x onerror="alert('&amp;')">`
	clerk := h.clerk("acme", noLimits)
	for given, want := range map[string]string{
		markup + ".xml":                    markup + ".xml",
		"../../etc/passwd":                 "passwd",
		`..\..\boot.ini`:                   "boot.ini",
		"a\r\nSet-Cookie: x=y\x00\x1b.txt": "aSet-Cookie: x=y.txt",
		strings.Repeat("é", 150) + ".csv":  strings.Repeat("é", 125) + ".csv",
		"CON":                              "CON",
		"invoice\u202efdp.exe":             "invoicefdp.exe",
		"חשבונית {{.}} 100%.pdf":           "חשבונית {{.}} 100%.pdf",
	} {
		clerk.upload("Order", given, "x").want(200)
		clerk.submit("Order", want, "x").want(200).says(want+" Sent before", want).lacksMarkup("<img src=x")
		download := clerk.get("/files/" + string(h.publish("acme", filename.Clean(given), "x"))).want(200)
		_, parameters, err := mime.ParseMediaType(download.header.Get("Content-Disposition"))
		if err != nil || parameters["filename"] != want || download.header.Get("Set-Cookie") != "" {
			t.Errorf("%q is sent with %q: %v", given, download.header, err)
		}
		clerk.get("/files").says(want).lacksMarkup("<img src=x")
	}
	clerk.upload(markup+"\u202e", "..", "x").want(200)
	clerk.home().says(markup+"\ufffd", "A file without a name", markup+"\ufffd").lacksMarkup("<img src=x")
}
