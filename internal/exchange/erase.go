package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/chore"
)

// Erase removes a message's payload for good. The row and the claim stay until they
// expire, so that a retry stores nothing. A repeat only makes sure that the object is gone.
func (x *Exchange) Erase(ctx context.Context, key Key, intent audit.Intent) (Message, error) {
	m, err := retryRaces(ctx, func() (Message, error) {
		record, err := x.Store.MessageGet(ctx, key)
		switch {
		case err != nil:
			return Message{}, err
		case record.Message == nil:
			return Message{}, ErrNotFound
		case record.Message.IsErased():
			return *record.Message, nil
		}
		return x.markErased(ctx, record, intent)
	})
	if err != nil {
		return m, err
	}
	x.withdrawals.Add(1)
	if err := x.Blobs.Delete(ctx, m.Object()); err != nil {
		return m, &UndeletedError{err}
	}
	return m, nil
}

// UndeletedError reports an erased message whose object is still there.
type UndeletedError struct{ Cause error }

func (e *UndeletedError) Error() string {
	return "the message is erased and nobody gets it, but its payload could not be deleted yet; the hub tries again every hour: " + e.Cause.Error()
}

func (e *UndeletedError) Unwrap() error { return e.Cause }

// markErased commits the erasure. The object goes only afterwards: without the mark, a retry would bring it back.
func (x *Exchange) markErased(ctx context.Context, record Record, intent audit.Intent) (Message, error) {
	m := *record.Message
	claim, err := x.claimToErase(ctx, record)
	if err != nil {
		return m, err
	}
	detail := fmt.Sprintf("%s, SHA-256 %s", m.Direction, claim.Digest)
	if m.Status == Waiting || m.Status == ScanPending || m.Status == ScanFailed {
		m.Status, m.ScanReason = Erased, "it was "+string(m.Status)
	}
	_, err = x.write(ctx, Write{
		Key: m.Key(), Expect: record.version(), Claim: &claim, Message: &m, ExpectStatus: record.Message.Status, Erase: true,
		Audit: intent.Entry(audit.MessageErase, string(m.ID), detail),
	})
	m.ErasedAt = record.Now
	return m, err
}

// claimToErase returns the record's claim without its object. For a row of MES whose
// object cannot be read, the digest is zero.
func (x *Exchange) claimToErase(ctx context.Context, record Record) (Claim, error) {
	m, claim := record.Message, record.Claim
	if claim == nil {
		var err error
		if claim, err = x.Legacy.Claim(ctx, m); errors.Is(err, blob.ErrNotFound) || errors.Is(err, blob.ErrDenied) {
			claim = &Claim{Owner: m.Partner, Size: m.Size, Adopted: true}
		} else if err != nil {
			return Claim{}, err
		}
	}
	erased := *claim
	erased.Stored = false
	return erased, nil
}

// putErased answers an upload under the id of an erased message, and stores nothing.
func (x *Exchange) putErased(ctx context.Context, upload *Upload, record Record) error {
	// This very upload may have written the object, in a race with the erasure.
	if err := x.deleteErased(ctx, record); err != nil {
		x.Log.Warn("the payload of an erased message could not be deleted", "messageId", record.Message.ID, "error", err)
	}
	if record.Digest() == (Digest{}) {
		record.Claim = nil // only the row can tell a conflict
	}
	return upload.conflict(record)
}

// deleteErased deletes an object that has outlived its erasure. It leaves one of an
// expired message to the sweep, since that id may be given to a new message at any time.
func (x *Exchange) deleteErased(ctx context.Context, record Record) error {
	m := record.Message
	if m.Direction == Outbound && record.Now.Sub(m.StoredAt) > x.Retention-time.Minute {
		return nil
	}
	if _, err := x.Blobs.Stat(ctx, m.Object()); errors.Is(err, blob.ErrNotFound) {
		return nil
	}
	// An inbound row does not expire while its object is there, but may have done so before a new message brought this one.
	if now, err := x.Store.MessageGet(ctx, m.Key()); err != nil || now.Message == nil || !now.Message.IsErased() {
		return err
	}
	return x.Blobs.Delete(ctx, m.Object())
}

// finishErasures deletes the objects that a crash or a fault has left.
func (x *Exchange) finishErasures(ctx context.Context) error {
	var errs []error
	for _, direction := range []Direction{Inbound, Outbound} {
		var afterSeq int64
		var failed error // one object that cannot be deleted must not hold up the others
		_, err := chore.InBatches(ctx, expiryBatch, func() (int, error) {
			records, err := x.Store.MessagesErased(ctx, direction, afterSeq, expiryBatch)
			for _, record := range records {
				afterSeq = record.Message.Seq
				if err := x.deleteErased(ctx, record); err != nil {
					failed = fmt.Errorf("delete the payload of the erased message %s: %w", record.Message.ID, err)
				}
			}
			return len(records), err
		})
		errs = append(errs, err, failed)
	}
	return errors.Join(errs...)
}

// Withdrawals changes whenever this node has erased a message, or found one infected.
func (x *Exchange) Withdrawals() uint64 { return x.withdrawals.Load() }

// Withdrawn returns ErrErased or a *BlockedError for an open message that must not be
// served any longer. Unread is why that is not known.
func (x *Exchange) Withdrawn(ctx context.Context, open *Message) (withdrawn, unread error) {
	record, err := x.Store.MessageGet(ctx, open.Key())
	switch m := record.Message; {
	case err != nil || m == nil || m.Seq != open.Seq && open.Seq != 0:
		return nil, err
	case m.IsErased():
		return ErrErased, nil
	case m.Status == ThreatsFound:
		return &BlockedError{m.Status}, nil
	}
	return nil, nil
}
