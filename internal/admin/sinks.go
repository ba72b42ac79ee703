package admin

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
)

// Sink is where one receiver of events stands.
type Sink struct {
	Name outbox.SinkName `json:"name"`
	// Configured is false for a sink that has left this node's config.
	Configured bool         `json:"configured"`
	Position   event.Cursor `json:"position"`
	Waiting    int          `json:"waiting"`
	LagSeconds float64      `json:"lagSeconds"`
	Parked     int          `json:"parked"`
	Retrying   int          `json:"retrying"`
	Fault      string       `json:"fault,omitempty"`
	// HeldBy is the event that the fault is about, which an operator can park.
	HeldBy *event.Event `json:"heldBy,omitempty"`
}

// OutboxStatus is every sink, and the first DefaultPage parked events.
type OutboxStatus struct {
	Sinks  []Sink          `json:"sinks"`
	Parked []outbox.Parked `json:"parked"`
}

// OutboxStatus tells what waits for whom.
func (s *Service) OutboxStatus(ctx context.Context) (OutboxStatus, error) {
	sinks, err := s.Sinks(ctx)
	if err != nil {
		return OutboxStatus{}, err
	}
	parked, err := s.Store.ParkedList(ctx, outbox.ParkedFilter{Limit: DefaultPage})
	return OutboxStatus{sinks, append([]outbox.Parked{}, parked...)}, err
}

// Sinks returns every sink by name.
func (s *Service) Sinks(ctx context.Context) ([]Sink, error) {
	all, err := s.Store.SinksList(ctx)
	if err != nil {
		return nil, err
	}
	sinks := make([]Sink, len(all))
	for i, p := range all {
		heldBy, err := s.Outbox.HeldBy(ctx, p)
		if err != nil {
			return nil, err
		}
		sinks[i] = Sink{p.Name, s.Outbox.Configured(p.Name), p.Position, p.Waiting, p.Lag.Seconds(), p.Parked, p.Retrying, p.Fault, heldBy}
	}
	return sinks, nil
}

// SinkOrder names the sink of a retry or a drop.
type SinkOrder struct {
	Sink string `json:"sink"`
	Why
}

func sinkName(text string) (outbox.SinkName, error) {
	name := strings.TrimSpace(text)
	if name == "" {
		return "", invalid("sink is missing")
	}
	return outbox.SinkName(name), checkText("sink", name)
}

// Retried answers a retry.
type Retried struct {
	Retrying int `json:"retrying"`
}

// RetrySink sends a sink's parked events again.
func (s *Service) RetrySink(ctx context.Context, actor string, order SinkOrder) (Retried, error) {
	name, badName := sinkName(order.Sink)
	intent, err := order.intent(actor)
	if err = cmp.Or(badName, err); err != nil {
		return Retried{}, err
	}
	retrying, err := s.Outbox.Retry(ctx, name, intent)
	return Retried{retrying}, err
}

// DropSink forgets a sink that has left the config, or a configured one's parked events.
func (s *Service) DropSink(ctx context.Context, actor string, order SinkOrder) (outbox.Dropped, error) {
	name, badName := sinkName(order.Sink)
	intent, err := order.intent(actor)
	if err = cmp.Or(badName, err); err != nil {
		return outbox.Dropped{}, err
	}
	return s.Outbox.Drop(ctx, name, intent)
}
