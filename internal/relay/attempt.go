package relay

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
)

const (
	// recordGrace lets an outcome that came just in time be committed before
	// the caller is told that it is unknown.
	recordGrace = 100 * time.Millisecond
	// recordFor is how long an outcome waits in memory for the ledger to return.
	recordFor = time.Hour
)

// claim is an entry that this node is writing, or has written, for a request.
type claim struct {
	entry Entry
	// began is from before the write was submitted, so the local deadlines are
	// never later than the stored ones.
	began time.Time
}

// attempt is one try at sending an entry. It starts only when the commit of its
// claim has been acknowledged, which is the right to send once.
type attempt struct {
	claim
	slot *slot
	// stream, if set, is the body. The attempt closes it.
	stream     io.ReadCloser
	streamSize int64
	// toldUnknown is set once a caller may have been told so, whatever the ledger has.
	toldUnknown atomic.Bool
}

func (a *attempt) overdueReason() string {
	return fmt.Sprintf("no answer within %s", a.slot.target.Window.Timeout)
}

func (a *attempt) release() {
	if a.stream != nil {
		_ = a.stream.Close() // it was only read
	}
	a.slot.release()
}

func unknown(reason string) Summary {
	return Summary{State: Unknown, Code: CodeUnknown, Reason: reason}
}

// await starts the attempt, and waits for it until the target's timeout. The call
// goes on after that, and a late answer still makes the entry Done.
func (l *Ledger) await(a *attempt) Summary {
	result := l.start(a)
	timeout := time.NewTimer(max(a.slot.target.Window.Timeout-time.Since(a.began), 0) + recordGrace)
	defer timeout.Stop()
	select {
	case summary := <-result:
		return summary
	case <-timeout.C:
	}
	a.toldUnknown.Store(true)
	summary, err := l.move(timeOut, &a.entry, details{reason: a.overdueReason()})
	if errors.Is(err, ErrStale) {
		return l.reread(a)
	}
	return summary // Unknown is true even if it could not be committed
}

// start makes the call in a goroutine that the ledger owns. The channel yields
// once, when the outcome is committed or the first try at that has failed.
func (l *Ledger) start(a *attempt) <-chan Summary {
	result := make(chan Summary, 1)
	l.closing.RLock()
	defer l.closing.RUnlock()
	if l.closed {
		a.release()
		result <- unknown("the hub is shutting down")
		return result
	}
	l.calls.Go(func() { l.record(a, l.send(a), result) })
	return result
}

// send makes the call. No byte leaves after the timeout, however long the claim
// took: the stored ResolveAfter counts on that.
func (l *Ledger) send(a *attempt) Outcome {
	defer a.release()
	t := a.slot.target
	writeBy := a.began.Add(t.Window.Timeout)
	if !time.Now().Before(writeBy) {
		return Outcome{Result: NotExecuted, Blame: BlameHub, Reason: "nothing was sent: the ledger took longer than the timeout"}
	}
	a.slot.beginCall()
	// A backend that hangs has failed at the timeout, though its answer is still awaited.
	overdue := time.AfterFunc(time.Until(writeBy), func() { l.tellBreaker(a, Outcome{Reason: a.overdueReason()}) })
	outcome := t.Backend.Send(l.life, Call{
		GUID: a.entry.GUID, Caller: a.entry.Caller, Partner: a.entry.partner(), Request: a.entry.Request, Stream: a.stream, StreamSize: a.streamSize,
		WriteBy: writeBy, AnswerBy: writeBy.Add(t.Window.Processing),
	})
	if overdue.Stop() || outcome.answered() {
		l.tellBreaker(a, outcome)
	}
	outcome.Answer = t.withoutEcho(outcome.Answer, &a.entry.Request)
	return outcome
}

// ending returns the transition that an attempt's outcome calls for.
func ending(outcome Outcome) *transition {
	switch {
	case outcome.Result == Executed:
		return endExecuted
	case outcome.Result == Taken:
		return endTaken
	case outcome.Result == NotExecuted && outcome.Blame == BlameHub:
		return giveBack
	case outcome.Result == NotExecuted:
		return endNotExecuted
	default:
		return endUndecided
	}
}

