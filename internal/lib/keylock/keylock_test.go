package keylock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKeyIsLockedOnceAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Locks[string]
		take := func(key string) func() {
			unlock, err := locks.Lock(t.Context(), key)
			if err != nil {
				t.Fatal(err)
			}
			return unlock
		}
		time.AfterFunc(time.Minute, take("a"))
		take("b")()

		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, key := range []string{"a", "b"} {
			if _, err := locks.Lock(brief, key); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: got %v, want the context's error", key, err)
			}
		}

		take("a")()
		if len(locks.inUse) != 0 {
			t.Errorf("%d keys are kept after their release", len(locks.inUse))
		}
	})
}
