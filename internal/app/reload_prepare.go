package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store/identity"
)

// recordTimeout bounds a reload's wait for the database. It has room for the search
// of a large ledger, which a few new rules for GUIDs may need.
const recordTimeout = time.Minute

// successor is a config with all that is needed to put it in force, which cannot fail.
type successor struct {
	cfg     config.Config
	keyPair *keyPair // nil for plain HTTP
	// peers are all that the config names. Of those, opened are new; retired are in force, and not among them.
	peers, opened, retired peers
	policies               []relay.Policy
	// sinksIn are the sinks and routes that are new or changed.
	sinksIn map[outbox.SinkName]outbox.Sink
	// routesOut are the routes that change or go.
	routesOut []outbox.SinkName
}

// prepare does all of a reload that can fail, and changes nothing that the node uses.
func (r *running) prepare(ctx context.Context, load func() (config.Config, error)) (next *successor, err error) {
	next = &successor{}
	if next.cfg, err = load(); err != nil {
		return nil, err
	}
	if err := checkReloadable(r.cfg, next.cfg); err != nil {
		return nil, err
	}
	if r.certificate != nil {
		if next.keyPair, err = loadKeyPair(next.cfg.TLS); err != nil {
			return nil, err
		}
	}
	if next.peers, err = r.parts.peers.successors(next.cfg); err != nil {
		return nil, err
	}
	next.opened, next.retired = next.peers.without(r.parts.peers), r.parts.peers.without(next.peers)
	r.planSinks(next)
	if next.policies, err = r.policies(next); err == nil {
		err = r.record(ctx, next)
	}
	if err != nil {
		next.opened.close()
		return nil, err
	}
	return next, nil
}

// policies wraps the backends as the start does.
func (r *running) policies(next *successor) ([]relay.Policy, error) {
	backends := map[relay.TargetName]relay.Backend{}
	for name, backend := range next.peers.backends {
		backends[name] = r.instruments.Backend(name, guardedBackend{backend.client, r.parts.Guard})
	}
	return policiesOf(next.cfg, backends)
}

func (r *running) planSinks(next *successor) {
	for _, gone := range routesWithout(r.cfg.Routes, next.cfg.Routes) {
		next.routesOut = append(next.routesOut, outbox.SinkName(gone.Name))
	}
	next.sinksIn = r.hub.routeSinks(routesWithout(next.cfg.Routes, r.cfg.Routes))
	for name, sink := range next.opened.sinks {
		next.sinksIn[name] = sink.client
	}
}

// routesWithout returns the routes that are not among the others, as they are.
func routesWithout(routes, others []config.Route) route.Routes {
	return slices.DeleteFunc(route.From(routes), func(r route.Route) bool {
		return slices.ContainsFunc(others, func(other config.Route) bool { return reflect.DeepEqual(r.Route, other) })
	})
}

// record writes to the database what a start would. It comes last, so that a config
// with a mistake leaves no trace. Most reloads have nothing to write, and so work
// while the database is away.
func (r *running) record(ctx context.Context, next *successor) error {
	isNew := func(name outbox.SinkName) bool { return !r.hub.Outbox.Configured(name) }
	rules := newGUIDRules(r.cfg.Relay, next.cfg.Relay)
	if len(rules) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(next.sinksIn)), isNew) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	if err := r.parts.Guard.Allows(ctx, identity.Act); err != nil {
		return fmt.Errorf("the change must be recorded in the database: %w", err)
	}
	// A refused rule must leave no sink behind, and a sink that fails no rule. The check's
	// race with another node is Adopt's to repeat.
	if _, err := guidrule.Check(ctx, r.parts.Store, rules); err != nil && !errors.Is(err, guidrule.ErrStale) {
		return err
	}
	if err := r.hub.Outbox.Register(ctx, next.sinksIn); err != nil {
		return err
	}
	return guidrule.Adopt(ctx, r.parts.Store, rules)
}
