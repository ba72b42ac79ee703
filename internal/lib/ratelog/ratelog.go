// Package ratelog bounds how fast each kind of line reaches a log. A flood of
// one kind then neither fills the disk nor hides another, and what was left out
// is counted. log/slog has no such handler.
package ratelog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxKinds bounds the memory. Further kinds share one allowance.
	maxKinds = 1024
	// countEvery is how often the lines that were left out are counted in the log.
	countEvery = 5 * time.Second
)

// Limit is the allowance of each kind of line. Lines are of one kind if they have the same message.
type Limit struct {
	Burst, PerSecond int
	// By, if set, names an attribute whose value tells kinds apart too.
	By string
}

// New returns a logger that writes to log within the limit. Debug lines are
// not limited. Flush writes the counts that are still due.
func New(log *slog.Logger, limit Limit) (limited *slog.Logger, flush func()) {
	all := &allowances{limit: limit, out: log, kinds: map[kind]*allowance{}}
	return slog.New(handler{log.Handler(), all}), all.flush
}

type handler struct {
	slog.Handler
	allowances *allowances
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.allowances}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.allowances}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelInfo && !h.allowances.take(&record) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

type kind struct{ message, value string }

type allowance struct {
	*rate.Limiter
	leftOut int
	level   slog.Level // of the last line that was left out
}

type allowances struct {
	limit Limit
	out   *slog.Logger

	mu    sync.Mutex
	kinds map[kind]*allowance
	due   *time.Timer // nil while nothing has been left out
}

func (a *allowances) kindOf(record *slog.Record) kind {
	k := kind{message: record.Message}
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key == a.limit.By {
			k.value = attr.Value.String()
		}
		return true
	})
	return k
}

// take reports whether the record may be written, and counts it if not.
func (a *allowances) take(record *slog.Record) bool {
	k := a.kindOf(record)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kinds[k] == nil && len(a.kinds) >= maxKinds {
		k = kind{message: "others"}
	}
	allowed := a.kinds[k]
	if allowed == nil {
		allowed = &allowance{Limiter: rate.NewLimiter(rate.Limit(a.limit.PerSecond), a.limit.Burst)}
		a.kinds[k] = allowed
	}
	if allowed.Allow() {
		return true
	}
	allowed.leftOut++
	allowed.level = record.Level
	if a.due == nil {
		a.due = time.AfterFunc(countEvery, a.flush)
	}
	return false
}

func (a *allowances) flush() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.due == nil {
		return
	}
	a.due.Stop()
	a.due = nil
	for k, allowed := range a.kinds {
		if allowed.leftOut == 0 {
			continue
		}
		attrs := []slog.Attr{slog.String("like", k.message), slog.Int("count", allowed.leftOut)}
		if k.value != "" {
			attrs = append(attrs, slog.String(a.limit.By, k.value))
		}
		a.out.LogAttrs(context.Background(), allowed.level, "lines were left out", attrs...)
		allowed.leftOut = 0
	}
}
