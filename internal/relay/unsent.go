package relay

import (
	"time"
)

// giveBack returns the commit for an attempt that the hub's own trouble stopped
// before any byte had left. It takes the attempt off the entry's count. The
// commit may be repeated after an error.
//
// The next attempt then gets the same number, so the number cannot guard a
// repeat: if the first try had committed after all, the repeat would call that
// next attempt unsent. So the attempt is also named by its SentAt, which is
// read before the first try, while the number still means this attempt.
func (l *Ledger) giveBack(a *attempt, reason string) (Move, func() error) {
	before := a.entry
	before.Attempts--
	move := a.slot.target.notExecuted(&before, a.entry.guard(Sent, Unknown))
	move.Reason = reason
	if move.To == Received {
		// Without attempts to count, the wait grows with the entry's age.
		move.NextIn = min(max(a.entry.Now.Sub(a.entry.CreatedAt)/4, time.Second), maxRetryWait)
	}
	return move, func() error {
		if move.Unsent.IsZero() {
			entry, err := l.get(a.entry.GUID)
			if err != nil {
				return err
			}
			if entry.Seq != a.entry.Seq || entry.Attempts != a.entry.Attempts {
				return ErrStale
			}
			move.Unsent = entry.SentAt
		}
		return l.move(&a.entry, move)
	}
}
