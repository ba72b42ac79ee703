package app

import (
	"context"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store/identity"
)

// deliveryGrace is how long a reload lets a delivery to a sink go on. One that is
// then broken off is repeated, as after a restart.
const deliveryGrace = 5 * time.Second

// apply puts a successor in force.
func (r *running) apply(ctx context.Context, next *successor) {
	// First, so that a route which has gone takes nothing that is uploaded without it.
	r.stopSinks(ctx, next.routesOut)
	// Before the targets, so that no message is promised to one that has gone.
	r.hub.Routes.Set(route.From(next.cfg.Routes))
	if len(next.opened.backends)+len(next.retired.backends) > 0 {
		// The old chores are not waited for: they may be in a call, and work
		// beside the new ones as another node's would.
		r.crew.Stop(ledgerChores)
		r.hub.Ledger.SetTargets(next.policies)
		r.crew.Start(r.hub.ledgerChores(r.parts.Guard)...)
	}
	if r.certificate != nil {
		r.certificate.Store(next.keyPair)
	}
	if r.provider != nil {
		r.provider.SetClientSecret(next.cfg.Console.OIDC.ClientSecret)
	}
	// Last, since a receiver may take the whole grace.
	r.stopSinks(ctx, next.retired.sinks.names())
	deliveries := r.hub.Outbox.Replace(append(next.retired.sinks.names(), next.routesOut...), next.sinksIn)
	r.crew.Start(r.parts.Guard.While(identity.Act, deliveries...)...)
	r.cfg, r.parts.peers = next.cfg, next.peers
	next.retired.close()
}

// stopSinks returns when nothing is delivered to the sinks, and their leases are given up.
func (r *running) stopSinks(ctx context.Context, names []outbox.SinkName) {
	ctx, cancel := context.WithTimeout(ctx, deliveryGrace)
	defer cancel()
	var stopping sync.WaitGroup
	for _, name := range names {
		stopping.Go(func() {
			r.hub.Outbox.Finish(ctx, name)
			wait := r.crew.Stop(name.Group())
			wait()
		})
	}
	stopping.Wait()
}
