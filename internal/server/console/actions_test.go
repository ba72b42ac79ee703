package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// perform does an action as an operator would. It checks that a blank reason
// stops it, and that the trail has the real one.
func (a answer) perform(button, subject string, action audit.Action, fields ...string) answer {
	a.t.Helper()
	form, before := a.click(button), len(a.trail(subject))
	form.confirm(append(fields, "reason", " ")...).want(400).says("The reason is missing")
	after := form.confirm(append(fields, "reason", "ticket 7")...).follow()
	if trail := a.trail(subject); len(trail) != before+1 || trail[0].Actor != "on-call" || trail[0].Action != action || trail[0].Reason != "ticket 7" {
		a.t.Fatalf("after %s the trail has %+v", button, trail)
	}
	return after
}

func TestActionsOnTransactions(t *testing.T) {
	h := newHub(t)
	onCall := h.signIn("on-call")

	h.entry("paid", "cards", relay.Unknown)
	onCall.item("paid").lacks("Resolve by lookup").
		perform("Settle as executed", "paid", audit.LedgerSettle, "status", " 201", "code", "OK1", "body", "{\r\n}").
		says("The transaction is now DONE", "on-call settled it", "ticket 7")
	onCall.item("paid").lacks("The transaction is now")
	onCall.submit("/item?id=paid", "show", "transaction").follow().says("Answer, HTTP 201", "application/json", "{ }", "OK1")

	h.entry("lost", "cards", relay.Unknown)
	onCall.item("lost").perform("Settle as not executed", "lost", audit.LedgerSettle).says("is now FAILED").
		perform("Reprocess", "lost", audit.LedgerReprocess).says("is now DONE")

	h.entry("absent", "bank", relay.Unknown)
	onCall.item("absent").perform("Resolve by lookup", "absent", audit.LedgerResolve).says("is now FAILED").
		perform("Cancel the transaction", "absent", audit.LedgerCancel).says("is now DONE: cancelled, the backend never ran it")
	if book := h.bank.Book(); len(book) != 1 || book["lost"] != 1 {
		t.Errorf("the bank executed %v", book)
	}
}

func TestSettleIsAboutTheAttemptThatThePageShowed(t *testing.T) {
	h := newHub(t)
	onCall := h.signIn("on-call")
	h.entry("g", "cards", relay.Unknown)
	shown := onCall.item("g")

	entry, err := h.Store.EntryGet(t.Context(), "g")
	h.must(err)
	for _, move := range []relay.Move{
		{Attempt: 1, From: []relay.State{relay.Unknown}, To: relay.Failed},
		{Attempt: 1, From: []relay.State{relay.Failed}, To: relay.Sent, Window: relay.Window{Timeout: time.Microsecond}},
		{Attempt: 2, From: []relay.State{relay.Sent}, To: relay.Unknown},
	} {
		move.GUID, move.Seq = entry.GUID, entry.Seq
		h.must(h.Store.EntryMove(t.Context(), move))
	}
	refused := shown.click("Settle as not executed").confirm("reason", "the bank said no").want(409).says("about attempt 1, but the latest is attempt 2")
	if typed := refused.find(`name="reason"[^>]* value="([^"]*)"`); typed != "the bank said no" {
		t.Errorf("the form came back with %q", typed)
	}
	refused.confirm("reason", "once more").want(409)
	onCall.submit("/do/settle-failed?subject=g", "reason", "why").want(400).says("names no attempt")

	h.entry("young", "bank", relay.Unknown, func(_ *relay.Entry, w *relay.Window) { w.Processing = time.Hour })
	onCall.item("young").says("It can still do so until").lacks("Settle as not executed")
	onCall.submit("/do/settle-failed?subject=young&attempt=1", "reason", "why").want(409).says("can still execute it")
	onCall.submit("/do/resolve?subject=young", "reason", "why").want(409).says("too young")
	onCall.submit("/do/settle-done?subject=young&attempt=1", "reason", "why", "status", "ok").want(400).says("from 200 to 599")
	onCall.submit("/do/cancel?subject=young", "reason", "why").want(409).says("only a FAILED or RECEIVED")
	onCall.submit("/do/reprocess?subject=+", "reason", "why").want(400).says("names no transaction")
	onCall.submit("/do/pause?subject=bank", "reason", strings.Repeat("é", 1001)).want(400).says("2000 bytes")
	onCall.submit("/do/pause?subject=nobody", "reason", "why").want(404).says("No such target")
	if trail := h.trail(""); len(trail) > 0 {
		t.Errorf("the trail has %v", trail)
	}
}

func TestActionsOnTargets(t *testing.T) {
	h := newHub(t)
	onCall := h.signIn("on-call")
	onCall.get("/targets").perform("Pause", "bank", audit.TargetPause).says("bank Paused by on-call", "ticket 7")
	onCall.get("/").says("Check the hub's health", "1 of 7 parts is held up")
	onCall.get("/targets").perform("Resume", "bank", audit.TargetResume).lacks("Paused")

	const many = relay.PageSize + 1
	for i := range many {
		h.entry(fmt.Sprint("spent-", i), "bank", relay.Failed, func(e *relay.Entry, _ *relay.Window) { e.Attempts = 5 })
	}
	h.entry("last", "bank", relay.Unknown)
	h.entry("other", "cards", relay.Failed)
	onCall.get("/targets").perform("Resolve all UNKNOWN", "last", audit.LedgerResolve).says("Result 1 FAILED")
	onCall.get("/targets").click("Reprocess all FAILED").says("Reprocess: 1 transaction", "101 left out", "last", "spent-0", "max_attempts")
	onCall.get("/targets").perform("Reprocess all FAILED", "last", audit.LedgerReprocess).says("Result 1 DONE, approved")
	if book := h.bank.Book(); len(book) != 1 || book["last"] != 1 {
		t.Errorf("the bank executed %v", book)
	}
}

