package console_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// newProcessorHub also has the target later, which can be PENDING and can reverse.
func newProcessorHub(t *testing.T) (*hub, *hubtest.Processor) {
	p := hubtest.StartProcessor(t)
	return newHub(t, "later: {url: "+p.URL+", timeout: 1m, index_fields: {account: account, amount: amount}, "+p.Lookup()+", "+p.Reversal("")+"}"), p
}

func reversing(e *relay.Entry, _ *relay.Window) { e.Reversal = relay.ReversalBegun }

func TestOnlyAStuckPendingTransactionNeedsAPerson(t *testing.T) {
	h, processor := newProcessorHub(t)
	onCall := h.signIn("on-call")
	h.entry("healthy", "later", relay.Pending)
	h.entry("denied", "later", relay.Pending, func(_ *relay.Entry, w *relay.Window) { w.Processing = time.Hour })
	onCall.get("/").says("Nothing needs a person").lacks("Stuck PENDING")
	onCall.item("healthy").says("will decide later", "Resolve by lookup", "Settle as executed").lacks("Settle as not executed").lacks("Reverse").lacks("Cancel")

	processor.AnswerLookups("denied", 404)
	onCall.item("denied").perform("Resolve by lookup", "denied", audit.LedgerResolve).says("is still PENDING", "finds no trace of it", "PENDING, denied")
	h.entry("orphan", "cards", relay.Pending)
	onCall.get("/").says("2 items need a person", "No lookup", "Stuck PENDING", "denied", "finds no such request", "orphan", "no longer has a lookup").lacks("healthy")
	onCall.get("/targets").says("later", "PENDING 2", "denied 1")
	onCall.get("/transactions?trouble=stuck-pending").says("2 transactions", "orphan", "denied").lacks("healthy")

	onCall.item("orphan").lacks("Resolve by lookup").perform("Settle as executed", "orphan", audit.LedgerSettle, "status", "422").says("is now DONE")
	processor.AnswerLookups("denied", 202)
	onCall.item("denied").perform("Resolve by lookup", "denied", audit.LedgerResolve).says("Nothing needs to be done")
	onCall.get("/").says("Nothing needs a person")
}

func TestAReversalIsOfferedAndSettledOnlyWhereThatCanWork(t *testing.T) {
	h, processor := newProcessorHub(t)
	onCall := h.signIn("on-call")
	h.entry("no-reversal", "bank", relay.Unknown)
	h.entry("young", "later", relay.Unknown, func(_ *relay.Entry, w *relay.Window) { w.Processing = time.Hour })
	h.entry("sent", "later", relay.Unknown)
	h.entry("quiet", "later", relay.Unknown, reversing)
	onCall.item("no-reversal").lacks("Reverse")
	onCall.item("young").lacks("Reverse")

	onCall.item("sent").lacks("Settle as reversed").perform("Reverse", "sent", audit.LedgerReverse).
		says("is still UNKNOWN", "The reversal is not confirmed", "pause the target", "on-call asked for its reversal", "UNKNOWN, reversing").lacks("Settle as").lacks("Resolve by lookup")
	onCall.item("quiet").lacks("Settle as")
	onCall.get("/transactions?trouble=reversing").says("2 transactions", "quiet", "sent", "not confirmed yet")

	h.must(h.Control.Pause(t.Context(), "later", audit.Intent{Actor: "standby"}))
	onCall.get("/do/resume?subject=later").says("sends 2 unconfirmed reversals again")
	onCall.item("sent").says("can still land until").lacks("Settle as")
	onCall.item("quiet").click("Settle as executed").says("Its reversal has begun")
	onCall.item("quiet").lacks("Settle as not executed").perform("Settle as reversed", "quiet", audit.LedgerSettle).says("is now DONE: reversed", "E907")

	processor.Confirm("sent")
	onCall.get("/bulk/reverse?scope=all").says("Reverse: 1 transaction", "2 left out", "has no reversal", "can still execute it").
		confirm("reason", "no cash").follow().says("DONE, reversed", "sent")
	onCall.get("/").says("Reversed 2")
}

