package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/testenv"
	"github.com/waybill/waybill/test/hubtest"
)

// backend counts what it executes. It hangs up on a GUID that begins with "lost",
// and refuses the first attempt of one that begins with "busy".
type backend struct {
	url string
	// held keeps answers back while it is locked.
	held sync.RWMutex

	mu       sync.Mutex
	attempts map[string]int
}

func startBackend(t *testing.T) *backend {
	b := &backend{attempts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		guid := r.Header.Get("Idempotency-Key")
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		b.attempts[guid]++
		first := b.attempts[guid] == 1
		b.mu.Unlock()
		b.held.RLock()
		defer b.held.RUnlock()
		switch {
		case strings.HasPrefix(guid, "lost"):
			panic(http.ErrAbortHandler)
		case strings.HasPrefix(guid, "busy") && first:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *backend) attemptsOf(guid string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.attempts[guid]
}

// desk is an operator's browser on a hub that has every kind of trouble.
type desk struct {
	*stage
	*browser
	backend *backend
	scanner *testenv.Proxy
	// mended makes the webhook take what it refused before.
	mended *atomic.Bool
}

const deskSettings = `
scan: {clamd: {address: %q}}
events: {webhooks: [{name: orders, url: %q, secret: whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTI=}]}
relay:
  targets:
    bank: {url: %[3]q, timeout: 1m, not_executed: [{status: 429}]}
    cards: {url: %[3]q, timeout: 1m}
    nightly: {url: %[3]q, timeout: 1m, reprocess_every: 1h}
routes: [{name: transfers, message_type: Transfer, partners: [acme], target: nightly, path: /transfers, reply_type: Result, reply_topic: results}]
`

func TestAnOperatorsDay(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		d := desk{backend: startBackend(t), scanner: testenv.StartProxy(t, testenv.SharedClamd(t).Address), mended: &atomic.Bool{}}
		d.stage = newStage(t, site, deskSettings, d.scanner.Addr, startPickyWebhook(t, d.mended), d.backend.url)
		d.browser = d.newBrowser(t)
		d.signInByLink(d.console, d.token)
		for _, step := range []struct {
			name string
			run  func(*desk)
		}{
			{"search offers candidates", (*desk).searches},
			{"a tile opens what it counts", (*desk).opensTiles},
			{"a threat is marked as seen", (*desk).marksAThreat},
			{"a double click runs once", (*desk).clicksTwice},
			{"many are reprocessed as counted", (*desk).reprocessesMany},
			{"many are settled", (*desk).settlesMany},
			{"a list keeps its span", (*desk).pages},
			{"parked events are chosen", (*desk).choosesParkedEvents},
			{"the timeline keeps every attempt", (*desk).readsATimeline},
			{"going back shows a page", (*desk).goesBack},
			{"a clash of filters shows the list", (*desk).mixesFilters},
			{"a rescan names its cause", (*desk).rescansWithoutAScanner},
			{"both pauses are shown", (*desk).pausesTwice},
			{"any tab signs out", (*desk).signsOut},
		} {
			t.Run(step.name, func(t *testing.T) {
				d.t = t
				step.run(&d)
			})
		}
	})
}

func (d *desk) open(page string) {
	d.t.Helper()
	d.load(200, chromedp.Navigate(d.console+page))
}

func (d *desk) admin() *hubtest.Client { return d.as(d.t, d.With(d.token)) }

func (d *desk) acme() *hubtest.Client { return d.as(d.t, d.Partner("acme")) }

func (d *desk) call(caller, target, guid string, status int) {
	d.t.Helper()
	d.as(d.t, d.App(caller)).Do("POST", "/relay/"+target+"/transfers", `{"amount":10}`, "Idempotency-Key", guid).Want(status)
}

// fail makes FAILED transactions that have had no attempt.
func (d *desk) fail(target string, guids ...string) {
	d.t.Helper()
	d.admin().Do("POST", "/api/admin/v1/targets/"+target+"/pause", "").Want(200)
	for _, guid := range guids {
		d.call("mobile", target, guid, 503)
	}
	d.admin().Do("POST", "/api/admin/v1/targets/"+target+"/resume", "").Want(200)
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s-%03d", prefix, i))
	}
	return names
}

