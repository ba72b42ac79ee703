package console_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

func TestAnEmptyHub(t *testing.T) {
	h := newHub(t)
	onCall := h.signIn("on-call")
	onCall.get("/").says("Nothing needs a person", "would be drawn here", "would be listed here")
	onCall.get("/transactions").says("No transactions yet")
	onCall.get("/transactions?state=unknown").says("No transaction matches")
	onCall.get("/messages").says("No inbound messages yet")
	onCall.get("/audit").says("No entries yet")
	for _, path := range append(pages, "/signin") {
		a := onCall.get(path).want(200)
		if !strings.HasPrefix(a.header.Get("Content-Security-Policy"), "default-src 'none'") || a.header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the header %v", path, a.header)
		}
		for _, link := range regexp.MustCompile(`(?:href|src|action)="([^"#][^"]*)"`).FindAllStringSubmatch(a.body, -1) {
			if !strings.HasPrefix(link[1], root+"/") {
				t.Errorf("%s links to %s", path, link[1])
			}
		}
	}
	for path, status := range map[string]int{
		"/static/base.css": 200, "/static/none.css": 404, "/nowhere": 404, "/do/nothing?subject=a": 404, "/item?id=none": 404,
		"/item": 400, "/transactions?state=lost": 400, "/transactions?before=x": 400, "/audit?since=soon": 400, "/audit?subject=%00": 400,
		"/messages?direction=outbound&status=SCAN_FAILED": 200, "/search?q=%ff": 400, "/search?q=two+words": 200,
	} {
		if got := onCall.get(path).status; got != status {
			t.Errorf("%s: status %d, want %d", path, got, status)
		}
	}
	for _, path := range []string{"", "//example.com", "/static/../templates/act.html"} {
		if to := onCall.get(path).header.Get("Location"); to != root+"/" {
			t.Errorf("%q leads to %q", path, to)
		}
	}
	if encoded, err := json.Marshal(h.overview()); err != nil || strings.Contains(string(encoded), "null") {
		t.Errorf("the overview's JSON is %s, %v", encoded, err)
	}
}

func TestTheOverviewShowsWhatNeedsAPerson(t *testing.T) {
	h := newHub(t)
	for i := range 12 {
		h.entry(fmt.Sprintf("unknown-%02d", i), "cards", relay.Unknown)
		h.entry(fmt.Sprintf("failed-%02d", i), "bank", relay.Failed)
		if i == 0 {
			h.entry("scheduled", "nightly", relay.Failed)
			h.entry("spent", "nightly", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Attempts = 2 })
			h.entry("orphan", "removed", relay.Failed)
		}
	}
	for _, guid := range []string{"queued", "stuck"} {
		h.entry(guid, "cards", relay.Received, func(e *relay.Entry, _ *relay.Window) { e.Routing = &relay.Routing{Route: "transfers", Partner: "acme"} })
	}
	stuck, err := h.Store.EntryGet(t.Context(), "stuck")
	h.must(err)
	h.must(h.Store.EntryPostpone(t.Context(), relay.Postponement{GUID: stuck.GUID, Seq: stuck.Seq, State: stuck.State, Attempt: 1, For: time.Hour, Reason: "its payload is gone"}))
	h.must(h.Store.SinkFault(t.Context(), "orders", "connection refused"))

	onCall := h.signIn("on-call")
	for _, path := range []string{"/", "/?traffic=24h"} {
		onCall.get(path).says("27 items need a person", "12 Unknown outcomes", "14 Failed, no retry", "1 Stuck routes",
			"Approved 0", "In progress 2", "Failed 15", "Unknown 12", "removed Not configured", "orders Stuck connection refused", "bank No faults",
			"unknown-00", "unknown-09", "10 of 14 are shown", "failed-00", "spent", "orphan", "failed-07", "stuck", "its payload is gone").
			lacks("unknown-10").lacks("failed-08").lacks("scheduled").lacks("queued")
	}
	onCall.get("/").click("List and act on it").says("its payload is gone").lacks("queued")
}

