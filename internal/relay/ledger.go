package relay

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/quota"
)

const (
	// MaxQueued bounds the Received entries of one target that callers can add.
	MaxQueued = 100_000
	// PageSize is how many entries an action or a worker takes at a time.
	PageSize = 100

	storeTimeout = 5 * time.Second
	// pageWidth is how many entries of a page are worked on at once.
	pageWidth = 16
)

// Pauses tells which targets an operator has paused.
type Pauses interface {
	// Paused fails if it cannot be sure.
	Paused(ctx context.Context, target string) (bool, error)
	// Incomplete reports whether the ledger may lack GUIDs that the target has
	// executed. The empty target stands for any.
	Incomplete(ctx context.Context, target string) (bool, error)
}

// Options are the parts of a Ledger.
type Options struct {
	Store    Store
	Audit    audit.Store
	Pauses   Pauses
	Payloads Payloads
	// Replies fires when a routed entry has become Done.
	Replies chore.Trigger
	// Targets are those at the start. See SetTargets.
	Targets []Policy
	// StatusCode gives the code of an operator's answer by its status alone, for
	// where no Rules read it.
	StatusCode func(status int) Code
	// MaxBody is the largest that SetTargets may bring, if that is more than any of Targets has.
	MaxBody   int64
	Retention time.Duration
	Log       *slog.Logger
}

// Ledger runs each GUID at most once. It is safe for concurrent use, and any
// number of ledgers may share a Store.
type Ledger struct {
	Options
	targets atomic.Pointer[targets]
	recent  recent
	waiters *waiters
	// memory counts the bodies of the requests in progress, and of their answers.
	memory *quota.Quota

	// life outlasts every caller, so that hanging up cancels nothing.
	life    context.Context
	end     context.CancelFunc
	closing sync.RWMutex
	closed  bool
	calls   sync.WaitGroup
}

// New returns a ledger. Its owner runs its Chores and closes it.
func New(options Options) *Ledger {
	l := &Ledger{Options: options, waiters: newWaiters()}
	l.targets.Store(&targets{})
	l.SetTargets(options.Targets)
	l.life, l.end = context.WithCancel(context.Background())
	memory := max(minMemory, memoryShares*options.MaxBody)
	for _, policy := range options.Targets {
		memory = max(memory, memoryShares*policy.MaxBody)
	}
	l.memory = quota.New("relay requests", memory, memory/memoryShares)
	return l
}

// Chores returns the ledger's background work, for the targets that it has now.
func (l *Ledger) Chores() []chore.Chore {
	chores := []chore.Chore{
		{Name: "recover", Every: time.Second, Do: l.markOverdue},
		{Name: "count queues", Every: 10 * time.Second, Do: l.countQueues},
		{Name: "tidy counts", Every: 10 * time.Second, Do: func(ctx context.Context) error { return l.Store.EntriesTidy(ctx) }},
		{Name: "purge", Every: min(max(l.Retention/2, time.Second), time.Minute), Do: l.purgeExpired},
	}
	for _, t := range l.allTargets() {
		add := func(name string, every time.Duration, trigger chore.Trigger, do func(context.Context, *target) error) {
			if every > 0 {
				chores = append(chores, chore.Chore{Name: name + " " + string(t.Name), Every: every, Trigger: trigger,
					Do: func(ctx context.Context) error { return do(ctx, t) }})
			}
		}
		add("send", 500*time.Millisecond, t.work, l.sendReceived)
		add("resolve", t.LookupEvery, nil, func(ctx context.Context, t *target) error { return l.resolveDue(ctx, t, Unknown) })
		add("follow", t.LookupEvery, nil, func(ctx context.Context, t *target) error { return l.resolveDue(ctx, t, Pending) })
		add("expire", min(t.ExpireFailed, time.Second), nil, l.expireFailed)
		if t.Reversal != nil {
			add("reverse", time.Second, nil, l.reverseDue)
		}
		add("reprocess", min(t.ReprocessEvery, time.Second), nil, l.reprocessDue)
	}
	return chores
}

// Close waits until the calls under way are recorded. When ctx ends first it
// breaks them off, and recovery makes them Unknown.
func (l *Ledger) Close(ctx context.Context) {
	l.closing.Lock()
	l.closed = true
	l.closing.Unlock()
	defer context.AfterFunc(ctx, l.end)()
	l.calls.Wait()
	l.end()
}

// takeSlot returns a slot of a target that is not paused. The error is a
// *HeldBackError or ErrNoLedger.
func (l *Ledger) takeSlot(ctx context.Context, t *target, purpose purpose) (*slot, error) {
	paused, err := l.Pauses.Paused(ctx, string(t.Name))
	if err != nil {
		return nil, noLedger(err)
	}
	if paused {
		return nil, errPaused
	}
	return t.takeSlot(purpose)
}

// wakeSender tells this node's worker for a target that an entry is Received.
func (l *Ledger) wakeSender(name TargetName) {
	if t := l.findTarget(name); t != nil {
		t.work.Fire()
	}
}

func (l *Ledger) get(guid GUID) (Entry, error) {
	ctx, cancel := context.WithTimeout(l.life, storeTimeout)
	defer cancel()
	return l.Store.EntryGet(ctx, guid)
}

// Postpone puts off the background work on an entry, unless it has moved on.
func Postpone(ctx context.Context, store Store, entry *Entry, wait time.Duration, reason string) error {
	return unlessStale(store.EntryPostpone(ctx, entry.postponement(wait, reason)))
}

func (e *Entry) postponement(wait time.Duration, reason string) Postponement {
	return Postponement{
		GUID: e.GUID, Seq: e.Seq, State: e.State, Attempt: e.Attempts, Reversing: e.Reversal == ReversalBegun,
		For: wait, Reason: reason, Denied: e.Denied,
	}
}

// EachPage calls do with every page of filter.Limit entries, oldest first. Each
// page begins after the last, so an entry that stays due is not met twice.
func EachPage(ctx context.Context, store Store, filter Filter, do func([]Entry) error) error {
	filter.OldestFirst = true
	for {
		page, err := store.EntriesList(ctx, filter)
		if err != nil || len(page) == 0 {
			return err
		}
		filter.PastSeq = page[len(page)-1].Seq
		if err := do(page); err != nil || len(page) < filter.Limit {
			return err
		}
	}
}
