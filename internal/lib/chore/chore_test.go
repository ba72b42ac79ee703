package chore_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
)

var errFault = errors.New("the store is away")

// turns runs a chore for a while, and returns when it began each turn, and its log.
func turns(t *testing.T, c chore.Chore, lasts time.Duration, do func(turn int) error) (began []time.Duration, logged string) {
	ctx, cancel := context.WithTimeout(t.Context(), lasts)
	defer cancel()
	start := time.Now()
	c.Do = func(context.Context) error {
		began = append(began, time.Since(start))
		return do(len(began))
	}
	var log strings.Builder
	chore.Run(ctx, slog.New(slog.NewTextHandler(&log, nil)), c)
	return began, log.String()
}

func TestAChoreRunsAtOnceThenAtItsPaceAndWhenRung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trigger := chore.NewTrigger()
		began, _ := turns(t, chore.Chore{Every: time.Minute, Trigger: trigger}, 150*time.Second, func(turn int) error {
			if turn == 2 { // rings during a turn give one more turn
				trigger.Fire()
				trigger.Fire()
			}
			return nil
		})
		if want := []time.Duration{0, time.Minute, time.Minute, 2 * time.Minute}; !slices.Equal(began, want) {
			t.Errorf("got %v, want %v", began, want)
		}
	})
}

func TestAFailingChoreBacksOffQuietlyWhateverRings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failures = 20
		trigger := chore.NewTrigger()
		began, logged := turns(t, chore.Chore{Every: time.Hour, Trigger: trigger}, 10*time.Minute, func(turn int) error {
			if turn > failures {
				return nil
			}
			trigger.Fire()
			return errFault
		})
		for i := range failures {
			if want, got := min(time.Second<<i, 10*time.Second), began[i+1]-began[i]; got > want || got < want*4/5 {
				t.Errorf("after failure %d it waited %s, want about %s", i+1, got, want)
			}
		}
		if strings.Count(logged, errFault.Error()) != 5 || strings.Count(logged, "succeeds again") != 1 {
			t.Errorf("the log holds:\n%s", logged)
		}
	})
}

func TestEachIsBoundedAndFinishesAfterAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done atomic.Int32
		start := time.Now()
		err := chore.Each(make([]int, 9), 3, func(i, _ int) error {
			time.Sleep(time.Second)
			if done.Add(1); i == 0 {
				return errFault
			}
			return nil
		})
		if took := time.Since(start); !errors.Is(err, errFault) || done.Load() != 9 || took != 3*time.Second {
			t.Errorf("got %v after %d items and %s", err, done.Load(), took)
		}
	})
}

func TestInBatchesRestsAndCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left, start := 25, time.Now()
		total, err := chore.InBatches(t.Context(), 10, func() (int, error) {
			time.Sleep(10 * time.Millisecond)
			n := min(left, 10)
			left -= n
			return n, nil
		})
		if took := time.Since(start); total != 25 || err != nil || took != 110*time.Millisecond {
			t.Errorf("got %d, %v after %s", total, err, took)
		}
	})
}
