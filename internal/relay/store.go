package relay

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
)

// Errors of a Store that callers act on. With either, nothing was written.
var (
	ErrNotFound = errors.New("the ledger has no such GUID")
	ErrStale    = errors.New("the ledger entry changed meanwhile")
)

// MaxSteps bounds an entry's history; the oldest steps go first.
const MaxSteps = 50

// MaxNotes keeps a reason that changes again and again from pushing the moves
// out of a history.
const MaxNotes = MaxSteps / 2

// MaxLookupWait bounds the wait for a turn of lookups, should the database's clock step back.
const MaxLookupWait = time.Minute

// MaxCounted bounds the entries that a count or a chart reads.
const MaxCounted = 100_000

// Window is the time that one attempt is given. Applied to an entry it sets
// SentAt to now, Deadline to now + Timeout, and ResolveAfter to Deadline +
// Processing. The zero Window changes nothing.
type Window struct {
	Timeout    time.Duration
	Processing time.Duration
	// Reversible says that the attempt is reversed by itself if it stays Unknown.
	// The table of transitions makes that the entry's Reversal, and stores ignore it.
	Reversible bool
}

// Move is one guarded change of an entry. Only the table of transitions makes one.
//
// It sets State, Code, Class, Reason, Answer, SettledBy and UpdatedAt, and clears
// Postponed and Denied. A move from Unknown sets WasUnknown. A move to Sent raises
// Attempts. NextAt becomes Deadline for Sent, ResolveAfter for Unknown, and now + NextIn
// otherwise. A routed entry that becomes Done gets ReplyPending. A move with a Reason adds a Step.
type Move struct {
	// The guard: the entry has this GUID and Seq, Attempts equals Attempt, and
	// its state is among From, which never holds Done.
	GUID    GUID
	Seq     int64
	Attempt int
	From    []State
	// FromReversal must be the entry's Reversal. Its zero value also takes ReversalAutomatic.
	FromReversal Reversal
	// AfterResolve also requires that ResolveAfter has passed.
	AfterResolve bool
	// ResolveAfter, if set, must still be the entry's. Each reversal that is sent
	// changes it, so a move that lands late cannot follow one that it did not know of.
	ResolveAfter time.Time
	// Unsent, if set, also requires that SentAt is this time. If the entry is
	// still Sent, the attempt is then given back: Attempts falls by one.
	Unsent time.Time
	// SkipLocked makes the move ErrStale at once if another session has locked the
	// entry. It is for background work, which comes back to the entry.
	SkipLocked bool

	To        State
	Code      Code
	Class     Class
	Reason    string
	Answer    *Answer
	SettledBy Settler
	Window    Window
	NextIn    time.Duration
	// MakeAsync sets Async; nothing clears it.
	MakeAsync bool
	// Reversal, if set, replaces the entry's. Only an Unknown entry can have ReversalBegun.
	Reversal *Reversal
	// Request, if set, replaces the stored header and body, and Partial the entry's.
	Request *Request
	Partial bool
	// Fields, unless nil, replace the entry's. Only stores see SealedFields, which do the same.
	Fields       Fields
	SealedFields SealedFields
	// DropBody deletes the request's body.
	DropBody bool
	// Sealed says that the headers and bodies of Answer and Request are encrypted.
	// Only stores see it.
	Sealed bool
	// Audit and Event commit with the move, and only if its guard holds.
	Audit *audit.Entry
	Event *wire.Event
}

// Postponement puts off the background work on an entry: NextAt becomes now + For,
// Reason and Denied are replaced and Postponed rises. A Reason that differs from the
// entry's adds a Step, while the entry has fewer than MaxNotes.
type Postponement struct {
	// The guard: the entry still has these, and its reversal has begun or not as Reversing says.
	GUID      GUID
	Seq       int64
	State     State
	Attempt   int
	Reversing bool
	// Due also requires that NextAt has come, so that one of several nodes wins the work.
	Due bool

	For    time.Duration
	Reason string
	Denied bool
	// Hold, if set, moves ResolveAfter to now + Hold, unless it is later.
	Hold time.Duration
}

// Filter selects entries. Zero members select everything.
type Filter struct {
	State  State
	Target TargetName
	// Due selects entries whose NextAt has come. It needs ReplyPending or a
	// State other than Done.
	Due bool
	// ReplyPending selects Done entries whose reply is pending.
	ReplyPending bool
	// Entries come by falling Seq, or with OldestFirst by rising Seq. PastSeq
	// continues after the entry with that Seq, in either order.
	OldestFirst bool
	PastSeq     int64
	Limit       int // required
}