func TestARequestThatWasNotStoredWholeIsLeftToItsCaller(t *testing.T) {
	h := newHub(t, `passing: {url: "http://127.0.0.1:1", pass_headers: [Authorization]}`)
	onCall := h.signIn("on-call")
	h.entry("partial", "bank", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Partial = true })
	onCall.item("partial").says("Only its caller can send it again", "Cancel the transaction").lacks("Reprocess")
	onCall.get("/bulk/reprocess?scope=all").says("There is nothing to do", "Only its caller")
	h.entry("passed", "passing", relay.Failed)
	onCall.item("passed").lacks("Reprocess")
	if page := onCall.get("/targets").says("passing", "only by its caller"); strings.Count(page.text(), "Reprocess all") != 1 {
		t.Errorf("only bank should offer it: %s", page.text())
	}
}

func TestWhatOnlyItsCallerCanSendCountsAsFailedDespiteASchedule(t *testing.T) {
	h := newHub(t, `timed: {url: "http://127.0.0.1:1", reprocess_every: 1h}`, `passing: {url: "http://127.0.0.1:1", reprocess_every: 1h, pass_headers: [Authorization]}`)
	onCall := h.signIn("on-call")
	h.entry("scheduled", "timed", relay.Failed)
	h.entry("partial", "timed", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Partial = true })
	h.entry("passed", "passing", relay.Failed)
	onCall.get("/").says("2 items need a person", "Failed, no retry", "partial", "passed").lacks("scheduled")
	onCall.get("/transactions?trouble=no-retry").says("2 transactions", "passed", "partial").lacks("scheduled")
}

func TestAValueWithInvisibleCharactersLeadsToItsTransaction(t *testing.T) {
	h, _ := newProcessorHub(t)
	onCall := h.signIn("on-call")
	for guid, value := range map[string]string{"joiner": "Auf\u200clage", "controls": "a\x00\u202eb"} {
		h.entry(guid, "later", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Fields = relay.Fields{"account": value} })
	}
	onCall.get("/search?q=Auflage").says("Transactions with this value", "joiner")
	onCall.item("joiner").click(`Auf\u{200c}lage`).says("1 transaction", "joiner")
	onCall.item("controls").click("a\ufffd\\u{202e}b").says("1 transaction", "controls")
}

func TestAParkedEventLeadsToItsTransaction(t *testing.T) {
	h := newHub(t)
	onCall := h.signIn("on-call")
	h.entry("odd", "cards", relay.Unknown)
	h.work()
	onCall.item("odd").perform("Settle as executed", "odd", audit.LedgerSettle, "status", "200")
	testenv.Eventually(t, "its event is parked", func() bool { return h.overview().Parked.Count > 0 })
	onCall.get("/sinks").says("odd", "transaction.done").click("odd").says("on-call settled it")
}

func TestIndexFieldsAreForOperatorsAndStayText(t *testing.T) {
	h, _ := newProcessorHub(t)
	onCall := h.signIn("on-call")
	for guid, fields := range map[string]relay.Fields{
		"rent": {"account": "CH93", "amount": "250"}, "lunch": {"account": "CH93", "amount": "12"}, "odd": {"account": markup}, "CH93": nil,
	} {
		h.entry(guid, "later", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Fields = fields })
	}
	onCall.item("rent").says("account CH93", "amount 250").click("CH93").says("2 transactions").lacks("odd")
	onCall.get("/transactions?field.account=ch+93&field.amount=12").says("1 transaction", "lunch").lacks("rent")
	onCall.get("/transactions?field.account=&field.amount=").says("4 transactions")
	onCall.get("/transactions?field.iban=CH93").want(400).says("one of account, amount")
	onCall.get("/search?q=CH93").want(200).says("Transactions with this value", "CH93")
	onCall.get("/search?q=amount%3D12").says("Transactions with this value", "lunch").lacks("rent")
	if page := onCall.item("odd").says(markup).click("&lt;script&gt;alert(&#34;x&#34;)&lt;/script&gt;").says("1 transaction"); strings.Contains(page.body, markup) {
		t.Error("a value became markup")
	}

	auditor := h.stranger()
	auditor.post("/signin", url.Values{"token": {h.token(auth.Auditor, "firm")}}).want(303)
	auditor.item("rent").want(200).lacks("CH93")
	auditor.get("/transactions").says("rent").lacks("amount")
	auditor.get("/transactions?field.amount=12").want(403)
	auditor.get("/search?q=250").says("Nothing found")

	onCall.get("/bulk/cancel?scope=all&field.amount=250").says("Cancel: 1 transaction").confirm("reason", "paid in cash").follow().says("rent").lacks("lunch")
}
