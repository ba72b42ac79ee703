// Package storetest is the suite that every store.Store must pass. It knows a
// store by its interfaces alone, and expects the database's clock to run at the
// pace of the test's.
package storetest

import (
	"context"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/waybill/waybill/internal/store"
)

// checks names tests of one subject.
type checks map[string]func(*fixture)

// Run runs each check on an empty store of its own. The cleanup that open
// registers must bear a store that is closed already.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	each(t, func(t *testing.T, check func(*fixture)) { check(newFixture(t, open(t))) })
}

// RunOnFakeClock is Run inside testing/synctest bubbles, for a store that
// takes its time from the process.
func RunOnFakeClock(t *testing.T, open func(*testing.T) store.Store) {
	each(t, func(t *testing.T, check func(*fixture)) {
		synctest.Test(t, func(t *testing.T) { check(newFixture(t, open(t))) })
	})
}

func each(t *testing.T, run func(*testing.T, func(*fixture))) {
	for _, subject := range []checks{
		messageChecks, pollChecks, scanChecks, expiryChecks, entryChecks, moveChecks, entryListChecks, openOutcomeChecks,
		eventChecks, sinkChecks, controlChecks, webSessionChecks, raceChecks, lifecycleChecks,
		operatorChecks, accountChecks, approvalChecks, standingChecks, guidRuleChecks, fieldChecks, fileChecks,
	} {
		for _, name := range slices.Sorted(maps.Keys(subject)) {
			t.Run(name, func(t *testing.T) { run(t, subject[name]) })
		}
	}
}

// fixture is one check's test and store.
type fixture struct {
	*testing.T
	store store.Store
	ctx   context.Context
}

func newFixture(t *testing.T, s store.Store) *fixture { return &fixture{t, s, t.Context()} }
