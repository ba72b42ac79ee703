package store

import "context"

type unconfirmedKey struct{}

// AllowUnconfirmed lets calls return what a synchronous standby may still lack,
// which they otherwise wait for. It is for readings that promise nothing and
// are needed most while that standby is away, such as gauges.
func AllowUnconfirmed(ctx context.Context) context.Context {
	return context.WithValue(ctx, unconfirmedKey{}, true)
}

// UnconfirmedAllowed reports whether ctx comes from [AllowUnconfirmed].
func UnconfirmedAllowed(ctx context.Context) bool { return ctx.Value(unconfirmedKey{}) != nil }
