// Package app wires the hub from its parts, and runs it.
package app

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/chore"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/identity"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

// Hub is one node's services, without a listener. Its owner runs the Chores and
// then closes the Ledger.
type Hub struct {
	*admin.Service
	Watcher *outbox.Watcher
	Chores  []chore.Chore
}

// Assemble builds a hub on parts that are open.
func Assemble(ctx context.Context, cfg config.Config, parts *Parts, observer exchange.Observer, log *slog.Logger) (*Hub, error) {
	if err := checkGate(ctx, cfg, parts.Store); err != nil {
		return nil, err
	}
	policies, err := policiesOf(cfg, parts.Backends)
	if err != nil {
		return nil, err
	}
	clustered := cfg.Database.URL != ""
	h := &Hub{Service: &admin.Service{Store: parts.Store, Board: control.NewBoard(parts.Store, clustered)}, Watcher: outbox.NewWatcher(parts.Store)}

	h.Board.Guard = parts.Guard
	h.Routes = route.From(cfg.Routes)
	messages := exchange.Options{
		Store: parts.Store, Audit: parts.Store, Blobs: parts.Blobs, Scanner: parts.Scanner, Reported: cfg.Scan.SQS != nil,
		Scanning: cfg.Scan.Enabled, GateOpen: cfg.Scan.SwitchedOff(), MaxWait: cfg.Scan.MaxWait.Std(), Retention: cfg.Exchange.Retention.Std(),
		Housekeeping: cfg.Exchange.Housekeeping, LegacyTags: cfg.Exchange.LegacyTags,
		Routes: h.Routes, Announced: h.Watcher.Bell, Observer: observer, Log: log,
	}
	if cfg.Storage.S3 != nil {
		messages.Vet = VetForS3
	}
	h.Exchange = exchange.New(messages)

	replier := route.Replier{Store: parts.Store, Exchange: h.Exchange, Bell: chore.NewBell()}
	h.Ledger = relay.New(relay.Options{
		Store: parts.Store, Audit: parts.Store, Pauses: h.Board, Targets: policies, Retention: cfg.Relay.Retention.Std(),
		Payloads: route.Payloads{Exchange: h.Exchange, MaxParsed: cfg.Relay.MaxBody.Bytes()}, Replies: replier.Bell, Log: log,
	})

	events := outbox.Options{
		Store: parts.Store, Watcher: h.Watcher, Sinks: map[outbox.SinkName]outbox.Sink{}, Retention: cfg.Exchange.Retention.Std(), Log: log,
		Holder: "embedded", // the folder's lock proves that an earlier holder of this name has gone
	}
	if clustered {
		events.Holder = rand.Text()
	}
	maps.Copy(events.Sinks, parts.Sinks)
	for _, r := range h.Routes {
		events.Sinks[outbox.SinkName(r.Name)] = route.Sink{Route: r, Ledger: h.Ledger, Messages: parts.Store}
	}
	if h.Outbox, err = outbox.Open(ctx, events); err != nil {
		h.Ledger.Close(ctx)
		return nil, err
	}
	keeper := route.Keeper{Messages: parts.Store, Outbox: parts.Store, Ledger: h.Ledger}
	h.Chores = slices.Concat([]chore.Chore{h.Board.Chore()}, parts.Guard.Chores(),
		parts.Guard.While(identity.ChangeMessages, append(h.Exchange.Chores(), replier.Chore(), keeper.Chore())...),
		parts.Guard.While(identity.Act, slices.Concat(h.Ledger.Chores(), h.Outbox.Chores())...))
	return h, nil
}

// checkGate keeps a config that has lost its scan section from opening the gate.
func checkGate(ctx context.Context, cfg config.Config, messages exchange.Store) error {
	if cfg.Scan.Configured() {
		return nil
	}
	backlog, err := messages.MessagesBacklog(ctx)
	for _, b := range backlog {
		if b.Status == exchange.ScanPending || b.Status == exchange.ScanFailed {
			return fmt.Errorf("%d messages are %s, but scan is not configured: name a scanner, or set scan.enabled to false to serve them unscanned", b.Count, b.Status)
		}
	}
	return err
}
