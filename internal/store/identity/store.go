package identity

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// ID names one store for life: through moves, backups and restores.
type ID string

// NewID returns an id that no other store has.
func NewID() ID { return ID(uuid.NewString()) }

// Phase says whether a hub may use a part of a store.
type Phase string

// The phases. They are stored.
const (
	InUse Phase = ""
	// Moving is either side of a move that has been neither finished nor undone.
	Moving Phase = "moving"
	// MovedAway is what a finished move leaves behind.
	MovedAway Phase = "moved"
)

// Mark says which store a database or a bucket is part of. Its JSON is a stored format.
type Mark struct {
	ID    ID    `json:"id"`
	Phase Phase `json:"phase,omitempty"`
	// Move is the record that a move keeps of itself. Nothing else reads it.
	Move string `json:"move,omitempty"`
}

// State is what a database knows of itself.
type State struct {
	// Mark is zero until the first start.
	Mark
	// Former is the store that this one has taken the place of. Its notes and
	// marks are no evidence.
	Former ID
	// BeganEmpty means that the database held nothing when it got its id, and
	// that no operator has vouched for it since.
	BeganEmpty bool
	// Epoch rises with each restore and move, which voids all older notes.
	Epoch int64
	// Behind says how the database was found to have lost commits. It stays until the next epoch.
	Behind string
	// LastSeen is the note that showed it, if one did. What was committed after the loss is younger.
	LastSeen Progress
	// Progress is the counter of the node that was asked about, or zero.
	Progress Progress
	// Now is the database's clock.
	Now time.Time
}

// Found is what a database shows, before it is opened or migrated.
type Found struct {
	// State is zero for a database from before ids.
	State
	// Exists means that Waybill's tables are there, and Used that they hold anything.
	Exists, Used bool
	// Newest is what IdentityNewest would return.
	Newest []Message
}

// NewestMessages is how many messages of each direction are looked for among payloads without an id.
const NewestMessages = 16

// Message says where a message's payload should be.
type Message struct {
	Object blob.Key
	Age    time.Duration
}

// NodeID names the line of notes in one data folder.
type NodeID string

// Progress counts how far a database's commits went. Each node has a counter of
// its own: one for all could be raised past a node's note by the other nodes
// before that node looks. It only rises, and keeps up with the database's clock
// in microseconds.
type Progress int64

// Time returns about when the counter had this value.
func (p Progress) Time() time.Time { return time.UnixMicro(int64(p)).UTC() }

// ProgressLife is how long a database keeps the counter of a node that has gone.
const ProgressLife = 400 * 24 * time.Hour

// Renewal is an operator's word that a database is the right one as it is now.
type Renewal struct {
	// Former, if set, replaces State.Former.
	Former ID
	Audit  audit.Entry
}

// ErrStale reports that a write's guard did not hold. Nothing was written.
var ErrStale = errors.New("the store's identity changed meanwhile")

// Store is a database's part. Each method is one atomic step on the primary,
// durable when it returns.
type Store interface {
	// IdentityGet reads the state in one snapshot, with the node's Progress.
	IdentityGet(ctx context.Context, node NodeID) (State, error)
	// IdentityExtent returns a number that changes when a message, transaction,
	// event or audit entry is added. It is zero for a database that holds nothing.
	IdentityExtent(ctx context.Context) (int64, error)
	// IdentityNewest returns the NewestMessages of each direction.
	IdentityNewest(ctx context.Context) ([]Message, error)
	// IdentityClaim sets ID, Former and BeganEmpty, unless there is an id already.
	// Either way, the id is durable afterwards.
	IdentityClaim(ctx context.Context, id, former ID) error
	// IdentityMark replaces the Mark, or returns ErrStale if it is not from.
	IdentityMark(ctx context.Context, from, to Mark) error
	// IdentityRenew starts an epoch above all that any copy of this database has
	// had. It clears Behind, LastSeen and BeganEmpty, and forgets every node's counter.
	IdentityRenew(ctx context.Context, renewal Renewal) error
	// IdentityBehind sets Behind and LastSeen, each unless it is set. It returns ErrStale if the epoch is another.
	IdentityBehind(ctx context.Context, epoch int64, finding string, lastSeen Progress) error
	// ProgressAdvance raises the counter of the note's node and returns it. It
	// returns ErrStale if the id or epoch is not the note's, the counter is below
	// the note's, or Behind is set. It forgets counters older than ProgressLife.
	ProgressAdvance(ctx context.Context, note Note) (Progress, error)
}
