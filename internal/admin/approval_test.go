package admin_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/sealed"
	"github.com/waybill/waybill/test/testenv"
)

var why = admin.WithReason{Reason: "ticket 815"}

// newApprovingHub is one on which every action waits.
func newApprovingHub(t *testing.T) *hub {
	t.Parallel()
	h := newHub(t)
	h.Operators.Approve = config.ApprovalWords
	return h
}

func (h *hub) try(requested admin.RequestedAction) (any, error) {
	return h.Do(h.t.Context(), h.principal(auth.Operator), requested, problem.Explain)
}

func (h *hub) ask(requested admin.RequestedAction) admin.Asked {
	h.t.Helper()
	result, err := h.try(requested)
	h.must(err)
	asked, waits := result.(admin.Asked)
	if !waits {
		h.t.Fatalf("it did not wait: %+v", result)
	}
	return asked
}

func (h *hub) approveAs(principal *auth.Principal, id approval.ID) (admin.ApprovalDetail, error) {
	return h.Approve(h.t.Context(), principal, id, admin.WithReason{}, problem.Explain)
}

func (h *hub) approve(id approval.ID) admin.ApprovalDetail {
	h.t.Helper()
	detail, err := h.approveAs(h.principalNamed(auth.Operator, "second"), id)
	h.must(err)
	return detail
}

func (h *hub) wantRefusal(err error, status int, words string) {
	h.t.Helper()
	if err == nil {
		h.t.Fatalf("want the refusal %q, got none", words)
	}
	if got, detail := problem.Explain(err); got != status || !strings.Contains(detail, words) {
		h.t.Errorf("want %d %q, got %d %q", status, words, got, detail)
	}
}

func jobOn(action job.Action, rows ...job.Row) admin.RequestedAction {
	return admin.RunJob.With("", &admin.JobRequest{ID: "a-job-on-rows", Request: job.Request{Action: action, Rows: rows, Reason: "why"}})
}

// effects returns what became of an approval's rows, in their order.
func effects(detail admin.ApprovalDetail) (all []job.Effect) {
	for _, row := range detail.Rows {
		all = append(all, row.Result.Effect)
	}
	if detail.Result != nil {
		all = append(all, detail.Result.Effect)
	}
	return all
}

func (h *hub) wantEffects(detail admin.ApprovalDetail, want ...job.Effect) {
	h.t.Helper()
	if got := effects(detail); !slices.Equal(got, want) {
		h.t.Errorf("want %v, got %v: %+v", want, got, detail)
	}
}

func TestEveryActionHasAWordUnlessItOnlyStops(t *testing.T) {
	for _, action := range admin.Actions {
		if action != admin.RunJob.Action && action.OnlyStops == (len(action.Approve) > 0) {
			t.Errorf("%s needs either a word of operators.approve or OnlyStops", action.Name)
		}
		for _, word := range action.Approve {
			if !slices.Contains(config.ApprovalWords, word) {
				t.Errorf("operators.approve does not take the word %s of %s", word, action.Name)
			}
		}
	}
}

func TestEveryActionWaitsAndThenRunsOnceUnderBothNames(t *testing.T) {
	forEveryAction(t, func(h *hub, action *admin.Action, sample func(string) admin.RequestedAction) {
		requested := sample("ticket 815")
		if action == admin.RunJob.Action {
			action = admin.Cancel.Action
		}
		if action.OnlyStops {
			h.Operators.Approve = config.ApprovalWords
			result, err := h.try(requested)
			if _, waits := result.(admin.Asked); waits || err != nil {
				h.t.Errorf("it only stops things, and gave %+v, %v", result, err)
			}
			return
		}
		h.Operators.Approve = action.Approve[:1]
		asked := h.ask(requested)
		if again := h.ask(requested); again.ApprovalID != asked.ApprovalID || !again.Repeated || again.APIKey != "" || asked.Repeated {
			h.t.Errorf("%+v came again as %+v", asked, again)
		}
		if trail := h.trail(); len(trail) != 1 || trail[0].Action != audit.ApprovalAsk || trail[0].Subject != string(asked.ApprovalID) {
			h.t.Fatalf("before the approval the trail has %+v", trail)
		}
		detail := h.approve(asked.ApprovalID)
		h.wantEffects(detail, job.Applied)
		if detail.State != admin.ApprovalEnded || detail.Summary == "" || detail.Effect == "" {
			h.t.Errorf("got %+v", detail)
		}
		_, err := h.approveAs(h.principalNamed(auth.Operator, "third"), asked.ApprovalID)
		h.wantRefusal(err, 409, "runs only once")
		want := fmt.Sprintf("ticket 815 [approved by second, approval %s]", asked.ApprovalID)
		if trail := h.trail(); len(trail) != 2 || trail[0].Action != action.Audit || trail[0].Reason != want {
			h.t.Errorf("want one entry %s with both names, got %+v", action.Audit, trail)
		}
	})
}

