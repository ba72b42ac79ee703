package postgres

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/test/testenv"
)

// interrupt runs a call, and ends every wait for the standby until it returns.
func interrupt(t *testing.T, endWaits func() int, call func() error) (err error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	testenv.Eventually(t, "the call has returned", func() bool {
		select {
		case err = <-done:
			return true
		default:
			endWaits()
			return false
		}
	})
	return err
}

func TestNoCallPassesOnWhatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), testenv.StartPostgres(t, testenv.NoFsync)
	url := primary.NewDatabase(t)
	wantApplied(t, Options{URL: url}, allMigrations)
	admin := connect(t, url)
	admin.exec(`CREATE ROLE hub LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO hub;
		ALTER DATABASE ` + admin.database() + ` SET client_min_messages = error; SET synchronous_commit = local`)
	// These are open before a reload names the standby.
	stores := map[string]*Store{
		"without privileges": open(t, Options{URL: strings.Replace(url, "postgres@", "hub@", 1)}),
		"PgBouncer":          open(t, Options{URL: primary.PgBouncer(t).SameDatabase(url)}),
		"simple protocol":    open(t, Options{URL: url + "&default_query_exec_mode=simple_protocol"}),
	}
	standby := primary.SynchronousStandby(t)
	for name, s := range stores {
		t.Run(name, func(t *testing.T) {
			guid := newGUID()
			claim := func() error {
				_, _, err := s.EntryInsert(ctx, sentEntry(guid), window)
				return err
			}
			standby.CutOff()
			wantError(t, interrupt(t, primary.CancelWaitingCommits, claim), "drew a warning")
			for _, call := range []func() error{
				claim,
				func() error { return only(s.EntryGet(ctx, guid)) },
				func() error { return s.EntryMove(ctx, finish(relay.Entry{GUID: guid, Seq: -1})) },
				func() error { return only(s.EventsHead(ctx)) },
				func() error { return only(s.SwitchesGet(ctx)) },
				func() error { return s.primary.write(ctx, query(`SELECT pg_current_xact_id()`)) },
				func() error { return s.Check(ctx) },
			} {
				wantError(t, interrupt(t, primary.CancelWaitingCommits, call), "synchronous standby")
			}
			wantError(t, interrupt(t, primary.TerminateWaitingCommits, claim), "synchronous standby")
			check(t, only(s.EntriesBacklog(store.AllowUnconfirmed(ctx))))

			read := background(func() error { return only(s.EntryGet(ctx, guid)) })
			testenv.Eventually(t, "the read waits", func() bool { return primary.WaitingCommits() > 0 })
			standby.Reconnect()
			check(t, errors.Join(read(), s.Check(ctx)))
		})
	}

	t.Run("idle nodes fall silent", func(t *testing.T) {
		look := func() int {
			for _, s := range stores {
				check(t, only(s.EventsHead(ctx)))
			}
			return admin.number(`SELECT sum(xid) FROM waybill_barriers`)
		}
		for _, s := range stores {
			check(t, s.Check(ctx))
		}
		// Autovacuum may commit at any time, and costs each node one barrier.
		testenv.Eventually(t, "three rounds write nothing", func() bool {
			first := look()
			for range 3 {
				if look() != first {
					return false
				}
			}
			return true
		})
	})

	t.Run("every statement works with a standby", func(t *testing.T) {
		useEverything(t, open(t, Options{URL: url, Schema: "all"}))
	})

	t.Run("a reload that drops the standby ends the wait", func(t *testing.T) {
		standby.CutOff()
		admin.exec(`INSERT INTO waybill_pauses (target, actor, reason) VALUES ('bank', '', '')`)
		read := background(func() error { return only(stores["PgBouncer"].SwitchesGet(ctx)) })
		testenv.Eventually(t, "the read waits", func() bool { return primary.WaitingCommits() > 0 })
		primary.Set("synchronous_standby_names", "")
		check(t, read())
	})
}

func TestTheNewPrimaryConfirmsNothingThatWasReadOnTheOld(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), testenv.StartPostgres(t, testenv.NoFsync)
	url := primary.NewDatabase(t)
	wantApplied(t, Options{URL: url}, allMigrations)
	replica := primary.Replica(t, 0)
	standby := primary.SynchronousStandby(t)
	options := Options{URL: standby.FailoverURL(url), ReplicaURL: replica.SameDatabase(url)}
	s, id := open(t, options), newID()
	kept := publish(t, s, "acme")

	standby.CutOff()
	wantError(t, interrupt(t, primary.CancelWaitingCommits, func() error { return s.MessageWrite(ctx, publication("acme", id)) }), "warning")
	ahead := connect(t, options.ReplicaURL)
	testenv.Eventually(t, "the replica is ahead", func() bool { return ahead.number(`SELECT count(*) FROM b2bhub_db_table`) == 2 })
	lagging := func(ctx context.Context, s *Store) (exchange.Record, error) {
		return s.MessageGetLagging(ctx, exchange.Key{Direction: exchange.Outbound, ID: id})
	}
	for _, call := range []func() error{
		func() error { return only(s.MessagesPoll(ctx, exchange.Poll{Partner: "acme", Limit: 9})) },
		func() error { return only(lagging(ctx, s)) },
	} {
		wantError(t, interrupt(t, primary.CancelWaitingCommits, call), "synchronous standby")
	}

	seen, f := s.primary.transact(ctx, false, nil)
	if f != nil {
		t.Fatal(f)
	}
	primary.Kill()
	standby.Promote()
	testenv.Eventually(t, "the store has found the new primary", func() bool { return s.Check(ctx) == nil })
	wantError(t, s.primary.awaitStandby(ctx, seen), errPrimaryChanged.Error())

	// The replica still has the lost message, and the new primary names no standby.
	for _, s := range []*Store{s, open(t, options)} {
		if ids := pollIDs(t, s, exchange.Poll{Partner: "acme"}); len(ids) != 1 || ids[0] != kept {
			t.Errorf("the list is %v, want only %s", ids, kept)
		}
		if record, err := lagging(ctx, s); err != nil || record.Message != nil {
			t.Errorf("the lost message is %+v (%v), want none", record.Message, err)
		}
	}
}

func TestWithoutStandbysNoBarrierIsWritten(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	s := open(t, Options{URL: url})
	useEverything(t, s)
	check(t, s.Check(t.Context()))
	if rows := connect(t, url).number(`SELECT count(*) FROM waybill_barriers`); rows != 0 {
		t.Errorf("%d barriers were written", rows)
	}
}
