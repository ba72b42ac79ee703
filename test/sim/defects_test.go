package sim

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// The defects stand between a hub and the gate, and make the hub behave as a
// wrong design would.

// spoilStore is a defect that needs only the store.
func spoilStore(wrap func(store.Store) store.Store) defect {
	return func(*world) func(*node, *app.Parts) {
		return func(_ *node, parts *app.Parts) { parts.Store = wrap(parts.Store) }
	}
}

// eagerSender sends a request whose GUID it does not find, and claims it afterwards.
type eagerSender struct {
	store.Store
	relay.Backend
	outcomes sync.Map // by GUID, until the hub asks for them
}

func sendBeforeClaim(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) {
		eager := &eagerSender{Store: parts.Store, Backend: parts.Backends[bankName]}
		parts.Store, parts.Backends[bankName] = eager, eager
	}
}

func (e *eagerSender) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	if _, err := e.EntryGet(ctx, entry.GUID); entry.State == relay.Sent && errors.Is(err, relay.ErrNotFound) {
		writeBy, _ := ctx.Deadline()
		e.outcomes.Store(entry.GUID, e.Backend.Send(ctx, relay.Call{GUID: entry.GUID, Request: entry.Request, WriteBy: writeBy}))
	}
	return e.Store.EntryInsert(ctx, entry, window)
}

func (e *eagerSender) Send(ctx context.Context, call relay.Call) relay.Outcome {
	if outcome, sent := e.outcomes.LoadAndDelete(call.GUID); sent {
		return outcome.(relay.Outcome)
	}
	return e.Backend.Send(ctx, call)
}

// unknownIsFailed lets a caller's resend claim an UNKNOWN entry.
type unknownIsFailed struct{ store.Store }

func (s unknownIsFailed) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	stored, inserted, err := s.Store.EntryInsert(ctx, entry, window)
	if stored.State == relay.Unknown && entry.State == relay.Sent {
		stored.State = relay.Failed
	}
	return stored, inserted, err
}

func (s unknownIsFailed) EntryMove(ctx context.Context, move relay.Move) error {
	if move.To == relay.Sent {
		move.From = append(slices.Clone(move.From), relay.Unknown)
	}
	return s.Store.EntryMove(ctx, move)
}

// impatient looks an entry up as soon as its timeout has passed.
type impatient struct{ store.Store }

func (s impatient) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	window.Processing = 0
	return s.Store.EntryInsert(ctx, entry, window)
}

func (s impatient) EntryMove(ctx context.Context, move relay.Move) error {
	move.Window.Processing = 0
	return s.Store.EntryMove(ctx, move)
}

// neverRecovers overlooks the entries that a stopped node left SENT.
type neverRecovers struct{ store.Store }

func (s neverRecovers) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	if filter.State == relay.Sent {
		return nil, nil
	}
	return s.Store.EntriesList(ctx, filter)
}

// earlyAnnouncer tells the sink of a write, and then commits it.
type earlyAnnouncer struct {
	store.Store
	sink outbox.Sink
}

func eventBeforeCommit(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) { parts.Store = earlyAnnouncer{parts.Store, parts.Sinks[sinkName]} }
}

func (s earlyAnnouncer) MessageWrite(ctx context.Context, write exchange.Write) error {
	if write.Event != nil {
		if _, err := s.sink.Deliver(ctx, []wire.Event{*write.Event}); err != nil {
			return err
		}
	}
	return s.Store.MessageWrite(ctx, write)
}

// hopefulSink counts events as taken when their delivery has failed.
type hopefulSink struct{ outbox.Sink }

func deliverAndForget(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) { parts.Sinks[sinkName] = hopefulSink{parts.Sinks[sinkName]} }
}

func (s hopefulSink) Deliver(ctx context.Context, events []wire.Event) (int, error) {
	_, _ = s.Sink.Deliver(ctx, events)
	return len(events), nil
}

// hopefulWriter answers for a message whose commit has failed.
type hopefulWriter struct{ store.Store }

func (s hopefulWriter) MessageWrite(ctx context.Context, write exchange.Write) error {
	if err := s.Store.MessageWrite(ctx, write); errors.Is(err, exchange.ErrStale) {
		return err
	}
	return nil
}

// lastWriterWins writes a claim without comparing its version.
type lastWriterWins struct{ store.Store }

func (s lastWriterWins) MessageWrite(ctx context.Context, write exchange.Write) error {
	record, err := s.MessageGet(ctx, write.Key)
	if err != nil {
		return err
	}
	if record.Claim != nil {
		write.Expect = record.Claim.Version
	}
	return s.Store.MessageWrite(ctx, write)
}

// unlockedCursor shows a row only when its write has been answered, although
// its number is drawn before. That is PostgreSQL without the partner's lock.
type unlockedCursor struct {
	store.Store
	uncommitted *sync.Map // of message ids
}

func cursorWithoutLock(*world) func(*node, *app.Parts) {
	var uncommitted sync.Map
	return func(_ *node, parts *app.Parts) { parts.Store = unlockedCursor{parts.Store, &uncommitted} }
}

func (s unlockedCursor) MessageWrite(ctx context.Context, write exchange.Write) error {
	s.uncommitted.Store(write.Key, true)
	defer s.uncommitted.Delete(write.Key)
	return s.Store.MessageWrite(ctx, write)
}

func (s unlockedCursor) MessagesPoll(ctx context.Context, poll exchange.Poll) (exchange.Page, error) {
	page, err := s.Store.MessagesPoll(ctx, poll)
	page.Messages = slices.DeleteFunc(page.Messages, func(m exchange.Message) bool {
		_, hidden := s.uncommitted.Load(m.Key())
		return hidden
	})
	return page, err
}

// overwriter ignores that a create must find no object.
type overwriter struct{ blob.Store }

func overwritingPut(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) { parts.Blobs = overwriter{parts.Blobs} }
}

func (b overwriter) Create(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	return b.Replace(ctx, key, content, attributes)
}

// unboundVerdicts gives a replaced object the ETag of the one before it, so
// that a verdict is about a key and no longer about bytes.
type unboundVerdicts struct{ blob.Store }

func verdictOnAKey(*world) func(*node, *app.Parts) {
	return func(_ *node, parts *app.Parts) { parts.Blobs = unboundVerdicts{parts.Blobs} }
}

func (b unboundVerdicts) Replace(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	before, missing := b.Stat(ctx, key)
	etag, err := b.Store.Replace(ctx, key, content, attributes)
	if missing == nil {
		etag = before.ETag
	}
	return etag, err
}
