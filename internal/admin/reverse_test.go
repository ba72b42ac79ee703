package admin_test

import (
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// cardsTarget goes on the targets of settings.
func cardsTarget(p *hubtest.Processor) string {
	return "    cards: {url: " + p.URL + ", timeout: 1m, " + p.Lookup() + ", " + p.Reversal("") + "}"
}

func init() {
	sampleSettings["reverse"] = func(t *testing.T) string { return cardsTarget(hubtest.StartProcessor(t)) }
	samples["reverse"] = func(h *hub, r admin.WithReason) admin.RequestedAction {
		return admin.Reverse.With(h.entry(relay.Unknown, onCards), &admin.ReverseRequest{Attempt: new(1), WithReason: r})
	}
}

func onCards(e *relay.Entry) { e.Target = "cards" }
func begun(e *relay.Entry)   { e.Target, e.Reversal = "cards", relay.ReversalBegun }

// newCardsHub has paused its target cards, so that a reversing transaction can be settled.
func newCardsHub(t *testing.T, approve ...config.ApprovalWord) (*hub, *hubtest.Processor) {
	t.Parallel()
	processor := hubtest.StartProcessor(t)
	h := newHub(t, cardsTarget(processor))
	h.Operators.Approve = approve
	h.must(h.Control.Pause(t.Context(), "cards", audit.Intent{Actor: "standby"}))
	return h, processor
}

func (h *hub) stored(guid string) relay.Entry {
	entry, err := h.Store.EntryGet(h.t.Context(), relay.GUID(guid))
	h.must(err)
	return entry
}

func settling(outcome string, guids ...string) admin.RequestedAction {
	request := &admin.SettleRequest{WithReason: why}
	for _, guid := range guids {
		request.Findings = append(request.Findings, admin.Finding{GUID: guid, Outcome: outcome, Status: map[string]int{"done": 200}[outcome]})
	}
	return admin.Settle.With("", request)
}

func atFirstAttempt(guid string) job.Row { return job.Row{Subject: guid, Attempt: new(1)} }

func TestOnePersonCannotReachTheOutcomeReversed(t *testing.T) {
	h, processor := newCardsHub(t, config.ApproveReverse)
	unknown, reversing := h.entry(relay.Unknown, onCards), h.entry(relay.Unknown, begun)
	h.ask(admin.Reverse.With(unknown, &admin.ReverseRequest{WithReason: why}))
	h.ask(admin.Reverse.With(reversing, &admin.ReverseRequest{WithReason: why}))
	h.ask(jobOn("reverse", atFirstAttempt(unknown)))
	h.ask(jobOn("settle-reversed", atFirstAttempt(reversing)))
	both := h.ask(settling("failed", unknown, reversing))
	if want := "Settle 1 as not executed and 1 as reversed"; both.Summary != want {
		t.Errorf("got %q, want %q", both.Summary, want)
	}
	// These two need no approval, and must do nothing here.
	result, err := h.try(jobOn("settle-failed", atFirstAttempt(reversing)))
	h.must(err)
	if effect := result.(admin.Job).Results[0].Effect; effect != job.LeftOut {
		t.Errorf("settle-failed on a reversing transaction was %s", effect)
	}
	_, err = h.try(admin.Reverse.With(unknown, &admin.ReverseRequest{DryRun: true, WithReason: why}))
	h.must(err)
	if h.stored(unknown).Reversal != "" || h.stored(reversing).State != relay.Unknown || processor.Reversals(unknown)+processor.Reversals(reversing) > 0 {
		t.Fatal("something ran before its approval")
	}

	result, err = h.try(settling("failed", h.entry(relay.Unknown, onCards)))
	if report, _ := result.(admin.SettleReport); err != nil || !report.Applied {
		t.Errorf("a settlement that reverses nothing gave %+v, %v", result, err)
	}
	h.wantEffects(h.approve(both.ApprovalID), job.Applied, job.Applied)
	if plain, undone := h.stored(unknown), h.stored(reversing); plain.State != relay.Failed || undone.Class != relay.ClassReversed {
		t.Errorf("got %+v and %+v", plain, undone)
	}
}

func TestAnApprovedFindingIsVoidAfterAnotherReversal(t *testing.T) {
	h, _ := newCardsHub(t, config.ApproveSettle)
	quiet, sentAgain, begunSince := h.entry(relay.Unknown, begun), h.entry(relay.Unknown, begun), h.entry(relay.Unknown, onCards)
	asked := h.ask(settling("done", quiet, sentAgain, begunSince))

	// A reversal has come and gone, and none can land any more.
	const landsWithin = time.Second
	entry := h.stored(sentAgain)
	h.must(h.Store.EntryPostpone(t.Context(), relay.Postponement{GUID: entry.GUID, Seq: entry.Seq, State: relay.Unknown, Attempt: 1, Reversing: true, Hold: landsWithin}))
	testenv.Eventually(t, "it has passed", func() bool { now := h.stored(sentAgain); return now.Now.After(now.ResolveAfter) })
	entry = h.stored(begunSince)
	h.must(h.Store.EntryMove(t.Context(), relay.Move{
		GUID: entry.GUID, Seq: entry.Seq, Attempt: 1, From: []relay.State{relay.Unknown}, To: relay.Unknown, Reversal: new(relay.ReversalBegun),
	}))
	h.wantEffects(h.approve(asked.ApprovalID), job.Applied, job.LeftOut, job.LeftOut)
}

func TestAnApprovedReversalIsForItsAttempt(t *testing.T) {
	h, processor := newCardsHub(t, config.ApproveReverse)
	guid := h.entry(relay.Unknown, onCards)
	asked, entry := h.ask(admin.Reverse.With(guid, &admin.ReverseRequest{WithReason: why})), h.stored(guid)
	for _, move := range []relay.Move{
		{Attempt: 1, From: []relay.State{relay.Unknown}, To: relay.Sent, Window: relay.Window{Timeout: time.Microsecond}},
		{Attempt: 2, From: []relay.State{relay.Sent}, To: relay.Unknown},
	} {
		move.GUID, move.Seq = entry.GUID, entry.Seq
		h.must(h.Store.EntryMove(t.Context(), move))
	}
	h.wantEffects(h.approve(asked.ApprovalID), job.LeftOut)
	if processor.Reversals(guid) > 0 {
		t.Error("the second attempt was reversed")
	}
}
