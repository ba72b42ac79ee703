package outbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/waybill/waybill/client/wire"
)

// Label names the sink in logs and metrics. It hides a webhook's URL, which is
// its name by default and often holds a secret.
func (n SinkName) Label() string {
	if !strings.Contains(string(n), "://") {
		return string(n)
	}
	digest := sha256.Sum256([]byte(n))
	return fmt.Sprintf("webhook-%x", digest[:4])
}

// Sink receives events. It gets each at least once, and in order but for
// repeats and retries of parked events.
type Sink interface {
	// Deliver hands over events in order, and returns how many from the start
	// the receiver has durably taken; an event that the sink has no use for
	// counts as taken. If that is not all of them, err concerns the next one:
	// a *Refusal parks it as a rule, and after any other error it comes again. Deliver
	// returns soon after ctx ends.
	Deliver(ctx context.Context, events []wire.Event) (taken int, err error)
}

// Selective is a Sink that has no use for some types of event. Its taking one
// of those does not show that the receiver works.
type Selective interface {
	Wants(wire.EventType) bool
}

// Refusal is a sink's answer that sending the same event again will not help.
type Refusal struct {
	// Reason is shown to operators, so it holds no secret.
	Reason string
	// Hint is set where the receiver may be refusing every event, and says what
	// to check. Several such refusals in a row hold the sink. A refusal without a
	// hint is about its event alone, and always parks it.
	Hint string
}

func (r *Refusal) Error() string { return r.Reason }
