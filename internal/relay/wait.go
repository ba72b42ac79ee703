package relay

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/quota"
)

// A move on this node wakes its waiters at once. Those of other nodes are found by
// reading the entry, at intervals that grow from firstPoll to slowestPoll.
const (
	firstPoll   = 50 * time.Millisecond
	slowestPoll = 500 * time.Millisecond
	// pollRest follows each read, so a node makes pollWidth/pollRest in a second at most.
	pollRest = 10 * time.Millisecond
)

// Wait asks to wait for a transaction to move on. The zero Wait looks once.
type Wait struct {
	For time.Duration
	// SignIn checks the caller's credential again, since it may have expired or been
	// revoked during the wait, and returns the caller as it is now.
	SignIn func(context.Context) (*auth.Principal, error)
	// Recheck, if set, wakes the wait when SignIn is likely to fail.
	Recheck <-chan struct{}
	// Drain, if set, closes when the node stops. The caller is then told the state as it was last seen.
	Drain <-chan struct{}
}

// look tells an entry's state to a caller, and whether that ends the wait.
type look func(*auth.Principal) (seen State, over bool, err error)

// waitFor looks whenever the entry may have changed, and once more when the time is up.
// After a drain or a hang-up it does not, so nothing is sent for a caller who has gone.
// It holds nothing of the database or the target. The error is that of look or of the
// sign-in, or a *quota.ExceededError.
func (l *Ledger) waitFor(ctx context.Context, guid GUID, caller Caller, weight int64, wait Wait, look look) error {
	place := l.waiters.places.For(quota.User(caller))
	if err := place.Add(weight); err != nil {
		return err
	}
	defer place.Free()
	entry := l.waiters.join(guid)
	defer l.waiters.leave(entry)
	timed, cancel := context.WithTimeout(ctx, wait.For)
	defer cancel()
	for {
		changed := l.waiters.nextChange(entry) // before the look, so that nothing falls between the two
		last := timed.Err() != nil
		principal, err := wait.SignIn(ctx)
		if err != nil {
			return err
		}
		seen, over, err := look(principal)
		if over || last || err != nil {
			return err
		}
		if drained := l.sleep(timed, entry, seen, changed, wait); drained || ctx.Err() != nil {
			return nil
		}
	}
}

// sleep returns when there is a reason to look again. Meanwhile one of an entry's
// sleepers reads it for all, taking turns with those of other entries.
func (l *Ledger) sleep(ctx context.Context, entry *awaited, seen State, changed <-chan struct{}, wait Wait) (drained bool) {
	// Of these three, only the next step's is not nil.
	var (
		becomePoller = entry.poller
		due          <-chan time.Time
		takeTurn     chan struct{}
	)
	isPoller := false
	defer func() {
		if isPoller {
			<-entry.poller
		}
	}()
	for polls := 1; ; {
		select {
		case <-wait.Drain:
			return true
		case <-changed:
			return false
		case <-wait.Recheck:
			return false
		case <-ctx.Done():
			return false
		case becomePoller <- struct{}{}:
			isPoller, becomePoller, due = true, nil, time.After(firstPoll)
		case <-due:
			due, takeTurn = nil, l.waiters.polls
		case takeTurn <- struct{}{}:
			l.poll(ctx, entry.guid, seen)
			polls++
			takeTurn, due = nil, time.After(backoff.Delay(polls, firstPoll, slowestPoll))
		}
	}
}

// poll reads an entry in its turn. It passes over a failure, which the last look reports if it lasts.
func (l *Ledger) poll(ctx context.Context, guid GUID, seen State) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stored, err := l.Store.EntryGet(ctx, guid)
	time.AfterFunc(pollRest, func() { <-l.waiters.polls })
	if err == nil && stored.State != seen || errors.Is(err, ErrNotFound) {
		l.waiters.wake(guid)
	}
}
