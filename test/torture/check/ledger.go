package check

import "slices"

func (j *judge) ledger() {
	for id, g := range j.guids {
		if len(g.executed) > 1 {
			j.report(Twice, id, "the bank executed it %d times", len(g.executed))
		}
		j.recorded(id, g)
		j.oneRequest(id, g)
		j.notExecuted(id, g)
		j.doneIsTrue(id, g)
		j.doneStays(id, g)
		j.takenIsTrue(id, g)
		j.neverReopens(id, g)
		j.answerStands(id, g)
		j.reversedIsTrue(id, g)
		j.mayReverse(id, g)
	}
}

func isCall(op *Op) bool { return op.Kind == Relay || op.Kind == Async }

// fromBank reports the code of a DONE transaction that has the bank's answer.
func fromBank(code string) bool { return code != CodeCancelled && code != CodeReversed }

// earliest returns the matching answer that came first, or nil.
func earliest(ops []*Op, matches func(*Op) bool) (first *Op) {
	for _, op := range ops {
		if matches(op) && (first == nil || op.End.Before(first.End)) {
			first = op
		}
	}
	return first
}

func (j *judge) recorded(id string, g *guid) {
	first := earliest(g.told, func(op *Op) bool { return op.State != "" })
	if g.final == nil && (first != nil || len(g.arrivals) > 0) {
		j.report(LostEntry, id, "the ledger lacks it, though a caller or the bank heard of it")
	}
	for _, op := range g.told {
		if op.Status == 404 && first != nil && op.Start.After(first.End) {
			j.report(LostEntry, id, "%v came after %v", op, first)
		}
	}
}

func (j *judge) oneRequest(id string, g *guid) {
	first := earliest(g.told, func(op *Op) bool { return isCall(op) && op.State != "" })
	if first == nil {
		return
	}
	for _, op := range g.told {
		if isCall(op) && op.State != "" && !sameContent(op, first) {
			j.report(WrongRequest, id, "%v and %v differ", first, op)
		}
		if op.Code == CodeConflict && sameContent(op, first) {
			j.report(FalseConflict, id, "%v repeats %v", op, first)
		}
	}
	for _, arrival := range g.arrivals {
		if arrival.Request != "" && arrival.Request != first.Sent {
			j.report(WrongRequest, id, "the bank got other bytes than %v sent", first)
		}
	}
}

func (j *judge) notExecuted(id string, g *guid) {
	for _, execution := range g.executed {
		if g.final != nil && (g.final.State == Failed || g.final.Code == CodeCancelled) {
			j.report(FalseFailed, id, "it ends as %s %s", g.final.State, g.final.Code)
		}
		for _, op := range g.told {
			switch {
			case op.Code == CodeCancelled:
				j.report(FalseFailed, id, "%v", op)
			// What had arrived by then counts even if the bank executed it later.
			case op.Code == CodeNotExecuted && execution.At.Before(op.Start):
				j.report(FalseFailed, id, "%v began after the bank had it", op)
			// A worker or an operator may rightly send what a call left in the ledger.
			case execution.Op == op.Number && op.Kind == Relay && !g.reprocessed &&
				slices.Contains([]string{CodeNotExecuted, CodeNoLedger, CodeConflict}, op.Code):
				j.report(FalseFailed, id, "the bank executed %v itself", op)
			}
		}
	}
}

func (j *judge) doneIsTrue(id string, g *guid) {
	if g.final != nil && g.final.State == Done && fromBank(g.final.Code) && len(g.executed) == 0 {
		j.report(FalseDone, id, "it ends as DONE %s, and was never executed", g.final.Code)
	}
	for _, op := range g.told {
		answered := func(execution *Arrival) bool {
			decided := !execution.Deferred || happened(execution.DecidedAt, op.End)
			return decided && execution.ExecutedAt.Before(op.End) && (!isCall(op) || op.Got == "" || op.Got == execution.Answer)
		}
		if op.State == Done && fromBank(op.Code) && !slices.ContainsFunc(g.executed, answered) {
			j.report(FalseDone, id, "%v", op)
		}
	}
}

func (j *judge) doneStays(id string, g *guid) {
	first := earliest(g.told, func(op *Op) bool { return op.State == Done })
	if first == nil {
		return
	}
	if g.final != nil && (g.final.State != Done || g.final.Code != first.Code) {
		j.report(DoneChanged, id, "it ends as %s %s after %v", g.final.State, g.final.Code, first)
	}
	for _, op := range g.told {
		switch {
		case op.State == Done && op.Code != first.Code, op.State != Done && op.State != "" && op.Start.After(first.End):
			j.report(DoneChanged, id, "%v came after %v", op, first)
		case op.State == Done && isCall(op) && fromBank(op.Code) && g.final != nil && op.Status != g.final.Status:
			j.report(DoneChanged, id, "it ends with status %d after %v", g.final.Status, op)
		}
	}
}