func TestADryRunAndAnotherWordDoNotWait(t *testing.T) {
	h := newApprovingHub(t)
	failed, unknown := h.entry(relay.Failed), h.entry(relay.Unknown)
	trial := &admin.LedgerRequest{DryRun: true}
	for _, requested := range []admin.RequestedAction{
		admin.Reprocess.With("", trial), admin.Resolve.With("", trial), admin.Purge.With("", trial),
		admin.Settle.With("", &admin.SettleRequest{Findings: []admin.Finding{{GUID: unknown, Outcome: "failed"}}, DryRun: true, WithReason: why}),
	} {
		result, err := h.try(requested)
		if _, waits := result.(admin.Asked); waits || err != nil || len(h.trail()) > 0 {
			t.Errorf("%s: %+v, %v", requested.Action, result, err)
		}
	}
	h.Operators.Approve = []config.ApprovalWord{config.ApproveSettle}
	if result, err := h.try(admin.Cancel.With(failed, &why)); err != nil || result.(relay.Change).State != relay.Done {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestWhatCanNeverSucceedIsNotStored(t *testing.T) {
	h := newApprovingHub(t)
	done, unknown := h.entry(relay.Failed), h.entry(relay.Unknown)
	_, err := h.Ledger.Cancel(t.Context(), relay.GUID(done), audit.Intent{})
	h.must(err)
	for _, c := range []struct {
		requested admin.RequestedAction
		status    int
		words     string
	}{
		{admin.Cancel.With("absent", &why), 404, ""},
		{admin.Cancel.With(unknown, &why), 409, "it is UNKNOWN"},
		{admin.Cancel.With(done, &admin.WithReason{}), 400, "reason is missing"},
		{admin.Cancel.With(done, &admin.WithReason{Reason: "fine [Approved by second]"}), 400, "names an approver"},
		{admin.Reprocess.With("", &admin.LedgerRequest{GUID: done}), 409, "it is DONE"},
		{admin.Reprocess.With("", &admin.LedgerRequest{Target: "absent"}), 404, ""},
		{admin.Resolve.With("", &admin.LedgerRequest{GUID: unknown, Target: "cards"}), 409, "its target is bank"},
		{admin.Resolve.With("", &admin.LedgerRequest{MinAge: "1000d"}), 409, "was sent less than"},
		{admin.Resume.With("bank", &why), 409, "not paused"},
		{admin.Resume.With("absent", &why), 404, ""},
		{admin.Release.With(admin.ExampleID, &why), 404, ""},
		{admin.Release.With(h.upload("Order", "clean"), &why), 409, "SCAN_PENDING"},
		{admin.ParkEvent.With("", &admin.ParkRequest{Sink: "orders"}), 409, "no event to park"},
		{admin.RetrySink.With("", &admin.SinkRequest{Sink: "absent"}), 404, ""},
		{admin.DropSink.With("", &admin.SinkRequest{Sink: "absent"}), 404, ""},
		{admin.DropParked.With("", &admin.ParkedRequest{Events: []outbox.ParkedRef{{Sink: "orders", Cursor: 9}}}), 409, "not parked"},
		{jobOn("drop-sink", job.Row{Subject: "orders"}), 409, "so it stays"},
		{jobOn("settle-failed", job.Row{Subject: unknown, Attempt: new(2)}), 409, "latest is attempt 1"},
		{jobOn("cancel", job.Row{Subject: unknown}, job.Row{Subject: "absent"}), 409, "fits none of the 2 rows"},
	} {
		_, err := h.try(c.requested)
		h.wantRefusal(err, c.status, c.words)
	}
	result, err := h.try(admin.Settle.With("", &admin.SettleRequest{WithReason: why, Findings: []admin.Finding{
		{GUID: unknown, Outcome: "failed"}, {GUID: done, Outcome: "failed"}, {GUID: "absent", Outcome: "failed"}, {GUID: "", Outcome: "failed"},
	}}))
	if report, _ := result.(admin.SettleReport); err != nil || report.Errors != 3 || report.Applied {
		t.Errorf("a settlement with bad findings: %+v, %v", result, err)
	}
	result, err = h.try(admin.Reprocess.With("", &admin.LedgerRequest{}))
	if changes, is := result.(admin.Changes); err != nil || !is || len(changes.Changes) > 0 {
		t.Errorf("a filter without a match: %+v, %v", result, err)
	}
	if trail := h.trail(); len(trail) > 0 {
		t.Errorf("the trail has %+v", trail)
	}
}

func TestAFilterIsPinnedToWhatItMatchedAtTheAsking(t *testing.T) {
	h := newApprovingHub(t)
	stays, movesOn := h.entry(relay.Failed), h.entry(relay.Failed)
	all := admin.Reprocess.With("", &admin.LedgerRequest{Target: "bank"})
	asked := h.ask(all)
	later := h.entry(relay.Failed)
	if again := h.ask(all); again.ApprovalID != asked.ApprovalID {
		t.Errorf("the same request became %+v", again)
	}
	_, err := h.Ledger.Cancel(t.Context(), relay.GUID(movesOn), audit.Intent{})
	h.must(err)
	h.wantEffects(h.approve(asked.ApprovalID), job.Applied, job.LeftOut)
	for guid, want := range map[string]int{stays: 2, movesOn: 1, later: 1} {
		if entry, err := h.Store.EntryGet(t.Context(), relay.GUID(guid)); err != nil || entry.Attempts != want {
			t.Errorf("want %d attempts, got %d, %v", want, entry.Attempts, err)
		}
	}

	first := h.parked()
	asked = h.ask(admin.DropSink.With("", &admin.SinkRequest{Sink: "orders"}))
	h.upload("Odd", "text")
	h.await("a second event is parked", func(o admin.Overview) bool { return len(o.Parked.Items) == 2 })
	h.wantEffects(h.approve(asked.ApprovalID), job.Applied)
	if left, err := h.Store.ParkedList(t.Context(), outbox.ParkedFilter{Limit: 9}); err != nil || len(left) != 1 || left[0].Event.Cursor == first[0].Cursor {
		t.Errorf("left are %+v, %v", left, err)
	}
}

func TestAResumeDoesNotEndALaterPause(t *testing.T) {
	h := newApprovingHub(t)
	h.must(h.Control.Pause(t.Context(), "bank", audit.Intent{Actor: "standby", Reason: "maintenance"}))
	asked := h.ask(admin.Resume.With("bank", &why))
	h.must(h.Control.Pause(t.Context(), "bank", audit.Intent{Actor: "fraud-desk", Reason: "an attack"}))
	if again := h.ask(admin.Resume.With("bank", &why)); again.ApprovalID == asked.ApprovalID {
		t.Error("the later pause cannot be asked about")
	}
	detail := h.approve(asked.ApprovalID)
	h.wantEffects(detail, job.LeftOut)
	if paused, err := h.Control.Paused(t.Context(), "bank"); err != nil || !paused || !strings.Contains(detail.Rows[0].Result.Detail, "an attack") {
		t.Errorf("paused: %v, %v, with %+v", paused, err, detail.Rows[0].Result)
	}
}

func TestEachAnswerIsItsOwnRequestAndOnlyOperatorsReadIt(t *testing.T) {
	h := newApprovingHub(t)
	guid := h.entry(relay.Unknown)
	settle := func(body string) admin.RequestedAction {
		finding := admin.Finding{GUID: guid, Outcome: "done", Status: 200, Content: admin.ContentOf([]byte(body))}
		return admin.Settle.With("", &admin.SettleRequest{Findings: []admin.Finding{finding}, WithReason: why})
	}
	first, second := h.ask(settle("A\xfc")), h.ask(settle("Z\xfc"))
	_, err := h.Reject(t.Context(), h.principal(auth.Operator), first.ApprovalID, why)
	h.must(err)
	if again := h.ask(settle("Z\xfc")); first.ApprovalID == second.ApprovalID || again.ApprovalID != second.ApprovalID {
		t.Errorf("got %s, %s and %s", first.ApprovalID, second.ApprovalID, again.ApprovalID)
	}
	if records, err := h.Store.ApprovalsList(t.Context(), approval.Filter{Limit: 9}); err != nil || records[0].Topic != records[1].Topic {
		t.Errorf("what is stored in clear depends on the body: %+v, %v", records, err)
	}
	for kind, want := range map[auth.Kind]string{auth.Operator: "Z\xfc", auth.Auditor: ""} {
		reader, err := h.Reader(h.principalNamed(kind, "second"))
		h.must(err)
		detail, err := reader.Approval(t.Context(), second.ApprovalID)
		h.must(err)
		if answer := detail.Rows[0].Answer; answer.Status != 200 || string(answer.Bytes()) != want || (detail.CannotApprove == "") != reader.CanAct() {
			t.Errorf("an %s is shown %+v, with %q", kind, answer, detail.CannotApprove)
		}
	}
	h.wantEffects(h.approve(second.ApprovalID), job.Applied)
	if entry, err := h.Store.EntryGet(t.Context(), relay.GUID(guid)); err != nil || string(entry.Answer.Body) != "Z\xfc" {
		t.Errorf("the answer is %+v, %v", entry.Answer, err)
	}
	if result, err := h.try(settle("Z\xfc")); err != nil || !result.(admin.SettleReport).Results[0].Skipped {
		t.Errorf("once it has run, a repeat gives %+v, %v", result, err)
	}
}

func TestOnlyAnotherPersonApproves(t *testing.T) {
	h := newApprovingHub(t)
	cancel := admin.Cancel.With(h.entry(relay.Failed), &why)
	id := h.ask(cancel).ApprovalID
	atIssuer := func(name, issuer string) *auth.Principal {
		principal := *h.principal(auth.Operator)
		principal.Subject, principal.Issuer = name, issuer
		return &principal
	}
	for _, name := range []string{"on-call", "ON-Call", "on-call\u200b", "ｏn-call"} {
		_, err := h.approveAs(atIssuer(name, "https://login.example.com"), id)
		h.wantRefusal(err, 409, "another person")
	}
	for _, kind := range []auth.Kind{auth.Auditor, auth.App, auth.Partner} {
		_, approving := h.approveAs(h.principalNamed(kind, "second"), id)
		_, rejecting := h.Reject(t.Context(), h.principalNamed(kind, "second"), id, why)
		if !errors.Is(approving, admin.ErrNotOperator) || !errors.Is(rejecting, admin.ErrNotOperator) {
			t.Errorf("for a %s: %v and %v", kind, approving, rejecting)
		}
	}

	h.Operators.Issuer = "https://login.example.com"
	_, err := h.try(cancel)
	h.wantRefusal(err, 403, "operators.issuer")
	_, err = h.approveAs(atIssuer("second", config.LocalIssuer), id)
	h.wantRefusal(err, 403, "operators.issuer")
	_, err = h.approveAs(atIssuer("second", h.Operators.Issuer), id)
	h.wantRefusal(err, 409, "not operators.issuer")
	_, err = h.try(admin.Pause.With("bank", &why))
	h.must(err)
	h.Operators.Issuer = config.LocalIssuer

	_, err = h.Control.Revoke(t.Context(), auth.Operator, "on-call", audit.Intent{})
	h.must(err)
	_, err = h.approveAs(h.principalNamed(auth.Operator, "second"), id)
	h.wantRefusal(err, 409, "have been revoked")
	h.wantEffects(h.approve(h.ask(cancel).ApprovalID), job.Applied)
}

func (h *hub) store(id approval.ID, action job.Action, body string, size int) {
	record := approval.Record{ID: id, Action: action, Asker: "on-call", Body: []byte(body), Size: size}
	copy(record.Topic[:], id[len(id)-4:])
	_, err := h.Store.ApprovalInsert(h.t.Context(), record, approval.Lifetime, audit.Entry{})
	h.must(err)
}

func TestAnApprovalThatIsNotUnderstoodKeepsWaiting(t *testing.T) {
	h := newApprovingHub(t)
	for i, c := range [][2]string{
		{"launch", `{}`},
		{"cancel", `{}`},
		{"cancel", `{"rows":[{"action":"launch","subject":"g"}]}`},
		{"cancel", `{"rows":[{"action":"cancel","subject":"g","onlyIf":"x"}]}`},
	} {
		id := approval.ID(fmt.Sprintf("00000000-0000-0000-0000-%012d", i))
		h.store(id, job.Action(c[0]), c[1], 1)
		_, err := h.approveAs(h.principalNamed(auth.Operator, "second"), id)
		h.wantRefusal(err, 409, "does not understand")
	}
	if count, _, err := h.ApprovalsWaiting(t.Context()); count != 4 || err != nil {
		t.Errorf("%d wait, %v", count, err)
	}
}

func TestTheApprovalsThatWaitAreBounded(t *testing.T) {
	h := newApprovingHub(t)
	cancel := admin.Cancel.With(h.entry(relay.Failed), &why)
	h.store(admin.ExampleID, "cancel", `{}`, 256<<20)
	_, err := h.try(cancel)
	h.wantRefusal(err, 409, "approve or reject some first")
	_, err = h.Reject(t.Context(), h.principal(auth.Operator), admin.ExampleID, why)
	h.must(err)
	first := h.ask(cancel)
	h.must(chore.Each(make([]int, admin.MaxWaiting-1), 100, func(i, _ int) error {
		h.store(approval.ID(fmt.Sprintf("%04d", i)), "cancel", `{}`, 2)
		return nil
	}))
	_, err = h.try(admin.Cancel.With(h.entry(relay.Failed), &why))
	h.wantRefusal(err, 409, "1000 approvals")
	if again := h.ask(cancel); again.ApprovalID != first.ApprovalID {
		t.Errorf("a repeat needs no room, and gave %+v", again)
	}
}

// purgeWatcher notes the age above which the latest purge has deleted.
type purgeWatcher struct {
	relay.Store
	age time.Duration
}

func (w *purgeWatcher) EntriesPurge(ctx context.Context, purge relay.Purge) (int, error) {
	w.age = purge.Age
	return w.Store.EntriesPurge(ctx, purge)
}

func TestAPurgeLeavesWhatHasExpiredSinceTheAsking(t *testing.T) {
	h := newApprovingHub(t)
	watcher, began := &purgeWatcher{Store: h.Ledger.Store}, time.Now()
	h.Ledger.Store = watcher
	asked := h.ask(admin.Purge.With("", &admin.LedgerRequest{}))
	h.wantEffects(h.approve(asked.ApprovalID), job.Applied)
	if spared := watcher.age - h.Ledger.Retention; spared <= 0 || spared > time.Since(began) {
		t.Errorf("it spared %s beyond the retention, within %s of the asking", spared, time.Since(began))
	}
}

func TestAnAuditorIsShownAJobWithoutItsAnswersBody(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	request := job.Request{Action: "settle-done", Rows: []job.Row{{Subject: h.entry(relay.Unknown), Attempt: new(1)}}, Answer: &job.Answer{Status: 200, Body: "booked"}, Reason: "why"}
	_, err := h.try(admin.RunJob.With("", &admin.JobRequest{ID: "with-an-answer", Request: request}))
	h.must(err)
	for kind, want := range map[auth.Kind]job.Answer{auth.Operator: *request.Answer, auth.Auditor: {Status: 200}} {
		reader, err := h.Reader(h.principal(kind))
		h.must(err)
		if j, err := reader.Job(t.Context(), "with-an-answer"); err != nil || *j.Answer != want {
			t.Errorf("an %s is shown %+v, %v", kind, j.Answer, err)
		}
	}
}

func TestNothingIsApprovedWhileTheDatabaseIsBehind(t *testing.T) {
	h := newApprovingHub(t)
	id := h.ask(admin.Cancel.With(h.entry(relay.Failed), &why)).ApprovalID
	db := h.Store.(*sealed.Store).Store.(identity.Store)
	state, err := db.IdentityGet(t.Context(), "")
	h.must(err)
	h.must(db.IdentityBehind(t.Context(), state.Epoch, "it has lost commits", 1))
	h.work()
	testenv.Eventually(t, "the hub has stopped", func() bool { return h.Allows(t.Context(), admin.Cancel.Action) != nil })
	_, err = h.approveAs(h.principalNamed(auth.Operator, "second"), id)
	if _, stopped := errors.AsType[*identity.Stop](err); !stopped {
		t.Errorf("approving gave %v", err)
	}
	if detail, err := h.Reject(t.Context(), h.principal(auth.Operator), id, why); err != nil || detail.State != admin.ApprovalRejected {
		t.Errorf("it should still have waited, and gave %+v, %v", detail, err)
	}
}