// upload returns the id of a message that has its verdict.
func (d *desk) upload(body string, headers ...string) string {
	d.t.Helper()
	id := hubtest.NewID()
	d.acme().Upload(id, body, headers...).Want(201)
	testenv.Eventually(d.t, "the message has a verdict", func() bool {
		return hubtest.JSON[admin.Story](d.admin().Get("/api/admin/v1/messages/"+id)).Inbound.ScanStatus != "SCAN_PENDING"
	})
	return id
}

func (d *desk) audited(action, reason string) (n int) {
	for _, entry := range hubtest.JSON[admin.AuditList](d.admin().Get("/api/admin/v1/audit?size=1000")).Entries {
		if string(entry.Action) == action && entry.Reason == reason {
			n++
		}
	}
	return n
}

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
}

// doubleClick sends the page's form twice, and lets the backend answer only when both are under way.
func (d *desk) doubleClick(reason string) {
	d.t.Helper()
	d.do(chromedp.SetValue(chromedp.CSS("[name=reason]"), reason))
	sent := d.forms.Load()
	d.backend.held.Lock()
	release := sync.OnceFunc(d.backend.held.Unlock)
	defer release()
	evaluate[bool](d.browser, `(b => { setTimeout(() => b.click(), 0); setTimeout(() => b.click(), 500); return true })(document.querySelector(".dialog button"))`)
	testenv.Eventually(d.t, "both clicks have arrived", func() bool { return d.forms.Load() == sent+2 })
	release()
	d.waitFor(`!document.querySelector("[name=reason]") || !!document.querySelector("[role=alert]")`)
}

func (d *desk) clicksTwice() {
	d.fail("bank", "twice")
	d.open("/item?id=twice")
	d.press("Reprocess")
	d.doubleClick("clicked twice")
	d.waitFor(`!document.querySelector(".notice.busy")`)
	d.is("[role=alert]", "")
	d.sees("main", "is now DONE: the backend approved it")

	// A settlement is too quick for a second click to meet, so its form is sent again afterwards.
	d.call("mobile", "cards", "lost-twice", 504)
	d.open("/item?id=lost-twice")
	d.press("Settle as executed")
	d.do(chromedp.SetValue(chromedp.CSS("[name=status]"), "200"), chromedp.SetValue(chromedp.CSS("[name=reason]"), "clicked twice"))
	form := evaluate[string](d.browser, `document.querySelector(".dialog").outerHTML`)
	for range 2 {
		evaluate[bool](d.browser, fmt.Sprintf(`document.querySelector("main").innerHTML = %q, true`, form))
		d.do(chromedp.SetValue(chromedp.CSS("[name=status]"), "200"))
		d.confirm(200, "clicked twice")
		d.sees("[role=status]", "is now DONE")
	}
	if sent, audited := d.backend.attemptsOf("twice"), d.audited("ledger.reprocess", "clicked twice")+d.audited("ledger.settle", "clicked twice"); sent != 1 || audited != 2 {
		d.t.Errorf("it was sent %d times, and the trail has %d entries for two actions", sent, audited)
	}
}

func (d *desk) reprocessesMany() {
	guids := append(numbered("failed", 149), "busy-again")
	d.fail("bank", guids...)
	d.open("/targets")
	d.press("Reprocess all FAILED")
	d.sees("h1", "150 transactions")
	d.hasRows(150)

	// Meanwhile one more fails, and one has a further attempt that the operator has not seen.
	d.fail("bank", "latecomer")
	d.call("mobile", "bank", "busy-again", 503)
	d.doubleClick("the bank is back")
	d.waitFor(`document.querySelector("#results")?.textContent == "Result"`)
	d.is(".tally li", "1 Left out\n149 DONE, approved")
	d.sees("tbody tr:first-child", "busy-again", "chosen at attempt 0")
	d.hasRows(150)
	for _, guid := range guids {
		if n := d.backend.attemptsOf(guid); n != 1 {
			d.t.Errorf("%s was sent %d times", guid, n)
		}
	}
	if n := d.audited("ledger.reprocess", "the bank is back"); n != 149 || d.backend.attemptsOf("latecomer") != 0 {
		d.t.Errorf("the trail has %d entries, and the latecomer was sent %d times", n, d.backend.attemptsOf("latecomer"))
	}

	d.open("/transactions?state=FAILED&target=bank")
	d.focus("Cancel…")
	d.load(400, chromedp.KeyEvent("\r"))
	d.sees("[role=alert]", "No row was ticked")
	d.press("Back")
	d.tick("[aria-label='Tick latecomer']")
	d.press("Cancel…")
	d.is("tbody th", "latecomer")
	d.confirm(200, "paid at the counter")
	d.is(".tally li", "1 DONE, never ran")
}

