// Package store names all that the hub asks of a database. Its subpackages
// are the two databases and the suite that both must pass.
package store

import (
	"context"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// Store is one database.
type Store interface {
	exchange.Store
	relay.Store
	outbox.Store
	control.Store
	audit.Store
	search.Store
	job.Store
	// Check reports whether the primary answers and takes writes.
	Check(ctx context.Context) error
	// Close finishes the writes under way and lets go of the database.
	Close() error
}
