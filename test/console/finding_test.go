package console_test

import (
	"net/url"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func (d *desk) searches() {
	guid, id := "7c9e6679-7425-40de-944b-e07fc1f90ae7", d.upload("<order/>", "partner-external-reference", "PO-4711")
	d.call("mobile", "bank", guid, 200)
	for text, want := range map[string]string{
		guid[:8]: guid, strings.ToUpper(guid): guid, guid[:9] + "\u200b" + guid[9:]: guid, "“" + strings.ReplaceAll(guid, "-", "\u2013") + "”": guid,
		strings.ToUpper(id[:8]): id, strings.ReplaceAll(id, "-", ""): id, "ACME": id, "po-4711": id,
	} {
		d.open("/search?q=" + url.QueryEscape(text))
		d.sees("tbody th, h1", want)
	}
	d.open("/messages?partner=ACME")
	d.press("search for candidates")
	d.sees("tbody", id)
}

func (d *desk) opensTiles() {
	d.fail("nightly", "scheduled")
	d.fail("cards", "abandoned")
	d.admin().Do("POST", "/api/admin/v1/targets/nightly/pause", "").Want(200)
	d.as(d.t, d.App("mobile")).Do("POST", "/relay/nightly/transfers", "{}", "Idempotency-Key", "queued", "Prefer", "respond-async").Want(202)
	defer func() { d.admin().Do("POST", "/api/admin/v1/targets/nightly/resume", "").Want(200) }()
	for tile, want := range map[string]string{"1 Failed, no retry": "abandoned", "0 Stuck routes": ""} {
		d.open("/")
		d.press(tile)
		d.is("tbody th", want)
	}
}

func (d *desk) marksAThreat() {
	threat := d.upload(testenv.MalwareMarker)
	d.open("/")
	d.press("1 Threats")
	d.press(threat)
	d.press("Mark as seen")
	d.confirm(200, "told the partner")
	d.sees(".timeline", "threat found", "on-call marked it as seen", "told the partner")
	d.open("/")
	d.press("0 Threats")
	d.is("tbody th", "")
	d.open("/messages?status=THREATS_FOUND")
	d.sees("tbody", threat, "marked as seen")
	d.as(d.t, d.App("erp")).Get("/api/internal/v3/messages/" + threat).Want(403)

	second := d.upload(testenv.MalwareMarker)
	unseen := func() string {
		return d.RunAs(d.token, "messages", "list", "--status", "THREATS_FOUND", "--unseen").Stdout
	}
	before, marked := unseen(), d.RunAs(d.token, "messages", "seen", second)
	if after := unseen(); !strings.Contains(before, second) || strings.Contains(before, threat) || marked.ExitCode != 0 || after != "" {
		d.t.Errorf("unseen were %s, and after %s they are %s", before, marked, after)
	}
}

func (d *desk) pages() {
	began := time.Now()
	for _, guid := range numbered("paged", 100) {
		d.call("kiosk", "bank", guid, 200)
	}
	// The span just holds them all. On a slow machine it takes a longer one.
	var span string
	for spare := time.Second; span == "" || !strings.Contains(d.text("main h2"), "100 transactions"); spare *= 2 {
		if spare > 20*time.Second {
			d.t.Fatalf("the list has no total: %s", d.text("main"))
		}
		span = (time.Since(began) + spare).Round(time.Millisecond).String()
		d.open("/transactions?caller=kiosk&since=" + span)
	}
	testenv.Eventually(d.t, "the oldest has left the span", func() bool {
		return hubtest.JSON[admin.TransactionList](d.admin().Get("/api/admin/v1/transactions?caller=kiosk&since="+span)).Total < 100
	})
	d.press("Older")
	d.sees("main", "100 transactions", "paged-049", "paged-000")
	d.is("[rel=next]", "")

	tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format("2006-01-02T15:04")
	for field, want := range map[string]string{"from": "0 transactions", "to": "100 transactions"} {
		d.open("/transactions?caller=kiosk")
		d.do(chromedp.SetValue(chromedp.CSS("[name="+field+"]"), tomorrow))
		d.press("Filter")
		d.is("main h2", want)
	}
}

func (d *desk) readsATimeline() {
	d.call("mobile", "bank", "busy-story", 503)
	d.open("/item?id=busy-story")
	d.press("Reprocess")
	d.confirm(200, "the rush is over")
	d.seesInOrder(".timeline", "Request from mobile", "Attempt 1 at bank", "FAILED", "429", "on-call sent it again", "attempt 2", "the rush is over", "Attempt 2 at bank", "DONE")
}

func (d *desk) goesBack() {
	d.call("mobile", "cards", "lost-back", 504)
	d.open("/item?id=lost-back")
	d.press("Show the request and answer")
	d.press("Audit")
	d.back()
	d.sees("pre", `{"amount":10}`)

	d.open("/do/cancel?subject=lost-back")
	d.confirm(409, "a mistake")
	d.press("Audit")
	d.back()
	d.sees("[role=alert]", "only a FAILED or RECEIVED")
}

func (d *desk) mixesFilters() {
	id := hubtest.NewID()
	d.as(d.t, d.App("erp")).Publish("acme", id, "<invoice/>").Want(201)
	d.open("/messages?direction=outbound&status=SCAN_FAILED")
	d.sees("main", "not scanned", id)
	for _, query := range []string{"state=lost", "calller=atm", "state=DONE&state=FAILED", "from=yesterday", "from=2026-01-02&to=2026-01-01"} {
		d.load(400, chromedp.Navigate(d.console+"/transactions?"+query))
		d.is("h1, .filters button, tbody", "Transactions\nFilter")
	}
}
