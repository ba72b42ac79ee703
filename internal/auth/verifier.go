package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/waybill/waybill/internal/config"
)

// MaxTokenSize is the length of the longest token that is read, in bytes.
const MaxTokenSize = 32 << 10

var (
	// ErrInvalidToken means that the token is not accepted (401). The text that wraps it gives the
	// reason, repeats nothing of the token, and may be shown to the client.
	ErrInvalidToken = errors.New("the token is not valid")
	// ErrIssuerUnavailable means that the token cannot be judged, because its issuer's keys have
	// never been fetched (503).
	ErrIssuerUnavailable = errors.New("the keys of the token's issuer could not be fetched yet")
)

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	system, audience string
	issuers          map[string]*issuer
	parser           *jwt.Parser
	cache            *tokenCache
}

// NewVerifier trusts the configured issuers and, if it is enabled, the local key, which it creates
// if absent. It makes no request, so a hub starts while an issuer is down.
func NewVerifier(cfg config.Config, log *slog.Logger) (*Verifier, error) {
	v := &Verifier{
		system:   cfg.Auth.System,
		audience: cfg.Auth.Audience,
		issuers:  map[string]*issuer{},
		parser:   jwt.NewParser(jwt.WithStrictDecoding()),
		cache:    newTokenCache(cacheBudget),
	}
	for _, settings := range cfg.Auth.Issuers {
		v.issuers[settings.Issuer] = newRemoteIssuer(settings, log)
	}
	if cfg.Auth.Local.Enabled {
		key, err := LoadOrCreateKey(cfg.TokenKeyFile())
		if err != nil {
			return nil, err
		}
		v.issuers[config.LocalIssuer] = newLocalIssuer(key)
	}
	return v, nil
}

// Verify returns the principal of a token, given without "Bearer ". The error wraps [ErrInvalidToken] or
// [ErrIssuerUnavailable]. Revocation is not checked here: see [Principal.Revoked].
//
// A token that was seen before costs one map lookup and no allocation. One with an unknown key can
// wait for a fetch, for two seconds at most.
func (v *Verifier) Verify(ctx context.Context, token string) (*Principal, error) {
	if len(token) > MaxTokenSize {
		return nil, fmt.Errorf("%w: it is longer than %d bytes", ErrInvalidToken, MaxTokenSize)
	}
	now := time.Now()
	if known, ok := v.cache.get(token); ok && known.stillValid(now) {
		return known.principal, nil
	}
	result, err := v.verify(ctx, token, now)
	if errors.Is(err, ErrIssuerUnavailable) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidToken, err)
	}
	v.cache.put(token, result)
	return result.principal, nil
}

// verify checks a token that is not in the cache. The library only parses it: its own checks
// would begin with the signature, and their errors are not written for a client.
func (v *Verifier) verify(ctx context.Context, text string, now time.Time) (verifiedToken, error) {
	claims := jwt.MapClaims{}
	token, parts, err := v.parser.ParseUnverified(text, claims)
	if err != nil {
		return verifiedToken{}, errors.New("it is not a signed JWT")
	}
	name, _ := claims["iss"].(string)
	from, ok := v.issuers[name]
	if !ok {
		return verifiedToken{}, errors.New("its issuer is not one that this hub trusts")
	}
	if !slices.Contains(from.algorithms, token.Method.Alg()) {
		return verifiedToken{}, errors.New("its algorithm is not allowed for its issuer")
	}
	if _, ok := token.Header["crit"]; ok {
		return verifiedToken{}, errors.New("it has a crit header, and no extension is supported")
	}

	// Claims come before the signature, so that expired tokens with retired keys cause no fetch.
	principal, err := v.principalOf(claims, from, now)
	if err != nil {
		return verifiedToken{}, err
	}
	keyID, _ := token.Header["kid"].(string)
	keys := from.keysFor(ctx, keyID)
	switch {
	case keys == nil:
		return verifiedToken{}, ErrIssuerUnavailable
	case !keys.has(keyID):
		return verifiedToken{}, errors.New("its issuer does not publish its key")
	case keys.signed(keyID, token.Method, parts[0]+"."+parts[1], token.Signature):
		return verifiedToken{principal, from, keys}, nil
	case from.local():
		return verifiedToken{}, errors.New(`it was not signed with this hub's key: give "waybill token" the same --data or --config as the hub`)
	default:
		return verifiedToken{}, errors.New("its signature is wrong")
	}
}

// Run keeps the issuers' keys fresh until ctx ends, and then returns nil. A failed fetch is logged
// and tried again.
func (v *Verifier) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	for _, i := range v.issuers {
		if !i.local() {
			wg.Go(func() { i.keepFresh(ctx) })
		}
	}
	<-ctx.Done()
	wg.Wait()
	return nil
}

// Check fetches each issuer's keys now, and reports every issuer that gives no usable one.
func (v *Verifier) Check(ctx context.Context) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(v.issuers)) {
		if i := v.issuers[name]; !i.local() {
			if err := i.check(ctx); err != nil {
				errs = append(errs, fmt.Errorf("issuer %s: %w", name, err))
			}
		}
	}
	return errors.Join(errs...)
}
