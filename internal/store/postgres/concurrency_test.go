package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// unevenCommits makes one insert in ten pause after it has drawn its number, so
// that unguarded transactions would often commit out of order.
func unevenCommits(admin session, table string) {
	admin.exec(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN IF random() < 0.1 THEN PERFORM pg_sleep(0.01); END IF; RETURN NULL; END';
		CREATE TRIGGER dawdle AFTER INSERT ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION dawdle()`)
}

const publishers, publishedEach = 16, 25

// publishAtOnce returns a channel that yields once all publishers have ended.
func publishAtOnce(ctx context.Context, nodes []*Store, partner func(publisher int) exchange.PartnerID) <-chan error {
	var group errgroup.Group
	for p := range publishers {
		group.Go(func() error {
			for range publishedEach {
				if err := nodes[p%len(nodes)].MessageWrite(ctx, publication(partner(p), newID())); err != nil {
					return err
				}
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	return done
}

func TestPollerNeverSkips(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]func(*testing.T) Options{
		"primary": func(t *testing.T) Options { return Options{URL: newDatabaseURL(t)} },
		"PgBouncer": func(t *testing.T) Options {
			return Options{URL: testenv.SharedPostgres(t).PgBouncer(t).SameDatabase(newDatabaseURL(t))}
		},
		"replica 2s behind": func(t *testing.T) Options {
			options, _ := withReplica(t, 2*time.Second)
			return options
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := place(t)
			nodes := []*Store{open(t, options), open(t, options)}
			unevenCommits(connect(t, options.URL), outbound.name)
			published := publishAtOnce(t.Context(), nodes, func(int) exchange.PartnerID { return "acme" })

			var seen, all []exchange.MessageID
			poll := exchange.Poll{Partner: "acme"}
			for turn := 0; all == nil || poll.After != all[len(all)-1]; turn++ {
				select {
				case err := <-published:
					check(t, err)
					all = pollIDs(t, nodes[0], exchange.Poll{Partner: "acme", Fresh: true})
				case <-time.After(time.Millisecond):
				}
				if seen = append(seen, pollIDs(t, nodes[turn%2], poll)...); len(seen) > 0 {
					poll.After = seen[len(seen)-1]
				}
			}
			if len(all) != publishers*publishedEach || !slices.Equal(seen, all) {
				t.Errorf("the poller saw %d messages, want all %d of %d in their order", len(seen), len(all), publishers*publishedEach)
			}
		})
	}
}

func TestFeedNeverSkips(t *testing.T) {
	t.Parallel()
	ctx, options := t.Context(), Options{URL: newDatabaseURL(t)}
	nodes := []*Store{open(t, options), open(t, options)}
	unevenCommits(connect(t, options.URL), "waybill_events")
	published := publishAtOnce(ctx, nodes, func(p int) exchange.PartnerID { return exchange.PartnerID(fmt.Sprint("p", p)) })

	var ended atomic.Bool
	var readers errgroup.Group
	feeds := make([][]string, 4)
	for r := range feeds {
		readers.Go(func() error {
			for last := false; !last; {
				last = ended.Load()
				if _, err := nodes[r%2].EventsHead(ctx); err != nil {
					return err
				}
				events, err := nodes[r/2].EventsAfter(ctx, wire.Cursor(len(feeds[r])), 10_000)
				if err != nil {
					return err
				}
				for _, e := range events {
					if feeds[r] = append(feeds[r], string(e.MessageID)); int(e.Cursor) != len(feeds[r]) {
						return fmt.Errorf("event number %d has the cursor %d", len(feeds[r]), e.Cursor)
					}
				}
			}
			return nil
		})
	}
	err := <-published
	ended.Store(true)
	check(t, errors.Join(err, readers.Wait()))
	for _, feed := range feeds {
		distinct := len(slices.Compact(slices.Sorted(slices.Values(feed))))
		if distinct != publishers*publishedEach || !slices.Equal(feed, feeds[0]) {
			t.Errorf("a reader got %d events, %d of them distinct; want the same %d for all", len(feed), distinct, publishers*publishedEach)
		}
	}
}

func TestSequencer(t *testing.T) {
	t.Parallel()
	ctx, options := t.Context(), Options{URL: newDatabaseURL(t)}
	s, other := open(t, options), connect(t, options.URL)
	wantHead := func(want wire.Cursor) {
		t.Helper()
		if head, err := s.EventsHead(ctx); head != want || err != nil {
			t.Fatalf("the head is %d (%v), want %d", head, err, want)
		}
	}

	// An event that began first and commits last holds nobody up, and comes last.
	other.exec(`BEGIN; INSERT INTO waybill_events (message_id, body) VALUES ('slow', '{"messageId":"slow"}')`)
	publish(t, s, "acme")
	wantHead(1)
	other.exec(`COMMIT`)
	wantHead(2)
	if events, err := s.EventsAfter(ctx, 1, 10); err != nil || len(events) != 1 || events[0].MessageID != "slow" {
		t.Errorf("after the first event come %+v (%v), want the slow one", events, err)
	}

	// A sequencer that dies holds up no writer, and uses up no number.
	publish(t, s, "acme")
	other.exec(`BEGIN; SELECT waybill_all_events_number(10)`)
	publish(t, s, "acme")
	other.exec(`ROLLBACK`)
	wantHead(4)

	const stamp = `SELECT hashtext(xmin || ' ' || xmax) FROM waybill_event_head`
	before := other.number(stamp)
	wantHead(4)
	if other.number(stamp) != before {
		t.Error("with nothing to number, the head was written or locked")
	}

	other.exec(`INSERT INTO waybill_events (message_id, body) SELECT n, '{}' FROM generate_series(1, $1::integer) n`, numberAtOnce+1)
	wantHead(4 + numberAtOnce + 1)
}

// Batches are run directly, since the queues would hide a deadlock by running
// its writes again one by one.
func TestBatchesInAnyOrderDoNotDeadlock(t *testing.T) {
	t.Parallel()
	const nodes, rounds, keys = 4, 15, 24
	ctx, options := t.Context(), Options{URL: newDatabaseURL(t)}
	s, admin := open(t, options), connect(t, options.URL)
	// The pause between rows makes the batches overlap.
	admin.exec(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN IF random() < 0.1 THEN PERFORM pg_sleep(0.001); END IF; RETURN NEW; END'`)
	for _, table := range []string{"waybill_ledger", outbound.name} {
		admin.exec(`CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE ON ` + table + ` FOR EACH ROW EXECUTE FUNCTION dawdle()`)
	}
	entries := make([]relay.Entry, keys)
	for i := range entries {
		var err error
		entries[i], _, err = s.EntryInsert(ctx, sentEntry(newGUID()), window)
		check(t, err)
		publish(t, s, "acme")
	}

	var inserted, applied atomic.Int64
	var group errgroup.Group
	for node := range nodes {
		random := rand.New(rand.NewPCG(1, uint64(node)))
		group.Go(func() error {
			for round := range rounds {
				var ledger []ledgerWrite
				var messages, touches []*messageWrite
				for _, i := range random.Perm(keys) {
					name, move := fmt.Sprint(round, "-", i), finish(entries[i])
					move.From, move.To = []relay.State{relay.Sent, relay.Unknown}, relay.Unknown
					ledger = append(ledger, ledgerWrite{move: &entryMove{Move: move}},
						ledgerWrite{insert: &entryInsert{entry: sentEntry(relay.GUID(name))}},
						ledgerWrite{insert: &entryInsert{entry: sentEntry(entries[random.IntN(keys)].GUID)}})
					w, err := s.messageWrite(publication(exchange.PartnerID(fmt.Sprint("p", random.IntN(keys))), exchange.MessageID(name)))
					if err != nil {
						return err
					}
					messages = append(messages, w)
					touches = append(touches, &messageWrite{direction: exchange.Outbound, seq: int64(i + 1), statement: query(
						`UPDATE {schema}.b2bhub_db_table SET waybill_collected_at = now() WHERE "sequenceId" = $1 RETURNING true`, i+1)})
				}
				for _, batch := range [][]statement{ledgerStatements(ledger), messageStatements(messages), messageStatements(touches)} {
					if err := s.primary.write(ctx, batch...); err != nil {
						return err
					}
				}
				for _, w := range ledger {
					if w.insert != nil && w.insert.inserted {
						inserted.Add(1)
					}
				}
				for _, w := range messages {
					if w.applied {
						applied.Add(1)
					}
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	if inserted.Load() != rounds*keys || applied.Load() != rounds*keys {
		t.Errorf("%d entries and %d messages were won, want %d of each", inserted.Load(), applied.Load(), rounds*keys)
	}
}

func TestRefusedWriteFailsAlone(t *testing.T) {
	t.Parallel()
	s := open(t, Options{URL: newDatabaseURL(t)})
	var entries []ledgerWrite
	var messages []*messageWrite
	for _, name := range []string{"before", "nul\x00", "after"} {
		entries = append(entries, ledgerWrite{insert: &entryInsert{entry: sentEntry(relay.GUID(name))}})
		w, err := s.messageWrite(publication(exchange.PartnerID(name), newID()))
		check(t, err)
		messages = append(messages, w)
	}
	entryErrs, messageErrs := make([]error, 3), make([]error, 3)
	s.commitLedger(entries, entryErrs)
	s.commitMessages(messages, messageErrs)
	for i, good := range []bool{true, false, true} {
		if (entryErrs[i] == nil && entries[i].insert.inserted) != good || (messageErrs[i] == nil && messages[i].applied) != good {
			t.Errorf("write %d ended with %v and %v, want success: %v", i, entryErrs[i], messageErrs[i], good)
		}
	}
}

func TestMovesOfOneEntryInABatchKeepTheirOrder(t *testing.T) {
	t.Parallel()
	s := open(t, Options{URL: newDatabaseURL(t)})
	var unknown, done, late []ledgerWrite
	for range 2 {
		entry, _, err := s.EntryInsert(t.Context(), sentEntry(newGUID()), window)
		check(t, err)
		first, second := finish(entry), finish(entry)
		first.To, first.Answer, second.From = relay.Unknown, nil, []relay.State{relay.Unknown}
		unknown = append(unknown, ledgerWrite{move: &entryMove{Move: first}})
		done = append(done, ledgerWrite{move: &entryMove{Move: second}})
		late = append(late, ledgerWrite{move: &entryMove{Move: finish(entry)}})
	}
	writes := []ledgerWrite{unknown[0], done[0], unknown[1], late[0], done[1], late[1]}
	errs := make([]error, len(writes))
	s.commitLedger(writes, errs)
	check(t, errors.Join(errs...))
	applied := mapped(writes, func(w ledgerWrite) bool { return w.move.applied })
	if want := []bool{true, true, true, false, true, false}; !slices.Equal(applied, want) {
		t.Errorf("applied %v, want %v", applied, want)
	}
}
