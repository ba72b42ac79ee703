package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
)

// pendingLookup takes none of the bank's answers for final.
const pendingLookup = `url: "BANK/lookup/{guid}", absent: {status: 410}, found: {status: 208}, every: 100ms`

func TestTroubleLeavesATrace(t *testing.T) {
	onBoth(t,
		scene{"in the log", patient + throttles, loggedTrouble},
		// Not hasty: a reprocess whose claim outlasts the timeout sends nothing, and nobody repeats it.
		scene{"in the history", `timeout: 8s, max_processing: 1s, ` + throttles + `lookup: {` + pendingLookup + `},`, wholeHistory},
	)
}

func loggedTrouble(s *stage) {
	s.node.AwaitLog(s, 1, "a transaction is UNKNOWN", s.unknown(lost), s.target, "mobile", "without an answer")
	s.node.AwaitLog(s, 1, "a transaction is FAILED", s.failed(), s.target, "mobile", "429")
	s.unknown(lost)
	s.unknown(lost)
	s.node.AwaitLog(s, 1, "breaker opened", s.failed(), s.target, "429")
	probe := s.guid()
	s.insist(probe)
	s.node.AwaitLog(s, 1, "breaker closed", probe, s.target)
}

func wholeHistory(s *stage) {
	guid := s.guid(throttled, executedUnanswered)
	s.want(s.deliver(guid), "503 FAILED E902")
	s.operate("ledger", "reprocess", guid)
	s.wantText(s.admin.Get("/api/admin/v1/audit?subject="+guid).Body, "to SENT at attempt 2")
	s.until("a lookup has left it open", func() bool { return strings.Contains(s.row(guid).Reason, "left it open") })
	s.wantOutcome("/api/admin/v1/ledger/settle",
		fmt.Sprintf(`{"reason":"asked","findings":[{"guid":%q,"outcome":"done","status":200}]}`, guid), "0000 approved")

	var story []string
	for _, step := range hubtest.JSON[struct {
		Steps []struct {
			State, Reason string
			Attempt       int
		}
	}](s.admin.Get(transactionPath(guid))).Steps {
		if !strings.Contains(step.Reason, "nothing was sent") { // a busy machine's
			story = append(story, fmt.Sprint(step.State, " ", step.Attempt, " ", strings.Contains(step.Reason, "left it open")))
		}
	}
	want := []string{"SENT 1 false", "FAILED 1 false", "SENT 2 false", "UNKNOWN 2 false", "UNKNOWN 2 true", "DONE 2 false"}
	if story = slices.Compact(story); !slices.Equal(story, want) {
		s.Errorf("the history is %q, want %q", story, want)
	}
}

func TestNodesShareTheRateOfLookups(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Cluster)
	s := setUp(t, site, "", hasty+`lookup: {max_per_second: 2, `+pendingLookup+`},`)[0]
	site.Start()
	began := time.Now()
	guids := []string{s.unknown(lost), s.unknown(lost), s.unknown(lost), s.unknown(lost)}
	var asked int
	s.until("each is looked up twice", func() bool {
		counts := make([]int, len(guids))
		asked = 0
		for i, guid := range guids {
			counts[i] = len(s.bank.lookupsOf(guid))
			asked += counts[i]
		}
		return slices.Min(counts) >= 2
	})
	// None is due for two seconds, and the first turn's two go at once.
	if allowed := 2 + 2*(time.Since(began).Seconds()-2); float64(asked) > allowed {
		t.Errorf("%d lookups were made where the rate allows %.1f", asked, allowed)
	}
}
