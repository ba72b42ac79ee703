package relay

// These rows are all the ways in which an entry comes to be or changes its
// state. No row leaves Done, and a row from Unknown to a state that can be sent
// again needs proof that the backend has not executed the latest attempt. None
// leads from Pending or from a reversal to such a state.
// docs/relay.md draws them, and a test keeps the two alike.
var (
	// A new GUID. The claim commits before any byte leaves.
	claimNew    = row(transition{by: aCaller, to: Sent, code: CodeInProgress})
	queueNew    = row(transition{by: aCaller, to: Received, code: CodeInProgress})
	holdBackNew = row(transition{by: aCaller, to: Failed, code: CodeNotExecuted})
	handOver    = row(transition{by: aRoute, to: Received, code: CodeInProgress})

	// Another attempt, for an entry that was not executed.
	claimAgain  = row(transition{by: aCaller, from: states{Failed}, to: Sent, code: CodeInProgress})
	queueAgain  = row(transition{by: aCaller, from: states{Failed}, to: Received, code: CodeInProgress})
	claimQueued = row(transition{by: aWorker, from: states{Received}, to: Sent, code: CodeInProgress})
	claimFailed = row(transition{by: aWorker, from: states{Failed}, to: Sent, code: CodeInProgress})
	reprocess   = row(transition{by: anOperator, from: states{Failed}, to: Sent, code: CodeInProgress})

	// A stored request that lacks what only its caller has.
	leaveToCaller = row(transition{by: aWorker, from: states{Received}, to: Failed, code: CodeNotExecuted})

	// The end of an attempt. Its sender knows best what became of it, so its word
	// also counts when the timeout has made the entry Unknown.
	endExecuted    = row(transition{by: theSender, from: states{Sent}, to: Done})
	endLate        = row(transition{by: theSender, from: states{Unknown}, to: Done})
	endTaken       = row(transition{by: theSender, from: states{Sent, Unknown}, to: Pending, code: CodeInProgress})
	endNotExecuted = row(transition{by: theSender, from: states{Sent, Unknown}, to: Failed, code: CodeNotExecuted, requeues: true})
	endUndecided   = row(transition{by: theSender, from: states{Sent, Unknown}, to: Unknown, code: CodeUnknown})
	giveBack       = row(transition{by: theSender, from: states{Sent, Unknown}, to: Failed, code: CodeNotExecuted, requeues: true, guard: sameSentAt})
	timeOut        = row(transition{by: theSender, from: states{Sent}, to: Unknown, code: CodeUnknown})
	recoverOverdue = row(transition{by: aWorker, from: states{Sent}, to: Unknown, code: CodeUnknown})

	// What others find out about an Unknown entry.
	resolveFound      = row(transition{by: aLookup, from: states{Unknown}, to: Done, guard: afterResolve})
	resolveTaken      = row(transition{by: aLookup, from: states{Unknown}, to: Pending, code: CodeInProgress, guard: afterResolve})
	resolveAbsent     = row(transition{by: aLookup, from: states{Unknown}, to: Failed, code: CodeNotExecuted, requeues: true, guard: afterResolve})
	settleExecuted    = row(transition{by: anOperator, from: states{Unknown}, to: Done})
	settleNotExecuted = row(transition{by: anOperator, from: states{Unknown}, to: Failed, code: CodeNotExecuted, requeues: true, guard: afterResolve})

	// The backend's decision about a Pending entry.
	resolvePending = row(transition{by: aLookup, from: states{Pending}, to: Done})
	settlePending  = row(transition{by: anOperator, from: states{Pending}, to: Done})

	// A reversal. Its beginning commits before the first one is sent, and shuts out
	// every row from Unknown. Each one that is sent puts ResolveAfter off.
	reverseOnTime     = row(transition{by: aWorker, from: states{Unknown}, to: reversing, code: CodeUnknown, guard: afterResolve, automatic: true})
	reverseOnCommand  = row(transition{by: anOperator, from: states{Unknown}, to: reversing, code: CodeUnknown, guard: afterResolve})
	leaveToOperator   = row(transition{by: aWorker, from: states{Unknown}, to: Unknown, code: CodeUnknown, automatic: true})
	confirmReversal   = row(transition{by: aReversal, from: states{reversing}, to: Done, code: CodeReversed, class: ClassReversed})
	settleReversed    = row(transition{by: anOperator, from: states{reversing}, to: Done, code: CodeReversed, class: ClassReversed, guard: afterResolve})
	settleNotReversed = row(transition{by: anOperator, from: states{reversing}, to: Done, guard: afterResolve})

	// An entry that is never to be executed.
	cancelOnCommand = row(transition{by: anOperator, from: states{Failed, Received}, to: Done, code: CodeCancelled, class: ClassCancelled, guard: sameState})
	cancelOnExpiry  = row(transition{by: anExpiry, from: states{Failed}, to: Done, code: CodeCancelled, class: ClassCancelled})
	cancelAtGate    = row(transition{by: theGate, from: states{Received, Failed}, to: Done, code: CodeCancelled, class: ClassCancelled})
	cancelUnfit     = row(transition{by: theCheck, from: states{Received, Failed}, to: Done, code: CodeCancelled, class: ClassCancelled})

	// The hub went on after a backup was taken, so whatever the backup shows as
	// unfinished or not yet routed may have been executed since.
	restoreUnfinished = row(transition{by: aRestore, from: states{Received, Sent, Unknown, Failed}, to: Unknown, code: CodeUnknown, guard: sameState})
	restoreReversing  = row(transition{by: aRestore, from: states{reversing}, to: reversing, code: CodeUnknown})
	restoreUnrouted   = row(transition{by: aRestore, to: Unknown, code: CodeUnknown})
)

