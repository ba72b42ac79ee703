package admin_test

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/test/testenv"
)

// scanByBody makes the scanner find what a body names, and fail on "poison".
func (h *hub) scanByBody() {
	h.scan.Store(new(func(body string) (exchange.Verdict, error) {
		if body == "poison" {
			return exchange.Verdict{}, errors.New("the connection broke")
		}
		return exchange.Verdict{Status: exchange.ScanStatus(body)}, nil
	}))
}

func (h *hub) putMany(count int, body string) {
	h.must(chore.Each(make([]struct{}, count), 64, func(int, struct{}) error {
		h.put(exchange.Message{}, body, exchange.Whole)
		return nil
	}))
}

// rescan goes through all pages, as a command does.
func (h *hub) rescan(request admin.RescanRequest) (all admin.Rescans) {
	for {
		page := h.do(admin.RescanSpan.With("", &request)).(admin.Rescans)
		if all.Add(page); page.Next == 0 {
			return all
		}
		request = admin.RescanRequest{From: page.From.Format(time.RFC3339Nano), To: page.To.Format(time.RFC3339Nano), After: page.Next}
		h.put(exchange.Message{}, string(exchange.ThreatsFound), exchange.Whole) // it comes after the span's end
	}
}

func TestASpanIsRescannedOnceAcrossPages(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.scanByBody()
	clean, threat := string(exchange.NoThreatsFound), string(exchange.ThreatsFound)
	older := h.put(exchange.Message{StoredAt: time.Now().Add(-2 * time.Hour)}, threat, exchange.Whole)
	h.put(exchange.Message{Direction: exchange.Outbound}, threat, exchange.Whole)
	h.put(exchange.Message{}, threat, exchange.Unproven)
	h.do(erasing(h.put(exchange.Message{}, threat, exchange.Whole), "", "gone"))
	first := h.put(exchange.Message{}, threat, exchange.Whole)
	poison := h.put(exchange.Message{}, "poison", exchange.Whole)
	h.putMany(admin.MaxPage, clean)
	h.put(exchange.Message{}, string(exchange.ScanFailed), exchange.Whole)
	last := h.put(exchange.Message{}, threat, exchange.Whole)

	all := h.rescan(admin.RescanRequest{Since: "1h"})
	want := map[exchange.ScanStatus]int{exchange.NoThreatsFound: admin.MaxPage, exchange.ThreatsFound: 2, exchange.ScanFailed: 1}
	if !maps.Equal(all.Verdicts, want) || all.Skipped != 2 || all.Faults != 1 || all.Halted != "" || len(all.Failed) != 1 {
		t.Fatalf("%s Halted: %q", all.Counts(), all.Halted)
	}
	if string(all.Threats[0].ID) != first || string(all.Threats[1].ID) != last || all.NoVerdict[0].Subject != poison {
		t.Errorf("it names %+v and %+v", all.Threats, all.NoVerdict)
	}
	if blocked, left := h.item(last).Inbound.ScanStatus, h.item(older).Inbound.ScanStatus; blocked != exchange.ThreatsFound || left != exchange.ScanPending {
		t.Errorf("a threat within the span is %s, and one before it %s", blocked, left)
	}

	// An approved one tells its progress while the scanner holds its last page up.
	goOn := make(chan struct{})
	h.put(exchange.Message{}, "slow", exchange.Whole)
	h.scan.Store(new(func(body string) (exchange.Verdict, error) {
		if body == "slow" {
			<-goOn
		}
		return exchange.Verdict{Status: exchange.NoThreatsFound}, nil
	}))
	h.Operators.Approve = admin.Rescan.Approve
	id, reader := h.ask(admin.RescanSpan.With("", &admin.RescanRequest{Since: "1h"})).ApprovalID, h.reader()
	var approving sync.WaitGroup
	defer approving.Wait()
	release := sync.OnceFunc(func() { close(goOn) })
	defer release()
	second := h.principalNamed(auth.Operator, "second")
	approving.Go(func() { _, _ = h.approveAs(second, id) }) // the approval shows the outcome
	await := func(what string, reached func(admin.ApprovalDetail) bool) {
		testenv.Eventually(t, what, func() bool {
			detail, err := reader.Approval(t.Context(), id)
			return err == nil && reached(detail)
		})
	}
	await("it tells its progress", func(a admin.ApprovalDetail) bool { return a.Result == nil && strings.HasPrefix(a.Progress, "So far: ") })
	release()
	await("its result takes the place of that", func(a admin.ApprovalDetail) bool {
		return a.Result != nil && a.Result.Effect == job.Applied && a.Progress == ""
	})
}

func TestARescanHaltsWhileTheScannerIsAwayAndSaysWhereToGoOn(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	const count = 40
	h.putMany(count, string(exchange.NoThreatsFound))
	h.scan.Store(new(func(string) (exchange.Verdict, error) { return exchange.Verdict{}, errors.New("connection refused") }))
	halted := h.rescan(admin.RescanRequest{Since: "1h"})
	if halted.Halted == "" || halted.Faults >= count {
		t.Fatalf("%s Halted: %q", halted.Counts(), halted.Halted)
	}
	h.Operators.Approve = admin.Rescan.Approve
	detail := h.approve(h.ask(admin.RescanSpan.With("", &admin.RescanRequest{Since: "1h"})).ApprovalID)
	if h.wantEffects(detail, job.Broken); !strings.Contains(detail.Result.Detail, "The rest begins at") {
		t.Errorf("the approval says %q", detail.Result.Detail)
	}

	h.Operators.Approve = nil
	h.scanByBody()
	if rest := h.rescan(admin.RescanRequest{From: halted.RestFrom.Format(time.RFC3339Nano)}); rest.Verdicts[exchange.NoThreatsFound] != count {
		t.Errorf("the rest gave %s", rest.Counts())
	}
}

func TestAnApprovedRescanHoldsItsSpanAndNamesItsThreats(t *testing.T) {
	h := newApprovingHub(t)
	h.scanByBody()
	threat := h.put(exchange.Message{}, string(exchange.ThreatsFound), exchange.Whole)
	// A later page is no way around the approval.
	h.ask(admin.RescanSpan.With("", &admin.RescanRequest{Since: "1h", After: 1}))
	asked := h.ask(admin.RescanSpan.With("", &admin.RescanRequest{Since: "1h"}))
	later := h.put(exchange.Message{}, string(exchange.ThreatsFound), exchange.Whole)
	detail := h.approve(asked.ApprovalID)
	h.wantEffects(detail, job.Applied)
	if words := detail.Result.Detail; !strings.Contains(words, "1 THREATS_FOUND") || !strings.Contains(words, threat) || h.item(later).Inbound.ScanStatus != exchange.ScanPending {
		t.Errorf("the approval says %q", words)
	}
}

func TestASpanToRescanNeedsABeginning(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	for words, request := range map[string]admin.RescanRequest{
		"say where the span begins": {To: "2026-01-01"},
		"must be above zero":        {Since: "0s"},
		"since:":                    {Since: "-1h"},
		"give one of them":          {Since: "1h", From: "2026-01-01"},
		"the span is empty":         {From: "2999-01-01"},
		"from must be a date":       {From: "yesterday"},
	} {
		_, err := h.try(admin.RescanSpan.With("", &request))
		h.wantRefusal(err, 400, words)
	}
}
