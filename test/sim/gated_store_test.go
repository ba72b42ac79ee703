package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// gatedStore takes a node's calls to the database through the gate, and notes
// in the history what has committed.
type gatedStore struct {
	// Store is nil, so a method that is missing here panics and cannot dodge the gate.
	store.Store
	node *node
}

// ask gates a store method that has a result.
func ask[T any](ctx context.Context, s gatedStore, effect effect, method, about string, do func(context.Context, store.Store) (T, error)) (T, error) {
	return through(ctx, s.node.call(effect, method, about), func(ctx context.Context) (T, error) { return do(ctx, s.node.world.db) })
}

// change gates a write that has no result.
func (s gatedStore) change(ctx context.Context, method, about string, do func(context.Context, store.Store) error) error {
	return throughVoid(ctx, s.node.call(writes, method, about), func(ctx context.Context) error { return do(ctx, s.node.world.db) })
}

func (s gatedStore) MessageGet(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	return ask(ctx, s, reads, "MessageGet", label(key), func(ctx context.Context, db store.Store) (exchange.Record, error) { return db.MessageGet(ctx, key) })
}

func (s gatedStore) MessageGetLagging(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	return s.MessageGet(ctx, key)
}

func (s gatedStore) MessageWrite(ctx context.Context, write exchange.Write) error {
	about := label(write.Key)
	if write.Claim != nil {
		write.Claim, about = new(*write.Claim), fmt.Sprintf("%s stored=%t", about, write.Claim.Stored)
	}
	if write.Message != nil {
		write.Message, about = new(*write.Message), about+" "+string(write.Message.Status)
	}
	return s.change(ctx, "MessageWrite", about, func(ctx context.Context, db store.Store) error {
		err := db.MessageWrite(ctx, write)
		if err == nil {
			s.node.world.history.noteWrite(write)
		}
		return err
	})
}

func (s gatedStore) MessageAck(ctx context.Context, seq int64, acknowledged wire.Event) error {
	key := exchange.Key{Direction: exchange.Outbound, ID: acknowledged.MessageID}
	return s.change(ctx, "MessageAck", label(key), func(ctx context.Context, db store.Store) error {
		before := must(db.MessageGet(ctx, key)).Message
		err := db.MessageAck(ctx, seq, acknowledged)
		if err == nil && before.AckedAt.IsZero() {
			s.node.world.history.owe(news{what: wire.EventMessageAcknowledged, id: key.ID})
		}
		return err
	})
}

func (s gatedStore) MessageCollected(ctx context.Context, direction exchange.Direction, seq int64, by string) error {
	return s.change(ctx, "MessageCollected", fmt.Sprint(direction, " ", seq), func(ctx context.Context, db store.Store) error {
		return db.MessageCollected(ctx, direction, seq, by)
	})
}

func (s gatedStore) MessagesPoll(ctx context.Context, poll exchange.Poll) (exchange.Page, error) {
	return ask(ctx, s, reads, "MessagesPoll", string(poll.Partner), func(ctx context.Context, db store.Store) (exchange.Page, error) { return db.MessagesPoll(ctx, poll) })
}

func (s gatedStore) MessagesBacklog(ctx context.Context) ([]exchange.Backlog, error) {
	return ask(ctx, s, reads, "MessagesBacklog", "", func(ctx context.Context, db store.Store) ([]exchange.Backlog, error) { return db.MessagesBacklog(ctx) })
}

func (s gatedStore) ScansLease(ctx context.Context, from exchange.PartnerID, limit int) ([]exchange.DueScan, error) {
	return ask(ctx, s, writes, "ScansLease", "", func(ctx context.Context, db store.Store) ([]exchange.DueScan, error) {
		return db.ScansLease(ctx, from, limit)
	})
}

func (s gatedStore) MessagesExpired(ctx context.Context, direction exchange.Direction, age time.Duration, afterSeq int64, limit int) ([]exchange.Record, error) {
	return ask(ctx, s, reads, "MessagesExpired", string(direction), func(ctx context.Context, db store.Store) ([]exchange.Record, error) {
		return db.MessagesExpired(ctx, direction, age, afterSeq, limit)
	})
}

func (s gatedStore) MessagesDelete(ctx context.Context, age time.Duration, expiries []exchange.Expiry) (int, error) {
	return ask(ctx, s, writes, "MessagesDelete", age.String(), func(ctx context.Context, db store.Store) (int, error) {
		var unclaimed []exchange.Key
		for _, expiry := range expiries {
			m := must(db.MessageGet(ctx, expiry.Message.Key())).Message
			if m != nil && m.Direction == exchange.Outbound && m.CollectedAt.IsZero() && m.AckedAt.IsZero() {
				unclaimed = append(unclaimed, m.Key())
			}
		}
		deleted, err := db.MessagesDelete(ctx, age, expiries)
		for _, key := range unclaimed {
			if must(db.MessageGet(ctx, key)).Message == nil {
				s.node.world.history.owe(news{what: wire.EventMessageExpired, id: key.ID})
			}
		}
		return deleted, err
	})
}

