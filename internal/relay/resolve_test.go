package relay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

func TestAnOperatorsLookupIsAuditedEvenIfItLeavesTheOutcomeOpen(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		s.outcome, s.found = relay.Outcome{Reason: "broke"}, relay.Outcome{Reason: "status 502"}
		ledger, intent := s.node(time.Hour), audit.Intent{Actor: "on-call", Reason: "ticket 815"}
		s.submit(ledger, "g")
		time.Sleep(2 * callTimeout)

		// Neither of these is on record.
		s.work(ledger, "resolve bank")
		must(ledger.ResolveOne(t.Context(), "g", relay.ActionRequest{Intent: intent, DryRun: true}, 0))

		if change := must(ledger.ResolveOne(t.Context(), "g", relay.ActionRequest{Intent: intent}, 0)); change.State != relay.Unknown || change.Skipped {
			t.Errorf("got %+v", change)
		}
		trail := must(s.AuditList(t.Context(), audit.Filter{Subject: "g", Limit: 10}))
		if len(trail) != 1 || trail[0].Action != audit.LedgerResolve || trail[0].Actor != intent.Actor ||
			trail[0].Reason != intent.Reason || !strings.Contains(trail[0].Detail, s.found.Reason) {
			t.Errorf("the trail holds %+v", trail)
		}
	})
}
