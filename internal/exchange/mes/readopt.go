package mes

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// Readopt checks a claim against what MES, running beside the hub, may have
// written since. An untrue claim is dropped, to be derived again when it is
// needed, and Readopt reports true. exchange.ErrStale means that a hub has just
// written the claim, which is then true.
func Readopt(ctx context.Context, x *exchange.Exchange, record exchange.Record, drop func() error) (untrue bool, err error) {
	m := record.Message
	if m == nil {
		return false, nil
	}
	switch _, err := x.Intact(ctx, record); {
	case errors.Is(err, exchange.ErrAltered) && m.Direction == exchange.Inbound && m.Status.Deliverable(true):
		return true, voidVerdict(ctx, x, record)
	case errors.Is(err, exchange.ErrAltered), m.Partner != record.Claim.Owner:
		return true, drop()
	case errors.Is(err, blob.ErrNotFound):
		return false, nil
	case err == nil && !record.Claim.Stored:
		return true, drop() // MES has finished what the claim still hides
	default:
		return false, err
	}
}

// voidVerdict claims the bytes that are there now as new ones, since nothing
// shows that the row's verdict is about them.
func voidVerdict(ctx context.Context, x *exchange.Exchange, record exchange.Record) error {
	claim, err := x.Legacy.Claim(ctx, record.Message)
	if err != nil {
		return err
	}
	claim.Adopted = false // or the old verdict would come back from the tag
	return x.VoidVerdict(ctx, record, claim, "MES replaced the payload after this verdict")
}
