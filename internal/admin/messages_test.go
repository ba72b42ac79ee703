package admin_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/relay"
)

// put stores a message of acme's, by default an inbound one under a new id.
func (h *hub) put(m exchange.Message, body string, wholeness exchange.Wholeness) string {
	m.ID, m.Direction = cmp.Or(m.ID, exchange.MessageID(uuid.NewString())), cmp.Or(m.Direction, exchange.Inbound)
	m.Partner, m.Type, m.ContentType = "acme", "Order", "text/plain"
	if m.Direction == exchange.Outbound {
		m.Topic = "orders"
	}
	h.must(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: m, Wholeness: wholeness}))
	return string(m.ID)
}

func (h *hub) reader() *admin.Reader {
	reader, err := h.Reader(h.principal(auth.Operator))
	h.must(err)
	return reader
}

func (h *hub) item(id string) admin.ItemDetail {
	h.t.Helper()
	item, err := h.reader().Item(h.t.Context(), id)
	h.must(err)
	return item
}

func (h *hub) do(requested admin.RequestedAction) any {
	h.t.Helper()
	result, err := h.try(requested)
	h.must(err)
	return result
}

func erasing(id, direction, reason string) admin.RequestedAction {
	return admin.Erase.With(id, &admin.EraseRequest{Direction: direction, WithReason: admin.WithReason{Reason: reason}})
}

func TestAnIDOfBothDirectionsIsErasedOnlyInTheOneThatIsNamed(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	id := h.put(exchange.Message{}, "in", exchange.Whole)
	h.put(exchange.Message{ID: exchange.MessageID(id), Direction: exchange.Outbound}, "out", exchange.Whole)
	_, err := h.try(erasing(id, "", "which?"))
	h.wantRefusal(err, 409, "name the direction")
	_, err = h.try(erasing(id, "sideways", "which?"))
	h.wantRefusal(err, 400, "direction must be")
	if ran := h.do(jobOn("erase", job.Row{Subject: id})).(admin.Job); ran.Results[0].Effect != job.LeftOut || len(h.trail()) > 0 {
		t.Fatalf("a job without the direction gave %+v", ran.Results)
	}

	h.do(erasing(id, "OUTBOUND", "wrong partner"))
	if item := h.item(id); item.Inbound.Erased() || item.Outbound.ErasedBy != "on-call" || item.Outbound.ErasedReason != "wrong partner" {
		t.Fatalf("got %+v and %+v", item.Inbound, item.Outbound)
	}
	for range 2 {
		h.do(erasing(id, "inbound", "personal data"))
	}
	item := h.item(id)
	if item.Inbound.ErasedReason != "personal data" || item.Outbound.ErasedReason != "wrong partner" || len(h.trail()) != 2 {
		t.Errorf("got %+v and %+v, and the trail %+v", item.Inbound, item.Outbound, h.trail())
	}
	if offers := append(h.Offers(*item.Inbound), h.Offers(*item.Outbound)...); len(offers) > 0 {
		t.Errorf("an erased message is offered %s", offers[0].Name)
	}
	for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		_, err = h.reader().Preview(t.Context(), exchange.Key{Direction: direction, ID: exchange.MessageID(id)})
		h.wantRefusal(err, 410, "erased")
	}
}

func TestAnApprovedErasureKeepsTheDirectionThatWasShown(t *testing.T) {
	h := newApprovingHub(t)
	id := h.put(exchange.Message{Direction: exchange.Outbound}, "out", exchange.Whole)
	asked := h.ask(erasing(id, "", "wrong partner"))
	h.put(exchange.Message{ID: exchange.MessageID(id)}, "in", exchange.Whole)
	h.wantEffects(h.approve(asked.ApprovalID), job.Applied)
	if item := h.item(id); item.Inbound.Erased() || !item.Outbound.Erased() {
		t.Errorf("got %+v and %+v", item.Inbound, item.Outbound)
	}
}

