package relay

import "log/slog"

// logOf names a transaction in the log. It is for trouble only, as it allocates.
func (l *Ledger) logOf(entry *Entry) *slog.Logger {
	return l.Log.With("guid", entry.GUID, "target", entry.Target, "caller", entry.Caller)
}

// logState leaves a trace of a committed state, unless all went well.
func (l *Ledger) logState(entry *Entry, now Summary) {
	switch {
	case now.Class == ClassReversed:
		l.logOf(entry).Info("a transaction is reversed", "settledBy", now.SettledBy)
	case now.Reversing:
		l.logOf(entry).Warn("a reversal has begun", "attempt", entry.Attempts)
	case now.SettledBy == ByExpiry:
		l.logOf(entry).Info("a FAILED transaction expired, and is cancelled")
	case now.State == Unknown:
		l.logOf(entry).Warn("a transaction is UNKNOWN", "attempt", entry.Attempts, "reason", now.Reason)
	case now.State == Failed:
		l.logOf(entry).Warn("a transaction is FAILED", "attempt", entry.Attempts, "reason", now.Reason)
	case now.State == Received && entry.State != Failed:
		l.logOf(entry).Info("a transaction was not executed and will be sent again", "attempt", entry.Attempts, "reason", now.Reason)
	case now.State == Done && now.SettledBy == ByLookup:
		l.logOf(entry).Info("a lookup found a transaction executed", "code", now.Code, "outcome", now.Class)
	case now.State == Done && (now.SettledBy == ByGate || now.SettledBy == ByCheck):
		l.logOf(entry).Warn("a routed message was cancelled", "reason", now.Reason)
	}
}

// tellBreaker tells the breaker how an attempt went, and logs it if that opens or closes.
func (l *Ledger) tellBreaker(a *attempt, outcome Outcome) {
	switch wasOpen, isOpen := a.slot.report(outcome); {
	case isOpen && !wasOpen:
		l.logOf(&a.entry).Warn("a target's breaker opened", "failures", breakerFailures, "reason", outcome.Reason)
	case wasOpen && !isOpen:
		l.logOf(&a.entry).Info("a target's breaker closed", "reason", "the backend gave a final answer")
	}
}