func (s gatedStore) ClaimsPurge(ctx context.Context, direction exchange.Direction, age time.Duration, limit int) (int, error) {
	return ask(ctx, s, writes, "ClaimsPurge", string(direction), func(ctx context.Context, db store.Store) (int, error) {
		return db.ClaimsPurge(ctx, direction, age, limit)
	})
}

func (s gatedStore) CursorsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return ask(ctx, s, writes, "CursorsPurge", "", func(ctx context.Context, db store.Store) (int, error) { return db.CursorsPurge(ctx, age, limit) })
}

func (s gatedStore) EntryInsert(ctx context.Context, entry relay.Entry, window relay.Window) (relay.Entry, bool, error) {
	type result struct {
		stored   relay.Entry
		inserted bool
	}
	r, err := ask(ctx, s, writes, "EntryInsert", short(entry.GUID)+" "+string(entry.State), func(ctx context.Context, db store.Store) (result, error) {
		stored, inserted, err := db.EntryInsert(ctx, entry, window)
		if inserted {
			s.node.world.history.noteMove(stored, true)
		}
		return result{stored, inserted}, err
	})
	return r.stored, r.inserted, err
}

func (s gatedStore) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	return ask(ctx, s, reads, "EntryGet", short(guid), func(ctx context.Context, db store.Store) (relay.Entry, error) { return db.EntryGet(ctx, guid) })
}

func (s gatedStore) EntryMove(ctx context.Context, move relay.Move) error {
	about := fmt.Sprintf("%s attempt %d %s to %s", short(move.GUID), move.Attempt, move.From, move.To)
	return s.change(ctx, "EntryMove", about, func(ctx context.Context, db store.Store) error {
		err := db.EntryMove(ctx, move)
		if err == nil {
			s.node.world.history.noteMove(must(db.EntryGet(ctx, move.GUID)), false)
		}
		return err
	})
}

func (s gatedStore) EntryPostpone(ctx context.Context, p relay.Postponement) error {
	return s.change(ctx, "EntryPostpone", short(p.GUID), func(ctx context.Context, db store.Store) error { return db.EntryPostpone(ctx, p) })
}

func (s gatedStore) EntryReplied(ctx context.Context, guid relay.GUID, seq int64, note string) error {
	return s.change(ctx, "EntryReplied", short(guid), func(ctx context.Context, db store.Store) error { return db.EntryReplied(ctx, guid, seq, note) })
}

func (s gatedStore) EntrySteps(ctx context.Context, seq int64) ([]relay.Step, error) {
	return ask(ctx, s, reads, "EntrySteps", fmt.Sprint(seq), func(ctx context.Context, db store.Store) ([]relay.Step, error) { return db.EntrySteps(ctx, seq) })
}

func (s gatedStore) EntriesList(ctx context.Context, filter relay.Filter) ([]relay.Entry, error) {
	return ask(ctx, s, reads, "EntriesList", string(filter.State), func(ctx context.Context, db store.Store) ([]relay.Entry, error) { return db.EntriesList(ctx, filter) })
}

func (s gatedStore) EntriesPurge(ctx context.Context, purge relay.Purge) (int, error) {
	return ask(ctx, s, writes, "EntriesPurge", "", func(ctx context.Context, db store.Store) (int, error) { return db.EntriesPurge(ctx, purge) })
}

func (s gatedStore) EntriesBacklog(ctx context.Context) ([]relay.Backlog, error) {
	return ask(ctx, s, reads, "EntriesBacklog", "", func(ctx context.Context, db store.Store) ([]relay.Backlog, error) { return db.EntriesBacklog(ctx) })
}

func (s gatedStore) EntriesDue(ctx context.Context, due relay.Due) ([]relay.Entry, error) {
	return ask(ctx, s, reads, "EntriesDue", string(due.State), func(ctx context.Context, db store.Store) ([]relay.Entry, error) { return db.EntriesDue(ctx, due) })
}

// EntriesTidy passes no gate, since it changes no result.
func (s gatedStore) EntriesTidy(context.Context) error { return nil }

func (s gatedStore) LookupsReserve(ctx context.Context, target relay.TargetName, span time.Duration) (time.Duration, error) {
	return ask(ctx, s, writes, "LookupsReserve", "", func(ctx context.Context, db store.Store) (time.Duration, error) {
		return db.LookupsReserve(ctx, target, span)
	})
}

func (s gatedStore) EventsHead(ctx context.Context) (wire.Cursor, error) {
	return ask(ctx, s, reads, "EventsHead", "", func(ctx context.Context, db store.Store) (wire.Cursor, error) { return db.EventsHead(ctx) })
}

