package exchange

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// Rescan asks the scanner again. It returns the message as it then is, and the
// verdict, which may have changed nothing. Its errors include *NoVerdictError.
func (x *Exchange) Rescan(ctx context.Context, id MessageID, intent audit.Intent) (Message, Verdict, error) {
	if x.Scanner == nil {
		return Message{}, Verdict{}, &RefusedError{"no scanner can be asked: a rescan needs scan.clamd; have GuardDuty scan the object again with its SendObjectMalwareScan"}
	}
	return x.scan(ctx, id, &intent)
}

func (x *Exchange) scan(ctx context.Context, id MessageID, intent *audit.Intent) (Message, Verdict, error) {
	scanned, err := retryRaces(ctx, func() (Record, error) { return x.readStored(ctx, id) })
	if err != nil {
		return Message{}, Verdict{}, err
	}
	if scanned.Message.Status == Waiting {
		return Message{}, Verdict{}, &RefusedError{"it is not known to be whole, and is scanned once it is, or has been released"}
	}
	verdict, err := x.askScanner(ctx, scanned)
	if errors.Is(err, errNoPayload) {
		return Message{}, Verdict{}, err
	} else if err != nil {
		if intent != nil {
			x.noteFailedRescan(ctx, scanned.Message, err)
		}
		return Message{}, Verdict{}, &NoVerdictError{err}
	}
	var entry *audit.Entry
	if intent != nil {
		entry = intent.Entry(audit.MessageRescan, string(id), string(verdict.Status))
	}
	// A verdict outlives a race for as long as the claim stands for the same
	// bytes, so that a threat is not lost to a clean verdict that came first.
	m, err := retryRaces(ctx, func() (Message, error) {
		record, err := x.readStored(ctx, id)
		if err != nil {
			return Message{}, err
		}
		if record.Claim.Digest != scanned.Claim.Digest {
			return Message{}, errNoPayload
		}
		return x.applyVerdict(ctx, record, verdict, entry)
	})
	if err == nil {
		x.Observer.Judged(verdict.result(), scanned.Now.Sub(scanned.Message.StoredAt))
	}
	return m, verdict, err
}

// noteFailedRescan only logs its own failure, since the operator must hear of the scan's.
func (x *Exchange) noteFailedRescan(ctx context.Context, m *Message, fault error) {
	unnoted := x.Store.ScanNote(ctx, m.Seq, ScanStep{Kind: StepRescan, Reason: fault.Error()})
	x.Log.Warn("a rescan gave no verdict", "messageId", m.ID, "error", errors.Join(fault, unnoted))
}

// result words a verdict as GuardDuty would.
func (v Verdict) result() string {
	if v.Status == ScanFailed {
		return "FAILED"
	}
	return string(v.Status)
}

// askScanner returns the scanner's verdict on the bytes that the record's claim names.
func (x *Exchange) askScanner(ctx context.Context, record Record) (Verdict, error) {
	verdict, err := x.scanWhole(ctx, record)
	if err == nil && verdict.Status == NoThreatsFound {
		verdict, err = x.scanParts(ctx, record)
	}
	if errors.Is(err, ErrAltered) {
		return Verdict{ScanFailed, ErrAltered.Error()}, nil
	}
	return verdict, err
}

func (x *Exchange) scanWhole(ctx context.Context, record Record) (Verdict, error) {
	payload, err := x.openForScan(ctx, record)
	if err != nil {
		return Verdict{}, err
	}
	defer payload.Close()
	verdict, err := x.Scanner.Scan(ctx, payload)
	switch {
	case errors.Is(payload.err, ErrAltered):
		return Verdict{}, payload.err
	case err != nil:
		return Verdict{}, err
	case verdict.Status == NoThreatsFound && !payload.verified:
		return Verdict{ScanFailed, "the scanner did not read all of the payload"}, nil
	}
	return verdict, nil
}

// openForScan opens the bytes that the record's claim names. Its errors include errNoPayload and ErrAltered.
func (x *Exchange) openForScan(ctx context.Context, record Record) (*verifier, error) {
	body, info, err := x.Blobs.Open(ctx, record.Message.Object())
	if errors.Is(err, blob.ErrNotFound) {
		return nil, errNoPayload
	} else if err != nil {
		return nil, err
	}
	payload, err := verify(body, info.Size, record.Claim)
	if err != nil {
		_ = body.Close() // it was not read
	}
	return payload, err
}

// NoVerdictError reports a scan that gave no verdict, and so changed nothing.
type NoVerdictError struct{ Cause error }

func (e *NoVerdictError) Error() string {
	return "the scan gave no verdict, and the message is unchanged: " + e.Cause.Error()
}

func (e *NoVerdictError) Unwrap() error { return e.Cause }
