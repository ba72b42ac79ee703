package move

import "sync/atomic"

// Progress is told how far a stage has got, from any goroutine. It may be nil.
type Progress func(stage string, done, total int64)

// counter returns the function that a stage calls once for each of its items.
func (p Progress) counter(stage string, total int64) (step func()) {
	if p == nil {
		return func() {}
	}
	var done atomic.Int64
	return func() { p(stage, done.Add(1), total) }
}
