package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/chore"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/control"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/sqlite"
)

const (
	pageSize = 1000
	// writeWidth lets many writes share a commit.
	writeWidth = 128
	minSkip    = 1_000_000_000

	restoredReason = "restored from a backup: it may have been executed since"
)

// doubt amends a restored database. The hub went on after the backup, so
// whatever was not final then may have been executed since.
type doubt struct {
	db     *sqlite.Store
	cfg    config.Config
	order  Order
	report *Report
}

func (d *doubt) cast(ctx context.Context) error {
	sinks, err := d.db.SinksList(ctx)
	if err != nil {
		return err
	}
	if err := d.checkSinks(sinks); err != nil {
		return err
	}
	if err := d.pauseAndUnsettle(ctx); err != nil {
		return err
	}
	if err := d.unsettleRoutes(ctx, sinks); err != nil {
		return err
	}
	if err := d.skipCursors(ctx); err != nil {
		return err
	}
	r := d.report
	return d.db.AuditAppend(ctx, *d.order.Intent.Entry(audit.StoreRestore, "store", fmt.Sprintf(
		"from the backup of %s: %d transactions and %d messages not yet routed are UNKNOWN",
		r.Backup.TakenAt.Format(time.RFC3339), r.Unfinished, r.Unrouted)))
}

// checkSinks notices a restore without the hub's config. That would miss the
// routes, and the hub would later send their messages again.
func (d *doubt) checkSinks(sinks []outbox.Progress) error {
	known := slices.Clone(d.order.IgnoredSinks)
	for _, r := range d.cfg.Routes {
		known = append(known, r.Name)
	}
	for _, webhook := range d.cfg.Events.Webhooks {
		known = append(known, webhook.Name)
	}
	if kafka := d.cfg.Events.Kafka; kafka != nil {
		known = append(known, kafka.Name)
	}
	for _, sink := range sinks {
		if !slices.Contains(known, string(sink.Name)) {
			return fmt.Errorf("the backup has the route or sink %q, and this config does not: name the hub's config with --config, "+
				"or use --ignore-sink if it is gone for good", sink.Name)
		}
	}
	return nil
}

// pauseAndUnsettle reads the whole ledger, since a target that the hub is given
// by a flag is named nowhere else.
func (d *doubt) pauseAndUnsettle(ctx context.Context) error {
	targets := map[string]bool{}
	for name := range d.cfg.Relay.Targets {
		targets[name] = true
	}
	for filter := (relay.Filter{OldestFirst: true, Limit: pageSize}); ; {
		page, err := d.db.EntriesList(ctx, filter)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		filter.PastSeq = page[len(page)-1].Seq
		for i := range page {
			targets[string(page[i].Target)] = true
		}
		page = slices.DeleteFunc(page, func(e relay.Entry) bool { return e.State == relay.Done })
		if err := chore.Each(page, writeWidth, func(_ int, e relay.Entry) error { return d.unsettle(ctx, &e) }); err != nil {
			return err
		}
		d.report.Unfinished += len(page)
	}
	d.report.Paused = append([]string{}, slices.Sorted(maps.Keys(targets))...)
	pause := audit.Intent{Actor: d.order.Intent.Actor, Reason: "restored from the backup of " + d.report.Backup.TakenAt.Format(time.RFC3339)}
	for _, target := range d.report.Paused {
		if err := d.db.PausePut(ctx, *pause.Entry(audit.TargetPause, target, control.RestorePause)); err != nil {
			return err
		}
	}
	return nil
}

func (d *doubt) unsettle(ctx context.Context, e *relay.Entry) error {
	window := d.window(e.Target)
	window.Processing = max(window.Processing, e.ResolveAfter.Sub(e.Deadline))
	return d.db.EntryMove(ctx, relay.Move{
		GUID: e.GUID, Seq: e.Seq, Attempt: e.Attempts, From: []relay.State{e.State},
		To: relay.Unknown, Code: relay.CodeUnknown, Reason: restoredReason, Window: window,
	})
}

// window is the wait for a call that the lost hub may have made a moment ago.
func (d *doubt) window(name relay.TargetName) relay.Window {
	target, configured := d.cfg.Relay.Targets[string(name)]
	if !configured {
		target = config.NewTarget(string(name), "")
	}
	return relay.Window{Timeout: target.Timeout.Std(), Processing: target.MaxProcessing.Std()}
}

// skipCursors moves on to the clock's microseconds. No hub announces that fast,
// so new cursors also lie beyond those given after an earlier restore of the same backup.
func (d *doubt) skipCursors(ctx context.Context) error {
	head, err := d.db.EventsHead(ctx)
	if err != nil {
		return err
	}
	return d.db.EventsSkip(ctx, max(time.Now().UnixMicro()-int64(head), minSkip))
}
