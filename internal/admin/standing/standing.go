// Package standing defines how operators count what waits for an account, and find who
// is overdue. No call takes longer for a large mailbox or backlog.
package standing

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// Mailbox counts the messages that a partner has not confirmed, less the erased ones.
type Mailbox struct {
	// Unconfirmed counts the newest of them, and Uncollected those among these that were never downloaded whole.
	Unconfirmed, Uncollected int
	// Oldest is when the first of all was published, also if it was not counted.
	Oldest time.Time
}

// Backlog counts a caller's transactions in one state.
type Backlog struct {
	Caller relay.Caller
	Count  int
	// Oldest is when the first of those counted was created.
	Oldest time.Time
}

// WaitingFiles counts the files that are exchange.Waiting.
type WaitingFiles struct {
	Count  int
	Oldest time.Duration
}

// Overdue is a partner whose upload has not come in time.
type Overdue struct {
	ID exchange.PartnerID `json:"bpId"`
	// DueAt is ExpectEvery after its latest upload or, without one, after its account was made.
	DueAt time.Time `json:"dueAt"`
}

// Store answers from the primary.
type Store interface {
	// MailboxesCount returns one Mailbox for each partner, in their order. It counts up to limit messages of each.
	MailboxesCount(ctx context.Context, partners []exchange.PartnerID, limit int) ([]Mailbox, error)
	// WaitingCount reads only an index of the files that it counts.
	WaitingCount(ctx context.Context) (WaitingFiles, error)
	// CallersBacklog sums up the first limit entries in a state other than Done, by caller and in no order.
	CallersBacklog(ctx context.Context, state relay.State, limit int) ([]Backlog, error)
	// PartnersOverdue returns all enabled partners whose DueAt has passed, in no order. It reads each partner's account once.
	PartnersOverdue(ctx context.Context) ([]Overdue, error)
}
