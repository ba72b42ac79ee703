package relay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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

// attempt is a claim whose commit was acknowledged: the right to send once.
type attempt struct {
	slot  *slot
	entry Entry
	// began is from before the claim was submitted, so the local deadlines are
	// never later than the stored ones.
	began time.Time
	// stream, if set, is the body. The attempt closes it.
	stream     io.ReadCloser
	streamSize int64
}

func (a *attempt) overdue() string {
	return fmt.Sprintf("no answer within %s", a.slot.target.Window.Timeout)
}

func unknownStanding(reason string) Standing {
	return Standing{State: Unknown, Code: CodeUnknown, Reason: reason}
}

// await starts the attempt, and waits for it until the target's timeout.
func (l *Ledger) await(a *attempt) Standing {
	timeout := a.slot.target.Window.Timeout
	result := l.start(a)
	patience := time.NewTimer(max(timeout-time.Since(a.began), 0) + recordGrace)
	defer patience.Stop()
	select {
	case standing := <-result:
		return standing
	case <-patience.C:
	}
	move := a.entry.guard(Sent)
	move.To, move.Code, move.Reason = Unknown, CodeUnknown, a.overdue()
	if err := l.move(&a.entry, move); errors.Is(err, ErrStale) {
		return l.reread(a)
	}
	return move.standing()
}

// start makes the call in a goroutine that the ledger owns. The channel yields
// once, when the outcome is committed or the first try at that has failed.
func (l *Ledger) start(a *attempt) <-chan Standing {
	result := make(chan Standing, 1)
	l.closing.RLock()
	defer l.closing.RUnlock()
	if l.closed {
		a.release()
		result <- unknownStanding("the hub is shutting down")
		return result
	}
	l.calls.Go(func() { l.record(a, l.send(a), result) })
	return result
}

func (a *attempt) release() {
	if a.stream != nil {
		_ = a.stream.Close() // it was only read
	}
	a.slot.release()
}

func (l *Ledger) send(a *attempt) Outcome {
	defer a.release()
	t := a.slot.target
	call := Call{GUID: a.entry.GUID, Caller: a.entry.Caller, Request: a.entry.Request, WriteBy: a.began.Add(t.Window.Timeout)}
	call.AnswerBy = call.WriteBy.Add(t.Window.Processing)
	if a.stream != nil {
		call.Stream, call.StreamSize = a.stream, a.streamSize
	}
	if !time.Now().Before(call.WriteBy) {
		return Outcome{Result: NotExecuted, Blame: BlameHub, Reason: "nothing was sent: the ledger took longer than the timeout"}
	}
	a.slot.call()
	// A backend that hangs has failed at the timeout, though its answer is still awaited.
	overdue := time.AfterFunc(time.Until(call.WriteBy), func() { l.judge(a, Outcome{Reason: a.overdue()}) })
	outcome := t.Backend.Send(l.life, call)
	if overdue.Stop() || outcome.Result == Executed {
		l.judge(a, outcome)
	}
	return outcome
}

// record commits an outcome, and keeps trying while the ledger is away.
func (l *Ledger) record(a *attempt, outcome Outcome, result chan<- Standing) {
	move := a.entry.guard(Sent, Unknown)
	move.Reason = outcome.Reason
	move = a.slot.target.conclude(&a.entry, move, outcome)
	commit := func() error { return l.move(&a.entry, move) }
	if outcome.Result == NotExecuted && outcome.Blame == BlameHub {
		move, commit = l.giveBack(a, outcome.Reason)
	}

	err := commit()
	switch {
	case err == nil:
		result <- move.standing()
		return
	case errors.Is(err, ErrStale):
		result <- l.reread(a)
	default:
		result <- unknownStanding("the outcome could not be committed yet")
		l.Log.Warn("an outcome could not be committed and will be tried again", "guid", a.entry.GUID, "error", err)
	}
	giveUpAt := time.Now().Add(recordFor)
	for failures := 1; unlessStale(err) != nil; failures++ {
		if time.Now().After(giveUpAt) || !backoff.Sleep(l.life, backoff.Delay(failures, time.Second/4, 2*time.Second)) {
			l.Log.Error("an outcome was never committed; the entry will be UNKNOWN", "guid", a.entry.GUID, "code", move.Code, "error", err)
			return
		}
		err = commit()
	}
	if err != nil && outcome.Result == Executed {
		l.checkOverruled(a)
	}
}

// conclude completes a move with what an outcome means for the entry.
func (p *Policy) conclude(entry *Entry, move Move, outcome Outcome) Move {
	switch outcome.Result {
	case Executed:
		return p.finished(move, outcome.Code, cmp.Or(outcome.Class, ClassExecuted), outcome.Answer)
	case NotExecuted:
		return p.notExecuted(entry, move)
	default:
		move.To, move.Code = Unknown, CodeUnknown
		return move
	}
}

// reread answers for an attempt that someone else has concluded.
func (l *Ledger) reread(a *attempt) Standing {
	entry, err := l.get(a.entry.GUID)
	if err != nil || entry.Seq != a.entry.Seq {
		return unknownStanding("the outcome could not be read")
	}
	standing := entry.standing()
	standing.Replayed = standing.Replayed && (entry.SettledBy != "" || entry.Attempts != a.entry.Attempts)
	return standing
}

// checkOverruled raises the alarm if an attempt that the backend executed was
// declared not executed: an assumption behind at-most-once is then false.
func (l *Ledger) checkOverruled(a *attempt) {
	entry, err := l.get(a.entry.GUID)
	if err != nil || entry.Seq != a.entry.Seq || entry.Attempts == a.entry.Attempts && entry.Answer != nil {
		return
	}
	l.Log.Error("the backend executed an attempt that had been declared not executed: check max_processing, the lookup's rules and the backend's book",
		"guid", entry.GUID, "target", entry.Target, "attempt", a.entry.Attempts)
}
