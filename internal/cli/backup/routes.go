package backup

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

// markUnroutedUnknown gives an UNKNOWN transaction to each message that a route
// had yet to take. When the route comes to it, it finds that one and sends nothing.
func (a *amendment) markUnroutedUnknown(ctx context.Context) error {
	routes := route.From(a.cfg.Routes)
	for _, status := range []exchange.ScanStatus{exchange.Waiting, exchange.ScanPending, exchange.ScanFailed} {
		if err := a.markHeld(ctx, routes, status); err != nil {
			return err
		}
	}
	if err := route.EachAssigned(ctx, a.db, func(page []exchange.Record) error {
		entries := make([]relay.Entry, len(page))
		for i, record := range page {
			entries[i] = route.EntryOf(record.Message)
		}
		return a.insertUnknown(ctx, entries)
	}); err != nil {
		return err
	}
	if _, err := a.db.EventsHead(ctx); err != nil { // gives every event a cursor
		return err
	}
	sinks, err := a.db.SinksList(ctx)
	if err != nil {
		return err
	}
	for _, r := range routes {
		// A route that is newer than the backup will start at the outbox's end.
		if i := slices.IndexFunc(sinks, func(p outbox.Progress) bool { return string(p.Name) == r.Name }); i >= 0 {
			if err := a.markAnnounced(ctx, r, sinks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// markHeld takes the messages at the gate, each by the route that would send it.
func (a *amendment) markHeld(ctx context.Context, routes route.Routes, status exchange.ScanStatus) error {
	for filter := (exchange.Filter{Direction: exchange.Inbound, Status: status, Limit: pageSize}); ; {
		page, err := a.db.MessagesList(ctx, filter)
		if err != nil || len(page) == 0 {
			return err
		}
		var entries []relay.Entry
		for _, m := range page {
			if m.Route = cmp.Or(routes.For(m.Type, m.Partner), m.Route); m.Route != nil && !m.RouteClosed {
				entries = append(entries, route.EntryOf(&m))
			}
		}
		if err := a.insertUnknown(ctx, entries); err != nil {
			return err
		}
		filter.BeforeSeq = page[len(page)-1].Seq
	}
}

// markAnnounced takes the messages whose events wait for the route's sink. It
// finds those that an earlier release stored, which were assigned no route.
func (a *amendment) markAnnounced(ctx context.Context, r route.Route, sink outbox.Progress) error {
	// An operator may have sent a parked event again.
	parked, err := a.db.ParkedList(ctx, outbox.ParkedFilter{Sink: sink.Name, Limit: sink.Parked + 1})
	if err != nil {
		return err
	}
	page := make([]wire.Event, len(parked))
	for i := range parked {
		page[i] = parked[i].Event
	}
	for after := sink.Position; ; after = page[len(page)-1].Cursor {
		var entries []relay.Entry
		for i := range page {
			if e := &page[i]; r.Sends(e) {
				entries = append(entries, r.Entry(e.MessageID, e.Partner, e.ContentType))
			}
		}
		if err := a.insertUnknown(ctx, entries); err != nil {
			return err
		}
		if page, err = a.db.EventsAfter(ctx, after, pageSize); err != nil || len(page) == 0 {
			return err
		}
	}
}

// insertUnknown leaves a GUID that the ledger has as it is.
func (a *amendment) insertUnknown(ctx context.Context, entries []relay.Entry) error {
	// An assigned route may have left the config, and its target too.
	if err := a.pauseTargetsOf(ctx, entries); err != nil {
		return err
	}
	var count atomic.Int64
	err := chore.Each(entries, writeWidth, func(_ int, e relay.Entry) error {
		record, err := a.db.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(e.GUID)})
		if m := record.Message; err != nil || m != nil && m.RouteClosed && m.Route == nil {
			return err // it passed the gate without a route, and none will send it
		}
		e.Fingerprint = relay.Fingerprint(record.Digest())
		inserted, err := relay.InsertUnknownAfterRestore(ctx, a.db, e, a.window(e.Target))
		if inserted {
			count.Add(1)
		}
		return err
	})
	a.report.Unrouted += int(count.Load())
	return err
}
