package relay

import (
	"slices"
	"time"
)

// GUID is the caller's name for one request.
type GUID string

// Caller is a token's subject, or "route:NAME".
type Caller string

// TargetName is a backend's name in the config.
type TargetName string

// Fingerprint tells a resend from another request under the same GUID.
type Fingerprint [32]byte

// State is what the ledger knows of a GUID.
type State string

// The states.
const (
	Received State = "RECEIVED" // not executed, and the hub will send it
	Sent     State = "SENT"     // claimed for one attempt
	Unknown  State = "UNKNOWN"  // may have been executed
	Failed   State = "FAILED"   // not executed
	Done     State = "DONE"     // final
)

// Code is the result in short: one of these, or the backend's own.
type Code string

// The hub's codes.
const (
	CodeOK           Code = "0000"
	CodeDeclined     Code = "B200"
	CodeBackendError Code = "E500"
	CodeUnknown      Code = "E901"
	CodeNotExecuted  Code = "E902"
	CodeInProgress   Code = "E903"
	CodeConflict     Code = "E904"
	CodeNoLedger     Code = "E905"
	CodeCancelled    Code = "E906"
)

// Reserved reports whether the code is one of the hub's statements about the
// ledger, which no answer may carry.
func (c Code) Reserved() bool {
	return slices.Contains([]Code{CodeUnknown, CodeNotExecuted, CodeInProgress, CodeConflict, CodeNoLedger, CodeCancelled}, c)
}

// Class says what became of a Done request, for those who do not know the
// backend's codes. It is stored, and is public under the name "outcome".
type Class string

// The classes. Before Done the class is empty.
const (
	ClassApproved  Class = "approved"
	ClassDeclined  Class = "declined"
	ClassCancelled Class = "cancelled" // it was never executed
	ClassExecuted  Class = "executed"  // the hub cannot tell whether it was approved
)

// Settler says who gave an outcome that the backend's own answer did not.
type Settler string

// The settlers.
const (
	ByLookup   Settler = "lookup"
	ByOperator Settler = "operator"
	ByGate     Settler = "gate"
)

// ReplyState says whether a routed entry's partner has been answered.
type ReplyState string

// The reply states. Before DONE the state is empty.
const (
	ReplyPending ReplyState = "PENDING"
	ReplySent    ReplyState = "SENT"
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
	Async     bool
	Request   Request
	Answer    *Answer
	SettledBy Settler
	Routing   *Routing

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
