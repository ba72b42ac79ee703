package guardduty

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

func TestARedrivePolicyThatCutsTheTriesShortIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.options.MaxReceives = 10
	listener, err := New(t.Context(), f.options, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		count string
		named bool
	}{{`10`, false}, {`"3"`, true}, {`1`, true}} {
		f.moto.Redrive(t, f.options.QueueURL, tt.count)
		if _, named := errors.AsType[*RedriveError](listener.Check(t.Context())); named != tt.named {
			t.Errorf("maxReceiveCount %s: Check = %v", tt.count, listener.Check(t.Context()))
		}
	}
	f.listen(func(context.Context, int32) error { return errDatabase })
	testenv.Eventually(t, "the policy is logged", func() bool { return f.logged("maxReceiveCount is 1") })
	f.send(flat(bucket, key, "NO_THREATS_FOUND"))
	testenv.Eventually(t, "the last receive is logged", func() bool { return f.logged(`dead-letter queue" sqs_message`) })
}

func TestFewReceivesAreSpreadOverMinutes(t *testing.T) {
	t.Parallel()
	for count := 2; count <= defaultMaxReceives; count++ {
		listener := &Listener{options: Options{MaxReceives: defaultMaxReceives}}
		listener.maxReceiveCount.Store(int64(count))
		var total time.Duration
		for receives := 1; receives < count; receives++ {
			total += listener.delayAfter(receives)
		}
		if total < 3*time.Minute || total > 9*time.Minute {
			t.Errorf("%d receives last %s", count, total)
		}
	}
}

func TestOnlyABatchOfFaultsMakesThePollerBackOff(t *testing.T) {
	t.Parallel()
	for answer, want := range map[error]bool{nil: true, errDatabase: false, fmt.Errorf("row: %w", exchange.ErrReportEarly): true} {
		f := newFixture(t)
		listener, err := New(t.Context(), f.options, func(context.Context, exchange.Report) error { return answer })
		if err != nil {
			t.Fatal(err)
		}
		f.send(flat(bucket, key, "NO_THREATS_FOUND"))
		if got := listener.round(t.Context()); got != want {
			t.Errorf("after %v, round = %t", answer, got)
		}
		listener.queue.closeIdle()
	}
}
