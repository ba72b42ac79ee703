package check

import (
	"slices"
	"time"
)

// happened reports a time that is set, and before another.
func happened(at, by time.Time) bool { return !at.IsZero() && at.Before(by) }

func isTaken(op *Op) bool { return op.State == Taken }

func (j *judge) takenIsTrue(id string, g *guid) {
	first := earliest(g.told, isTaken)
	if first != nil && !slices.ContainsFunc(g.executed, func(a *Arrival) bool { return a.Deferred && a.ExecutedAt.Before(first.End) }) {
		j.report(FalseTaken, id, "%v", first)
	}
}

// neverReopens lets a transaction that was PENDING, or of which a reversal has left, go only to DONE.
func (j *judge) neverReopens(id string, g *guid) {
	taken := earliest(g.told, isTaken)
	for _, op := range g.told {
		switch {
		case op.State == "" || op.State == Done:
		case taken != nil && op.State != Taken && op.Start.After(taken.End):
			j.report(Reopened, id, "%v said %s after %v", op, op.State, taken)
		case op.State != Unknown && slices.ContainsFunc(g.reversals, func(r *Reversal) bool { return r.At.Before(op.Start) }):
			j.report(Reopened, id, "%v said %s after a reversal", op, op.State)
		}
	}
}

// answerStands allows no answer of the bank, at any time, for what a reversal has undone.
func (j *judge) answerStands(id string, g *guid) {
	if !slices.ContainsFunc(g.executed, func(a *Arrival) bool { return !a.UndoneAt.IsZero() }) {
		return
	}
	if told := earliest(g.told, func(op *Op) bool { return op.State == Taken || op.State == Done && fromBank(op.Code) }); told != nil {
		j.report(Undone, id, "the bank undid what %v told", told)
	}
	if g.final != nil && g.final.State == Done && fromBank(g.final.Code) {
		j.report(Undone, id, "it ends as DONE %s, and the bank undid it", g.final.Code)
	}
}

func (j *judge) reversedIsTrue(id string, g *guid) {
	by := time.Now()
	if first := earliest(g.told, func(op *Op) bool { return op.Code == CodeReversed }); first != nil {
		by = first.End
	} else if g.final == nil || g.final.Code != CodeReversed {
		return
	}
	switch {
	case !slices.ContainsFunc(g.reversals, func(r *Reversal) bool { return r.Confirmed && r.At.Before(by) }):
		j.report(FalseReversed, id, "the bank had confirmed no reversal")
	case slices.ContainsFunc(g.executed, func(a *Arrival) bool { return !happened(a.UndoneAt, by) }):
		j.report(FalseReversed, id, "an execution still had its effect")
	}
}

// mayReverse wants a reversal's beginning to last, which shows that it had committed,
// and to follow the resolve_after of every attempt.
func (j *judge) mayReverse(id string, g *guid) {
	if len(g.reversals) > 0 && (g.final == nil || g.final.State != Unknown && g.final.Code != CodeReversed) {
		j.report(StrayReversal, id, "the bank got one, and the ledger does not show it")
	}
	for _, reversal := range g.reversals {
		for _, arrival := range g.arrivals {
			if call := j.ops[arrival.Op]; call != nil && reversal.At.Before(call.Start.Add(j.ResolveWait)) {
				j.report(StrayReversal, id, "it came %s after %v began", reversal.At.Sub(call.Start), call)
			}
		}
	}
}
