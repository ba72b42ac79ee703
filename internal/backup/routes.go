package backup

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/waybill/waybill/internal/chore"
	"github.com/waybill/waybill/internal/event"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

// unsettleRoutes gives an UNKNOWN transaction to each message that a route had
// yet to take. When the route comes to it, it finds that one and sends nothing.
func (d *doubt) unsettleRoutes(ctx context.Context, sinks []outbox.Progress) error {
	routes := route.From(d.cfg.Routes)
	for _, status := range []exchange.ScanStatus{exchange.ScanPending, exchange.ScanFailed} {
		if err := d.unsettleHeld(ctx, routes, status); err != nil {
			return err
		}
	}
	// A promise is kept whatever the config says.
	if err := route.EachPromised(ctx, d.db, func(page []exchange.Record) error {
		entries := make([]relay.Entry, len(page))
		for i, record := range page {
			entries[i] = route.EntryOf(record.Message)
		}
		return d.insertUnknown(ctx, entries)
	}); err != nil {
		return err
	}
	for _, r := range routes {
		// A route that is newer than the backup will start at the outbox's end.
		if i := slices.IndexFunc(sinks, func(p outbox.Progress) bool { return string(p.Name) == r.Name }); i >= 0 {
			if err := d.unsettleAnnounced(ctx, r, sinks[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *doubt) unsettleHeld(ctx context.Context, routes route.Routes, status exchange.ScanStatus) error {
	for filter := (exchange.Filter{Direction: exchange.Inbound, Status: status, Limit: pageSize}); ; {
		page, err := d.db.MessagesList(ctx, filter)
		if err != nil || len(page) == 0 {
			return err
		}
		var entries []relay.Entry
		for _, m := range page {
			if m.Route = cmp.Or(routes.For(m.Type, m.Partner), m.Route); m.Route != nil {
				entries = append(entries, route.EntryOf(&m))
			}
		}
		if err := d.insertUnknown(ctx, entries); err != nil {
			return err
		}
		filter.BeforeSeq = page[len(page)-1].Seq
	}
}

func (d *doubt) unsettleAnnounced(ctx context.Context, r route.Route, sink outbox.Progress) error {
	// An operator may have sent a parked event again.
	parked, err := d.db.ParkedList(ctx, outbox.ParkedFilter{Sink: sink.Name, Limit: sink.Parked + 1})
	if err != nil {
		return err
	}
	page := make([]event.Event, len(parked))
	for i := range parked {
		page[i] = parked[i].Event
	}
	for after := sink.Position; ; after = page[len(page)-1].Cursor {
		var entries []relay.Entry
		for i := range page {
			if e := &page[i]; r.Sends(e) {
				entries = append(entries, r.Entry(e.MessageID, e.BpID, e.ContentType))
			}
		}
		if err := d.insertUnknown(ctx, entries); err != nil {
			return err
		}
		if page, err = d.db.EventsAfter(ctx, after, pageSize); err != nil || len(page) == 0 {
			return err
		}
	}
}

// insertUnknown leaves a GUID that the ledger has as it is.
func (d *doubt) insertUnknown(ctx context.Context, entries []relay.Entry) error {
	var count atomic.Int64
	err := chore.Each(entries, writeWidth, func(_ int, e relay.Entry) error {
		e.State, e.Code, e.Reason, e.Async = relay.Unknown, relay.CodeUnknown, restoredReason, true
		record, err := d.db.MessageGet(ctx, exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(e.GUID)})
		if err != nil {
			return err
		}
		if m := record.Message; m != nil && m.Route == nil && m.RouteClosed {
			return nil // no route will take it
		} else if m != nil && m.ContentType != "" {
			e.Request.Header["Content-Type"] = []string{m.FullType()}
		}
		e.Fingerprint = relay.Fingerprint(record.Digest())
		_, inserted, err := d.db.EntryInsert(ctx, e, d.window(e.Target))
		if inserted {
			count.Add(1)
		}
		return err
	})
	d.report.Unrouted += int(count.Load())
	return err
}
