package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox"
)

// Sink is where one receiver of events stands.
type Sink struct {
	Name outbox.SinkName `json:"name"`
	// Configured is false for a sink that has left this node's config.
	Configured bool        `json:"configured"`
	Position   wire.Cursor `json:"position"`
	Waiting    int         `json:"waiting"`
	LagSeconds float64     `json:"lagSeconds"`
	Parked     int         `json:"parked"`
	Retrying   int         `json:"retrying"`
	Fault      string      `json:"fault,omitempty"`
	// HeldBy is the event that the fault is about, which an operator can park.
	HeldBy *wire.Event `json:"heldBy,omitempty"`
}

// OutboxStatus is every sink, and the first DefaultPage parked events.
type OutboxStatus struct {
	Sinks  []Sink          `json:"sinks"`
	Parked []outbox.Parked `json:"parked"`
}

// OutboxStatus tells what waits for whom.
func (r *Reader) OutboxStatus(ctx context.Context) (OutboxStatus, error) {
	sinks, err := r.Sinks(ctx)
	if err != nil {
		return OutboxStatus{}, err
	}
	parked, err := orEmpty(r.Store.ParkedList(ctx, outbox.ParkedFilter{Limit: DefaultPage}))
	return OutboxStatus{sinks, parked}, err
}

// Sinks returns every sink by name.
func (r *Reader) Sinks(ctx context.Context) ([]Sink, error) {
	all, err := r.Store.SinksList(ctx)
	if err != nil {
		return nil, err
	}
	sinks := make([]Sink, len(all))
	for i, p := range all {
		heldBy, err := r.Outbox.HeldBy(ctx, p)
		if err != nil {
			return nil, err
		}
		sinks[i] = Sink{p.Name, r.Outbox.Configured(p.Name), p.Position, p.Waiting, p.Lag.Seconds(), p.Parked, p.Retrying, p.Fault, heldBy}
	}
	return sinks, nil
}

// ParkedQuery selects parked events, by default those of all sinks.
type ParkedQuery struct {
	Sink string
	// After is the Next of the previous page.
	After string
	// Size is DefaultPage if zero, and MaxPage at most.
	Size int
}

// ParkedList is one page of parked events. Total counts those of all pages.
type ParkedList struct {
	Parked []outbox.Parked `json:"parked"`
	Total  int             `json:"total"`
	Next   string          `json:"next,omitempty"`
}

// ParkedEvents lists by sink, and each sink's oldest event first.
func (r *Reader) ParkedEvents(ctx context.Context, query ParkedQuery) (ParkedList, error) {
	after, err := parsePlace(query.After)
	if err = cmp.Or(checkText("sink", query.Sink), err); err != nil {
		return ParkedList{}, err
	}
	name, size := sinkName(query.Sink), Page{Size: query.Size}.limit()
	sinks, err := r.Store.SinksList(ctx)
	if err != nil {
		return ParkedList{}, err
	}
	if name != "" {
		if sinks = slices.DeleteFunc(sinks, func(p outbox.Progress) bool { return p.Name != name }); len(sinks) == 0 {
			return ParkedList{}, outbox.ErrNoSink
		}
	}
	parked, err := r.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: name, After: after, Limit: size + 1})
	list := ParkedList{Parked: append([]outbox.Parked{}, parked[:min(len(parked), size)]...)}
	if len(parked) > size {
		last := parked[size-1]
		list.Next = last.Event.Cursor.String() + ":" + string(last.Sink)
	}
	for _, sink := range sinks {
		list.Total += sink.Parked
	}
	return list, err
}

// parsePlace reads the Next of a ParkedList. Empty text is the start.
func parsePlace(text string) (outbox.ParkedRef, error) {
	number, sink, found := strings.Cut(text, ":")
	cursor, err := wire.ParseCursor(number)
	if text != "" && (!found || err != nil) {
		return outbox.ParkedRef{}, invalid("after must be the next member of the previous page")
	}
	return outbox.ParkedRef{Sink: outbox.SinkName(sink), Cursor: cursor}, checkText("after", text)
}