// reversing is the table's name for an Unknown entry whose reversal has begun. It is
// neither stored nor shown as a state. A row that starts from it has no other source.
const reversing State = "REVERSING"

// transition is one row of the table.
type transition struct {
	by cause
	// from is empty for the insert of a new entry.
	from states
	to   State
	// code and class are empty where the backend's answer gives them.
	code  Code
	class Class
	// requeues puts Received in place of Failed for as long as the hub will send
	// the entry again by itself.
	requeues bool
	// automatic also needs an entry that is marked ReversalAutomatic, and takes the mark off.
	automatic bool
	guard     guard
}

type states = []State

// guard is a condition that the store checks with a move. Every move also needs
// the entry to be in a state of from, and at the attempt at which it was read.
type guard int

const (
	// afterResolve waits for ResolveAfter. Until then the backend may still act on
	// the request, so "not executed" proves nothing.
	afterResolve guard = iota + 1
	// sameSentAt names the attempt by its start, since its number is used again.
	sameSentAt
	// sameState narrows from to the state in which the entry was read.
	sameState
)

// cause is who makes a transition.
type cause struct {
	name string
	// settler is stored with the outcome, and shown to callers.
	settler Settler
	// background work passes over a locked entry and comes back to it.
	background bool
}

var (
	aCaller    = cause{name: "caller"}
	aRoute     = cause{name: "route"}
	theSender  = cause{name: "sender"} // of the attempt that the move is about
	aWorker    = cause{name: "worker", background: true}
	aLookup    = cause{name: "lookup", settler: ByLookup, background: true}
	anOperator = cause{name: "operator", settler: ByOperator}
	theGate    = cause{name: "gate", settler: ByGate, background: true}
	theCheck   = cause{name: "check", settler: ByCheck, background: true}
	aReversal  = cause{name: "reversal", settler: ByReversal}
	anExpiry   = cause{name: "expiry", settler: ByExpiry, background: true}
	aRestore   = cause{name: "restore"}
)

// transitions lists the rows, so that none escapes the table's tests.
var transitions []*transition

func row(t transition) *transition {
	transitions = append(transitions, &t)
	return &t
}
