// Package check judges the hub's promises from what clients saw, what the bank
// booked and what the public API showed in the end.
//
// It imports only the standard library, so it cannot share a mistake with the
// product. A request takes effect at some instant between its start and its end,
// or at any later one if it got no answer, and no rule assumes more. The rules
// hold for a hub that scans, reads from no replica, and forgets nothing. No operator
// settles a transaction, releases a file or erases an outbound message.
//
// SFTP knows no ids. files.go and fetches.go find each file's message by its name and
// bytes, and from there on every rule for messages judges it too.
package check

import "time"

// Run is all the evidence.
type Run struct {
	Ops       []Op
	Book      []Arrival
	Reversals []Reversal
	Reloads   []Reload
	Final     Final
	// ResolveWait is the least time from a call to its resolve_after, at a target that reverses.
	ResolveWait time.Duration
	// Expiring names the target that cancels its FAILED calls, if there is one.
	Expiring string
	// AnnouncesEnds says that the clients asked for the events of transactions.
	AnnouncesEnds bool
	// Collected is the type of message that "waybill collect" has saved to the last, if it ran.
	Collected string
	// Refusals holds the lines of the nodes' output for which RefusesStore is true.
	Refusals []Refusal
}

// Kind says which request an Op was.
type Kind string

// The kinds.
const (
	Upload    Kind = "upload"    // a partner sends a message
	Collect   Kind = "collect"   // an application downloads it
	Receipt   Kind = "receipt"   // the partner asks what became of it
	Publish   Kind = "publish"   // an application sends a message
	List      Kind = "list"      // the partner lists what follows its cursor
	Next      Kind = "next"      // or downloads what follows it
	Download  Kind = "download"  // or downloads by id
	Ack       Kind = "ack"       // and confirms
	Feed      Kind = "feed"      // a page of events
	Webhook   Kind = "webhook"   // the hub posts an event
	Relay     Kind = "relay"     // a call for the bank
	Async     Kind = "async"     // the same, for the hub to send later
	Inquire   Kind = "inquire"   // the caller asks where its GUID stands
	Reprocess Kind = "reprocess" // an operator sends a FAILED GUID again
	Cancel    Kind = "cancel"    // or ends it
	Reverse   Kind = "reverse"   // an operator has an UNKNOWN GUID undone
	Erase     Kind = "erase"     // or deletes an inbound message's payload

	SignIn   Kind = "sign-in"  // a partner connects by SFTP
	Put      Kind = "put"      // and writes a file under its final name
	Draft    Kind = "draft"    // or under a temporary one
	Rename   Kind = "rename"   // and then gives it the final one
	Checksum Kind = "checksum" // it writes NAME.sha256; the op has the name and digest of that file
	Receipts Kind = "receipts" // it lists its receipts
	Browse   Kind = "ls"       // or what waits for it
	Fetch    Kind = "get"      // reads a file, or a part
	Remove   Kind = "rm"       // and confirms; the op has the digest of the file that is meant, if any

	Watched Kind = "watched" // a program writes into a watched folder; the op ends when the file is told as sent
	Pickup  Kind = "pickup"  // a program takes a file that "waybill collect" has saved
)

// Cut says how a client has spoilt a file on purpose. It is empty for a whole one.
type Cut string

// The cuts.
const (
	Halved  Cut = "halved"  // it closed the first part, as if that were all
	Dropped Cut = "dropped" // it hung up, and never closed the file
)

// Digest is a SHA-256 in hexadecimal.
type Digest string

// State is where a GUID stands.
type State string

// The states.
const (
	Received State = "RECEIVED"
	Sent     State = "SENT"
	Unknown  State = "UNKNOWN"
	Taken    State = "PENDING"
	Failed   State = "FAILED"
	Done     State = "DONE"
)

// Scan is a scan status.
type Scan string

// The scan statuses of a hub that scans.
const (
	Pending    Scan = "SCAN_PENDING"
	ScanFailed Scan = "SCAN_FAILED"
	Clean      Scan = "NO_THREATS_FOUND"
	Threat     Scan = "THREATS_FOUND"
	// Waiting is not known to be whole. Erased was erased before it had a verdict.
	Waiting Scan = "WAITING"
	Erased  Scan = "ERASED"
)

// The codes that the rules read.
const (
	CodeNotExecuted = "E902"
	CodeConflict    = "E904"
	CodeNoLedger    = "E905"
	CodeCancelled   = "E906"
	CodeReversed    = "E907"
	CodeNothingNew  = "nothing_new"
)

// The types of event.
const (
	MessageReceived     = "message.received"
	MessageSent         = "message.sent"
	MessageAcknowledged = "message.acknowledged"
	TransactionDone     = "transaction.done"
)

