package admin

import (
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
)

// Trouble names a kind of transaction that needs a look, and that no state alone selects.
type Trouble string

// The kinds of trouble.
const (
	// NoRetry is FAILED, and the hub will not send it again by itself.
	NoRetry Trouble = "no-retry"
	// StuckRoute is a routed message that does not reach its backend, or whose reply does not get out.
	StuckRoute Trouble = "stuck-route"
	// StuckPending is PENDING, and denied by its lookup, older than PendingTooLong, or without a lookup.
	StuckPending Trouble = "stuck-pending"
	// Reversing is UNKNOWN, with a reversal that the backend has not confirmed.
	Reversing Trouble = "reversing"
)

// Troubles lists the kinds.
var Troubles = []Trouble{NoRetry, StuckRoute, StuckPending, Reversing}

const (
	// stuckAfter is how long a routed message may wait its turn unremarked.
	stuckAfter = 5 * time.Minute
	// PendingTooLong is how long a backend may take to decide unremarked. Some decide overnight.
	PendingTooLong = 24 * time.Hour
)

// troubleFilters select what the overview counts, so that a count opens exactly that.
func (r *Reader) troubleFilters(trouble Trouble) []search.Entries {
	switch trouble {
	case NoRetry:
		spent := map[relay.TargetName]int{}
		for _, policy := range r.Ledger.Policies() {
			if policy.ReprocessEvery > 0 && len(policy.PassHeaders) == 0 {
				spent[policy.Name] = policy.MaxAttempts
			}
		}
		return []search.Entries{{State: relay.Failed, MinAttempts: spent}}
	case StuckRoute:
		return []search.Entries{{State: relay.Received, StuckFor: stuckAfter}, {State: relay.Done, ReplyPending: true, StuckFor: stuckAfter}}
	case StuckPending:
		stuck := search.StuckPending{After: PendingTooLong}
		for _, policy := range r.Ledger.Policies() {
			if policy.LookupEvery > 0 {
				stuck.LookedUp = append(stuck.LookedUp, policy.Name)
			}
		}
		return []search.Entries{{State: relay.Pending, StuckPending: &stuck}}
	case Reversing:
		return []search.Entries{{State: relay.Unknown, Reversing: true}}
	default:
		return nil
	}
}

// HasStuckPending reports whether any of the target's transactions counts as StuckPending.
func (t Target) HasStuckPending() bool {
	return t.Denied > 0 || t.Pending.Count > 0 && (!t.HasLookup || t.Pending.OldestSeconds > PendingTooLong.Seconds())
}

// Stuck reports whether a PENDING transaction counts as StuckPending.
func (t Transaction) Stuck() bool { return t.stuck }

// explainWait puts into a transaction's reason what keeps it from ending, where the
// ledger cannot have noted that: it follows from the config, or from the time alone.
func (s *Service) explainWait(t *Transaction) {
	policy, unconfigured := s.Ledger.Policy(t.Target)
	switch pending := t.State == relay.Pending; {
	case unconfigured != nil && (pending || t.Reversing || t.State == relay.Received):
		t.Reason, t.stuck = "its target is no longer configured", pending
	case t.Reversing && policy.Reversal == nil:
		t.Reason = "its reversal has begun, but its target no longer has one"
	case pending && policy.LookupEvery == 0:
		t.Reason, t.stuck = "its target no longer has a lookup, so the hub cannot learn the backend's decision", true
	case t.Denied:
		t.stuck = true
	case pending && t.readAt.Sub(t.CreatedAt) > PendingTooLong:
		t.Reason, t.stuck = "undecided for over a day: "+t.Reason, true
	}
}
