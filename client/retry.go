package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/waybill/waybill/client/wire"
)

const (
	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second
)

// do makes an idempotent request, and repeats it after a transient fault.
func (c *Client) do(ctx context.Context, r request) error {
	for failures := 1; ; failures++ {
		err := c.try(ctx, r)
		if r.continues != nil && r.continues.hasGrown() {
			failures = 1 // a link that keeps breaking still brings a download to its end
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !IsTransient(err) || failures > c.options.Retries || outlasts(err, c.options.Retries-failures+1):
			return err
		}
		if err := c.sleep(ctx, err, pauseAfter(failures, err)); err != nil {
			return err
		}
	}
}

// outlasts reports a partner's rate that will have no room by the last of the retries that are left.
func outlasts(fault error, retries int) bool {
	response, ok := errors.AsType[*ResponseError](fault)
	return ok && response.Code == wire.ProblemTooManyRequests && int64(response.RetryAfter/longestPause) > int64(retries)
}

// pauseAfter doubles with each failure in a row, and is no shorter than the
// answer's Retry-After. Neither takes it beyond longestPause.
func pauseAfter(failures int, fault error) time.Duration {
	pause := min(firstPause<<min(failures-1, 10), longestPause)
	pause -= rand.N(pause/5 + 1) // clients that failed together should not return together
	if response, ok := errors.AsType[*ResponseError](fault); ok {
		pause = max(pause, min(response.RetryAfter, longestPause))
	}
	return pause
}

// sleep announces a pause and waits for its end, or returns the context's error.
func (c *Client) sleep(ctx context.Context, fault error, pause time.Duration) error {
	if c.options.OnRetry != nil {
		c.options.OnRetry(fault, pause)
	}
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}
