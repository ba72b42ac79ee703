package auth

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/backoff"
)

const (
	refreshEvery   = time.Minute // and so the longest that a removed key keeps working
	refreshTimeout = 15 * time.Second
	firstRetry     = time.Second
	lastRetry      = 15 * time.Second

	// Anyone can send a token with an unknown key, so the fetches that those cause are rationed.
	demandEvery = 5 * time.Second
	demandBurst = 3
	demandWait  = 2 * time.Second
)

// issuer is a signer that the hub trusts, with the keys that it is known to have.
type issuer struct {
	contexts   []string
	algorithms []string
	leeway     time.Duration
	keys       atomic.Pointer[keySet] // nil until the first fetch succeeds

	// The rest is unset for the local issuer.
	url    string
	client *http.Client
	log    *slog.Logger
	demand *rate.Limiter

	mu      sync.Mutex
	running *fetch // at most one at a time, so an older answer never replaces a newer one
	failing bool
}

// fetch is one request for the keys.
type fetch struct {
	started time.Time
	done    chan struct{}
}

func newLocalIssuer(key ed25519.PrivateKey) *issuer {
	i := &issuer{
		contexts:   []string{contextUser, contextSystem, contextPartner},
		algorithms: []string{jwt.SigningMethodEdDSA.Alg()},
	}
	i.keys.Store(&keySet{keys: []publicKey{{key: key.Public()}}})
	return i
}

func newRemoteIssuer(settings config.Issuer, log *slog.Logger) *issuer {
	return &issuer{
		contexts:   settings.Contexts,
		algorithms: settings.Algorithms,
		leeway:     clockSkew,
		url:        settings.JWKSURL,
		client:     &http.Client{CheckRedirect: checkRedirect},
		log:        log.With("issuer", settings.Issuer),
		demand:     rate.NewLimiter(rate.Every(demandEvery), demandBurst),
	}
}

func (i *issuer) local() bool { return i.client == nil }

func (i *issuer) expired(p *Principal, now time.Time) bool {
	return !p.ExpiresAt.IsZero() && !now.Before(p.ExpiresAt.Add(i.leeway))
}

// keysFor returns the issuer's keys, or nil if there are none yet. If keyID is not among them, it
// looks for newer ones first. Requests share a running fetch for its first seconds, so that a rotation
// refuses no good token; while the issuer is failing, none waits for another's fetch.
func (i *issuer) keysFor(ctx context.Context, keyID string) *keySet {
	if keys := i.keys.Load(); keys.has(keyID) || i.local() {
		return keys
	}
	i.mu.Lock()
	running, failing := i.running, i.failing
	mine := running == nil && !i.keys.Load().has(keyID) && i.demand.Allow()
	if mine {
		i.begin()
	}
	i.mu.Unlock()

	switch {
	case mine:
		// Others may be waiting for this fetch, so it outlives a client that hangs up.
		_ = i.finish(context.WithoutCancel(ctx), demandWait) // logged there
	case running != nil && !failing:
		wait, cancel := context.WithDeadline(ctx, running.started.Add(demandWait))
		defer cancel()
		select {
		case <-running.done:
		case <-wait.Done():
		}
	}
	return i.keys.Load()
}

func (i *issuer) keepFresh(ctx context.Context) {
	for retry := firstRetry; ; {
		pause := refreshEvery
		if err := i.refresh(ctx); err != nil {
			pause, retry = retry, min(2*retry, lastRetry)
		} else {
			retry = firstRetry
		}
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}

// refresh fetches the keys, after any fetch that is running.
func (i *issuer) refresh(ctx context.Context) error {
	for {
		i.mu.Lock()
		running := i.running
		if running == nil {
			i.begin()
		}
		i.mu.Unlock()
		if running == nil {
			return i.finish(ctx, refreshTimeout)
		}
		select {
		case <-running.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (i *issuer) check(ctx context.Context) error {
	if err := i.refresh(ctx); err != nil {
		return err
	}
	if len(i.keys.Load().keys) == 0 {
		return errors.New("its JWKS holds no signing key (RSA of at least 2048 bits, EC or Ed25519)")
	}
	return nil
}

// begin reserves the one fetch. The caller holds mu, and calls finish after releasing it.
func (i *issuer) begin() { i.running = &fetch{started: time.Now(), done: make(chan struct{})} }

// finish makes the fetch that begin reserved. After a failure the known keys stay.
func (i *issuer) finish(ctx context.Context, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	keys, err := fetchKeys(limited, i.client, i.url)
	if old := i.keys.Load(); err == nil && (old == nil || old.digest != keys.digest) {
		i.keys.Store(keys)
		i.log.Info("read the issuer's keys", "keys", len(keys.keys))
	}

	i.mu.Lock()
	wasFailing := i.failing
	i.failing = err != nil
	close(i.running.done)
	i.running = nil
	i.mu.Unlock()

	if err != nil && !wasFailing && ctx.Err() == nil {
		i.log.Warn("cannot fetch the issuer's keys; known keys keep working", "error", err)
	} else if err == nil && wasFailing {
		i.log.Info("the issuer answers again")
	}
	return err
}
