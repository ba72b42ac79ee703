// Package search defines how operators look through the ledger, the messages
// and the audit trail. No call reads more rows than its caller allows, so a
// filter that no index serves costs the hub's own work little.
package search

import (
	"context"
	"time"
	"unicode"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// Disorder is how far, in rows, the order of sequence numbers may differ from
// that of times. Lists go by number, so a store turns a span of time into a
// range of numbers by reading this many rows at each end of the span.
const Disorder = 10_000

// ReferenceLength is how many characters of a partner's reference are compared.
const ReferenceLength = 200

// Page says which part of a list is wanted, and how much work it may take.
type Page struct {
	// From and To select the rows created at or after From, and before To. Zero is no bound.
	From, To time.Time
	// Rows come by falling sequence number, or with OldestFirst by rising.
	// PastSeq continues after that number, in either order.
	OldestFirst bool
	PastSeq     int64
	// Limit bounds the rows returned, Count the matches counted, and Read the
	// rows examined for a filter that no index serves. Read must be positive.
	Limit, Count, Read int
}

// Found answers a Page.
type Found[Row any] struct {
	Rows []Row
	// Count is the number of matches among the rows examined, up to Page.Count.
	Count int
	// StoppedAt is the PastSeq at which the rows that were not examined begin,
	// or zero if there are none.
	StoppedAt int64
}

// Entries selects ledger entries. Zero members select everything.
type Entries struct {
	Seqs   []int64
	State  relay.State
	Target relay.TargetName
	Caller relay.Caller
	// ReplyPending selects Done entries whose reply is pending.
	ReplyPending bool
	// Denied selects Pending entries that the latest lookup called absent, and
	// Reversing the Unknown ones whose reversal has begun.
	Denied, Reversing bool
	// Fields selects the entries that have all of these values. Spaces and letter case do not count.
	Fields relay.Fields
	// MinAttempts leaves out a target's entries that have had fewer attempts than it names, unless they are Partial.
	MinAttempts map[relay.TargetName]int
	// StuckFor selects routed entries that were postponed, or have not moved for longer than this.
	StuckFor time.Duration
	// StuckPending, if set, narrows a search for Pending entries.
	StuckPending *StuckPending
}

// StuckPending selects the entries that are denied, were created longer ago than
// After, or have a target that is not among LookedUp.
type StuckPending struct {
	After    time.Duration
	LookedUp []relay.TargetName
}

// States returns each state that the filter asks for, by name or by a mark that only
// that state has. No entry matches if there are two.
func (e Entries) States() (states []relay.State) {
	if e.State != "" {
		states = append(states, e.State)
	}
	if e.Denied && e.State != relay.Pending {
		states = append(states, relay.Pending)
	}
	if e.Reversing && e.State != relay.Unknown {
		states = append(states, relay.Unknown)
	}
	return states
}

// Messages selects messages of one direction. Other zero members select everything.
type Messages struct {
	Direction exchange.Direction
	Partner   exchange.PartnerID
	// Reference is the partner's own. The case of ASCII letters does not count.
	Reference string
	// Records selects the kept records of messages that have expired, in place of the messages.
	Records bool
	// Name is a file's whole name, and NamePrefix its beginning, which no index serves.
	// Both are compared as filename.Key has them.
	Name, NamePrefix string
	Door             exchange.Door
	// OlderThan selects those that were stored longer ago, by the database's clock.
	OlderThan time.Duration
	// Status and Unseen are for inbound messages only. Unseen leaves out the erased ones too.
	Status exchange.ScanStatus
	Unseen bool
}

// Message is a row of a list.
type Message struct {
	exchange.Message
	// Seen is true if the audit trail has an audit.MessageSeen entry about the
	// message, from since it was stored, whose Detail is its present status.
	Seen bool
	// Digest and ExpiredAt are set in a kept record, which has a Size in both directions.
	// The digest is zero if the message had no claim.
	Digest    exchange.Digest
	ExpiredAt time.Time
}

// Table is the messages of one direction, or with Records their kept records.
type Table struct {
	Direction exchange.Direction
	Records   bool
}

// Table returns the one that the filter looks through.
func (m Messages) Table() Table { return Table{m.Direction, m.Records} }

// AfterName returns a text that follows, in byte order, every name that begins with prefix.
func AfterName(prefix string) string { return prefix + string(unicode.MaxRune) }

// Store answers operators' searches from the primary. Entries come without the
// headers and bodies of their Request and Answer.
type Store interface {
	EntriesFind(ctx context.Context, filter Entries, page Page) (Found[relay.Entry], error)
	MessagesFind(ctx context.Context, filter Messages, page Page) (Found[Message], error)
	// AuditFind selects the entries about subject, or all if that is empty.
	AuditFind(ctx context.Context, subject string, page Page) (Found[audit.Entry], error)

	// EntriesByPrefix returns the first entries, in byte order, whose GUID begins with prefix.
	EntriesByPrefix(ctx context.Context, prefix string, limit int) ([]relay.Entry, error)
	// MessagesByID returns the first messages, by id, from first to last inclusive.
	// Of the records of one id, the newest come first.
	MessagesByID(ctx context.Context, table Table, first, last exchange.MessageID, limit int) ([]Message, error)
	// MessagesByName returns the messages whose name begins with prefix and is longer, as filename.Key
	// has both. They come in falling order of that key, so that of dated names the latest are first.
	MessagesByName(ctx context.Context, table Table, prefix string, limit int) ([]Message, error)
	// PartnersList returns up to limit partners that have messages, reading one row for each.
	PartnersList(ctx context.Context, direction exchange.Direction, limit int) ([]exchange.PartnerID, error)
}