// reasonOf is empty for a final answer, which needs no step in the history.
func reasonOf(outcome Outcome) string {
	if outcome.Result == Taken {
		return "the backend has taken it, and will decide later"
	}
	return outcome.Reason
}

// record commits an outcome. It keeps trying while the ledger is away, since this
// goroutine may hold the only copy of the backend's answer. The guard of the move
// makes a repeat harmless.
func (l *Ledger) record(a *attempt, outcome Outcome, result chan<- Summary) {
	t, d := ending(outcome), details{reason: reasonOf(outcome), outcome: outcome, policy: &a.slot.target.Policy}
	commit := func() (_ Summary, err error) {
		if t.guard == sameSentAt && d.sentAt.IsZero() {
			if d.sentAt, err = l.sentAt(a); err != nil {
				return Summary{}, err
			}
		}
		d.announce = a.toldUnknown.Load()
		summary, err := l.move(t, &a.entry, d)
		if t == endExecuted && errors.Is(err, ErrStale) { // a row of its own, since only this one is always announced
			return l.move(endLate, &a.entry, d)
		}
		return summary, err
	}

	summary, err := commit()
	switch {
	case err == nil:
		result <- summary
		return
	case errors.Is(err, ErrStale):
		result <- l.reread(a)
	default:
		a.toldUnknown.Store(true)
		result <- unknown("the outcome could not be committed yet")
		l.Log.Warn("an outcome could not be committed and will be tried again", "guid", a.entry.GUID, "error", err)
	}
	giveUpAt := time.Now().Add(recordFor)
	for failures := 1; unlessStale(err) != nil; failures++ {
		if time.Now().After(giveUpAt) || !backoff.Sleep(l.life, backoff.Delay(failures, time.Second/4, 2*time.Second)) {
			l.Log.Error("an outcome was never committed; the entry will be UNKNOWN", "guid", a.entry.GUID, "code", l.preview(t, &a.entry, d).Code, "error", err)
			return
		}
		_, err = commit()
	}
	if err != nil && outcome.answered() {
		l.checkOverruled(a)
	}
}

// sentAt reads when an attempt that is to be given back began, by the database's clock.
//
// The next attempt gets the same number, so the number cannot guard a repeat of
// that commit: if the first try had committed after all, the repeat would call
// the next attempt unsent. So the time is read once, before the first try, while
// the number still means this attempt.
func (l *Ledger) sentAt(a *attempt) (time.Time, error) {
	entry, err := l.get(a.entry.GUID)
	if err != nil {
		return time.Time{}, err
	}
	if entry.Seq != a.entry.Seq || entry.Attempts != a.entry.Attempts {
		return time.Time{}, ErrStale
	}
	return entry.SentAt, nil
}

// reread answers for an attempt that someone else has concluded.
func (l *Ledger) reread(a *attempt) Summary {
	entry, err := l.get(a.entry.GUID)
	if err != nil || entry.Seq != a.entry.Seq {
		return unknown("the outcome could not be read")
	}
	summary := entry.summary()
	// The answer to this very attempt is no replay, though it was read from the store.
	summary.Replayed = summary.Replayed && (entry.SettledBy != "" || entry.Attempts != a.entry.Attempts)
	return summary
}

// checkOverruled raises the alarm if an attempt that the backend executed was
// declared not executed: an assumption behind at-most-once is then false.
func (l *Ledger) checkOverruled(a *attempt) {
	entry, err := l.get(a.entry.GUID)
	if err != nil || entry.Seq != a.entry.Seq || entry.Attempts == a.entry.Attempts && (entry.Answer != nil || entry.State == Pending) {
		return
	}
	if entry.Attempts == a.entry.Attempts && (entry.Reversal == ReversalBegun || entry.Class == ClassReversed) {
		l.logOf(&entry).Info("an answer came after the reversal had begun, and was not kept")
		return
	}
	l.Log.Error("the backend executed an attempt that had been declared not executed: check max_processing, the lookup's rules and the backend's book",
		"guid", entry.GUID, "target", entry.Target, "attempt", a.entry.Attempts)
}
