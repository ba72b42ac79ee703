package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// voidError is ErrReportVoid with its reason.
type voidError struct{ reason string }

func (e *voidError) Error() string { return ErrReportVoid.Error() + ": " + e.reason }
func (e *voidError) Unwrap() error { return ErrReportVoid }

func otherVersion(scanned, stored blob.ETag) error {
	return &voidError{fmt.Sprintf("it is about the object with the ETag %+.80q, and the message's has %+.80q", scanned, stored)}
}

// Apply commits a verdict that a scanner sent by itself. See ErrReportVoid and
// ErrReportEarly. A void verdict joins its message's scan history.
func (x *Exchange) Apply(ctx context.Context, report Report) error {
	var record Record
	_, err := untilSettled(ctx, func() (none struct{}, err error) {
		if record, err = x.Store.MessageGet(ctx, Key{Inbound, report.ID}); err != nil {
			return none, err
		}
		return none, x.apply(ctx, record, report)
	})
	switch {
	case errors.Is(err, blob.ErrNotFound):
		err = &voidError{"the payload is gone"}
	case errors.Is(err, ErrAltered):
		err = &voidError{ErrAltered.Error()}
	case err == nil:
		var age time.Duration
		if record.Message != nil {
			age = record.Now.Sub(record.Message.StoredAt)
		}
		x.Observer.Judged(report.Result, age)
	}
	void, isVoid := errors.AsType[*voidError](err)
	if !isVoid || record.Message == nil {
		return err
	}
	if err := x.Store.ScanNote(ctx, record.Message.Seq, ScanStep{Kind: StepVoid, Status: report.Verdict.Status, Reason: void.reason}); err != nil {
		return err // so the report comes again
	}
	x.Log.Warn("a verdict is void", "messageId", report.ID, "scanStatus", report.Verdict.Status, "reason", void.reason)
	return void
}

func (r *Report) covers(etag blob.ETag) bool { return r.ETag == "" || r.ETag == etag }

func (x *Exchange) apply(ctx context.Context, record Record, report Report) error {
	clean := report.Verdict.Status == NoThreatsFound
	switch {
	case clean && report.ETag == "":
		return &voidError{"it has no eTag, so it might be about other bytes"}
	case record.Message == nil && record.Claim == nil && x.LegacyTags:
		return x.backfill(ctx, report)
	case record.Message == nil, record.unfinished():
		return ErrReportEarly
	}
	record, err := x.adopt(ctx, record)
	if err == nil {
		err = x.checkScanned(ctx, record, report)
	} else if errors.Is(err, blob.ErrDenied) && !clean {
		// MES's row names no bytes, and they cannot be read. Holding it back is safe.
		err = nil
	}
	if err != nil {
		return err
	}
	_, err = x.judge(ctx, record, report.Verdict, nil)
	return err
}

// checkScanned makes sure that a report is about the bytes of the record's claim.
func (x *Exchange) checkScanned(ctx context.Context, record Record, report Report) error {
	// A verdict that holds the message back needs no read of the object, which may
	// have gone since, or which the bucket's policy may deny because of this verdict.
	if report.Verdict.Status != NoThreatsFound && report.covers(record.Claim.ETag) {
		return nil
	}
	info, err := x.intact(ctx, record)
	switch {
	case errors.Is(err, blob.ErrDenied) && report.Verdict.Status == ScanFailed:
		return otherVersion(report.ETag, record.Claim.ETag)
	case err != nil:
		return err
	case !report.covers(info.ETag) && !report.covers(record.Claim.ETag):
		return otherVersion(report.ETag, info.ETag)
	}
	return nil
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
		return otherVersion(report.ETag, tagged.ETag)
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
		return &voidError{"the object's scanStatus tag is unknown"}
	}
	// The claim's version is zero, so the write expects that there is none.
	if err := x.setStatus(ctx, Record{Claim: adopted(m.Partner, digest, hashed)}, &m, StepVerdict, true, nil); err != nil || m.Status != NotScanned {
		return err
	}
	return ErrStale // the verdict is still to be applied
}
