package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/relay"
)

// This file foresees the ledger's refusals, so that an operator is offered only
// what can work. The ledger has the last word.

// reversalRule says how an action stands to transactions whose reversal has begun.
type reversalRule int

const (
	reversingOrNot reversalRule = iota
	notReversing
	onlyReversing
)

func (t Transaction) fit(s *Service, a RowAction) (job.Row, bool) {
	return t.row(), s.whyNotTransaction(a, t) == ""
}

func (t Transaction) row() job.Row { return job.Row{Subject: string(t.GUID), Attempt: new(t.Attempts)} }

// MayFit reports whether an action fits a transaction, now or after a wait or a pause.
func (s *Service) MayFit(a RowAction, t Transaction) bool { return s.whyNever(a, t) == "" }

// whyNotTransaction is empty if the action fits now.
func (s *Service) whyNotTransaction(a RowAction, t Transaction) string {
	return cmp.Or(s.whyNever(a, t), s.whyNotYet(a, t))
}

// whyNever gives a reason that holds until the transaction or the config changes.
func (s *Service) whyNever(a RowAction, t Transaction) string {
	policy, unconfigured := s.Ledger.Policy(t.Target)
	switch {
	case !slices.Contains(a.States, t.State):
		return "it is " + string(t.State)
	case a.reversal == notReversing && t.Reversing:
		return "its reversal has begun"
	case a.reversal == onlyReversing && !t.Reversing:
		return "no reversal of it has begun"
	case unconfigured != nil && (a.needsLookup || a.reverses || a.sends):
		return "its target is no longer configured"
	case a.needsLookup && policy.LookupEvery == 0:
		return "its target has no lookup"
	case a.reverses && policy.Reversal == nil:
		return "its target has no reversal"
	case a.sends && t.NeedsCaller:
		return "only its caller can send it again"
	}
	return ""
}

// whyNotYet gives a reason that time, or a pause of the target, ends.
func (s *Service) whyNotYet(a RowAction, t Transaction) string {
	early := t.State == relay.Unknown && t.readAt.Before(t.ResolveAfter)
	switch {
	case !t.Reversing:
		return onlyIf(a.afterWait && early, "the backend can still execute it")
	case a.reverses:
		return ""
	case s.RepeatsReversals(t.Target):
		return "its reversal is repeated until the backend confirms it: pause the target first"
	}
	return onlyIf(early, "a reversal can still land")
}

// RepeatsReversals reports whether the hub sends a target's unconfirmed reversals again by itself.
func (s *Service) RepeatsReversals(target relay.TargetName) bool {
	if policy, err := s.Ledger.Policy(target); err != nil || policy.Reversal == nil {
		return false
	}
	// The pauses are in memory, and a refresh of them cannot be cancelled. If it fails, so will the action.
	paused, _ := s.Control.Paused(context.Background(), string(target))
	return !paused
}
