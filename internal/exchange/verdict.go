package exchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// applyVerdict commits a verdict on the bytes of the record's claim, if the claim
// is unchanged, and returns the message as it then is. The audit entry is
// committed whether or not the status changes.
func (x *Exchange) applyVerdict(ctx context.Context, record Record, verdict Verdict, entry *audit.Entry) (Message, error) {
	m, err := x.described(ctx, record)
	if err != nil {
		return m, err
	}
	kind := StepVerdict
	if entry != nil {
		kind = StepRescan
	}
	changes, announced := m.Status.takes(verdict.Status)
	// A scan that fails for another reason is no news, but the reason must be the latest.
	if changes || m.Status == ScanFailed && verdict.Status == ScanFailed && m.ScanReason != verdict.Reason {
		m.Status, m.ScanReason = verdict.Status, verdict.Reason
		return m, x.setStatus(ctx, record, &m, kind, announced, entry)
	}
	if m.Status == Waiting {
		return m, x.keepVerdict(ctx, record, verdict)
	}
	if entry == nil && verdict.Status == m.Status {
		return m, nil // a repeat
	}
	err = x.Store.ScanNote(ctx, m.Seq, ScanStep{Kind: kind, Status: verdict.Status, Reason: verdict.Reason})
	if err == nil && entry != nil {
		err = x.Audit.AuditAppend(ctx, *entry)
	}
	return m, err
}

// setStatus commits m's status and reason, with their step in the scan history.
func (x *Exchange) setStatus(ctx context.Context, record Record, m *Message, kind StepKind, announced bool, entry *audit.Entry) error {
	write := Write{
		Key: m.Key(), Expect: record.version(), Claim: record.Claim, Message: m, Audit: entry,
		Step: &ScanStep{Kind: kind, Status: m.Status, Reason: m.ScanReason, Applied: true},
	}
	if record.Message != nil {
		write.ExpectStatus = record.Message.Status
	}
	if announced {
		write.Event = m.announce(wire.EventMessageReceived)
	}
	if _, err := x.write(ctx, write); err != nil {
		return err
	}
	if m.Status == ThreatsFound {
		x.withdrawals.Add(1)
	}
	if m.Status == ThreatsFound || m.Status == ScanFailed {
		x.Log.Warn("a message is held at the gate", "messageId", m.ID, "bpId", m.Partner, "scanStatus", m.Status, "reason", m.ScanReason)
	}
	x.Legacy.StatusChanged(ctx, m)
	return nil
}

// Release lets a message through that is Releasable. One that is Waiting only comes to the gate.
func (x *Exchange) Release(ctx context.Context, id MessageID, intent audit.Intent) (Message, error) {
	return retryRaces(ctx, func() (Message, error) {
		record, err := x.readStored(ctx, id)
		if err != nil {
			return Message{}, err
		}
		m, err := x.described(ctx, record)
		if err != nil {
			return m, err
		}
		if !x.Releasable(m.Status) {
			return m, &RefusedError{fmt.Sprintf("it is %s, and only a SCAN_FAILED or WAITING message can be released, or a pending one where scan.enabled is false", m.Status)}
		}
		if m.Status == Waiting {
			return x.endWait(ctx, record, StepRelease, intent.Entry(audit.MessageRelease, string(id), fmt.Sprintf("SHA-256 %s, which was not known to be whole", record.Claim.Digest)))
		}
		why := "whose scan failed: " + m.ScanReason
		if m.Status == ScanPending {
			why = "which had no verdict, with scanning off"
		}
		entry := intent.Entry(audit.MessageRelease, string(id), fmt.Sprintf("SHA-256 %s, %s", record.Claim.Digest, why))
		m.Status, m.ScanReason = NotScanned, "released by an operator"
		return m, x.setStatus(ctx, record, &m, StepRelease, true, entry)
	})
}

var (
	errNoPayload     = &RefusedError{"its payload has expired, or is being stored again"}
	errErasedPayload = &RefusedError{"its payload has been erased"}
)

// readStored returns an inbound message's record with a stored claim.
func (x *Exchange) readStored(ctx context.Context, id MessageID) (Record, error) {
	record, err := x.Store.MessageGet(ctx, Key{Inbound, id})
	if err != nil {
		return record, err
	}
	if record.Message == nil {
		return record, ErrNotFound
	}
	if record.Message.IsErased() {
		return record, errErasedPayload
	}
	record, err = x.adopt(ctx, record)
	if errors.Is(err, blob.ErrNotFound) || err == nil && !record.Claim.Stored {
		err = errNoPayload
	}
	return record, err
}

// Releasable reports whether an operator may release a message of this status.
// While the gate is open a pending message is served anyway, and lacks only the
// event that routes and applications wait for.
func (x *Exchange) Releasable(status ScanStatus) bool {
	return status == ScanFailed || status == Waiting || status == ScanPending && x.GateOpen
}

// VoidVerdict gives an inbound row the claim of other bytes, and sends it back to
// the gate as if it were new. The reason joins its scan history.
func (x *Exchange) VoidVerdict(ctx context.Context, record Record, claim *Claim, reason string) error {
	m := *record.Message
	m.Size, m.Status, m.ScanReason = claim.Size, x.initialStatus(), ""
	_, err := x.write(ctx, Write{
		Key: m.Key(), Expect: record.version(), Claim: claim, Message: &m, ExpectStatus: record.Message.Status,
		Step: &ScanStep{Kind: StepVoid, Status: record.Message.Status, Reason: reason},
	})
	return err
}