func TestACodeThatLostItsZerosIsQuestioned(t *testing.T) {
	h := newHub(t)
	h.entry("paid", "coded", relay.Unknown)
	form := h.signIn("on-call").item("paid").click("Settle as executed")
	form.confirm("reason", "the bank's sheet", "status", "200", "code", "0").want(409).says("0000")
	form.confirm("reason", "the bank's sheet", "status", "200", "code", "0000").follow().says("the backend approved it")
}

func TestAResumeEndsOnlyThePausesThatItsPageShowed(t *testing.T) {
	h := newHub(t)
	first, second := h.signIn("on-call"), h.signIn("standby")
	first.submit("/do/pause?subject=bank", "reason", "errors").follow()
	form := first.get("/targets").click("Resume")
	second.submit("/do/pause?subject=bank", "reason", "maintenance").follow()
	again := form.confirm("reason", "mended").want(409).says("paused once more", "standby", "maintenance")
	again.confirm("reason", "both are over").follow().lacks("Paused by")
}

func TestTheFirstReleasesAddressesLeadOn(t *testing.T) {
	h := newHub(t)
	h.entry("lost", "bank", relay.Unknown)
	h.entry("refused", "bank", relay.Failed)
	h.entry("other", "cards", relay.Failed)
	onCall := h.signIn("on-call")
	for path, want := range map[string]string{
		"/do/resolve-all?subject=bank": "1 transaction", "/do/reprocess-all?subject=bank": "1 transaction",
		"/do/retry?subject=orders": "0 events", "/do/drop?subject=orders": "0 events", "/do/drop?subject=retired": "Drop the sink",
	} {
		onCall.get(path).follow().says(want)
	}
}

func TestActionsOnMessagesAndSinks(t *testing.T) {
	h := newHub(t)
	h.must(h.Store.SinkRegister(t.Context(), "retired"))
	h.work()
	onCall := h.signIn("on-call")
	released, rescanned, threat := h.upload("acme", "Order", "encrypted"), h.upload("acme", "Order", "encrypted"), h.upload("acme", "Order", "a virus")
	odd := h.upload("acme", "Odd", "fine")
	testenv.Eventually(t, "the event is parked", func() bool { return h.overview().Parked.Count == 1 })
	onCall.get("/").says("4 items need a person", "retired Not configured", "Failed scans", rescanned, released, "Threats", threat, "Test.Virus", "Parked events", odd, markup)

	for _, id := range []string{released, threat} {
		onCall.item(id).lacks("Show the partner's message")
		onCall.get(onCall.submit("/item?id="+id, "show", "inbound").location()).want(403).says("Timeline")
	}
	onCall.submit("/do/release?subject="+threat, "reason", "why").want(409)
	onCall.item(released).perform("Release unscanned", released, audit.MessageRelease).says("Uploaded by acme", "Scan failed", "Let through", "NOT_SCANNED")
	onCall.get("/sinks").perform("Drop parked events", "orders", audit.OutboxDrop).says("1 Dropped")
	onCall.item(odd).says("parked at orders", "dropped at orders")
	onCall.get("/sinks").perform("Drop the sink", "retired", audit.OutboxDrop).says("retired is forgotten").lacks("Not configured")

	h.upload("acme", "Odd", "fine")
	testenv.Eventually(t, "the event is parked", func() bool { return h.overview().Parked.Count == 1 })
	h.mended.Store(true)
	onCall.item(rescanned).perform("Rescan", rescanned, audit.MessageRescan).says("The scanner says NO_THREATS_FOUND")
	onCall.get("/sinks").perform("Retry parked events", "orders", audit.OutboxRetry)
	testenv.Eventually(t, "the event is delivered", func() bool { return h.overview().Parked.Count == 0 })
}

func TestTheEventThatHoldsASinkIsParked(t *testing.T) {
	h := newHub(t)
	h.work()
	onCall, fatal := h.signIn("on-call"), h.upload("acme", "Fatal", "fine")
	testenv.Eventually(t, "the sink is held up", func() bool { return strings.Contains(onCall.get("/sinks").text(), "Held up by") })
	onCall.get("/sinks").says("it answered 500", "Held up by", fatal).
		perform("Park the event", "orders", audit.OutboxPark).says("The event is parked", "Parked: 1 event", fatal)
}

func TestPendingMessagesAreShownAndReleasedWhileScanningIsOff(t *testing.T) {
	h := newHub(t)
	id := uuid.NewString()
	h.must(h.Exchange.Put(t.Context(), exchange.Upload{Content: spool.FromBytes([]byte("fine")), Message: exchange.Message{
		Direction: exchange.Inbound, ID: exchange.MessageID(id), Partner: "acme", Type: "Order", ContentType: "text/plain",
	}}))
	onCall := h.signIn("on-call")
	onCall.item(id).says("Waiting for the scanner").lacks("Release")
	h.Exchange.Scanning, h.Exchange.GateOpen, h.Exchange.Scanner = false, true, nil
	onCall.get("/").says("1 item needs a person", "1 Never scanned", "no verdict will come", id)
	onCall.item(id).says("Scanning is off").perform("Release unscanned", id, audit.MessageRelease).says("NOT_SCANNED")
	onCall.get("/").says("Nothing needs a person")
}
