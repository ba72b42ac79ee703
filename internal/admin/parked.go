package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
)

// ParkOrder names the sink that is held up.
type ParkOrder struct {
	Sink string `json:"sink"`
	// Cursor, if set, must be that of the event which holds the sink up. With it,
	// a repeated order parks no second event.
	Cursor event.Cursor `json:"cursor,omitzero"`
	Why
}

// ParkEvent sets aside the one event that holds a sink up, so that the sink goes on.
func (s *Service) ParkEvent(ctx context.Context, actor string, order ParkOrder) (outbox.Parked, error) {
	name, badName := sinkName(order.Sink)
	intent, err := order.intent(actor)
	if err = cmp.Or(badName, err); err != nil {
		return outbox.Parked{}, err
	}
	return s.Outbox.Park(ctx, name, order.Cursor, intent)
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
func (s *Service) ParkedEvents(ctx context.Context, query ParkedQuery) (ParkedList, error) {
	after, err := parsePlace(query.After)
	if err = cmp.Or(checkText("sink", query.Sink), err); err != nil {
		return ParkedList{}, err
	}
	name, size := outbox.SinkName(strings.TrimSpace(query.Sink)), Page{Size: query.Size}.limit()
	sinks, err := s.Store.SinksList(ctx)
	if err != nil {
		return ParkedList{}, err
	}
	if name != "" {
		if sinks = slices.DeleteFunc(sinks, func(p outbox.Progress) bool { return p.Name != name }); len(sinks) == 0 {
			return ParkedList{}, outbox.ErrNoSink
		}
	}
	parked, err := s.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: name, After: after, Limit: size + 1})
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
	cursor, err := event.ParseCursor(number)
	if text != "" && (!found || err != nil) {
		return outbox.ParkedRef{}, invalid("after must be the next member of the previous page")
	}
	return outbox.ParkedRef{Sink: outbox.SinkName(sink), Cursor: cursor}, checkText("after", text)
}

// ParkedRef names a parked event.
type ParkedRef = outbox.ParkedRef

// ParkedOrder names the events of a retry or a drop, at most MaxPage.
type ParkedOrder struct {
	Events []ParkedRef `json:"events"`
	Why
}

// ParkedResult says what became of one event of an order.
type ParkedResult struct {
	ParkedRef
	// Done is true if the event was dropped, or will be sent again. Otherwise Error says why not.
	Done  bool   `json:"done"`
	Error string `json:"error,omitempty"`
}

// ParkedResults answers a ParkedOrder, in the order of its events.
type ParkedResults struct {
	Results []ParkedResult `json:"results"`
}

// RetryParked sends the chosen events again.
func (s *Service) RetryParked(ctx context.Context, actor string, order ParkedOrder) (ParkedResults, error) {
	return order.carryOut(ctx, actor, s.Outbox.RetrySome)
}

// DropParked gives the chosen events up.
func (s *Service) DropParked(ctx context.Context, actor string, order ParkedOrder) (ParkedResults, error) {
	return order.carryOut(ctx, actor, s.Outbox.DropSome)
}

func (o ParkedOrder) bySink() (map[outbox.SinkName][]event.Cursor, error) {
	if len(o.Events) == 0 || len(o.Events) > MaxPage {
		return nil, invalid("events must name from 1 to %d parked events", MaxPage)
	}
	cursors := map[outbox.SinkName][]event.Cursor{}
	for i, ref := range o.Events {
		if ref.Sink == "" || ref.Cursor == 0 {
			return nil, invalid("events[%d] needs a sink and a cursor", i)
		}
		if err := checkText("sink", string(ref.Sink)); err != nil {
			return nil, err
		}
		cursors[ref.Sink] = append(cursors[ref.Sink], ref.Cursor)
	}
	return cursors, nil
}

// carryOut takes one step for each sink. change returns the events that it found.
func (o ParkedOrder) carryOut(ctx context.Context, actor string,
	change func(context.Context, outbox.SinkName, []event.Cursor, audit.Intent) ([]event.Cursor, error),
) (ParkedResults, error) {
	cursors, badEvents := o.bySink()
	intent, err := o.intent(actor)
	if err = cmp.Or(badEvents, err); err != nil {
		return ParkedResults{}, err
	}
	done, unknown := map[ParkedRef]bool{}, map[outbox.SinkName]string{}
	for _, name := range slices.Sorted(maps.Keys(cursors)) {
		found, err := change(ctx, name, cursors[name], intent)
		if errors.Is(err, outbox.ErrNoSink) {
			unknown[name] = err.Error()
		} else if err != nil {
			return ParkedResults{}, err
		}
		for _, cursor := range found {
			done[ParkedRef{Sink: name, Cursor: cursor}] = true
		}
	}
	results := make([]ParkedResult, len(o.Events))
	for i, ref := range o.Events {
		if results[i] = (ParkedResult{ParkedRef: ref, Done: done[ref]}); !done[ref] {
			results[i].Error = cmp.Or(unknown[ref.Sink], "it is not parked: it may have been delivered or dropped")
		}
	}
	return ParkedResults{results}, nil
}

// ParkedHistory tells what happened to a message's parked events, oldest first.
func (s *Service) ParkedHistory(ctx context.Context, id exchange.MessageID) ([]outbox.ParkedStep, error) {
	steps, err := s.Store.ParkedSteps(ctx, string(id))
	return append([]outbox.ParkedStep{}, steps...), err
}
