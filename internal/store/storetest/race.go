package storetest

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

var raceChecks = checks{
	"OneOfFiftyClaimsAGUID":    oneOfFiftyClaimsAGUID,
	"OneOfFiftyMovesAnEntry":   oneOfFiftyMovesAnEntry,
	"OneOfFiftyWritesAMessage": oneOfFiftyWritesAMessage,
	"RecordIsOneSnapshot":      recordIsOneSnapshot,
	"RenewalOrExpiryWins":      renewalOrExpiryWins,
	"PollerNeverSkips":         pollerNeverSkips,
	"FeedReadersNeverSkip":     feedReadersNeverSkip,
}

const (
	racers = 50
	rounds = 5

	publishers   = 16
	publications = publishers * 25
)

func oneOfFiftyClaimsAGUID(f *fixture) {
	lost := errors.New("lost")
	for round := range rounds {
		guid := relay.GUID(fmt.Sprint("g", round))
		stored := make([]relay.Entry, racers)
		winner := f.winner(together(racers, func(i int) (err error) {
			var inserted bool
			stored[i], inserted, err = f.store.EntryInsert(f.ctx, entry(guid, func(e *relay.Entry) { e.Caller = relay.Caller(fmt.Sprint(i)) }), window)
			if err == nil && !inserted {
				return lost
			}
			return err
		}), lost)
		for _, e := range append(stored, f.entry(guid)) {
			equal(f, "Caller", e.Caller, relay.Caller(fmt.Sprint(winner)))
			equal(f, "Seq", e.Seq, stored[winner].Seq)
		}
	}
	equal(f, "count", must(f.store.EntriesCount(f.ctx))(f), rounds)
}

func oneOfFiftyMovesAnEntry(f *fixture) {
	e := f.insert(entry("g", inState(relay.Failed)), window)
	for round, to := range []relay.State{relay.Sent, relay.Sent, relay.Unknown, relay.Done} {
		winner := f.winner(together(racers, func(i int) error {
			move := moveOf(e, to)
			move.Reason, move.Answer, move.Audit = fmt.Sprint(i), &relay.Answer{Status: 200, Body: fmt.Append(nil, i)}, new(auditEntry("g"))
			return f.store.EntryMove(f.ctx, move)
		}), relay.ErrStale)
		e = f.entry("g")
		lists(f, "reason and answer", []string{e.Reason, string(e.Answer.Body)}, fmt.Sprint(winner), fmt.Sprint(winner))
		lists(f, "steps and audit entries", []int{len(f.steps(e)), len(f.audited())}, round+1, round+1)
	}
	equal(f, "Attempts", e.Attempts, 3)
}

func oneOfFiftyWritesAMessage(f *fixture) {
	for _, message := range directions {
		partner := func(i int) exchange.PartnerID { return exchange.PartnerID(fmt.Sprint("p", i)) }
		winner := f.winner(together(racers, func(i int) error {
			write := creation(message(1, ofPartner(partner(i))))
			write.Event = announcement(wire.EventMessageSent, 1)
			return f.store.MessageWrite(f.ctx, write)
		}), exchange.ErrStale)
		record := f.record(message(1).Key())
		equal(f, "owner", record.Claim.Owner, partner(winner))
		lists(f, "rows", must(f.store.MessagesList(f.ctx, exchange.Filter{Direction: message(1).Direction, Limit: many}))(f), *record.Message)
		equal(f, "partner", record.Message.Partner, partner(winner))

		winner = f.winner(together(racers, func(i int) error {
			return f.store.MessageWrite(f.ctx, exchange.Write{
				Key: message(1).Key(), Expect: firstVersion, Claim: claim(exchange.Version(100 + i)), Event: announcement(wire.EventMessageSent, 1),
			})
		}), exchange.ErrStale)
		equal(f, "claim", f.record(message(1).Key()).Claim, claim(exchange.Version(100+winner)))

		f.winner(together(racers, func(int) error {
			return f.store.MessageWrite(f.ctx, exchange.Write{Key: message(2).Key(), Message: message(2)})
		}), exchange.ErrStale)
	}
	equal(f, "events", len(f.events()), 4)
}