// Op is one HTTP request and its answer, or one step with a file. A retry is another Op.
type Op struct {
	// Number is unique and above zero. A relay call passes it on to the bank.
	Number     int
	Kind       Kind
	Node       int
	Start, End time.Time

	// ID is the message id or GUID; for Next, the one in the answer.
	ID string `json:",omitzero"`
	// Party is the partner, or the relay's caller.
	Party    string `json:",omitzero"`
	Sent     Digest `json:",omitzero"`
	Infected bool   `json:",omitzero"`
	// Routed says that every node has a route for the message. MayBeRouted says
	// that the route is still being added, node by node.
	Routed      bool `json:",omitzero"`
	MayBeRouted bool `json:",omitzero"`
	// After is the cursor.
	After string `json:",omitzero"`

	// Type and Name are those of a file. Sent is then the digest of what was written of it.
	Type string `json:",omitzero"`
	Name string `json:",omitzero"`
	Cut  Cut    `json:",omitzero"`
	// Document says that the bytes are one whole XML or JSON document.
	Document bool `json:",omitzero"`
	// Anew says that this name has had these bytes before. Resumed says that an earlier op read the first part.
	Anew    bool `json:",omitzero"`
	Resumed bool `json:",omitzero"`

	// Status is zero if no answer came. Broken says why, or why its body broke off.
	// A step with a file has the status that HTTP would give for its outcome.
	Status int    `json:",omitzero"`
	Broken string `json:",omitzero"`
	// Got is the digest of a whole payload, of the bank's answer, or in a receipt.
	Got Digest `json:",omitzero"`
	// Marked says that the bytes that came hold the malware marker.
	Marked bool     `json:",omitzero"`
	State  State    `json:",omitzero"`
	Code   string   `json:",omitzero"`
	Scan   Scan     `json:",omitzero"`
	Listed []string `json:",omitzero"`
	Events []Event  `json:",omitzero"`
	// Ending is the event that a webhook got, if that is about a transaction.
	Ending *Ending `json:",omitzero"`
}

// Completed reports whether the hub answered in full, and with neither a fault
// nor "too many requests".
func (o *Op) Completed() bool {
	return o.Status != 0 && o.Broken == "" && o.Status < 500 && o.Status != 429
}

// Event is an event as the API shows it.
type Event struct {
	Cursor  string `json:"cursor"`
	Type    string `json:"type"`
	ID      string `json:"messageId"`
	Partner string `json:"bpId"`
	Scan    Scan   `json:"scanStatus,omitzero"`
}

// Ending is the event of a transaction's end.
type Ending struct {
	GUID    string `json:"guid"`
	Code    string `json:"code"`
	Outcome string `json:"outcome"`
}

// Arrival is a request that reached the bank.
type Arrival struct {
	GUID string
	// Op is the Number of the call that brought it, or zero for a routed message.
	Op      int    `json:",omitzero"`
	Partner string `json:",omitzero"`
	At      time.Time
	// Request is empty if the body broke off.
	Request Digest `json:",omitzero"`
	Marked  bool   `json:",omitzero"`
	// ExecutedAt and Answer are set if the bank executed it.
	ExecutedAt time.Time `json:",omitzero"`
	Answer     Digest    `json:",omitzero"`
	Conduct    string
	// Deferred says that the bank took it to decide later. DecidedAt is when it first gave its Answer.
	Deferred  bool      `json:",omitzero"`
	DecidedAt time.Time `json:",omitzero"`
	// UndoneAt is when a reversal took its effect away.
	UndoneAt time.Time `json:",omitzero"`
	// Config is the one that the request named, if any. Missigned says that it should have been
	// signed with that one's secret, and was not.
	Config    Revision `json:",omitzero"`
	Missigned bool     `json:",omitzero"`
}

// Reversal is one that reached the bank.
type Reversal struct {
	GUID string
	At   time.Time
	// Confirmed says that the bank sent its confirmation.
	Confirmed bool `json:",omitzero"`
	Conduct   string
}

// Revision names one of a node's config files. Later ones have higher numbers.
type Revision struct{ Node, Number int }

// Reload is a SIGHUP that a node was sent.
type Reload struct {
	Revision
	// Unfit says that the file was one which no reload may take.
	Unfit bool `json:",omitzero"`
	// A node that ended first has said neither.
	Applied, Refused bool
	End              time.Time
}

// Final is what the API shows once the faults have ended and the hub has had time.
type Final struct {
	Inbound, Outbound []Message
	// Lists holds each partner's whole list.
	Lists        map[string][]string
	Transactions []Transaction
	Feed         []Event
	Endings      []Ending
	Sinks        []Sink
}

// Message is a message in the operators' list.
type Message struct {
	ID             string    `json:"messageId"`
	Partner        string    `json:"bpId"`
	Type           string    `json:"messageType"`
	Name           string    `json:"fileName,omitzero"`
	Scan           Scan      `json:"scanStatus,omitzero"`
	ScanReason     string    `json:"scanReason,omitzero"`
	AcknowledgedAt time.Time `json:"acknowledgedAt,omitzero"`
	ErasedAt       time.Time `json:"erasedAt,omitzero"`
	Metadata       struct {
		InReplyTo string `json:"inReplyTo"`
		Code      string `json:"code"`
	} `json:"metadata,omitzero"`
	// SHA256 is from the receipt of an inbound message that has a name.
	SHA256 Digest `json:"sha256,omitzero"`
	// Served is what a download gave after the faults, if it gave anything.
	Served Digest `json:"served,omitzero"`
}

// Transaction is a row of the ledger.
type Transaction struct {
	GUID      string `json:"guid"`
	Target    string `json:"target"`
	State     State  `json:"state"`
	Code      string `json:"code"`
	Outcome   string `json:"outcome,omitzero"`
	Status    int    `json:"status,omitzero"`
	Reason    string `json:"reason,omitzero"`
	SettledBy string `json:"settledBy,omitzero"`
	Route     string `json:"route,omitzero"`
	Partner   string `json:"bpId,omitzero"`
	// ResolveAfter belongs to the latest attempt or reversal.
	ResolveAfter time.Time `json:"resolveAfter,omitzero"`
}

// Sink is where a receiver of events stands.
type Sink struct {
	Name    string `json:"name"`
	Waiting int    `json:"waiting"`
	Parked  int    `json:"parked"`
	Fault   string `json:"fault,omitzero"`
}
