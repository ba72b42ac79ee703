package relay

import (
	"slices"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// The ledger's values are public, and are defined and explained in package wire.
type (
	// GUID is the caller's name for one request.
	GUID = wire.GUID
	// Caller owns a GUID.
	Caller = wire.Caller
	// TargetName is a backend's name in the config.
	TargetName = wire.TargetName
	// ReplyState says whether a routed entry's partner has been answered.
	ReplyState = wire.ReplyState
	// State is what the ledger knows of a GUID.
	State = wire.State
	// Code is the result in short: one of the hub's, or the backend's own.
	Code = wire.Code
	// Class says what became of a Done request. Before that it is empty.
	Class = wire.Outcome
	// Settler says who gave an outcome that the backend's own answer did not.
	Settler = wire.SettledBy
)

// Fingerprint tells a resend from another request under the same GUID.
type Fingerprint [32]byte

// The states.
const (
	Received = wire.StateReceived // not executed, and the hub will send it
	Sent     = wire.StateSent     // claimed for one attempt
	Unknown  = wire.StateUnknown  // may have been executed
	Pending  = wire.StatePending  // taken by the backend, which will decide later
	Failed   = wire.StateFailed   // not executed
	Done     = wire.StateDone     // final
)

// The hub's codes.
const (
	CodeOK           = wire.CodeOK
	CodeDeclined     = wire.CodeDeclined
	CodeBackendError = wire.CodeBackendError
	CodeUnknown      = wire.CodeUnknown
	CodeNotExecuted  = wire.CodeNotExecuted
	CodeInProgress   = wire.CodeInProgress
	CodeConflict     = wire.CodeConflict
	CodeNoLedger     = wire.CodeNoLedger
	CodeCancelled    = wire.CodeCancelled
	CodeReversed     = wire.CodeReversed
)

// IsReserved reports whether the code is one of the hub's statements about the
// ledger, which no answer may carry.
func IsReserved(c Code) bool {
	return slices.Contains([]Code{CodeUnknown, CodeNotExecuted, CodeInProgress, CodeConflict, CodeNoLedger, CodeCancelled, CodeReversed}, c)
}

// The classes.
const (
	ClassApproved  = wire.OutcomeApproved
	ClassDeclined  = wire.OutcomeDeclined
	ClassCancelled = wire.OutcomeCancelled // it was never executed
	ClassReversed  = wire.OutcomeReversed
	ClassExecuted  = wire.OutcomeExecuted // the hub cannot tell whether it was approved
)

// The settlers.
const (
	ByLookup   = wire.SettledByLookup
	ByOperator = wire.SettledByOperator
	ByGate     = wire.SettledByGate
	ByCheck    = wire.SettledByCheck
	ByReversal = wire.SettledByReversal
	ByExpiry   = wire.SettledByExpiry
)

// The reply states. Before DONE the state is empty.
const (
	ReplyPending = wire.ReplyPending
	ReplySent    = wire.ReplySent
)

// Reversal says how an Unknown entry stands to being undone. Its values are a stored format.
type Reversal string

// The stages of a reversal.
const (
	// ReversalOnCommand begins only at an operator's word.
	ReversalOnCommand Reversal = ""
	// ReversalAutomatic marks an attempt that was made while its target reversed by itself.
	ReversalAutomatic Reversal = "automatic"
	// ReversalBegun means that a reversal may have been sent. Only a move to Done ends it.
	ReversalBegun Reversal = "begun"
)

// Routing ties an entry to the inbound message whose id is its GUID. It holds
// all that the reply needs, so the route may leave the config meanwhile.
// Its JSON is a stored format.
type Routing struct {
	Route      string     `json:"route"`
	Partner    string     `json:"partner"`
	ReplyType  string     `json:"replyType"`
	ReplyTopic string     `json:"replyTopic"`
	Reply      ReplyState `json:"-"` // it changes, so it has a column of its own
}

// Entry is one row of the ledger. Times are the database's.
type Entry struct {
	Seq         int64 // never used again
	GUID        GUID
	Target      TargetName
	Caller      Caller
	Fingerprint Fingerprint
	State       State
	Code        Code
	// Class is set for Done. Where an earlier release stored none, it is what
	// the row proves: cancelled, declined for the code B200, or else executed.
	Class Class
	// Reason says in words why the entry is where it is.
	Reason   string
	Attempts int
	// Async means that the hub, not the caller, sends it again.
	Async bool
	// Partial means that the Request lacks headers or fields which must not be
	// stored. Only its caller, who has them, can send it again.
	Partial bool
	// WasUnknown means that the entry has left Unknown at least once.
	WasUnknown bool
	Reversal   Reversal
	// Denied marks a Pending entry that the latest lookup called absent.
	Denied  bool
	Request Request
	// Fields outlive the Request's body, and lists have them too.
	Fields    Fields
	Answer    *Answer
	SettledBy Settler
	Routing   *Routing
	Sealed    Sealed

	CreatedAt time.Time
	UpdatedAt time.Time // the last Move
	// SentAt, Deadline and ResolveAfter belong to the latest attempt.
	SentAt       time.Time
	Deadline     time.Time
	ResolveAfter time.Time
	// NextAt is when the background work looks at the entry again.
	NextAt time.Time
	// Postponed counts the EntryPostpone calls since the last Move.
	Postponed int
	// Now is the database's clock at the read.
	Now time.Time
}
