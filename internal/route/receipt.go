package route

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// maxAnnouncements is more events than one message id has as a rule.
const maxAnnouncements = 100

// Store is what Progress reads.
type Store interface {
	relay.Store
	outbox.Store
}

// Progress returns what a partner is told of its message's way to a backend, without
// the hub's internals. It is nil for a message that no route takes.
func (routes Routes) Progress(ctx context.Context, store Store, record exchange.Record) (*wire.RouteProgress, error) {
	m := record.Message
	progress, err := progressInLedger(ctx, store, record)
	if progress != nil || err != nil || !m.Status.Deliverable(true) {
		return progress, err
	}
	assigned, waits := m.Route, !m.RouteClosed
	if Undecided(m) {
		if i := slices.IndexFunc(routes, func(r Route) bool { return r.Takes(m.Type, string(m.Partner)) }); i >= 0 {
			assigned = routes[i].Assignment()
			waits, err = routes[i].hasYetToTake(ctx, store, m.ID)
		}
	}
	if assigned == nil || err != nil {
		return nil, err
	}
	parked, err := store.ParkedList(ctx, outbox.ParkedFilter{Sink: outbox.SinkName(assigned.Name), MessageID: m.ID, Limit: 1})
	if err != nil {
		return nil, err
	}
	switch {
	case len(parked) > 0 && parked[0].Reason == errConflict.Reason: // also while it waits: the sink parks it before the Handover closes it
		// Not FAILED: an application may have relayed this very message under its id.
		return &wire.RouteProgress{State: relay.Unknown, Code: relay.CodeConflict,
			Detail: "the message id is the GUID of another request, which may have been this message: ask the operator before sending it under a new id"}, nil
	case len(parked) > 0 && parked[0].Reason == errUnreadable.Reason:
		return &wire.RouteProgress{State: relay.Unknown, Code: relay.CodeUnknown,
			Detail: "the backend may have executed it: ask the operator before sending it under a new id"}, nil
	case waits:
		return &wire.RouteProgress{State: relay.Received, Code: relay.CodeInProgress}, nil
	case len(parked) > 0:
		return &wire.RouteProgress{State: relay.Received, Code: relay.CodeInProgress, Detail: "it has not been executed, and it waits for an operator"}, nil
	}
	return progressInLedger(ctx, store, record) // the route may have taken it just now
}

// hasYetToTake reports whether the route's sink has not reached the message's event.
func (r Route) hasYetToTake(ctx context.Context, store outbox.Store, id exchange.MessageID) (bool, error) {
	position, err := store.SinkPosition(ctx, outbox.SinkName(r.Name))
	if errors.Is(err, outbox.ErrNoSink) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	events, err := store.EventsOf(ctx, id, maxAnnouncements)
	return slices.ContainsFunc(events, func(e wire.Event) bool {
		return r.Sends(&e) && (e.Cursor == 0 || e.Cursor > position)
	}), err
}

func progressInLedger(ctx context.Context, ledger relay.Store, record exchange.Record) (*wire.RouteProgress, error) {
	m := record.Message
	entry, err := ledger.EntryGet(ctx, relay.GUID(m.ID))
	if errors.Is(err, relay.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The GUID may be another request's, or that of an earlier message with this id.
	if entry.Routing == nil || entry.Routing.Partner != string(m.Partner) || !entry.Carries(record.Digest()) {
		return nil, nil
	}
	progress := &wire.RouteProgress{State: entry.State, Code: entry.Code}
	switch {
	case entry.Routing.Reply == relay.ReplySent:
		progress.ReplyMessageID = ReplyID(entry.GUID)
	case entry.State == relay.Done && entry.Postponed > 0:
		progress.Detail = "the reply could not be published yet; the hub keeps trying"
	case entry.State == relay.Failed:
		progress.Detail = "the backend has not executed it, and it waits for an operator"
	case entry.State == relay.Pending:
		progress.Detail = "the backend has taken it, and will decide later"
	case entry.Reversal == relay.ReversalBegun:
		progress.Detail = "the backend may have executed it, and the hub is having that undone: wait for the reply"
	case entry.State == relay.Unknown:
		progress.Detail = "the backend may have executed it: do not send it under another id"
	case entry.State == relay.Received && (entry.Attempts > 0 || entry.Postponed > 0):
		progress.Detail = "it has not been executed yet; the hub keeps trying"
	}
	if entry.State == relay.Done && (entry.SettledBy == relay.ByGate || entry.SettledBy == relay.ByCheck) && entry.Postponed == 0 {
		progress.Detail = entry.Reason
	}
	return progress, nil
}
