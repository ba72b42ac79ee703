package console_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/test/chromium"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func (b *browser) looksRight(page string) {
	b.t.Helper()
	chromium.Inspect(b.t, b.ctx, page)
}

// startPickyWebhook refuses the events of messages of the type Catalogue until it is mended.
func startPickyWebhook(t *testing.T, mended *atomic.Bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if event, _ := io.ReadAll(r.Body); strings.Contains(string(event), "Catalogue") && !mended.Load() {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const troubledSite = `
scan: {clamd: {address: %q}}
events: {webhooks: [{name: orders, url: %q, secret: whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTI=}]}
relay:
  targets:
    bank: {url: %q, timeout: 1m}
    cards: {url: "http://%s", timeout: 1m}
    later: {url: %q, timeout: 1s, max_processing: 1ms, index_fields: {account: account, amount: amount}, %s, %s}
routes: [{name: transfers, message_type: Transfer, partners: [acme], target: bank, path: /transfers, reply_type: TransferResult, reply_topic: results}]
`

func TestEveryPageIsLegibleInLightAndDarkAndOnAPhone(t *testing.T) {
	t.Parallel()
	const payment = `{"account":"a","amount":10}`
	longest, routed, threat := strings.Repeat("W", 255), hubtest.NewID(), hubtest.NewID()
	_, bankURL := startBank(t, func(guid string) bool { return guid == longest })
	processor := hubtest.StartProcessor(t)
	s := newStage(t, hubtest.NewSite(t, hubtest.Cluster), troubledSite, testenv.SharedClamd(t).Address, startPickyWebhook(t, &atomic.Bool{}), bankURL, testenv.FreeAddress(t),
		processor.URL, processor.Lookup(), processor.Reversal("after: 1ms"))
	acme, mobile := s.as(t, s.Partner("acme")), s.as(t, s.App("mobile"))
	mobile.Do("POST", "/relay/bank/transfers", "{}", "Idempotency-Key", "declined")
	mobile.Do("POST", "/relay/bank/transfers", payment, "Idempotency-Key", longest).Want(504)
	mobile.Do("POST", "/relay/cards/transfers", payment, "Idempotency-Key", "refused").Want(503)
	acme.Upload(routed, payment, "message-type", "Transfer").Want(201)
	acme.Upload(threat, testenv.MalwareMarker, "Content-Disposition", `attachment; filename="<img src=x onerror=alert(1)>`+longest+`.csv"`).Want(201)
	acme.Upload(hubtest.NewID(), "<catalogue/>", "message-type", "Catalogue").Want(201)

	b, console := s.newBrowser(t), s.console
	b.load(200, chromedp.Navigate(console+"/signin"))
	b.looksRight("/signin")
	b.signInByLink(console, s.token)
	shows := func(page, selector, phrase string) {
		testenv.Eventually(t, page+" shows "+phrase, func() bool {
			b.load(200, chromedp.Navigate(console+page))
			return strings.Contains(b.text(selector), phrase)
		})
		b.looksRight(page)
	}
	shows("/item?id="+routed, ".timeline", "Reply published to acme")
	b.press("Show the partner's message")
	b.sees("pre", payment)
	b.looksRight("a body")
	shows("/", "h1", "4 items need a person")
	b.sees("figcaption", "Approved 1", "Declined 1", "Failed 1", "Unknown 1")
	shows("/item?id="+longest, "main", "may have executed")
	shows("/item?id="+threat, "main", testenv.MalwareName)
	shows("/do/settle-done?attempt=1&subject="+longest, "h1", "Settle as executed")
	shows("/transactions", "tbody", "refused")
	shows("/messages", "tbody", "THREATS_FOUND")
	shows("/search?q=acme", "tbody", "TransferResult")
	shows("/search?q=%3Cimg", "tbody", "<img src=x onerror=alert(1)>WWW")
	shows("/do/erase?subject="+threat, "main", "This is <img")
	b.confirm(200, "told the partner")
	b.sees("main", "The inbound message is erased")
	b.looksRight("an erased message")
	shows("/targets", "main", "Last call failed")
	shows("/sinks", "tbody", "422")
	shows("/audit", "tbody", "message.read-body")
	shows("/search?q=ref", "tbody", "refused")
	shows("/bulk/settle-done?scope=all", "tbody", longest)
	shows("/bulk/cancel?scope=all", "tbody", "refused")
	b.confirm(200, "paid at the counter")
	b.sees("tbody", "never ran")
	b.looksRight("a result")
	processor.AnswerLookups("denied", 404)
	processor.Confirm("lost-reversed")
	for _, guid := range []string{"denied", "lost-reversing", "lost-reversed"} {
		testenv.Eventually(t, guid+" is sent", func() bool {
			return mobile.Do("POST", "/relay/later/transfers", `{"account":"CH9300762011623852957","amount":250}`, "Idempotency-Key", guid).Status != 503
		})
	}
	shows("/item?id=denied", "main", "finds no trace of it")
	shows("/item?id=lost-reversing", "main", "not confirmed yet")
	shows("/transactions?field.amount=250", "tbody", "DONE, reversed")
	b.load(404, chromedp.Navigate(console+"/nowhere"))
	b.looksRight("an error")
}
