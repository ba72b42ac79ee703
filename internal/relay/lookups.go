package relay

import (
	"context"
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

// resolveDue looks up the Unknown entries that are due. It goes on during a
// pause: after a restore, a target stays paused until they are resolved.
func (l *Ledger) resolveDue(ctx context.Context, t *target) error {
	size := min(max(t.LookupRate/turnsPerSecond, 2), PageSize)
	for {
		turn, err := l.dueLookups(ctx, t, size)
		if err != nil || len(turn) == 0 {
			return err
		}
		more := len(turn) == size
		waited, err := l.awaitTurn(ctx, &t.Policy, len(turn))
		if waited && err == nil {
			turn, err = l.dueLookups(ctx, t, len(turn)) // another node may have had the same ones
		}
		if err != nil {
			return err
		}
		err = chore.Each(turn, pageWidth, func(_ int, entry Entry) error {
			if entry.Now.Before(entry.ResolveAfter) {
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
func (l *Ledger) dueLookups(ctx context.Context, t *target, size int) ([]Entry, error) {
	longest, err := l.Store.EntriesDue(ctx, Due{State: Unknown, Target: t.Name, BelowAttempts: math.MaxInt32, Limit: size + 1})
	if err != nil || len(longest) <= size {
		return longest, err
	}
	turn, err := l.Store.EntriesList(ctx, Filter{State: Unknown, Target: t.Name, Due: true, Limit: (size + 1) / 2})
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
	for name, t := range l.targets {
		if t.LookupEvery > 0 && (only == "" || only == name) {
			size = min(size, resolvePageSeconds*min(t.LookupRate, PageSize))
		}
	}
	return size
}
