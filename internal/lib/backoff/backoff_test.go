package backoff

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestDelayDoublesUpToItsLimitLessAFifthByChance(t *testing.T) {
	for failures, seconds := range map[int]int{0: 1, 1: 1, 2: 2, 3: 4, 5: 16, 6: 30, 64: 30, math.MaxInt: 30} {
		full, seen := time.Duration(seconds)*time.Second, map[time.Duration]bool{}
		for range 200 {
			delay := Delay(failures, time.Second, 30*time.Second)
			if delay > full || delay < full-full/5 {
				t.Fatalf("after %d failures: got %v, want up to a fifth below %v", failures, delay, full)
			}
			seen[delay] = true
		}
		if len(seen) < 100 {
			t.Errorf("after %d failures: only %d different delays", failures, len(seen))
		}
	}
}

func TestLimitBeatsTheFirstDelay(t *testing.T) {
	for _, limit := range []time.Duration{0, 1, time.Second} {
		if delay := Delay(1, time.Minute, limit); delay < 0 || delay > limit {
			t.Errorf("got %v with a limit of %v", delay, limit)
		}
	}
}

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		if slept := Sleep(ctx, time.Minute); !slept || time.Since(start) != time.Minute {
			t.Errorf("a whole sleep: got %t after %v", slept, time.Since(start))
		}
		for range 2 {
			if slept := Sleep(ctx, time.Minute); slept || time.Since(start) != 90*time.Second {
				t.Errorf("a sleep past the context's end: got %t after %v", slept, time.Since(start))
			}
		}
	})
}
