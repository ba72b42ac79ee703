// Package audit defines the trail of what operators changed or read, and why.
package audit

import (
	"context"
	"time"
)

// Action names what an operator did.
type Action string

// The actions on record.
const (
	LedgerSettle     Action = "ledger.settle"
	LedgerCancel     Action = "ledger.cancel"
	LedgerResolve    Action = "ledger.resolve"
	LedgerReprocess  Action = "ledger.reprocess"
	LedgerReverse    Action = "ledger.reverse"
	LedgerPurge      Action = "ledger.purge"
	LedgerReadBody   Action = "ledger.read-body"
	TargetPause      Action = "target.pause"
	TargetResume     Action = "target.resume"
	MessageRescan    Action = "message.rescan"
	MessageRelease   Action = "message.release"
	MessageErase     Action = "message.erase"
	MessageReadBody  Action = "message.read-body"
	OutboxRetry      Action = "outbox.retry"
	OutboxDrop       Action = "outbox.drop"
	OutboxPark       Action = "outbox.park"
	TokenRevoke      Action = "token.revoke"
	StoreRestore     Action = "store.restore"
	StoreMove        Action = "store.move"
	StoreMoveUndo    Action = "store.move-undo"
	AccountAdd       Action = "account.add"
	AccountSet       Action = "account.set"
	AccountDisable   Action = "account.disable"
	AccountEnable    Action = "account.enable"
	CredentialAdd    Action = "credential.add"
	CredentialRemove Action = "credential.remove"
	ApprovalAsk      Action = "approval.ask"
	ApprovalApprove  Action = "approval.approve"
	ApprovalReject   Action = "approval.reject"
	EncryptionRotate Action = "encryption.rotate"
	// StoreStartEmpty records the operator's word that an earlier store is gone for good.
	StoreStartEmpty Action = "store.start-empty"
	// MessageSeen records that an operator has dealt with a message that the gate
	// holds. The entry is the mark itself, and its Detail is the scan status that was seen.
	MessageSeen Action = "message.seen"
)

// Entry is one line of the trail. The store sets Seq and At.
type Entry struct {
	Seq    int64     `json:"seq"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	Action Action    `json:"action"`
	// Subject is the GUID, message id, target, sink, partner, application or operator concerned.
	Subject string `json:"subject"`
	Reason  string `json:"reason,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Intent is who asks for a change, and why.
type Intent struct {
	Actor  string
	Reason string
}

// Entry returns the line that records the intent being carried out.
func (i Intent) Entry(action Action, subject, detail string) *Entry {
	return &Entry{Actor: i.Actor, Action: action, Subject: subject, Reason: i.Reason, Detail: detail}
}

// Filter selects entries. Zero members select everything.
type Filter struct {
	Subject   string
	BeforeSeq int64
	Limit     int // required
}

// Store keeps the trail, which nothing purges. A change carries its entry into
// its own transaction; AuditAppend is for actions that change nothing else.
type Store interface {
	AuditAppend(ctx context.Context, entry Entry) error
	// AuditList returns the newest entries first.
	AuditList(ctx context.Context, filter Filter) ([]Entry, error)
}
