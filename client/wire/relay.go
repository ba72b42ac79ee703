package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// GUID is a caller's name for one request, which a backend executes at most
// once. All callers and targets of a hub share one space of GUIDs.
type GUID string

// MaxGUID is the length of the longest GUID.
const MaxGUID = 255

// Validate says why a hub would not take the GUID as it is.
func (g GUID) Validate() error {
	switch {
	case g == "" || len(g) > MaxGUID:
		return fmt.Errorf("a GUID has 1 to %d characters", MaxGUID)
	case strings.ContainsFunc(string(g), func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("a GUID has only visible ASCII characters, and no spaces")
	case g == "." || g == "..":
		return errors.New(`a GUID cannot be "." or "..", which no URL can name`)
	case len(g) >= 2 && g[0] == '"' && g[len(g)-1] == '"':
		return errors.New("a GUID cannot have quotes around it that belong to it")
	}
	return nil
}

// State is what the ledger knows of a GUID. Under a state that is not named
// here, the request may have been executed.
type State string

// The states.
const (
	StateReceived State = "RECEIVED" // not executed yet; the hub will send it
	StateSent     State = "SENT"     // on its way to the backend
	StateUnknown  State = "UNKNOWN"  // may have been executed
	StatePending  State = "PENDING"  // the backend has taken it, and will decide later
	StateFailed   State = "FAILED"   // not executed; it can be sent again
	StateDone     State = "DONE"     // answered by the backend, or cancelled; it never changes
)

// Code is a request's result in short: one of the constants here, or the
// backend's own code on a target with a code_field.
type Code string

// The codes for a backend's answer that has no code of its own.
const (
	CodeOK           Code = "0000" // it answered 2xx
	CodeDeclined     Code = "B200" // it answered 4xx
	CodeBackendError Code = "E500" // it answered 500
)

// The hub's statements about the ledger. No backend's answer carries one of them.
const (
	CodeUnknown     Code = "E901" // the request may have been executed
	CodeNotExecuted Code = "E902" // it has not been executed
	CodeInProgress  Code = "E903" // it is being processed
	CodeConflict    Code = "E904" // the GUID belongs to another caller or request
	CodeNoLedger    Code = "E905" // this try sent nothing, but an earlier one may have
	CodeCancelled   Code = "E906" // it was cancelled, and will never be executed
	CodeReversed    Code = "E907" // it may have been executed, and whatever it did has been undone
)

// Outcome says how a DONE request ended, for those who do not know the backend's codes.
type Outcome string

// The outcomes.
const (
	OutcomeApproved  Outcome = "approved"  // the backend did what was asked
	OutcomeDeclined  Outcome = "declined"  // it refused
	OutcomeCancelled Outcome = "cancelled" // it never executed the request
	OutcomeReversed  Outcome = "reversed"  // it has confirmed that whatever the request did is undone
	OutcomeExecuted  Outcome = "executed"  // it executed the request, and the hub cannot tell with what result
)

// SettledBy says where an outcome came from, if not from the backend's answer to the request.
type SettledBy string

// The other sources of an outcome.
const (
	SettledByLookup   SettledBy = "lookup"
	SettledByOperator SettledBy = "operator"
	SettledByGate     SettledBy = "gate"
	SettledByCheck    SettledBy = "check" // a routed message did not suit its target
	SettledByReversal SettledBy = "reversal"
	SettledByExpiry   SettledBy = "expiry"
)

// TargetName is a backend's name in the hub's config.
type TargetName string

// Caller is who owns a GUID: a token's subject, or "route:NAME".
type Caller string

// ReplyState says whether the partner of a routed message has been answered. It is empty before DONE.
type ReplyState string

// The reply states.
const (
	ReplyPending ReplyState = "PENDING"
	ReplySent    ReplyState = "SENT" // the partner can download it
)

// Transaction is where a GUID stands in the ledger.
type Transaction struct {
	GUID  GUID  `json:"guid"`
	State State `json:"state"`
	Code  Code  `json:"code"`
	// Attempts counts how often the hub has tried to send the request.
	Attempts int        `json:"attempts"`
	Target   TargetName `json:"target"`
	Caller   Caller     `json:"caller"`
	Method   string     `json:"method"`
	Path     string     `json:"path"`
	// Outcome is set for DONE.
	Outcome Outcome `json:"outcome,omitempty"`
	// Status is the HTTP status of the backend's answer.
	Status int `json:"status,omitempty"`
	// Reason says in words why the transaction is in its state.
	Reason    string    `json:"reason,omitempty"`
	SettledBy SettledBy `json:"settledBy,omitempty"`
	// WillRetry is true while the hub will send the request again by itself.
	WillRetry bool `json:"willRetry"`
	// Reversing marks an UNKNOWN transaction that the hub is undoing. It will not be approved by itself any more.
	Reversing bool `json:"reversing,omitempty"`
	// Route, Partner and Reply are set for a routed message.
	Route     string     `json:"route,omitempty"`
	Partner   string     `json:"bpId,omitempty"`
	Reply     ReplyState `json:"reply,omitempty"`
	CreatedAt time.Time  `json:"createdAt"`
	UpdatedAt time.Time  `json:"updatedAt"`
	// SentAt is the start of the latest attempt.
	SentAt time.Time `json:"sentAt,omitzero"`
	// ResolveAfter is when the backend can no longer act on that attempt, or on the latest reversal.
	ResolveAfter time.Time `json:"resolveAfter,omitzero"`
}
