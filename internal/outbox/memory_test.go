package outbox_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
)

var errFault = errors.New("a passing fault")

// memory is the outbox of one sink.
type memory struct {
	outbox.Store
	mu sync.Mutex
	// faults, if set, makes some advances fail, before or after they commit.
	faults   *rand.Rand
	events   []wire.Event
	position wire.Cursor
	fault    string
	holder   string
	leaseEnd time.Time
	parked   []outbox.Parked
}

func (m *memory) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *memory) commit(count int, e wire.Event) {
	defer m.lock()()
	for range count {
		e.Cursor = wire.Cursor(len(m.events) + 1)
		m.events = append(m.events, e)
	}
}

func (m *memory) EventsHead(context.Context) (wire.Cursor, error) {
	defer m.lock()()
	return wire.Cursor(len(m.events)), nil
}

func (m *memory) EventsAfter(_ context.Context, after wire.Cursor, limit int) ([]wire.Event, error) {
	defer m.lock()()
	return slices.Clone(m.events[after:min(int(after)+limit, len(m.events))]), nil
}

func (*memory) EventsPurge(context.Context, time.Duration, int) (int, error)      { return 0, nil }
func (*memory) ParkedStepsPurge(context.Context, time.Duration, int) (int, error) { return 0, nil }
func (*memory) SinkRegister(context.Context, outbox.SinkName) error               { return nil }

func (m *memory) SinkFault(_ context.Context, _ outbox.SinkName, fault string) error {
	defer m.lock()()
	m.fault = fault
	return nil
}

func (m *memory) SinkLease(_ context.Context, _ outbox.SinkName, holder string, ttl time.Duration) (wire.Cursor, error) {
	defer m.lock()()
	if m.holder != holder && time.Now().Before(m.leaseEnd) {
		return 0, outbox.ErrLeased
	}
	m.holder, m.leaseEnd = holder, time.Now().Add(ttl)
	return m.position, nil
}

func (m *memory) SinkAdvance(_ context.Context, _ outbox.SinkName, to wire.Cursor, park *outbox.Parked) error {
	defer m.lock()()
	fails := func() bool { return m.faults != nil && m.faults.IntN(10) == 0 }
	if fails() {
		return errFault
	}
	if m.position, m.fault = max(m.position, to), ""; park != nil {
		m.parked = append(m.parked, *park)
	}
	if fails() {
		return errFault
	}
	return nil
}

func (m *memory) ParkedList(_ context.Context, filter outbox.ParkedFilter) ([]outbox.Parked, error) {
	defer m.lock()()
	parked := slices.DeleteFunc(slices.Clone(m.parked), func(p outbox.Parked) bool { return filter.Retrying && !p.Retrying })
	if filter.Descending {
		slices.Reverse(parked)
	}
	return parked[:min(len(parked), filter.Limit)], nil
}

func (m *memory) ParkedRetry(context.Context, outbox.SinkName, audit.Entry) (int, error) {
	defer m.lock()()
	for i := range m.parked {
		m.parked[i].Retrying = true
	}
	return len(m.parked), nil
}

func (m *memory) ParkedEndRetry(_ context.Context, _ outbox.SinkName, cursor wire.Cursor, reason string) error {
	defer m.lock()()
	m.parked = slices.DeleteFunc(m.parked, func(p outbox.Parked) bool { return p.Event.Cursor == cursor })
	if reason != "" {
		m.parked = append(m.parked, outbox.Parked{Event: m.events[cursor-1], Reason: reason})
	}
	return nil
}
