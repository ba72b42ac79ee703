package http1

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/config"
)

const (
	authorization = "Authorization"
	// minFetchTimeout lets an issuer that is too slow for one call still serve the next.
	minFetchTimeout = 10 * time.Second
	// renewAgainAfter spaces the tries to renew a token that is still good.
	renewAgainAfter = 5 * time.Second
)

var errIssuerSlow = errors.New("the issuer did not answer in time")

// token is an access token. It exists only in memory.
type token struct {
	header config.Secret
	// asked is when it was asked for. It is renewed from renewAt, and not sent from expires, unless that is zero.
	asked, renewAt, expires time.Time
	// refused is set by whoever gets a 401 for it. A newer token has a mark of its own.
	refused atomic.Bool
}

func (t *token) usable(now time.Time) bool {
	return t != nil && !t.refused.Load() && (t.expires.IsZero() || now.Before(t.expires))
}

// tokens keeps a target's token. The library's own cache would not do: it holds a lock
// while it fetches, past any caller's deadline, and cannot drop a token.
type tokens struct {
	issuer  *issuer
	timeout time.Duration // the target's

	mu      sync.Mutex
	current *token
	fetches []*fetch // under way, the latest last
	waiting int
	closed  bool
}

// fetch is one try at getting a token.
type fetch struct {
	// joinBy keeps one that hangs from failing calls that came after its first had given up.
	joinBy time.Time
	cancel context.CancelFunc
	done   chan struct{} // closes when token or err is set
	token  *token
	err    error
}

func newTokens(cfg config.Target) (*tokens, error) {
	issuer, err := newIssuer(cfg)
	return &tokens{issuer: issuer, timeout: cfg.Timeout.Std()}, err
}

// get returns a token, and waits for one no longer than by.
func (ts *tokens) get(ctx context.Context, by time.Time) (*token, error) {
	current, awaited := ts.currentOrFetch(by)
	if current != nil {
		return current, nil
	}
	defer ts.stopWaiting()
	select {
	case <-awaited.done:
		return awaited.token, awaited.err
	case <-time.After(time.Until(by)):
		return nil, errIssuerSlow
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// currentOrFetch returns one of the two. Whoever gets a fetch must call stopWaiting.
func (ts *tokens) currentOrFetch(by time.Time) (*token, *fetch) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	now := time.Now()
	if current := ts.current; current.usable(now) {
		if now.After(current.renewAt) && len(ts.fetches) == 0 && !ts.closed {
			current.renewAt = now.Add(renewAgainAfter)
			ts.start(by)
		}
		return current, nil
	}
	if len(ts.fetches) == 0 || !now.Before(ts.fetches[len(ts.fetches)-1].joinBy) {
		ts.start(by)
	}
	ts.waiting++
	return nil, ts.fetches[len(ts.fetches)-1]
}

// start begins a fetch that outlives the call which needed it. The lock is held.
func (ts *tokens) start(joinBy time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), max(ts.timeout, minFetchTimeout))
	f := &fetch{joinBy: joinBy, cancel: cancel, done: make(chan struct{})}
	ts.fetches = append(ts.fetches, f)
	go func() {
		defer close(f.done)
		defer cancel()
		f.token, f.err = ts.issuer.issue(ctx)
		ts.mu.Lock()
		defer ts.mu.Unlock()
		ts.fetches = slices.DeleteFunc(ts.fetches, func(other *fetch) bool { return other == f })
		if f.err == nil && (!ts.current.usable(time.Now()) || ts.current.asked.Before(f.token.asked)) {
			ts.current = f.token
		}
	}()
}

func (ts *tokens) stopWaiting() {
	ts.mu.Lock()
	ts.waiting--
	ts.mu.Unlock()
	ts.endUnwanted()
}

// close lets the calls that wait for a token have it.
func (ts *tokens) close() {
	ts.mu.Lock()
	ts.closed = true
	ts.mu.Unlock()
	ts.endUnwanted()
}

// endUnwanted ends the fetches of a closed backend once no call waits, and waits for that.
func (ts *tokens) endUnwanted() {
	var unwanted []*fetch
	ts.mu.Lock()
	if ts.closed && ts.waiting == 0 {
		unwanted, ts.fetches = ts.fetches, nil
	}
	ts.mu.Unlock()
	for _, f := range unwanted {
		f.cancel()
		<-f.done
	}
}
