package sqlite

import (
	"fmt"
	"sync/atomic"
	"time"
)

// faultStands is how long a failed commit counts without news. A node that is
// not ready gets no requests, and so no chance to commit.
const faultStands = 10 * time.Second

// commitFault remembers that the latest commit failed, as on a full disk, where reads still work.
type commitFault struct{ latest atomic.Pointer[datedError] }

type datedError struct {
	err error
	at  time.Time
}

func (f *commitFault) set(err error) { f.latest.Store(&datedError{err, time.Now()}) }

func (f *commitFault) clear() { f.latest.Store(nil) }

func (f *commitFault) get() error {
	if latest := f.latest.Load(); latest != nil && time.Since(latest.at) < faultStands {
		return fmt.Errorf("the latest commit failed: %w", latest.err)
	}
	return nil
}
