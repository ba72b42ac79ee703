package auth

import (
	"strings"
	"sync"
	"time"
)

const (
	cacheBudget = 16 << 20 // bytes: about 16,000 ordinary tokens
	entryCost   = 512      // counted for each entry, beside its token
)

// verifiedToken is the principal of a valid token, with the issuer and the keys that it was checked against.
type verifiedToken struct {
	principal *Principal
	issuer    *issuer
	keys      *keySet
}

// stillValid reports whether the check need not be made again. After any change to the issuer's keys it must be.
func (v verifiedToken) stillValid(now time.Time) bool {
	return v.issuer.keys.Load() == v.keys && !v.issuer.expired(v.principal, now)
}

// tokenCache spares a client's later requests the signature check. Only valid tokens enter it.
// An LRU cache such as golang-lru would take an exclusive lock on every request, and bound the
// number of tokens but not their bytes.
type tokenCache struct {
	mu      sync.RWMutex
	entries map[string]verifiedToken
	free    int // bytes
}

func newTokenCache(budget int) *tokenCache {
	return &tokenCache{entries: map[string]verifiedToken{}, free: budget}
}

func (c *tokenCache) get(token string) (verifiedToken, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	v, ok := c.entries[token]
	return v, ok
}

// put evicts at random, by the map's order. That needs no write on a hit, and a mistake costs one check.
func (c *tokenCache) put(token string, v verifiedToken) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.entries[token]; !ok {
		c.free -= len(token) + entryCost
		for victim := range c.entries {
			if c.free >= 0 {
				break
			}
			delete(c.entries, victim)
			c.free += len(victim) + entryCost
		}
	}
	c.entries[strings.Clone(token)] = v // the token may be a slice of a larger header
}
