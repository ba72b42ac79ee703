package store

import (
	"context"

	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/admin/standing"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/auth/websession"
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
	guidrule.Store
	approval.Store
	account.Store
	websession.Store
	standing.Store
	// Check reports whether the primary answers and takes writes.
	Check(ctx context.Context) error
	// Close finishes the writes under way and lets go of the database.
	Close() error
}

type unconfirmedKey struct{}

// AllowUnconfirmed lets calls return what a synchronous standby may still lack,
// which they otherwise wait for. It is for readings that promise nothing and
// are needed most while that standby is away, such as gauges.
func AllowUnconfirmed(ctx context.Context) context.Context {
	return context.WithValue(ctx, unconfirmedKey{}, true)
}

// UnconfirmedAllowed reports whether ctx comes from [AllowUnconfirmed].
func UnconfirmedAllowed(ctx context.Context) bool { return ctx.Value(unconfirmedKey{}) != nil }

// Result returns what a call has put into value, unless the call failed. After an
// error, value is not read: it may be incomplete, or a batch may still be writing it.
func Result[T any](value *T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	return *value, nil
}