func (d *desk) settlesMany() {
	for i, guid := range numbered("lost", 60) {
		if i%4 == 0 { // which keeps the breaker closed
			d.call("mobile", "cards", "fine-"+guid, 200)
		}
		d.call("atm", "cards", guid, 504)
	}
	d.call("mobile", "cards", "lost-by-another", 504)
	d.open("/transactions?caller=atm")
	d.tick("[name=scope][value=all]")
	d.press("Settle as executed…")
	d.sees("h1", "60 transactions")
	d.do(chromedp.SetValue(chromedp.CSS("[name=status]"), "422"))
	d.confirm(200, "all declined, says the bank")
	d.waitFor(`document.querySelector("#results")?.textContent == "Result"`)
	d.is(".tally li", "60 DONE, declined")
	d.call("atm", "cards", "lost-059", 422)
	d.call("mobile", "cards", "lost-by-another", 504)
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

func (d *desk) choosesParkedEvents() {
	erp := d.as(d.t, d.App("erp"))
	for i := range 160 {
		kind := "Catalogue"
		if i%4 == 3 { // more refusals in a row would hold the sink
			kind = "Invoice"
		}
		erp.Publish("globex", hubtest.NewID(), "<x/>", "message-type", kind).Want(201)
	}
	parked := func(n int) {
		testenv.Eventually(d.t, fmt.Sprint(n, " events are parked"), func() bool {
			return hubtest.JSON[admin.Overview](d.admin().Get("/api/admin/v1/overview")).Parked.Count == n
		})
	}
	parked(120)
	d.open("/sinks")
	d.press("Later")
	d.press("Later")
	d.hasRows(20)
	dropped, retried := d.text("tbody tr:last-child th"), d.text("tbody tr:first-child th")
	d.tick("tbody tr:last-child input")
	d.press("Drop…")
	d.confirm(200, "a test message")
	d.is(".tally li", "1 Dropped")
	parked(119)

	d.mended.Store(true)
	d.open("/sinks")
	d.press("Retry parked events")
	d.sees("h1", "119 events")
	d.confirm(200, "the receiver is mended")
	d.waitFor(`document.querySelector("#results")?.textContent == "Result"`)
	d.hasRows(119)
	parked(0)
	if n := d.audited("outbox.retry", "the receiver is mended"); n != 119 {
		d.t.Errorf("the trail has %d retries", n)
	}
	d.open("/item?id=" + dropped)
	d.seesInOrder(".timeline", "parked at orders", "422", "dropped at orders")
	d.open("/item?id=" + retried)
	d.seesInOrder(".timeline", "parked at orders", "422", "delivered to orders")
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

func (d *desk) rescansWithoutAScanner() {
	id := d.upload("<order/>")
	d.scanner.Refuse()
	defer d.scanner.Heal()
	d.open("/item?id=" + id)
	d.press("Rescan")
	d.confirm(503, "new signatures")
	d.sees("[role=alert]", "the message is unchanged", "clamd")
	d.scanner.Heal()
	d.confirm(200, "new signatures")
	d.seesInOrder(".timeline", "Uploaded", "no threats found", "got no verdict", "clamd", "on-call had it scanned again", "no threats found")
}

func (d *desk) pausesTwice() {
	d.open("/do/pause?subject=cards")
	d.as(d.t, d.With(d.Site.Token("--operator", "standby"))).Do("POST", "/api/admin/v1/targets/cards/pause", `{"reason":"their maintenance"}`).Want(200)
	d.confirm(200, "our audit")
	d.seesInOrder("[aria-label=cards]", "standby", "their maintenance", "on-call", "our audit")
	d.press("Resume")
	d.sees("main", "their maintenance", "our audit")
	d.confirm(200, "both are over")
	d.press("Pause")
	d.is(".notice", "")
}

func (d *desk) signsOut() {
	d.open("/audit")
	second := d.newTab()
	second.signInByLink(d.console, d.token)
	d.toFront()
	d.focus("Sign out")
	_, err := chromedp.RunResponse(d.ctx, chromedp.KeyEvent("\r"))
	d.must(err)
	second.load(200, chromedp.Navigate(d.console+"/audit"))
	second.is("h1", "Sign in")
}
