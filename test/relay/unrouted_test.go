package relay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// TestARouteSurvivesAKillBetweenAnyTwoSteps has the other steps. This one lasts
// only milliseconds, so it is held open by a start without the route.
func TestARouteSurvivesAKillBetweenTheVerdictAndTheLedger(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site, "scan: {clamd: {address: '"+testenv.SharedClamd(t).Address+"'}}", patient)[0]
		whole, err := os.ReadFile(filepath.Join(site.Dir, "waybill.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		withoutRoute, _, _ := strings.Cut(string(whole), "routes:")
		site.Configure("%s", withoutRoute)
		s.node.Restart()

		harmful, clean := s.upload(s.guid(), infected), s.upload(s.guid(), order)
		s.awaitScan(harmful, "THREATS_FOUND")
		s.awaitScan(clean, "NO_THREATS_FOUND")
		s.until("both verdicts wait for the route", func() bool { return s.sink(s.target).Waiting == 2 })
		s.wantState(clean, "")

		site.Configure("%s", whole)
		s.node.Restart()
		s.wantText(s.awaitReply(clean).Body, receiptOf(clean))
		s.until("the route has seen both", func() bool { return s.sink(s.target).Waiting == 0 })
		s.wantBank(clean, 1, 1)
		s.wantState(harmful, "")
		s.wantBank(harmful, 0, 0)
	})
}
