package guardduty

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

// RedriveError reports a queue that works, but gives a verdict up before the hub would.
type RedriveError struct{ MaxReceiveCount, MaxReceives int }

func (e *RedriveError) Error() string {
	return fmt.Sprintf("the queue's maxReceiveCount is %d and scan.sqs.max_receives is %d, "+
		"so a verdict can go to the dead-letter queue while the hub would still try it", e.MaxReceiveCount, e.MaxReceives)
}

// Check asks whether the queue exists and may be seen. It takes no message. If
// only the queue's redrive policy is amiss, the error is a *RedriveError.
func (l *Listener) Check(ctx context.Context) error {
	defer l.queue.closeIdle()
	count, err := l.queue.maxReceiveCount(ctx)
	if err == nil && l.cutShortBy(count) {
		return &RedriveError{count, l.options.MaxReceives}
	}
	return err
}

func (l *Listener) cutShortBy(maxReceiveCount int) bool {
	return maxReceiveCount > 0 && maxReceiveCount < l.options.MaxReceives
}

// redriveChore keeps maxReceiveCount up to date.
func (l *Listener) redriveChore() chore.Chore {
	return chore.Chore{Name: "read the queue's redrive policy", Every: 10 * time.Minute, Do: func(ctx context.Context) error {
		count, err := l.queue.maxReceiveCount(ctx)
		if err == nil && l.maxReceiveCount.Swap(int64(count)) != int64(count) && l.cutShortBy(count) {
			l.options.Log.Warn("the queue of verdicts gives up early", "error", &RedriveError{count, l.options.MaxReceives})
		}
		return err
	}}
}

// delayAfter returns how long a verdict waits after that many receives. Where
// the queue allows fewer receives than the hub, they are spread over about the
// same time, so that a short fault does not use them up.
func (l *Listener) delayAfter(receives int) time.Duration {
	if count := int(l.maxReceiveCount.Load()); l.cutShortBy(count) && receives < count {
		receives = receives * (l.options.MaxReceives - 1) / (count - 1)
	}
	return backoff.Delay(receives, time.Second, maxMessageDelay)
}