func (s gatedStore) EventsAfter(ctx context.Context, after wire.Cursor, limit int) ([]wire.Event, error) {
	return ask(ctx, s, reads, "EventsAfter", after.String(), func(ctx context.Context, db store.Store) ([]wire.Event, error) {
		return db.EventsAfter(ctx, after, limit)
	})
}

func (s gatedStore) EventsOf(ctx context.Context, id wire.MessageID, limit int) ([]wire.Event, error) {
	return ask(ctx, s, reads, "EventsOf", short(id), func(ctx context.Context, db store.Store) ([]wire.Event, error) { return db.EventsOf(ctx, id, limit) })
}

func (s gatedStore) EventsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return ask(ctx, s, writes, "EventsPurge", "", func(ctx context.Context, db store.Store) (int, error) { return db.EventsPurge(ctx, age, limit) })
}

func (s gatedStore) SinkRegister(ctx context.Context, name outbox.SinkName) error {
	return s.change(ctx, "SinkRegister", string(name), func(ctx context.Context, db store.Store) error {
		err := db.SinkRegister(ctx, name)
		if err == nil && name != sinkName {
			s.node.world.history.noteRoute()
		}
		return err
	})
}

func (s gatedStore) SinkLease(ctx context.Context, name outbox.SinkName, holder string, ttl time.Duration) (wire.Cursor, error) {
	return ask(ctx, s, writes, "SinkLease", string(name), func(ctx context.Context, db store.Store) (wire.Cursor, error) {
		return db.SinkLease(ctx, name, holder, ttl)
	})
}

func (s gatedStore) SinkAdvance(ctx context.Context, name outbox.SinkName, to wire.Cursor, park *outbox.Parked) error {
	return s.change(ctx, "SinkAdvance", string(name), func(ctx context.Context, db store.Store) error { return db.SinkAdvance(ctx, name, to, park) })
}

func (s gatedStore) SinkFault(ctx context.Context, name outbox.SinkName, fault string) error {
	return s.change(ctx, "SinkFault", string(name), func(ctx context.Context, db store.Store) error { return db.SinkFault(ctx, name, fault) })
}

func (s gatedStore) ParkedList(ctx context.Context, filter outbox.ParkedFilter) ([]outbox.Parked, error) {
	return ask(ctx, s, reads, "ParkedList", string(filter.Sink), func(ctx context.Context, db store.Store) ([]outbox.Parked, error) { return db.ParkedList(ctx, filter) })
}

func (s gatedStore) ParkedRetry(ctx context.Context, name outbox.SinkName, entry audit.Entry) (int, error) {
	return ask(ctx, s, writes, "ParkedRetry", string(name), func(ctx context.Context, db store.Store) (int, error) { return db.ParkedRetry(ctx, name, entry) })
}

func (s gatedStore) ParkedEndRetry(ctx context.Context, name outbox.SinkName, cursor wire.Cursor, reason string) error {
	return s.change(ctx, "ParkedEndRetry", string(name), func(ctx context.Context, db store.Store) error { return db.ParkedEndRetry(ctx, name, cursor, reason) })
}

func (s gatedStore) SwitchesGet(ctx context.Context) (control.Switches, error) {
	return ask(ctx, s, reads, "SwitchesGet", "", func(ctx context.Context, db store.Store) (control.Switches, error) { return db.SwitchesGet(ctx) })
}

func (s gatedStore) AccountsChanged(ctx context.Context, after account.Version, limit int) ([]account.Account, error) {
	return ask(ctx, s, reads, "AccountsChanged", "", func(ctx context.Context, db store.Store) ([]account.Account, error) {
		return db.AccountsChanged(ctx, after, limit)
	})
}

func (s gatedStore) ApprovalsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	// No flow makes an approval, so there is nothing to delete.
	return ask(ctx, s, reads, "ApprovalsPurge", "", func(ctx context.Context, db store.Store) (int, error) { return db.ApprovalsPurge(ctx, age, limit) })
}

func (s gatedStore) PausePut(ctx context.Context, entry audit.Entry) error {
	return s.change(ctx, "PausePut", "", func(ctx context.Context, db store.Store) error { return db.PausePut(ctx, entry) })
}

func (s gatedStore) PauseDelete(ctx context.Context, entry audit.Entry) error {
	return s.change(ctx, "PauseDelete", "", func(ctx context.Context, db store.Store) error { return db.PauseDelete(ctx, entry) })
}

func (s gatedStore) AuditAppend(ctx context.Context, entry audit.Entry) error {
	return s.change(ctx, "AuditAppend", string(entry.Action), func(ctx context.Context, db store.Store) error { return db.AuditAppend(ctx, entry) })
}
