package app

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store/identity"
)

// Hub is one node's services, without a listener. Its owner runs the Chores and
// then closes the Ledger.
type Hub struct {
	*admin.Service
	Routes  *route.Table
	Watcher *outbox.Watcher
	// Chores are those of the start. A reload replaces some of their groups.
	Chores []chore.Chore
}

const ledgerChores chore.Group = "ledger"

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
	h := &Hub{Service: &admin.Service{Store: parts.Store, Control: control.New(parts.Store, clustered), Operators: cfg.Operators}, Watcher: outbox.NewWatcher(parts.Store)}

	h.Control.Guard, h.SignIn = parts.Guard, admin.SignInSettingsOf(cfg)
	h.Accounts = account.New(parts.Store, clustered)
	h.Accounts.Required = cfg.Auth.AccountsOnly
	h.Routes = route.NewTable(route.From(cfg.Routes))
	h.Exchange = h.newExchange(cfg, parts, observer, log)
	replier := route.Replier{Store: parts.Store, Exchange: h.Exchange, Trigger: chore.NewTrigger()}
	h.Ledger = relay.New(relay.Options{
		Store: parts.Store, Audit: parts.Store, Pauses: h.Control, Targets: policies, StatusCode: statusCode, Retention: cfg.Relay.Retention.Std(),
		MaxBody: cfg.Relay.MaxBody.Bytes(), Payloads: route.Payloads{Exchange: h.Exchange}, Replies: replier.Trigger, Log: log,
	})

	events := outbox.Options{
		Store: parts.Store, Watcher: h.Watcher, Sinks: h.routeSinks(route.From(cfg.Routes)), Retention: cfg.Exchange.Retention.Std(), Log: log,
		Node: "embedded", // the folder's lock proves that an earlier node of this name has gone
	}
	if clustered {
		events.Node = rand.Text()
	}
	maps.Copy(events.Sinks, parts.Sinks)
	if h.Outbox, err = outbox.Open(ctx, events); err != nil {
		h.Ledger.Close(ctx)
		return nil, err
	}
	handover := route.Handover{Messages: parts.Store, Outbox: parts.Store, Ledger: h.Ledger}
	h.Chores = slices.Concat([]chore.Chore{h.Control.Chore(), h.Accounts.RefreshChore()}, parts.Guard.Chores(),
		parts.Guard.While(identity.ChangeMessages, append(h.Exchange.Chores(), replier.Chore(), handover.Chore())...),
		h.ledgerChores(parts.Guard), parts.Guard.While(identity.Act, append(h.Outbox.Chores(), h.Accounts.UseChore(), h.ApprovalsChore())...))
	h.Chores = append(h.Chores, h.assembleEncryption(cfg, parts, log)...)
	return h, nil
}

func (h *Hub) ledgerChores(guard *identity.Guard) []chore.Chore {
	return guard.While(identity.Act, chore.In(ledgerChores, h.Ledger.Chores()...)...)
}

func (h *Hub) routeSinks(routes route.Routes) map[outbox.SinkName]outbox.Sink {
	sinks := map[outbox.SinkName]outbox.Sink{}
	for _, r := range routes {
		sinks[outbox.SinkName(r.Name)] = route.Sink{Route: r, Ledger: h.Ledger, Messages: h.Store}
	}
	return sinks
}
