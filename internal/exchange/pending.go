package exchange

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	// scanWorkers stays below clamd's default of ten threads.
	scanWorkers = 6
	// pauseAfterFault keeps a worker from racing through messages whose scans all fail
	// while the probe finds nothing wrong.
	pauseAfterFault = 250 * time.Millisecond
	// legacyBatch is how many pending rows a second are checked for a verdict of MES.
	legacyBatch = 100

	overdueBatch = 250
	// overdueWidth lets the writes of a batch share commits.
	overdueWidth = 16
)

// scanChores runs whether or not scanning is on, since messages may be pending
// from a time when it was.
func (x *Exchange) scanChores() []chore.Chore {
	if x.Scanner == nil {
		chores := []chore.Chore{{Name: "end overdue scans", Every: time.Second, Do: func(ctx context.Context) error {
			return x.failOverdue(ctx, nil, time.Time{})
		}}}
		if x.Legacy.HasVerdicts() {
			chores = append(chores, chore.Chore{Name: "read verdict tags", Every: time.Second, Do: x.takeLegacyVerdicts})
		}
		return chores
	}
	worker := chore.Chore{Name: "scan", Every: time.Second, Trigger: x.scans, Do: x.scanPending}
	return append(slices.Repeat([]chore.Chore{worker}, scanWorkers), x.scannerChores()...)
}

// scanPending scans the rows that are due, unless the workers are paused. One
// row's fault does not hold up the others: its lease brings it back.
func (x *Exchange) scanPending(ctx context.Context) error {
	for !x.health.paused.Load() {
		leased, err := x.leaseInTurn(ctx, 1)
		if err != nil || len(leased) == 0 {
			return err
		}
		x.scans.Fire() // there may be more for another worker
		id := leased[0].ID
		if _, busy := x.scanning.LoadOrStore(id, true); busy {
			continue
		}
		err = x.scanOrFail(ctx, id)
		x.scanning.Delete(id)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		x.noteScan(id, err)
		if err != nil {
			backoff.Sleep(ctx, pauseAfterFault)
		}
	}
	return nil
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

// readPending returns a message's record, and whether it still waits for its verdict.
func (x *Exchange) readPending(ctx context.Context, id MessageID) (record Record, waits bool, err error) {
	record, err = x.readInbound(ctx, id)
	// After a lost race someone else has dealt with the row, or its lease brings it back.
	return record, err == nil && record.Message != nil && record.Message.Status == ScanPending, unlessStale(err)
}

// unfinished reports whether an upload has claimed the key, but not stored its bytes.
func (r Record) unfinished() bool { return r.Claim != nil && !r.Claim.Stored }

// scanOrFail gets a pending row its verdict. If there is none to be had, it fails
// the row once that has waited too long, and returns the fault either way.
func (x *Exchange) scanOrFail(ctx context.Context, id MessageID) error {
	record, waits, err := x.readPending(ctx, id)
	if !waits {
		return err
	}
	var fault error
	if !record.unfinished() {
		if _, _, fault = x.scan(ctx, id, nil); fault == nil || ctx.Err() != nil {
			return fault
		}
	}
	return errors.Join(fault, x.failIfOverdue(ctx, record, fault))
}

// failIfOverdue ends the wait for a verdict after MaxWait. fault, if set, is why none has come.
func (x *Exchange) failIfOverdue(ctx context.Context, record Record, fault error) error {
	if record.Now.Sub(record.Message.StoredAt) < x.MaxWait {
		return nil
	}
	if came, err := x.cameToGate(ctx, record.Message); err != nil || record.Now.Sub(came) < x.MaxWait {
		return err
	}
	cause, err := x.whyNoVerdict(ctx, record, fault)
	if err == nil {
		_, err = x.applyVerdict(ctx, record, Verdict{ScanFailed, fmt.Sprintf("no verdict within %s: %s", x.MaxWait, cause)}, nil)
	}
	return unlessStale(err)
}

func (x *Exchange) whyNoVerdict(ctx context.Context, record Record, fault error) (string, error) {
	if noVerdict, ok := errors.AsType[*NoVerdictError](fault); ok {
		fault = noVerdict.Cause
	}
	switch {
	case record.unfinished():
		return "its upload was not finished; the partner can upload it again", nil
	case fault != nil:
		return fault.Error(), nil //nolint:nilerr // the fault is the answer
	}
	steps, err := x.Store.ScanSteps(ctx, record.Message.Seq)
	switch last := len(steps) - 1; {
	case last >= 0 && steps[last].Kind == StepVoid:
		return fmt.Sprintf("a verdict of %s was void: %s", steps[last].Status, steps[last].Reason), err
	case x.Scanning:
		return "none came from the scanner", err
	}
	return "scanning is off", err
}

// failOverdue fails the rows that have waited too long, without leasing or
// reading the others. If until is set, it starts no further batch after that.
func (x *Exchange) failOverdue(ctx context.Context, fault error, until time.Time) error {
	var after OverdueScan
	_, err := chore.InBatches(ctx, overdueBatch, func() (int, error) {
		if after.Seq != 0 && !until.IsZero() && time.Now().After(until) {
			return 0, nil
		}
		overdue, err := x.Store.ScansOverdue(ctx, x.MaxWait, after, overdueBatch)
		if err != nil || len(overdue) == 0 {
			return 0, err
		}
		after = overdue[len(overdue)-1]
		var failures atomic.Int64
		err = chore.Each(overdue, overdueWidth, func(_ int, row OverdueScan) error {
			record, waits, err := x.readPending(ctx, row.ID)
			if waits {
				err = x.failIfOverdue(ctx, record, fault)
			}
			if err != nil && ctx.Err() == nil {
				failures.Add(1)
				x.Log.Warn("an overdue scan could not be ended", "messageId", row.ID, "error", err)
			}
			return err
		})
		// A few rows must not hold up the rest. If all fail, a store does.
		if failures.Load() < int64(len(overdue)) {
			err = nil
		}
		return len(overdue), err
	})
	return err
}

// takeLegacyVerdicts applies what MES has noted for one batch of pending rows.
func (x *Exchange) takeLegacyVerdicts(ctx context.Context) error {
	leased, err := x.leaseInTurn(ctx, legacyBatch)
	for _, due := range leased {
		_, _, fault := x.readPending(ctx, due.ID)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		x.noteScan(due.ID, fault)
	}
	return err
}

func unlessStale(err error) error {
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}
