package relay

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	// turnsPerSecond keeps the background's turns short, so that other nodes and
	// operators wait little for theirs.
	turnsPerSecond = 4
	// resolvePageSeconds is how much of a target's rate one page of Resolve takes.
	resolvePageSeconds = 5
)

// Resolve looks up a page of Unknown entries. minAge can only lengthen the wait
// since an entry was sent.
func (l *Ledger) Resolve(ctx context.Context, request ActionRequest, minAge time.Duration) (Report, error) {
	return l.onPage(ctx, request, Unknown, l.resolvePageSize(request.Target), func(entry Entry) (Change, error) {
		return l.resolveOnCommand(ctx, entry, request, minAge)
	})
}

// ResolveOne looks up one Unknown or Pending entry.
func (l *Ledger) ResolveOne(ctx context.Context, guid GUID, request ActionRequest, minAge time.Duration) (Change, error) {
	entry, err := l.named(ctx, guid, request)
	if err != nil {
		return Change{}, err
	}
	if entry.State != Unknown && entry.State != Pending {
		return entry.skipped("only an UNKNOWN or PENDING transaction is looked up"), nil
	}
	return l.resolveOnCommand(ctx, entry, request, minAge)
}

func (l *Ledger) resolveOnCommand(ctx context.Context, entry Entry, request ActionRequest, minAge time.Duration) (Change, error) {
	policy := l.policyOf(&entry)
	wait := max(entry.ResolveAfter.Sub(entry.Now), entry.SentAt.Add(minAge).Sub(entry.Now))
	switch {
	case entry.Reversal == ReversalBegun:
		return entry.skipped("its reversal has begun, so no lookup settles it"), nil
	case policy.LookupEvery == 0:
		return entry.skipped("the target has no lookup: ask the backend, then settle it"), nil
	case wait > 0 && entry.State == Unknown:
		return entry.skipped(fmt.Sprintf("too young: it can be looked up in %s", roundUp(wait))), nil
	case request.DryRun:
		return entry.unchanged("would be looked up"), nil
	}
	if _, err := l.awaitTurn(ctx, policy, 1); err != nil {
		return Change{}, err
	}
	return l.resolve(ctx, policy, entry, &request.Intent)
}

func roundUp(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// awaitTurn returns when so many lookups may begin within the target's rate,
// which all nodes and operators share. It tells whether it had to wait.
func (l *Ledger) awaitTurn(ctx context.Context, policy *Policy, lookups int) (waited bool, err error) {
	wait, err := l.Store.LookupsReserve(ctx, policy.Name, time.Duration(lookups)*time.Second/time.Duration(policy.LookupRate))
	if err != nil || wait <= 0 {
		return false, err
	}
	backoff.Sleep(ctx, wait)
	return true, ctx.Err()
}

// resolveDue looks up the entries of a state that are due. It goes on during a
// pause: after a restore, a target stays paused until they are resolved.
func (l *Ledger) resolveDue(ctx context.Context, t *target, state State) error {
	size := min(max(t.LookupRate/turnsPerSecond, 2), PageSize)
	for {
		turn, err := l.dueLookups(ctx, t, state, size)
		if err != nil || len(turn) == 0 {
			return err
		}
		more := len(turn) == size
		waited, err := l.awaitTurn(ctx, &t.Policy, len(turn))
		if waited && err == nil {
			turn, err = l.dueLookups(ctx, t, state, len(turn)) // another node may have had the same ones
		}
		if err != nil {
			return err
		}
		err = chore.Each(turn, pageWidth, func(_ int, entry Entry) error {
			if state == Unknown && entry.Now.Before(entry.ResolveAfter) {
				return Postpone(ctx, l.Store, &entry, entry.ResolveAfter.Sub(entry.Now), entry.Reason)
			}
			_, err := l.resolve(ctx, &t.Policy, entry, nil)
			return err
		})
		if err != nil || !more {
			return err
		}
	}
}

// dueLookups chooses the entries of one turn. If more are due than fit, half are
// the newest, whose callers still wait, and the rest have been due the longest.
// So neither a backlog nor a stream of new ones starves the other.
func (l *Ledger) dueLookups(ctx context.Context, t *target, state State, size int) ([]Entry, error) {
	longest, err := l.Store.EntriesDue(ctx, Due{State: state, Target: t.Name, BelowAttempts: math.MaxInt32, Limit: size + 1})
	if err != nil || len(longest) <= size {
		return longest, err
	}
	turn, err := l.Store.EntriesList(ctx, Filter{State: state, Target: t.Name, Due: true, Limit: (size + 1) / 2})
	turn = slices.DeleteFunc(turn, func(entry Entry) bool { return entry.Reversal == ReversalBegun })
	for _, entry := range longest {
		if len(turn) < size && !slices.ContainsFunc(turn, func(chosen Entry) bool { return chosen.Seq == entry.Seq }) {
			turn = append(turn, entry)
		}
	}
	return turn, err
}

// resolvePageSize keeps a page of Resolve to seconds, also at a slow target.
func (l *Ledger) resolvePageSize(only TargetName) int {
	size := PageSize
	for _, t := range l.allTargets() {
		if t.LookupEvery > 0 && (only == "" || only == t.Name) {
			size = min(size, resolvePageSeconds*min(t.LookupRate, PageSize))
		}
	}
	return size
}
