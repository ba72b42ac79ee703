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
	record, err := retryRaces(ctx, func() (Record, error) { return x.apply(ctx, report) })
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

// apply returns the record that it has found, also with an error.
func (x *Exchange) apply(ctx context.Context, report Report) (Record, error) {
	key, clean := Key{Inbound, report.ID}, report.Verdict.Status == NoThreatsFound
	record, err := x.Store.MessageGet(ctx, key)
	switch {
	case err != nil:
		return record, err
	case clean && report.ETag == "":
		return record, &voidError{"it has no eTag, so it might be about other bytes"}
	case record.Message == nil && record.Claim == nil:
		if verdictLeft, err := x.adoptReported(ctx, report); err != nil || !verdictLeft {
			return record, err
		}
		if record, err = x.Store.MessageGet(ctx, key); err != nil {
			return record, err
		}
	}
	if record.Message == nil || record.unfinished() && !record.Message.IsErased() {
		return record, ErrReportEarly
	}
	if record, err = x.adopt(ctx, record); err == nil {
		err = x.checkScanned(ctx, record, report)
	} else if errors.Is(err, blob.ErrDenied) && !clean {
		// The row has no claim, and its bytes cannot be read. Holding it back is safe.
		err = nil
	}
	if err == nil {
		_, err = x.applyVerdict(ctx, record, report.Verdict, nil)
	}
	return record, err
}

// checkScanned makes sure that a report is about the bytes of the record's claim.
func (x *Exchange) checkScanned(ctx context.Context, record Record, report Report) error {
	// A verdict that holds the message back needs no read of the object, which may
	// have gone since, or which the bucket's policy may deny because of this verdict.
	if report.Verdict.Status != NoThreatsFound && report.covers(record.Claim.ETag) {
		return nil
	}
	info, err := x.Intact(ctx, record)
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
