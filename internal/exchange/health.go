package exchange

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	probeText = "Waybill sends this text to see whether the scanner answers.\n"
	// maxProbeDelay is the longest that messages wait once the scanner is back.
	maxProbeDelay = 10 * time.Second
	inspectEvery  = time.Hour
)

// scannerHealth is what this node knows of its scanner.
//
// A scan that gives no verdict pauses the workers, and one probe decides whether
// that was the message's fault or the scanner's. So an outage costs one probe at a
// time, however many messages wait, and no lease or write for any that is not overdue.
type scannerHealth struct {
	paused atomic.Bool
	// probeNow fires when the workers have paused.
	probeNow chore.Trigger
	fault    atomic.Pointer[string]
}

// ScanFault returns why this node's latest scan or probe gave no verdict, or "".
func (x *Exchange) ScanFault() string {
	if fault := x.health.fault.Load(); fault != nil {
		return *fault
	}
	return ""
}

// noteScan records how the work on a pending row has ended.
func (x *Exchange) noteScan(id MessageID, err error) {
	if err == nil {
		if !x.health.paused.Load() {
			x.health.fault.Store(nil)
		}
		return
	}
	noVerdict, scannerSuspect := errors.AsType[*NoVerdictError](err)
	if scannerSuspect {
		err = noVerdict.Cause
	}
	x.health.fault.Store(new(err.Error()))
	x.Log.Warn("a scan gave no verdict", "messageId", id, "error", err)
	if scannerSuspect {
		x.health.paused.Store(true)
		x.health.probeNow.Fire()
	}
}

func (x *Exchange) scannerChores() []chore.Chore {
	chores := []chore.Chore{{Name: "probe the scanner", Every: time.Minute, Trigger: x.health.probeNow, Do: x.awaitScanner}}
	if inspector, ok := x.Scanner.(Inspector); ok {
		chores = append(chores, x.inspectionChore(inspector))
	}
	return chores
}

// awaitScanner probes, backing off, until the paused workers can go on. Rows are
// failed only right after a probe has, so none fails for an outage that is over.
func (x *Exchange) awaitScanner(ctx context.Context) error {
	for failures := 0; x.health.paused.Load(); failures++ {
		fault := x.probe(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if fault == nil {
			if failures > 0 {
				x.health.fault.Store(nil)
				x.Log.Info("scans succeed again", "failedProbes", failures)
			}
			x.health.paused.Store(false)
			x.scans.Fire()
			return nil
		}
		x.health.fault.Store(new(fault.Error()))
		if failures == 0 {
			x.Log.Warn("no message can be scanned, so all wait", "error", fault)
		}
		next := time.Now().Add(backoff.Delay(failures+1, time.Second, maxProbeDelay))
		if err := x.failOverdue(ctx, fault, next); err != nil && ctx.Err() == nil {
			x.Log.Warn("overdue scans could not be ended", "error", err)
		}
		if !backoff.Sleep(ctx, time.Until(next)) {
			return ctx.Err()
		}
	}
	return nil
}

// probe tries the two parts that every scan needs.
func (x *Exchange) probe(ctx context.Context) error {
	if err := x.Blobs.Check(ctx); err != nil {
		return err
	}
	_, err := x.Scanner.Scan(ctx, strings.NewReader(probeText))
	return err
}

// inspectionChore warns of a flawed scanner at the start, or as soon as it answers,
// and then hourly. Its verdicts still count: a hub that stopped would scan nothing.
func (x *Exchange) inspectionChore(scanner Inspector) chore.Chore {
	var due time.Time
	return chore.Chore{Name: "inspect the scanner", Every: time.Minute, Do: func(ctx context.Context) error {
		if x.health.paused.Load() || time.Now().Before(due) {
			return nil
		}
		err := scanner.Inspect(ctx)
		flawed := errors.Is(err, ErrScannerFlawed)
		if flawed {
			x.Log.Warn("the scanner's settings are unsafe", "error", err)
		}
		if flawed || err == nil {
			due = time.Now().Add(inspectEvery)
		}
		return nil // a scanner that does not answer is reported by the scans
	}}
}