func TestListsArePaged(t *testing.T) {
	h := newHub(t)
	h.entry("elsewhere", "cards", relay.Failed)
	for i := range 51 {
		h.entry(fmt.Sprintf("g-%02d", i), "bank", relay.Failed)
	}
	h.signIn("on-call").get("/transactions?target=bank&state=failed&since=1h").says("g-50", "g-01").lacks("g-00").
		click("Older").says("g-00").lacks("g-01").lacks("elsewhere").lacks("Older").
		click("Newest").says("g-50")
}

func TestAStoryFromUploadToReply(t *testing.T) {
	h := newHub(t)
	h.work()
	onCall, id := h.signIn("on-call"), h.upload("acme", "Transfer", `{"account":"a","amount":10}`)
	testenv.Eventually(t, "the reply is sent", func() bool {
		tx := h.detail(id).Transaction
		return tx != nil && tx.Reply == relay.ReplySent
	})
	detail := onCall.get("/search?q=+"+strings.ToUpper(id)).follow().
		says("Routed message", "Uploaded by acme", "Scanned: no threats found", "Request from route:transfers", "Attempt 1 at cards", "DONE: the backend approved it (HTTP 20", "Reply published to acme")
	if n := strings.Count(detail.text(), "DONE: "); n != 1 {
		t.Errorf("it is done %d times in: %s", n, detail.text())
	}
	detail.click("Reply published to acme").says("Published to acme", "inReplyTo", id)

	h.entry("acme", "bank", relay.Failed)
	onCall.get("/search?q=acme").says("Transaction or message acme", "Latest from the partner acme", id, "Latest to the partner acme", string(h.detail(id).Reply.ID))
	onCall.get("/search?q=nobody").says("Nothing found")

	large := h.upload("acme", "Order", "x"+strings.Repeat("é", admin.MaxPreview))
	onCall.submit("/item?id="+large, "show", "inbound").follow().says("on-call read the message", "xéé", `é\xc3`, "the first 256.0 KiB of 512.0 KiB")
}

func TestBodiesAreShownOnRequestAsText(t *testing.T) {
	h := newHub(t)
	guid := `"><img/src=x>/../?a=b&c#%41+`
	h.entry(guid, "cards", relay.Unknown, func(e *relay.Entry, _ *relay.Window) {
		e.Caller, e.Reason, e.Request.Path = markup, markup, "/<img>"
		e.Request.Header, e.Request.Body = relay.Header{"X-Note": {"<img src=x>\xff"}}, []byte("</pre>"+markup+"\x00\u202eIBAN\r\n")
	})
	onCall := h.signIn("on-call")
	page := onCall.get("/search?q=" + url.QueryEscape(guid)).follow().says(guid).lacks("IBAN").lacks("X-Note")
	if trail := h.trail(guid); len(trail) > 0 {
		t.Fatalf("looking at the detail was audited: %v", trail)
	}
	shown := onCall.submit(strings.TrimSuffix(page.find(`padded" method="post" action="([^"]+)"`), "#bodies"), "show", "transaction").follow().
		says(`X-Note: <img src=x>\xff`, "</pre>"+markup+`\x00\u{202e}IBAN`)
	if trail := h.trail(guid); len(trail) != 1 || trail[0].Action != audit.LedgerReadBody || trail[0].Actor != "on-call" {
		t.Errorf("the trail has %v", trail)
	}
	form := page.click("Settle as executed")
	for _, a := range []answer{
		page, shown, onCall.get("/"), onCall.get("/transactions?target=" + url.QueryEscape(markup)), onCall.get("/search?q=" + url.QueryEscape(markup)),
		form.confirm("body", "</textarea>"+markup, "code", `">`+markup).want(400),
		form.confirm("reason", markup, "status", "200").follow(), onCall.get("/audit").says(guid, markup),
	} {
		if strings.Contains(a.body, "<script") || strings.Count(a.body, "<img") != 1 {
			t.Errorf("markup got through: %s", a.body)
		}
	}
}

func TestAnItemsPageNamesABlankCaller(t *testing.T) {
	h := newHub(t)
	h.entry("nameless", "bank", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Caller = "" })
	h.signIn("on-call").item("nameless").says("Target bank Caller Request").lacks("Settled by")
}
