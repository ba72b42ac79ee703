package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/blob"
	"github.com/waybill/waybill/internal/chore"
)

const (
	// scanWorkers stays below clamd's default of ten threads.
	scanWorkers = 6
	watchBatch  = 100
)

func (x *Exchange) scanChores() []chore.Chore {
	if x.Scanner == nil {
		if !x.Scanning && !x.LegacyTags {
			return nil
		}
		return []chore.Chore{{Name: "watch pending scans", Every: time.Second, Do: func(ctx context.Context) error { return x.tendPending(ctx, watchBatch) }}}
	}
	chores := make([]chore.Chore, scanWorkers)
	for i := range chores {
		chores[i] = chore.Chore{Name: "scan", Every: time.Second, Bell: x.scans, Do: func(ctx context.Context) error { return x.tendPending(ctx, 1) }}
	}
	return chores
}

// tendPending works on the pending rows that are due. One row's fault does not
// hold up the others: its lease brings it back.
func (x *Exchange) tendPending(ctx context.Context, batch int) error {
	for {
		leased, err := x.leaseInTurn(ctx, batch)
		if err != nil || len(leased) == 0 {
			return err
		}
		x.scans.Ring() // there may be more for another worker
		for _, due := range leased {
			if _, busy := x.scanning.LoadOrStore(due.ID, true); busy {
				continue
			}
			err := x.tend(ctx, due.ID)
			x.scanning.Delete(due.ID)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			x.noteScanFault(due.ID, err)
		}
	}
}

// leaseInTurn goes round the partners, so that one's backlog does not hold up the
// others' verdicts. Workers that race here may repeat a turn, which does no harm.
func (x *Exchange) leaseInTurn(ctx context.Context, batch int) (leased []DueScan, err error) {
	if from := x.scanTurn.Load(); from != nil {
		if leased, err = x.Store.ScansLease(ctx, *from, batch); err != nil {
			return nil, err
		}
	}
	if len(leased) == 0 {
		if leased, err = x.Store.ScansLease(ctx, "", batch); err != nil {
			return nil, err
		}
	}
	if len(leased) == 0 {
		x.scanTurn.Store(nil)
	} else {
		x.scanTurn.Store(new(leased[len(leased)-1].Partner.Next()))
	}
	return leased, nil
}

func (x *Exchange) noteScanFault(id MessageID, err error) {
	if err == nil {
		x.scanFault.Store(nil)
	} else if x.scanFault.Swap(new(err.Error())) == nil {
		x.Log.Warn("a scan failed and will be tried again", "messageId", id, "error", err)
	}
}

// ScanFault returns why this node's latest scan gave no verdict, or "".
func (x *Exchange) ScanFault() string {
	if fault := x.scanFault.Load(); fault != nil {
		return *fault
	}
	return ""
}

// tend gets a pending row its verdict, or fails it once it has waited too long.
func (x *Exchange) tend(ctx context.Context, id MessageID) error {
	record, err := x.Store.MessageGet(ctx, Key{Inbound, id})
	if err != nil || record.Message == nil || record.Message.Status != ScanPending {
		return err
	}
	reason := fmt.Sprintf("no verdict within %s", x.MaxWait)
	if record.Claim != nil && !record.Claim.Stored {
		reason += ": its upload was not finished; the partner can upload it again"
	} else if err = x.heal(ctx, record); err != nil {
		return unlessStale(err)
	} else if x.Scanner != nil {
		if _, _, err = x.scan(ctx, id, nil); err == nil {
			return nil
		}
		reason += ": " + err.Error()
	}
	if !x.Scanning || ctx.Err() != nil || record.Now.Sub(record.Message.StoredAt) < x.MaxWait {
		return unlessStale(err)
	}
	_, err = x.judge(ctx, record, Verdict{ScanFailed, reason}, nil)
	return unlessStale(err)
}

func unlessStale(err error) error {
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}

// Rescan asks the scanner again. It returns the message as it then is, and the
// verdict, which may have changed nothing.
func (x *Exchange) Rescan(ctx context.Context, id MessageID, intent audit.Intent) (Message, Verdict, error) {
	if x.Scanner == nil {
		return Message{}, Verdict{}, &RefusedError{"no scanner can be asked: a rescan needs scan.clamd"}
	}
	return x.scan(ctx, id, &intent)
}

func (x *Exchange) scan(ctx context.Context, id MessageID, intent *audit.Intent) (Message, Verdict, error) {
	scanned, err := untilSettled(ctx, func() (Record, error) { return x.stored(ctx, id) })
	if err != nil {
		return Message{}, Verdict{}, err
	}
	verdict, err := x.ask(ctx, scanned)
	if err != nil {
		return Message{}, Verdict{}, err
	}
	var entry *audit.Entry
	if intent != nil {
		entry = intent.Entry(audit.MessageRescan, string(id), string(verdict.Status))
	}
	// A verdict outlives a race for as long as the claim stands for the same
	// bytes, so that a threat is not lost to a clean verdict that came first.
	m, err := untilSettled(ctx, func() (Message, error) {
		record, err := x.stored(ctx, id)
		if err != nil {
			return Message{}, err
		}
		if record.Claim.Digest != scanned.Claim.Digest {
			return Message{}, errNoPayload
		}
		return x.judge(ctx, record, verdict, entry)
	})
	if err == nil {
		x.Observer.Judged(verdict.result(), scanned.Now.Sub(scanned.Message.StoredAt))
	}
	return m, verdict, err
}

// result words a verdict as GuardDuty would.
func (v Verdict) result() string {
	if v.Status == ScanFailed {
		return "FAILED"
	}
	return string(v.Status)
}

// ask returns the scanner's verdict on the bytes that the record's claim names.
func (x *Exchange) ask(ctx context.Context, record Record) (Verdict, error) {
	body, info, err := x.Blobs.Open(ctx, record.Message.object())
	if errors.Is(err, blob.ErrNotFound) {
		return Verdict{}, errNoPayload
	} else if err != nil {
		return Verdict{}, err
	}
	defer body.Close()
	altered := Verdict{ScanFailed, ErrAltered.Error()}
	if info.Size != record.Claim.Size {
		return altered, nil
	}
	payload := verify(body, record.Claim)
	verdict, err := x.Scanner.Scan(ctx, payload)
	switch {
	case errors.Is(payload.err, ErrAltered):
		return altered, nil
	case err != nil:
		return Verdict{}, err
	case verdict.Status == NoThreatsFound && !payload.verified:
		return Verdict{ScanFailed, "the scanner did not read all of the payload"}, nil
	}
	return verdict, nil
}

// NoVerdictError reports a scan that gave no verdict, and so changed nothing.
type NoVerdictError struct{ Cause error }

func (e *NoVerdictError) Error() string {
	return "the scan gave no verdict, and the message is unchanged: " + e.Cause.Error()
}

func (e *NoVerdictError) Unwrap() error { return e.Cause }
