package exchange

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
)

// ErrStale reports that a write's guard did not hold. Nothing was written.
var ErrStale = errors.New("the message changed meanwhile")

// Write is one atomic change of a key: all of it commits, or none.
type Write struct {
	Key Key
	// Expect is the version that the claim must have; zero means that there
	// must be no claim.
	Expect Version
	// Claim replaces the claim and restarts its age. It is nil only where
	// Expect is zero, and then the key stays without one.
	Claim *Claim

	// Message, if set, is inserted when its Seq is zero; a row of the same key
	// (inbound: of the same key and partner) makes the write stale. Outbound
	// sequence numbers follow commit order within a partner.
	//
	// Otherwise the row with that Seq must exist. An inbound row must also have
	// ExpectStatus, and takes Type, ContentType, TypeParameters, PartnerTopic,
	// PartnerReference, FileName, Door, SentBy, Size, Status, ScanReason, Route and RouteClosed. An
	// outbound row keeps all but its age.
	//
	// A row written as ScanPending is due for a scan at once. StoredAt is the
	// database's clock, unless an inserted Message brings its own.
	Message      *Message
	ExpectStatus ScanStatus
	// Renew restarts an updated row's age. StoredAt never moves back.
	Renew bool
	// Erase sets an updated row's ErasedAt, unless that is set.
	Erase bool

	// Step, if set, joins the scan history of the inbound row that is updated.
	Step *ScanStep

	Event *wire.Event
	Audit *audit.Entry
}

// Poll asks for one partner's outbound messages in ascending sequence, less the erased ones. Empty
// filters select everything; the others are exact.
type Poll struct {
	Partner PartnerID
	// After is the cursor: a message of this partner, present or expired. A
	// present row wins over an expired one of the same id.
	After            MessageID
	Topic            string
	Group            string
	PartnerTopic     string
	PartnerReference string
	Unacked          bool
	Limit            int
	// Fresh reads from the primary even where there is a replica.
	Fresh bool

	// From, if set, is the Reached of an earlier page: rows up to it are passed
	// over. It is ignored unless that row is still there.
	From Position
	// Step counts the pages that ended early. It chooses the Index.
	Step int
}

// Position is a place in a partner's outbound messages. It names the id too, since
// a database that was restored can give a sequence number to another message.
type Position struct {
	Seq int64
	ID  MessageID
}

// Page answers a Poll.
type Page struct {
	// CursorKnown is false if After is empty, or unknown to the primary too.
	// Messages then starts at the partner's oldest.
	CursorKnown bool
	Messages    []Message
	// Reached is set if the page ended early, at that row: PollWindow rows of the
	// poll's Index gave fewer than Limit matches. More may follow it.
	Reached Position
}

// Filter selects messages of one direction for an operator. Zero members
// select everything.
type Filter struct {
	Direction Direction
	Partner   PartnerID
	Status    ScanStatus
	BeforeSeq int64
	Limit     int // required
}

// Expiry deletes one row that MessagesExpired returned.
type Expiry struct {
	Message Message
	// Expect is the claim's version as it was read. The claim goes with the
	// row, unless another row of the key remains.
	Expect Version
	// Event, if set, commits with the delete if the row is by then neither
	// collected nor acknowledged.
	Event *wire.Event
	// KeepRecord copies the row as it then is, with its claim's digest and size, to the kept records.
	KeepRecord bool
}

// Backlog counts the inbound messages of one status.
type Backlog struct {
	Status ScanStatus
	Count  int
	Oldest time.Duration
}

// DueScan names a message that waits for its verdict.
type DueScan struct {
	Partner PartnerID
	ID      MessageID
}

// Store keeps claims and rows. Each method is one atomic step, durable when it
// returns. After an error other than ErrStale, a write may or may not have
// committed. Reads use the primary unless they say otherwise.
type Store interface {
	ScanStore
	FileStore

	// MessageGet returns an empty Record, and no error, for an unknown key.
	MessageGet(ctx context.Context, key Key) (Record, error)
	// MessageGetLagging is MessageGet on the replica. It asks the primary if
	// there is no replica, if that fails, or if it has no row.
	MessageGetLagging(ctx context.Context, key Key) (Record, error)
	MessageWrite(ctx context.Context, write Write) error
	// MessageCollected sets the row's CollectedAt and CollectedBy, unless they are set.
	MessageCollected(ctx context.Context, direction Direction, seq int64, by string) error
	// MessageAck sets an outbound row's AckedAt and commits the event. A
	// repeat changes nothing and adds no event. A missing row is ErrStale.
	MessageAck(ctx context.Context, seq int64, acknowledged wire.Event) error

	// MessagesAssigned returns the inbound rows that have passed the gate, have a
	// Route and are not RouteClosed, each with its key's claim, in ascending
	// sequence after afterSeq. It reads no other rows.
	MessagesAssigned(ctx context.Context, afterSeq int64, limit int) ([]Record, error)
	// MessageRouted sets an inbound row's RouteClosed.
	MessageRouted(ctx context.Context, seq int64) error

	// MessagesPoll reads no more rows than Limit or PollWindow, and one partner's
	// polls read their rows one at a time. It may use the replica. It asks the primary if
	// the replica fails or does not know the cursor, and always for Unacked.
	MessagesPoll(ctx context.Context, poll Poll) (Page, error)
	// MessagesList returns the highest sequence numbers first.
	MessagesList(ctx context.Context, filter Filter) ([]Message, error)
	// MessagesBacklog counts ScanPending, ScanFailed and ThreatsFound rows
	// without reading the others. It leaves out a status that no row has.
	MessagesBacklog(ctx context.Context) ([]Backlog, error)

	// ScansLease returns up to limit ScanPending rows that are due, and makes each
	// due again after 1, 2, 4 … up to 30 seconds. It goes through the partners from
	// that id on, in byte order, and takes each one's longest due first. A row that
	// MES wrote is due. Concurrent calls get different rows. It may pass over index
	// entries of rows that are not due: at most the leases of the last 30 seconds.
	ScansLease(ctx context.Context, from PartnerID, limit int) ([]DueScan, error)

	// MessagesExpired returns rows stored longer ago than age, each with its
	// key's claim, in ascending sequence after afterSeq.
	MessagesExpired(ctx context.Context, direction Direction, age time.Duration, afterSeq int64, limit int) ([]Record, error)
	// MessagesDelete deletes the rows that are still older than age and whose
	// claim is unchanged, skips the others, and counts. An outbound row leaves
	// its cursor position behind.
	MessagesDelete(ctx context.Context, age time.Duration, expiries []Expiry) (int, error)
	// ClaimsPurge deletes up to limit claims older than age that have no row.
	ClaimsPurge(ctx context.Context, direction Direction, age time.Duration, limit int) (int, error)
	// RecordsPurge deletes up to limit kept records of messages that expired longer ago than age.
	RecordsPurge(ctx context.Context, direction Direction, age time.Duration, limit int) (int, error)
	// CursorsPurge forgets up to limit positions of messages that expired longer
	// ago than age, but never a partner's highest.
	CursorsPurge(ctx context.Context, age time.Duration, limit int) (int, error)
}
