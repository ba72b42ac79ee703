package exchange

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Readopt checks a claim against what MES, running beside the hub, may have
// written since. An untrue claim is dropped, to be derived again when it is
// needed, and Readopt reports true. ErrStale means that a hub has just written
// the claim, which is then true.
func (x *Exchange) Readopt(ctx context.Context, record Record, drop func() error) (untrue bool, err error) {
	m := record.Message
	if m == nil {
		return false, nil
	}
	switch _, err := x.intact(ctx, record); {
	case errors.Is(err, ErrAltered) && m.Direction == Inbound && m.Status.Deliverable(true):
		return true, x.voidVerdict(ctx, record)
	case errors.Is(err, ErrAltered), m.Partner != record.Claim.Owner:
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
func (x *Exchange) voidVerdict(ctx context.Context, record Record) error {
	m := *record.Message
	digest, info, err := x.hashObject(ctx, m.object())
	if err != nil {
		return err
	}
	claim := adopted(m.Partner, digest, info)
	claim.Adopted = false // or the old verdict would come back from the tag
	m.Size, m.Status, m.ScanReason = info.Size, x.initialStatus(), ""
	_, err = x.write(ctx, Write{
		Key: m.Key(), Expect: record.version(), Claim: claim, Message: &m, ExpectStatus: record.Message.Status,
		Step: &ScanStep{Kind: StepVoid, Status: record.Message.Status, Reason: "MES replaced the payload after this verdict"},
	})
	return err
}
