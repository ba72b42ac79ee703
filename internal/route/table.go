package route

import (
	"context"
	"sync/atomic"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
)

// Table holds a node's present routes, which a reload replaces. Each of its answers
// comes from one version of them. It is safe for concurrent use.
type Table struct{ routes atomic.Pointer[Routes] }

// NewTable returns a table with these routes.
func NewTable(routes Routes) *Table {
	t := &Table{}
	t.Set(routes)
	return t
}

// Set replaces the routes. The sink of a new one must be registered by then.
func (t *Table) Set(routes Routes) { t.routes.Store(&routes) }

// Assign implements exchange.Routes.
func (t *Table) Assign(messageType string, partner exchange.PartnerID) (route *exchange.Route, hasType bool) {
	routes := *t.routes.Load()
	return routes.For(messageType, partner), routes.HasType(messageType)
}

// Alike is [Routes.Alike] of the present routes.
func (t *Table) Alike(messageType string, partner exchange.PartnerID) string {
	return t.routes.Load().Alike(messageType, partner)
}

// TypesFor is [Routes.TypesFor] of the present routes.
func (t *Table) TypesFor(partner exchange.PartnerID) []string {
	return t.routes.Load().TypesFor(partner)
}

// OfClosedFile is [Routes.OfClosedFile] of the present routes.
func (t *Table) OfClosedFile(messageType string, partner exchange.PartnerID) exchange.Wholeness {
	return t.routes.Load().OfClosedFile(messageType, partner)
}

// Progress is [Routes.Progress] of the present routes.
func (t *Table) Progress(ctx context.Context, store Store, record exchange.Record) (*wire.RouteProgress, error) {
	return t.routes.Load().Progress(ctx, store, record)
}
