package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
)

// Errors of a Store that callers act on.
var (
	ErrNoSink = errors.New("the outbox has no such sink")
	ErrLeased = errors.New("another node is delivering to the sink")
)

// ExactWaiting bounds the events that are read to count a sink's backlog.
const ExactWaiting = 10_000

// SinkName is how the outbox knows a sink.
type SinkName string

// Progress is where a sink stands.
type Progress struct {
	Name SinkName
	// Position is the last event that the sink has taken or parked.
	Position wire.Cursor
	// Waiting counts the committed events after Position, and Lag is the age of
	// the oldest of them.
	Waiting int
	Lag     time.Duration
	// Parked counts the sink's parked events; Retrying those among them that
	// are to be sent again.
	Parked   int
	Retrying int
	// Fault is why delivery is stuck, or empty.
	Fault string
}

// Store keeps the events that other writes commit, and each sink's position.
// Each method is one atomic step on the primary.
type Store interface {
	ParkedStore

	// EventsHead gives a cursor to every committed event that lacks one, and
	// returns the highest cursor ever given. Every node calls it about ten times
	// a second, so with nothing to do it writes nothing.
	EventsHead(ctx context.Context) (wire.Cursor, error)
	// EventsAfter returns events by rising cursor. Once it has returned an
	// event, none with a lower cursor appears. It may leave out events that were
	// committed since the last EventsHead.
	EventsAfter(ctx context.Context, after wire.Cursor, limit int) ([]wire.Event, error)
	// EventsOf returns the first limit events about one message id, oldest first.
	EventsOf(ctx context.Context, messageID wire.MessageID, limit int) ([]wire.Event, error)
	// EventsPurge deletes up to limit of the oldest events, if they are older
	// than age and no sink still waits for them.
	EventsPurge(ctx context.Context, age time.Duration, limit int) (int, error)

	// SinkRegister adds a sink whose position is after every committed event.
	// A known sink is left as it is.
	SinkRegister(ctx context.Context, name SinkName) error
	// SinkLease takes or renews the sink for a node and returns its position.
	// It returns ErrLeased while another node's lease runs, or ErrNoSink. A ttl
	// of zero gives the lease up.
	SinkLease(ctx context.Context, name SinkName, node string, ttl time.Duration) (wire.Cursor, error)
	// SinkPosition returns the cursor up to which the sink is fed, or ErrNoSink.
	SinkPosition(ctx context.Context, name SinkName) (wire.Cursor, error)
	// SinkAdvance moves the position up to the given cursor, never back, and
	// clears the fault. If park is set, its Event and Reason are parked too.
	SinkAdvance(ctx context.Context, name SinkName, to wire.Cursor, park *Parked) error
	// SinkFault records why delivery is stuck.
	SinkFault(ctx context.Context, name SinkName, fault string) error
	// SinkDrop forgets a sink and its parked events, or returns ErrNoSink.
	SinkDrop(ctx context.Context, name SinkName, entry audit.Entry) error
	// SinksList returns every sink by name. Waiting may be an estimate above
	// ExactWaiting, but is zero only if nothing waits.
	SinksList(ctx context.Context) ([]Progress, error)
}
