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
	expect("entry_unfinished (state=?)", "entry_waiting_age (state=? AND target=? AND attempts=?)",
		"entry_pending", "entry_reversible (target=? AND reversal=?)")
	must(s.EntriesDue(ctx, relay.Due{State: relay.Pending, Target: "bank", Limit: 1}))(t)
	expect("entry_pending (target=? AND next_at<?)")
	must(s.EntriesDue(ctx, relay.Due{State: relay.Unknown, Target: "bank", Reversal: relay.ReversalBegun, Limit: 1}))(t)
	expect("entry_reversible (target=? AND reversal=? AND <expr><?)")
	must(s.EntriesDue(ctx, relay.Due{State: relay.Failed, Target: "bank", BelowAttempts: 5, Limit: 1}))(t)
	expect("entry_waiting_due (state=? AND target=? AND attempts=? AND <expr><?)")
	_, _, err = s.EntriesFailed(ctx, "bank", 0, 1)
	check(t, err)
	expect("entry_waiting_age (state=? AND target=? AND attempts=?)")
}
