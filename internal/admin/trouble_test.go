package admin

import (
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

func TestAPendingTransactionIsStuckAfterADay(t *testing.T) {
	s := Service{Ledger: relay.New(relay.Options{Targets: []relay.Policy{{Name: "bank", LookupEvery: time.Second}}})}
	now := time.Now()
	for age, want := range map[time.Duration]bool{23 * time.Hour: false, 25 * time.Hour: true} {
		described := s.TransactionOf(&relay.Entry{Target: "bank", State: relay.Pending, CreatedAt: now.Add(-age), Now: now})
		target := Target{HasLookup: true, Pending: Waiting{1, age.Seconds()}}
		if described.Stuck() != want || (described.Reason != "") != want || target.HasStuckPending() != want {
			t.Errorf("after %s: %+v, and its target says %t", age, described, target.HasStuckPending())
		}
	}
}
