package relay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/lib/chore"
)

// targets is one version of the config. It never changes once it is in use.
type targets struct {
	byName map[TargetName]*target
	sorted []*target
}

// SetTargets replaces the targets. Requests and calls under way keep the policy
// with which they began, and a target that stays keeps its slots and its breaker.
// The owner makes one call at a time, and then replaces the Chores.
func (l *Ledger) SetTargets(policies []Policy) {
	next := &targets{byName: make(map[TargetName]*target, len(policies))}
	for _, policy := range policies {
		policy.LookupRate = cmp.Or(policy.LookupRate, PageSize)
		policy.Window.Reversible = policy.Reversal != nil && policy.Reversal.Automatic
		t := &target{Policy: policy, usage: &usage{work: chore.NewTrigger()}}
		if earlier := l.findTarget(policy.Name); earlier != nil {
			t.usage = earlier.usage
		}
		next.byName[t.Name], next.sorted = t, append(next.sorted, t)
	}
	slices.SortFunc(next.sorted, func(a, b *target) int { return cmp.Compare(a.Name, b.Name) })
	l.targets.Store(next)
}

// findTarget returns nil for a target that is not configured.
func (l *Ledger) findTarget(name TargetName) *target { return l.targets.Load().byName[name] }

func (l *Ledger) allTargets() []*target { return l.targets.Load().sorted }

// Policies returns the settings of every target, by name. They must not be changed.
func (l *Ledger) Policies() []*Policy {
	var all []*Policy
	for _, t := range l.allTargets() {
		all = append(all, &t.Policy)
	}
	return all
}

// Policy returns a target's settings, or ErrNoTarget.
func (l *Ledger) Policy(name TargetName) (*Policy, error) {
	t, err := l.target(name)
	if err != nil {
		return nil, err
	}
	return &t.Policy, nil
}

func (l *Ledger) target(name TargetName) (*target, error) {
	if t := l.findTarget(name); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %.64q", ErrNoTarget, name)
}

// policyOf also serves entries whose target has left the config.
func (l *Ledger) policyOf(entry *Entry) *Policy {
	if t := l.findTarget(entry.Target); t != nil {
		return &t.Policy
	}
	return &Policy{Name: entry.Target, KeepRequest: true}
}

// Health returns this node's view of each target, by name.
func (l *Ledger) Health() []TargetHealth {
	all := []TargetHealth{}
	for _, t := range l.allTargets() {
		all = append(all, t.health())
	}
	return all
}