func TestAnErasureWaitsUnderCancelWhileARouteMayStillSendTheMessage(t *testing.T) {
	t.Parallel()
	h := newHub(t, `routes: [{name: orders, message_type: Order, partners: [acme], target: bank, path: /transfers, reply_type: Result, reply_topic: results}]`)
	h.Operators.Approve = []config.ApprovalWord{config.ApproveCancel}
	inLedger := func(state relay.State) string {
		return h.put(exchange.Message{ID: exchange.MessageID(h.entry(state)), RouteClosed: true}, "a,b", exchange.Whole)
	}
	done := func() string {
		id := inLedger(relay.Unknown)
		h.do(admin.Settle.With("", &admin.SettleRequest{Findings: []admin.Finding{{GUID: id, Outcome: "done", Status: 200}}, WithReason: why}))
		return id
	}
	unrouted := func() string { return h.upload("Note", "text") }
	for name, c := range map[string]struct {
		message func() string
		waits   bool
	}{
		"at the gate":        {func() string { return h.put(exchange.Message{}, "a,b", exchange.Whole) }, true},
		"a file that waits":  {func() string { return h.put(exchange.Message{}, "a,", exchange.Unproven) }, true},
		"FAILED":             {func() string { return inLedger(relay.Failed) }, true},
		"UNKNOWN":            {func() string { return inLedger(relay.Unknown) }, true},
		"DONE":               {done, false},
		"without a route":    {unrouted, false},
		"closed to a route":  {func() string { return h.put(exchange.Message{}, "a,", exchange.Unchecked) }, false},
		"going to a partner": {func() string { return h.put(exchange.Message{Direction: exchange.Outbound}, "a", exchange.Whole) }, false},
	} {
		rows := []job.Row{{Subject: unrouted()}, {Subject: strings.ToUpper(c.message())}}
		if waits := h.reader().RowsWait(t.Context(), admin.Erase.Rows[0], rows...); waits != c.waits {
			t.Errorf("%s: a form says that it waits: %v", name, waits)
		}
		inJob := admin.RunJob.With("", &admin.JobRequest{ID: job.ID(uuid.NewString()), Request: job.Request{Action: "erase", Rows: rows, Reason: "why"}})
		alone := c.message()
		for id, requested := range map[string]admin.RequestedAction{rows[1].Subject: inJob, alone: erasing(alone, "", "why")} {
			erased := func() bool { item := h.item(id); return cmp.Or(item.Inbound, item.Outbound).Erased() }
			asked, waits := h.do(requested).(admin.Asked)
			if waits != c.waits || erased() == waits {
				t.Fatalf("%s, by %s: it waits: %v; it is erased: %v", name, requested.Action, waits, erased())
			}
			if waits {
				h.approve(asked.ApprovalID)
			}
			if !erased() {
				t.Errorf("%s, by %s: it is not erased after the approval", name, requested.Action)
			}
		}
	}
	_, err := h.try(erasing(uuid.NewString(), "", "no such message"))
	h.wantRefusal(err, 404, "")
}

func TestAFileThatWaitsIsReleasedOnlyAsOne(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	failed := h.failedScan()
	waiting := h.put(exchange.Message{}, "half", exchange.Unproven)
	var offered []job.Action
	for _, offer := range h.Offers(*h.item(waiting).Inbound) {
		offered = append(offered, offer.Name)
	}
	if want := []job.Action{"release-waiting", "erase"}; !slices.Equal(offered, want) {
		t.Errorf("it is offered %v, want %v", offered, want)
	}
	_, err := h.try(admin.Rescan.With(waiting, &why))
	h.wantRefusal(err, 409, "")
	_, err = h.reader().Preview(t.Context(), exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(waiting)})
	h.wantRefusal(err, 403, "")
	for action, id := range map[job.Action]string{"release": waiting, "release-waiting": failed} {
		request := &admin.JobRequest{ID: job.ID(uuid.NewString()), Request: job.Request{Action: action, Rows: []job.Row{{Subject: id}}, Reason: "why"}}
		if ran := h.do(admin.RunJob.With("", request)).(admin.Job); ran.Results[0].Effect != job.LeftOut {
			t.Errorf("%s of the other kind gave %+v", action, ran.Results)
		}
	}

	h.Operators.Approve = admin.Release.Approve
	detail := h.approve(h.ask(admin.Release.With(waiting, &why)).ApprovalID)
	if row := detail.Rows[0]; row.Action != "release-waiting" || row.Result.ScanStatus != exchange.ScanPending {
		t.Errorf("got %+v with %+v", row, row.Result)
	}
}

func TestTheOverviewHasFilesThatHaveWaitedAnHourUntilTheyAreErased(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	old := h.put(exchange.Message{StoredAt: time.Now().Add(-admin.WaitingTooLong - time.Minute)}, "old", exchange.Unproven)
	h.put(exchange.Message{StoredAt: time.Now().Add(-admin.WaitingTooLong / 2)}, "young", exchange.Unproven)
	overview, err := h.reader().Overview(t.Context())
	h.must(err)
	if files := overview.WaitingFiles; files.Count != 1 || string(files.Items[0].ID) != old {
		t.Fatalf("got %+v", files)
	}
	if erased := h.do(erasing(old, "", "cut short")).(admin.Message); erased.ScanStatus != exchange.Erased {
		t.Errorf("got %+v", erased)
	}
	if overview, _ = h.reader().Overview(t.Context()); overview.WaitingFiles.Count != 0 {
		t.Errorf("after the erasure: %+v", overview.WaitingFiles)
	}
}

func TestAPartWhoseWholeFileHasComeIsNotReleasedUnawares(t *testing.T) {
	h := newApprovingHub(t)
	part := h.put(exchange.Message{FileName: "pay.csv"}, "a,", exchange.Unproven)
	asked := h.ask(admin.Release.With(part, &why))
	whole := h.put(exchange.Message{FileName: "pay.csv"}, "a,b", exchange.Unproven)
	h.wantEffects(h.approve(asked.ApprovalID), job.LeftOut)
	if advice := h.item(part).Inbound.WaitingAdvice(); !strings.Contains(advice, whole) {
		t.Errorf("the advice is %q", advice)
	}
	choice, err := h.reader().ChooseMessages(t.Context(), admin.RowActionNamed("release-waiting"), admin.MessageQuery{})
	h.must(err)
	if len(choice.Rows) != 1 || choice.Rows[0].Subject != whole || choice.LeftOut != 1 {
		t.Errorf("all that match are %+v, without %+v", choice.Rows, choice.Unfit)
	}
	h.wantEffects(h.approve(h.ask(admin.Release.With(part, &why)).ApprovalID), job.Applied)
}
