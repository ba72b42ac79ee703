package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sealed"
	"github.com/waybill/waybill/internal/store/sqlite"
)

const (
	pageSize = 1000
	// writeWidth lets many writes share a commit.
	writeWidth = 128
	// skipAheadOfClock is how far cursors move if they are beyond the clock already.
	skipAheadOfClock = 1_000_000_000
)

// amendment makes a restored database safe to go on from. The hub went on after
// the copy was taken, so whatever was not final then may have been executed since.
// Every step can be repeated, and only the last lets the hub send again.
type amendment struct {
	database app.Database
	// db is the database behind the config's keys. apply sets it.
	db      store.Store
	cfg     config.Config
	request Request
	report  *Report
	// source says where the database came from, as in "from the backup of TIME".
	source string
	// lastSeen, if known, lies between the last commit that was lost and the first one after the loss.
	lastSeen time.Time
}

func (a *amendment) apply(ctx context.Context) error {
	if err := a.useKeys(ctx); err != nil {
		return err
	}
	// The pauses come before all else: a node of an earlier release obeys nothing else.
	a.report.Paused = []string{}
	for _, target := range slices.Sorted(maps.Keys(a.cfg.Relay.Targets)) {
		if err := a.pause(ctx, relay.TargetName(target)); err != nil {
			return err
		}
		if a.cfg.Relay.Targets[target].Reversal != nil {
			a.report.Reversible = append(a.report.Reversible, target)
		}
	}
	for _, step := range []func(context.Context) error{a.markUnfinishedUnknown, a.skipCursors, a.markUnroutedUnknown, a.voidApprovals, a.db.WebSessionsClear} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	// A running node must have seen the pauses before it learns that it may send again.
	if a.cfg.Database.URL != "" && !backoff.Sleep(ctx, control.SpreadsWithin) {
		return ctx.Err()
	}
	r := a.report
	slices.Sort(r.Paused)
	return a.database.IdentityRenew(ctx, identity.Renewal{Audit: *a.request.Intent.Entry(audit.StoreRestore, "store",
		fmt.Sprintf("%s: %d transactions and %d messages not yet routed are UNKNOWN", a.source, r.Unfinished, r.Unrouted))})
}

// useKeys makes what the restore writes as encrypted as what a hub with this config would.
func (a *amendment) useKeys(ctx context.Context) error {
	ring, err := app.OpenKeys(ctx, a.cfg, a.database)
	if err != nil {
		return err
	}
	a.db = sealed.Wrap(a.database, ring)
	stored, err := a.database.DataKeysList(ctx)
	a.report.Clear = ring != nil && !encryption.AllSealed(stored)
	return err
}

// voidApprovals keeps an action that has run since the copy was taken from being approved again.
func (a *amendment) voidApprovals(ctx context.Context) (err error) {
	a.report.Voided, err = a.db.ApprovalsVoid(ctx, a.why())
	return err
}

func (a *amendment) why() audit.Intent {
	return audit.Intent{Actor: a.request.Intent.Actor, Reason: "restored " + a.source}
}

// check refuses a damaged file, and a restore without the hub's config. That would
// miss the routes, and the hub would later send their messages again.
func (a *amendment) check(ctx context.Context) error {
	if file, embedded := a.database.(*sqlite.Store); embedded {
		if err := file.Verify(ctx); err != nil {
			return err
		}
	}
	sinks, err := a.database.SinksList(ctx)
	if err != nil {
		return err
	}
	known := slices.Clone(a.request.IgnoredSinks)
	for _, r := range a.cfg.Routes {
		known = append(known, r.Name)
	}
	for _, webhook := range a.cfg.Events.Webhooks {
		known = append(known, webhook.Name)
	}
	if kafka := a.cfg.Events.Kafka; kafka != nil {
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

func (a *amendment) pause(ctx context.Context, target relay.TargetName) error {
	if slices.Contains(a.report.Paused, string(target)) {
		return nil
	}
	a.report.Paused = append(a.report.Paused, string(target))
	return a.db.PausePut(ctx, *a.why().Entry(audit.TargetPause, string(target), control.RestorePause))
}

func (a *amendment) pauseTargetsOf(ctx context.Context, entries []relay.Entry) error {
	for i := range entries {
		if err := a.pause(ctx, entries[i].Target); err != nil {
			return err
		}
	}
	return nil
}

// markUnfinishedUnknown reads the whole ledger, since a target that the hub is
// given by a flag is named nowhere else, and must be paused too.
func (a *amendment) markUnfinishedUnknown(ctx context.Context) error {
	return relay.EachPage(ctx, a.db, relay.Filter{Limit: pageSize}, func(page []relay.Entry) error {
		if err := a.pauseTargetsOf(ctx, page); err != nil {
			return err
		}
		for i := range page {
			if page[i].State == relay.Pending {
				a.report.Pending++
			} else if page[i].Reversal == relay.ReversalBegun {
				a.report.Reversing++
			}
		}
		page = slices.DeleteFunc(page, func(e relay.Entry) bool { return e.SurvivesRestore() })
		if err := chore.Each(page, writeWidth, func(_ int, e relay.Entry) error {
			return relay.MarkUnknownAfterRestore(ctx, a.db, e, a.window(e.Target))
		}); err != nil {
			return err
		}
		a.report.Unfinished += len(page)
		return nil
	})
}

// window is the wait for a call that the lost hub may have made a moment ago.
func (a *amendment) window(name relay.TargetName) relay.Window {
	target, configured := a.cfg.Relay.Targets[string(name)]
	if !configured {
		target = config.NewTarget(string(name), "")
	}
	return relay.Window{Timeout: target.Timeout.Std(), Processing: target.MaxProcessing.Std()}
}

// skipCursors moves on to the clock's microseconds. No hub announces that fast,
// so new cursors also lie beyond those given after an earlier restore of the same
// copy, and beyond where a running node believes its sinks to stand.
func (a *amendment) skipCursors(ctx context.Context) error {
	switch db := a.database.(type) {
	case *postgres.Store:
		return db.CursorsRestart(ctx, skipAheadOfClock, a.lastSeen)
	case *sqlite.Store: // its one node has announced nothing since the loss
		head, err := db.EventsHead(ctx)
		if err != nil {
			return err
		}
		skip := time.Now().UnixMicro() - int64(head)
		if skip <= 0 {
			skip = skipAheadOfClock
		}
		return db.EventsSkip(ctx, skip)
	default:
		return fmt.Errorf("%T cannot be restored", db)
	}
}
