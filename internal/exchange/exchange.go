package exchange

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/keylock"
)

// maxRaces bounds how often a step starts over after losing to another writer.
const maxRaces = 12

// Errors of an Exchange that callers act on.
var (
	ErrNotFound  = errors.New("no such message")
	ErrErased    = errors.New("an operator has erased the message")
	ErrContended = errors.New("others keep changing the message; try again")
)

// RefusedError reports an operator's request that the message's state does not allow.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Observer is told what the metrics count.
type Observer interface {
	// Stored reports a new message. A repeat is none.
	Stored(direction Direction, door Door)
	// Duplicate reports an inbound upload that found its id in use.
	Duplicate(partner PartnerID)
	// Judged reports a verdict in the scanner's own word, and its message's age.
	Judged(result string, age time.Duration)
}

// Options are the parts and settings of an Exchange.
type Options struct {
	Store Store
	Audit audit.Store
	Blobs blob.Store
	// CheckObject, if set, refuses a name or tags that Blobs cannot keep.
	CheckObject func(blob.Key, blob.Tags) error
	// Scanner is nil where verdicts only come as reports.
	Scanner Scanner
	// Reported is true where verdicts come as reports, from a scanner that reads the bucket.
	Reported bool
	// Scanning makes a new message wait for a clean verdict.
	Scanning bool
	// GateOpen serves pending and failed messages. Only the config's explicit word
	// opens the gate: Scanning is also off where the scanner was forgotten.
	GateOpen bool
	MaxWait  time.Duration
	// Retention is how long outbound rows are kept; objects and inbound rows
	// stay one and two days longer.
	Retention time.Duration
	// RecordRetention is how long a message's record outlives its row. With zero none is kept, and none is purged.
	RecordRetention time.Duration
	Housekeeping    bool
	Legacy          Legacy
	// Routes may be nil.
	Routes Routes
	// Announced fires when an event has committed.
	Announced chore.Trigger
	Observer  Observer
	Log       *slog.Logger
}

// Exchange stores and serves messages. It is safe for concurrent use, and any
// number of exchanges may share their stores.
type Exchange struct {
	Options
	// writers lines up this node's writers of one key. It only saves work: the
	// claim's version is what keeps writers apart.
	writers  keylock.Locks[Key]
	searched pollMemory
	scans    chore.Trigger
	scanTurn atomic.Pointer[PartnerID] // where the next lease starts; nil at the first partner
	scanning sync.Map                  // MessageID: this node's scans under way
	health   scannerHealth
	// withdrawals counts the erasures and threats that this node has committed.
	withdrawals atomic.Uint64

	cleanup      chore.Trigger
	cleanupLimit rate.Sometimes
}

// New returns an exchange. Its owner runs its Chores.
func New(options Options) *Exchange {
	return &Exchange{
		Options: options, scans: chore.NewTrigger(), health: scannerHealth{probeNow: chore.NewTrigger()},
		cleanup: chore.NewTrigger(), cleanupLimit: rate.Sometimes{Interval: cleanupEvery},
	}
}

// Chores returns the exchange's background work.
func (x *Exchange) Chores() []chore.Chore {
	chores := append(x.scanChores(),
		chore.Chore{Name: "finish erasures", Every: time.Hour, Do: x.finishErasures},
		chore.Chore{Name: "expire staged files", Every: time.Minute, Do: x.expireStaged})
	if x.Housekeeping {
		chores = append(chores, chore.Chore{Name: "housekeeping", Every: time.Hour, Trigger: x.cleanup, Do: x.KeepHouse})
	}
	return chores
}

// write commits a change under a new version of its claim, and returns that claim.
// The change's event joins the upload's trace.
func (x *Exchange) write(ctx context.Context, write Write) (*Claim, error) {
	x.assignRoute(&write)
	if write.Claim != nil {
		write.Claim = new(*write.Claim)
		write.Claim.Version = Version(rand.Int64N(math.MaxInt64) + 1)
		if write.Event != nil {
			write.Event.TraceParent = write.Claim.TraceParent
		}
	}
	if err := x.Store.MessageWrite(ctx, write); err != nil {
		return nil, err
	}
	if write.Event != nil {
		x.Announced.Fire()
	}
	return write.Claim, nil
}

// retryRaces runs step again for as long as it loses races, which it reports as ErrStale.
// It returns the last step's result, also with an error.
func retryRaces[T any](ctx context.Context, step func() (T, error)) (result T, err error) {
	for lost := range maxRaces {
		// The first repeat is at once: most races are lost to a writer that has finished.
		if lost > 1 && !backoff.Sleep(ctx, rand.N(time.Millisecond<<min(lost, 8))) {
			return result, ctx.Err()
		}
		if result, err = step(); !errors.Is(err, ErrStale) {
			return result, err
		}
	}
	return result, fmt.Errorf("%w (lost %d races)", ErrContended, maxRaces)
}
