package transfer

import (
	"context"
	"net/http"
	"time"
)

const withdrawalCheckEvery = 250 * time.Millisecond

// watchWithdrawal breaks off a write that waits for the client, once the message has been erased or
// found infected. Reading would notice that only after the write, and until then the object stays
// open, which keeps MinIO from deleting it. Stop returns the reason, if the connection was cut.
func (d Download) watchWithdrawal(ctx context.Context, w http.ResponseWriter) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan error, 1)
	go func() {
		var withdrawn error
		for tick := time.Tick(withdrawalCheckEvery); ; {
			select {
			case <-ctx.Done():
				result <- withdrawn
				return
			case <-tick:
			}
			// It is set again at each tick, since the pace may just have renewed the deadline.
			if withdrawn = d.Source.Check(ctx); withdrawn != nil {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // a test's recorder has no deadlines
			}
		}
	}()
	return func() error {
		cancel()
		return <-result
	}
}