// meanwhile runs work in the background, and calls read until one call has
// begun after the work's end.
func (f *fixture) meanwhile(work func() error, read func()) {
	f.Helper()
	done := make(chan error, 1)
	var worker sync.WaitGroup
	defer worker.Wait()
	worker.Go(func() { done <- work() })
	for len(done) == 0 {
		read()
	}
	f.ok(<-done)
	read()
}

func recordIsOneSnapshot(f *fixture) {
	row := f.put(inbound(1, func(m *exchange.Message) { m.Size = int64(firstVersion) }))
	key := row.Key()
	f.meanwhile(func() error {
		for version := firstVersion; version < 100; version++ {
			row.Size++
			write := exchange.Write{Key: key, Expect: version, Claim: claim(version + 1), Message: row, ExpectStatus: row.Status}
			if err := f.store.MessageWrite(f.ctx, write); err != nil {
				return err
			}
		}
		return nil
	}, func() {
		record := f.record(key)
		equal(f, "the row's version", exchange.Version(record.Message.Size), record.Claim.Version)
	})
}

func renewalOrExpiryWins(f *fixture) {
	for n := range 20 {
		row, deleted := f.put(directions[n%2](n, storedAt(longAgo))), 0
		errs := together(2, func(i int) (err error) {
			if i == n/2%2 {
				return f.store.MessageWrite(f.ctx, exchange.Write{
					Key: row.Key(), Expect: firstVersion, Claim: claim(2), Message: row, ExpectStatus: row.Status, Renew: true,
				})
			}
			if deleted, err = f.store.MessagesDelete(f.ctx, long, []exchange.Expiry{{Message: *row, Expect: firstVersion}}); err == nil && deleted == 0 {
				return exchange.ErrStale
			}
			return err
		})
		f.winner(errs, exchange.ErrStale)
		record := f.record(row.Key())
		lists(f, "row and claim remain", []bool{record.Message != nil, record.Claim != nil}, deleted == 0, deleted == 0)
	}
}

func (f *fixture) publishAll() error {
	return errors.Join(together(publishers, func(publisher int) error {
		for n := publisher; n < publications; n += publishers {
			if err := f.store.MessageWrite(f.ctx, publication(n)); err != nil {
				return err
			}
		}
		return nil
	})...)
}

func pollerNeverSkips(f *fixture) {
	var seen []exchange.MessageID
	poll := exchange.Poll{Partner: "acme", Limit: many}
	read := func() {
		page := must(f.store.MessagesPoll(f.ctx, poll))(f)
		equal(f, "CursorKnown", page.CursorKnown, poll.After != "")
		for _, m := range page.Messages {
			seen, poll.After = append(seen, m.ID), m.ID
		}
	}
	f.meanwhile(f.publishAll, read)
	poll.Fresh = true
	read()
	equal(f, "messages seen", len(seen), publications)
	poll.After = ""
	lists(f, "order", seen, idsOf(must(f.store.MessagesPoll(f.ctx, poll))(f).Messages)...)
}

func feedReadersNeverSkip(f *fixture) {
	const readers = 3
	seen, after := make([][]wire.Event, readers), make([]wire.Cursor, readers)
	f.meanwhile(f.publishAll, func() {
		f.ok(errors.Join(together(readers, func(i int) error {
			head, err := f.store.EventsHead(f.ctx)
			if err != nil {
				return err
			}
			events, err := f.store.EventsAfter(f.ctx, after[i], many)
			for _, e := range events {
				seen[i], after[i] = append(seen[i], e), e.Cursor
			}
			if err == nil && after[i] < head {
				return fmt.Errorf("the head is %d, but the events end at %d", head, after[i])
			}
			return err
		})...))
	})
	all := f.events()
	equal(f, "events", len(all), publications)
	for _, events := range seen {
		f.holds("a reader saw every event once, in order", slices.Equal(events, all))
	}
}
