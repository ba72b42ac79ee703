package storetest

import (
	"fmt"
	"math"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/relay"
)

var guidRuleChecks = checks{"AGUIDRuleChangesOnce": aGUIDRuleChangesOnce, "GUIDsOfATargetAreFound": guidsOfATargetAreFound}

func aGUIDRuleChangesOnce(f *fixture) {
	lists(f, "a new store's rules", must(f.store.GUIDRulesList(f.ctx))(f))
	change := func(was, rule guidrule.Rule) guidrule.Change {
		return guidrule.Change{Record: guidrule.Record{Target: "bank", Rule: rule}, Was: was, Audit: new(auditEntry(string(rule)))}
	}
	f.fails("a change from what was never stored", f.store.GUIDRuleChange(f.ctx, change("other", "new")), guidrule.ErrStale)
	race := func(was guidrule.Rule) guidrule.Rule {
		rule := func(i int) guidrule.Rule { return guidrule.Rule(fmt.Sprint(string(was), awkward, i)) }
		return rule(f.winner(together(6, func(i int) error { return f.store.GUIDRuleChange(f.ctx, change(was, rule(i))) }), guidrule.ErrStale))
	}
	first := race(guidrule.None)
	second := race(first)
	unaudited := change(second, guidrule.None)
	unaudited.Audit = nil
	f.ok(f.store.GUIDRuleChange(f.ctx, unaudited))
	third := race(guidrule.None)
	lists(f, "rules", must(f.store.GUIDRulesList(f.ctx))(f), guidrule.Record{Target: "bank", Rule: third})
	lists(f, "trail", f.audited(), string(third), string(second), string(first))
}

func guidsOfATargetAreFound(f *fixture) {
	for i, target := range []relay.TargetName{"oldest", "bank", "bank", "bank", "newest"} {
		f.insert(entry(relay.GUID(fmt.Sprint(i)), toTarget(target)), window)
	}
	for target, want := range map[relay.TargetName]bool{"oldest": true, "newest": true, "unused": false} {
		found, below := false, int64(math.MaxInt64)
		for step := 0; step < 3 && below != 0 && !found; step++ {
			var err error
			found, below, err = f.store.GUIDsOfTarget(f.ctx, target, below, 2)
			f.ok(err)
		}
		f.holds(string(target)+" is found, or the ledger is read to its end", found == want && (found || below == 0))
	}
}
