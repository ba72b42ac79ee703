package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/blob"
	"github.com/waybill/waybill/internal/event"
)

// judge commits a verdict on the bytes of the record's claim, if the claim is
// unchanged, and returns the message as it then is. The audit entry is
// committed whether or not the status changes.
func (x *Exchange) judge(ctx context.Context, record Record, verdict Verdict, entry *audit.Entry) (Message, error) {
	m, err := x.described(ctx, record)
	if err != nil {
		return m, err
	}
	changes, announced := m.Status.takes(verdict.Status)
	if !changes {
		if entry != nil {
			err = x.Audit.AuditAppend(ctx, *entry)
		}
		return m, err
	}
	m.Status, m.ScanReason = verdict.Status, verdict.Reason
	return m, x.setStatus(ctx, record, &m, announced, entry)
}

func (x *Exchange) setStatus(ctx context.Context, record Record, m *Message, announced bool, entry *audit.Entry) error {
	write := Write{Key: m.Key(), Expect: record.version(), Claim: record.Claim, Message: m, Audit: entry}
	if record.Message != nil {
		write.ExpectStatus = record.Message.Status
	}
	if announced {
		write.Event = m.announce(event.MessageReceived)
	}
	if _, err := x.write(ctx, write); err != nil {
		return err
	}
	if m.Status == ThreatsFound || m.Status == ScanFailed {
		x.Log.Warn("a message is held at the gate", "messageId", m.ID, "bpId", m.Partner, "scanStatus", m.Status, "reason", m.ScanReason)
	}
	x.retag(ctx, m)
	return nil
}

// Apply commits a verdict that a scanner sent by itself. See ErrReportVoid and
// ErrReportEarly.
func (x *Exchange) Apply(ctx context.Context, report Report) error {
	if report.ETag == "" && report.Verdict.Status != ThreatsFound {
		return fmt.Errorf("%w: it has no eTag, so it might be about other bytes", ErrReportVoid)
	}
	age, err := untilSettled(ctx, func() (time.Duration, error) {
		record, err := x.Store.MessageGet(ctx, Key{Inbound, report.ID})
		switch {
		case err != nil:
			return 0, err
		case record.Message == nil && record.Claim == nil && x.LegacyTags:
			return 0, x.backfill(ctx, report)
		case record.Message == nil, record.Claim != nil && !record.Claim.Stored:
			return 0, ErrReportEarly
		}
		return record.Now.Sub(record.Message.StoredAt), x.apply(ctx, record, report)
	})
	if errors.Is(err, blob.ErrNotFound) || errors.Is(err, ErrAltered) {
		return fmt.Errorf("%w: %w", ErrReportVoid, err)
	}
	if err == nil {
		x.Observer.Judged(report.Result, age)
	}
	return err
}

var errOtherETag = fmt.Errorf("%w: it is about another version of the object", ErrReportVoid)

func (r *Report) covers(etag blob.ETag) bool { return r.ETag == "" || r.ETag == etag }

func (x *Exchange) apply(ctx context.Context, record Record, report Report) error {
	record, err := x.adopt(ctx, record)
	if err != nil {
		return err
	}
	// A threat in the claim's bytes counts even if the object has gone since.
	if report.Verdict.Status != ThreatsFound || !report.covers(record.Claim.ETag) {
		info, err := x.intact(ctx, record)
		if err != nil {
			return err
		}
		if !report.covers(info.ETag) && !report.covers(record.Claim.ETag) {
			return errOtherETag
		}
	}
	_, err = x.judge(ctx, record, report.Verdict, nil)
	return err
}

// backfill writes row and claim for a tagged object that has neither.
func (x *Exchange) backfill(ctx context.Context, report Report) error {
	key := Key{Inbound, report.ID}
	digest, hashed, err := x.hashObject(ctx, key.Object(""))
	if err != nil {
		return err
	}
	m, tagged, err := x.fromTags(ctx, Message{Direction: Inbound, ID: report.ID})
	switch {
	case err != nil:
		return err
	case !report.covers(hashed.ETag) || tagged.ETag != hashed.ETag:
		return errOtherETag
	case x.Check(&m) != nil:
		return ErrReportEarly
	}
	changes, announced := m.Status.takes(report.Verdict.Status)
	// An upload that is still under way will find its row, and announce nothing.
	// So a message that was stored as NotScanned is announced as that.
	if changes && (announced || m.Status != NotScanned) {
		m.Status, m.ScanReason = report.Verdict.Status, report.Verdict.Reason
	}
	if m.Status != NotScanned && !m.Status.isVerdict() {
		return fmt.Errorf("%w: the object's scanStatus tag is unknown", ErrReportVoid)
	}
	// The claim's version is zero, so the write expects that there is none.
	if err := x.setStatus(ctx, Record{Claim: adopted(m.Partner, digest, hashed)}, &m, true, nil); err != nil || m.Status != NotScanned {
		return err
	}
	return ErrStale // the verdict is still to be applied
}

// Release lets a message through whose scan has failed.
func (x *Exchange) Release(ctx context.Context, id MessageID, intent audit.Intent) (Message, error) {
	return untilSettled(ctx, func() (Message, error) {
		record, err := x.stored(ctx, id)
		if err != nil {
			return Message{}, err
		}
		m, err := x.described(ctx, record)
		if err != nil {
			return m, err
		}
		if m.Status != ScanFailed {
			return m, &RefusedError{fmt.Sprintf("it is %s, and only a SCAN_FAILED message can be released", m.Status)}
		}
		entry := intent.Entry(audit.MessageRelease, string(id), fmt.Sprintf("SHA-256 %s, whose scan failed: %s", record.Claim.Digest, m.ScanReason))
		m.Status, m.ScanReason = NotScanned, "released by an operator"
		return m, x.setStatus(ctx, record, &m, true, entry)
	})
}

var errNoPayload = &RefusedError{"its payload has expired, or is being stored again"}

// stored returns an inbound message's record with a stored claim.
func (x *Exchange) stored(ctx context.Context, id MessageID) (Record, error) {
	record, err := x.Store.MessageGet(ctx, Key{Inbound, id})
	if err != nil {
		return record, err
	}
	if record.Message == nil {
		return record, ErrNotFound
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
	return status == ScanFailed || status == ScanPending && x.GateOpen
}