// Due selects one target's Failed, Unknown or Pending entries that have been due
// for a time. A Failed entry is due from its last move, and the others from their
// NextAt. One that was postponed is not selected before its NextAt.
type Due struct {
	State  State
	Target TargetName
	// Reversal, if set, selects the Unknown entries that have it. With ReversalAutomatic
	// they are due from ResolveAfter, postponed or not. Otherwise those with ReversalBegun are left out.
	Reversal Reversal
	// BelowAttempts and Unrouted narrow the Failed and Unknown entries, without a Reversal.
	BelowAttempts int
	Unrouted      bool
	For           time.Duration
	Limit         int
}

// Purge selects Done entries whose last move is older than Age. It spares a
// routed entry whose reply is pending or whose inbound message still has a row.
type Purge struct {
	Target TargetName // empty for all
	Age    time.Duration
	// Limit bounds one delete. A DryRun deletes nothing and counts them all.
	Limit  int
	DryRun bool
}

// Backlog counts one target's entries in one state. Those under Done are the
// entries whose reply is pending.
type Backlog struct {
	Target TargetName
	State  State
	Count  int
	// Reversing and Denied count those among them that are marked so.
	Reversing, Denied int
	// Oldest is the time since the earliest CreatedAt.
	Oldest time.Duration
}

// Traffic counts the entries created in one interval that now share an outcome.
type Traffic struct {
	Start time.Time
	State State
	// Class is set for Done, as in an Entry.
	Class Class
	// Declined marks Done entries that were declined, cancelled or reversed, or
	// have a status from 400 up and were not approved.
	Declined bool
	Count    int
}

// Store is the ledger. Each method is one atomic step on the primary, durable
// when it returns. After an error other than ErrStale, a write may or may not
// have committed; the store never repeats such a write.
//
// EntryInsert and EntryGet fail with ErrUnreadable for an entry that cannot be
// decrypted. A list holds it without Fingerprint, Path and Fields, and says so in its Reason.
type Store interface {
	// EntryInsert stores entry unless its GUID is taken. It keeps GUID, Target,
	// Caller, Fingerprint, State (never Done), Code, Reason, Attempts, Async,
	// Request, Fields, Partial, Reversal, Routing and Sealed, applies window, and sets
	// NextAt and adds a Step as a Move would. Of concurrent inserts one reports inserted; that one returns
	// entry with its Seq. The others return the committed entry that holds the
	// GUID, with its Answer but without its Request's header and body.
	EntryInsert(ctx context.Context, entry Entry, window Window) (stored Entry, inserted bool, err error)
	// EntryGet returns the whole entry, or ErrNotFound.
	EntryGet(ctx context.Context, guid GUID) (Entry, error)
	// EntryMove returns ErrStale if the guard does not hold.
	EntryMove(ctx context.Context, move Move) error
	// EntryPostpone returns ErrStale if the guard does not hold, or if another
	// session has locked the entry.
	EntryPostpone(ctx context.Context, postponement Postponement) error
	// EntryReplied turns ReplyPending into ReplySent and adds a Step whose
	// reason is note. If the entry was postponed, its Reason is cleared. A repeat
	// changes nothing, and neither does a call while another session has locked it.
	EntryReplied(ctx context.Context, guid GUID, seq int64, note string) error
	// EntrySteps returns an entry's history, oldest first.
	EntrySteps(ctx context.Context, seq int64) ([]Step, error)

	// EntriesList returns entries without the headers and bodies of their
	// Request and Answer. A filter for a State other than Done, or for
	// ReplyPending, reads no finished entry.
	EntriesList(ctx context.Context, filter Filter) ([]Entry, error)
	// EntriesPurge deletes entries with their steps and fields, and counts them.
	EntriesPurge(ctx context.Context, purge Purge) (int, error)
	// EntriesDue is EntriesList for those that have been due the longest. It
	// does not pass over the entries that are not due.
	EntriesDue(ctx context.Context, due Due) ([]Entry, error)
	// EntriesBacklog counts what is unfinished, and reads nothing else. Its cost
	// does not grow with the Failed and Unknown entries.
	EntriesBacklog(ctx context.Context) ([]Backlog, error)
	// EntriesFailed counts a target's Failed entries that have had minAttempts or
	// more, and lists the oldest. Its cost does not grow with their number.
	EntriesFailed(ctx context.Context, target TargetName, minAttempts, limit int) (count int, oldest []Entry, err error)
	// EntriesTidy keeps those counts cheap, and changes no result. It is to be
	// called every few seconds.
	EntriesTidy(ctx context.Context) error
	// EntriesCount counts all entries. Above MaxCounted it may estimate.
	EntriesCount(ctx context.Context) (int, error)
	// EntriesTraffic counts the entries created within since, by intervals of
	// step from the Unix epoch. It looks at the newest MaxCounted at most.
	EntriesTraffic(ctx context.Context, since, step time.Duration) ([]Traffic, error)

	// LookupsReserve gives out the next span of a target's time for lookups, and
	// returns the wait until it begins. Spans do not overlap.
	LookupsReserve(ctx context.Context, target TargetName, span time.Duration) (wait time.Duration, err error)
}
