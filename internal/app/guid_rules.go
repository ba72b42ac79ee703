package app

import (
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
)

// newGUIDRules returns the guid_from, or its absence, of each target that does not have the same
// in the config in force. At the start there is none in force, so it returns all.
func newGUIDRules(inForce, next config.Relay) (rules []guidrule.Target) {
	for _, name := range slices.Sorted(maps.Keys(next.Targets)) {
		target := next.Targets[name]
		if earlier, stays := inForce.Targets[name]; stays && earlier.GUIDFrom == target.GUIDFrom {
			continue
		}
		rule := guidrule.Target{Name: relay.TargetName(name), From: target.GUIDFrom}
		if confirmed := target.GUIDChange; confirmed != nil {
			rule.Was, rule.Reason = confirmed.Was, confirmed.Reason
		}
		rules = append(rules, rule)
	}
	return rules
}
