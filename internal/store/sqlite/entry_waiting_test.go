package sqlite

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay"
)

func TestWaitingEntriesAreNotPassedOver(t *testing.T) {
	ctx, s := t.Context(), openFresh(t)
	_, _, err := s.EntryInsert(ctx, relay.Entry{GUID: "g", Target: "bank", State: relay.Failed}, relay.Window{})
	check(t, err)
	expect := func(indexes ...string) {
		t.Helper()
		plans := takePlans(t, s)
		for _, index := range indexes {
			if !strings.Contains(plans, index) || costly.MatchString(plans) {
				t.Errorf("want %q, no walk and no sort in:\n%s", index, plans)
			}
		}
	}
	expect()
	must(s.EntriesBacklog(ctx))(t)
	expect("entry_unfinished (state=?)", "entry_waiting_age (state=? AND target=? AND attempts=?)")
	must(s.EntriesDue(ctx, relay.Due{State: relay.Failed, Target: "bank", BelowAttempts: 5, Limit: 1}))(t)
	expect("entry_waiting_due (state=? AND target=? AND attempts=? AND <expr><?)")
	_, _, err = s.EntriesFailed(ctx, "bank", 0, 1)
	check(t, err)
	expect("entry_waiting_age (state=? AND target=? AND attempts=?)")
}
