package relay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/quota"
)

// This file takes an admitted request to the ledger.

// Submit finds the request's GUID, and does what Ledger.Submit does. Async and flaw
// are as in a Submission. The GUID is also returned with an error, once it is known.
// Further errors are an *InvalidError and ErrAnswerBusy.
func (a *Admission) Submit(ctx context.Context, key Key, async bool, flaw error) (GUID, Summary, error) {
	guid, err := a.guid(key)
	switch {
	case err != nil && a.barred:
		return "", Summary{}, errBarred
	case err != nil:
		return "", Summary{}, cmp.Or(flaw, err)
	case flaw == nil:
		flaw = a.target.checkValues(Subject{GUID: guid, Caller: a.caller, Request: a.request})
	}
	a.submission = Submission{GUID: guid, Caller: a.caller, Target: a.target.Name, Request: a.request, Async: async, Flaw: flaw}
	summary, err := a.submit(ctx)
	return guid, summary, err
}

func (a *Admission) submit(ctx context.Context) (Summary, error) {
	// This is read before the ledger, which a request has reached by the time it ends.
	othersInProgress := a.barred && a.ledger.memory.UsedBy(a.user(false)) > 0
	if a.barred {
		a.submission.Flaw = errBarred
	}
	summary, err := a.ledger.submit(ctx, a.target, a.submission)
	if errors.Is(err, errBarred) {
		summary, err = a.refuseBarred(a.submission.GUID, othersInProgress)
	}
	return summary, cmp.Or(err, a.hold(summary.Answer, summary.Replayed))
}

// WaitAfter returns how long a request that Submit has told this should Await the
// attempt under way, or zero. One that asks to be sent later never waits.
func (a *Admission) WaitAfter(summary Summary) time.Duration {
	if !a.target.WaitInProgress || a.submission.Async || !summary.inProgress() {
		return 0
	}
	// The attempt began before this request came, so by then it has ended or is Unknown.
	return a.target.Window.Timeout + recordGrace
}

// Await submits the request again whenever its entry has moved, until that is no longer
// in progress or the wait is over. So if the attempt under way fails, this request makes
// the next. Where there is no room to wait, it returns the summary that Submit gave.
func (a *Admission) Await(ctx context.Context, summary Summary, wait Wait) (Summary, error) {
	weight := (a.memory.Held() + minWeight - 1) / minWeight
	err := a.ledger.waitFor(ctx, a.submission.GUID, a.caller, weight, wait, func(principal *auth.Principal) (_ State, over bool, err error) {
		a.Narrow(principal)
		summary, err = a.submit(ctx)
		return summary.State, !summary.inProgress(), err
	})
	if _, full := errors.AsType[*quota.ExceededError](err); full {
		return summary, nil
	}
	return summary, err
}

// refuseBarred answers a barred caller's request that has no answer to replay. A plain
// refusal would say that nothing is stored under its GUID, and never will be.
func (a *Admission) refuseBarred(guid GUID, othersInProgress bool) (Summary, error) {
	switch stored, err := a.ledger.get(guid); {
	case err != nil && !errors.Is(err, ErrNotFound):
		return Summary{}, noLedger(err)
	case err != nil && othersInProgress:
		return Summary{}, ErrBusy // its first try may be one of them
	case err == nil && stored.Caller == a.caller && stored.State == Failed:
		stored.Reason = "held back: " + errBarred.Reason
		return stored.summary(), nil
	}
	return Summary{}, errBarred
}

func (a *Admission) asSent() Request {
	request := a.request
	request.Header = a.sent
	return request
}

// guid passes over the key where the GUID is built: a client may send one of its own accord.
func (a *Admission) guid(key Key) (GUID, error) {
	if a.target.GUIDFrom != nil {
		return a.target.buildGUID(a.caller, a.asSent())
	}
	return a.target.GUIDIn(key, &a.request)
}
