package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/test/hubtest"
)

const (
	markedGUID   = `"><img/src=x/onerror=document.title=1><i>guid</i>`
	markedHeader = `</pre><i>header</i>`
	markedBody   = `{"account":"</pre><script>document.title=1</script><i>body</i>","amount":10}`
	markedReason = `asked <i>the bank</i>`
)

// startBank runs a bank that executes a GUID's request and hangs up, if lost says so.
func startBank(t *testing.T, lost func(guid string) bool) (*samplebank.Bank, string) {
	bank := samplebank.New(samplebank.Options{Behave: func(guid string, _ int) samplebank.Behaviour { return samplebank.Behaviour{Drop: lost(guid)} }})
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	return bank, server.URL
}

func TestAnOperatorSettlesAnUnknownTransaction(t *testing.T) {
	hubtest.OnBoth(t, settleAnUnknownTransaction)
}

func settleAnUnknownTransaction(t *testing.T, site *hubtest.Site) {
	bank, bankURL := startBank(t, func(string) bool { return true })
	node := newStage(t, site, "relay: {targets: {bank: {url: %q, timeout: 1m}}}", bankURL)
	transfer := func() hubtest.Answer {
		return node.as(t, node.App("mobile")).Do("POST", "/relay/bank/transfers", markedBody, "Idempotency-Key", markedGUID, "X-Note", markedHeader)
	}
	transfer().Want(504)

	b, console, token := node.newBrowser(t), node.console, node.token
	staysText := func() {
		t.Helper()
		if n := evaluate[int](b, `document.querySelectorAll("main :is(i, img, script)").length`); n > 0 {
			t.Fatalf("markup became %d elements in: %s", n, b.text("main"))
		}
	}
	b.signInByLink(console, token)
	if at, cookies := evaluate[string](b, "location.href"), evaluate[string](b, "document.cookie"); at != console+"/" || cookies != "" {
		t.Fatalf("the browser is at %s, and scripts see the cookies %q", at, cookies)
	}
	history, err := chromedp.Run(b.ctx, chromedp.NavigationEntries())
	b.must(err)
	for _, entry := range history.Entries {
		if strings.Contains(entry.URL, token) {
			t.Error("going back would show the token")
		}
	}

	// A page on another port is the same site, so the browser sends the cookie with its form.
	formToken := evaluate[string](b, `document.querySelector("[name=form_token]").value`)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/do/pause?subject=bank">
			<input name="reason" value="why"><input name="form_token" value="%s"><button>Go</button></form>`, console, formToken)
	}))
	defer other.Close()
	b.load(200, chromedp.Navigate(other.URL))
	b.focus("Go")
	b.load(403, chromedp.KeyEvent("\r"))
	b.sees("main", "sent from another site")

	// From here on: no JavaScript, and no mouse.
	_, err = chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.must(err)
	b.load(200, chromedp.Navigate(console))
	b.sees("h1", "1 item needs a person")
	b.sees("[aria-labelledby=unknown] tbody", markedGUID, "UNKNOWN")
	staysText()

	b.press(markedGUID)
	b.sees("h1", markedGUID)
	if shown := b.text("pre"); shown != "" {
		t.Fatalf("shown unasked: %s", shown)
	}
	b.press("Show the request and answer")
	b.sees("pre", "X-Note: "+markedHeader, markedBody)
	staysText()

	b.press("Settle as executed")
	b.sees("main", markedGUID+", attempt 1")
	b.focus(markedGUID)
	b.load(200, chromedp.KeyEvent("\t201\t\t\t<i>paid</i>\t"+markedReason+"\r"))
	b.sees("[role=status]", "The transaction is now DONE")
	b.sees(".timeline", "on-call settled it", markedReason)
	staysText()

	b.press("Audit")
	b.sees("tbody tr:nth-child(1)", "on-call", "ledger.settle", markedGUID, markedReason)
	b.sees("tbody tr:nth-child(2):last-child", "on-call", "ledger.read-body")
	staysText()
	if replay := transfer().Want(201); replay.Body != "<i>paid</i>" || bank.Executions(markedGUID) != 1 {
		t.Errorf("the resend got %s, after %d executions", replay, bank.Executions(markedGUID))
	}

	b.press("Sign out")
	b.load(200, chromedp.Navigate(console+"/audit"))
	b.sees("h1", "Sign in")
	b.do(chromedp.SetValue(chromedp.CSS("[name=token]"), token))
	b.press("Sign in")
	b.sees("h1", "Audit")
	if strings.Contains(node.Log(), token) {
		t.Error("the token is in the log")
	}
}
