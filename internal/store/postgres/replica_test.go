package postgres

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

// withReplica starts a primary, and a replica that has the tables.
func withReplica(t *testing.T, lag time.Duration) (Options, *testenv.Postgres) {
	t.Helper()
	primary := testenv.StartPostgres(t, testenv.NoFsync)
	options := Options{URL: primary.URL("postgres")}
	wantApplied(t, options, allMigrations)
	replica := primary.Replica(t, lag)
	options.ReplicaURL = replica.SameDatabase(options.URL)
	return options, replica
}

func TestReplica(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	options, replica := withReplica(t, 0)
	standby, link := connect(t, options.ReplicaURL), testenv.StartProxy(t, replica.Address)
	_, err := Open(ctx, Options{URL: options.ReplicaURL})
	wantError(t, err, "standby", "name the primary")

	var log bytes.Buffer
	options.ReplicaURL, options.Log = testenv.WithAddress(options.ReplicaURL, link.Addr), slog.New(slog.NewTextHandler(&log, nil))
	s := open(t, options)
	check(t, s.CheckReplica(ctx))
	old := publish(t, s, "acme")
	testenv.Eventually(t, "the replica has the message", func() bool { return standby.number(`SELECT count(*) FROM b2bhub_db_table`) == 1 })
	standby.exec(`SELECT pg_wal_replay_pause()`)
	testenv.Eventually(t, "replay has paused", func() bool {
		return standby.number(`SELECT (pg_get_wal_replay_pause_state() = 'paused')::integer`) == 1
	})
	second, third := publish(t, s, "acme"), publish(t, s, "acme")
	check(t, s.MessageCollected(ctx, exchange.Outbound, 1, "erp"))

	wantPoll := func(poll exchange.Poll, want ...exchange.MessageID) {
		t.Helper()
		poll.Partner = "acme"
		if got := pollIDs(t, s, poll); !slices.Equal(got, want) {
			t.Errorf("%+v gave %v, want %v", poll, got, want)
		}
	}
	lagging := func(id exchange.MessageID) *exchange.Message {
		t.Helper()
		record, err := s.MessageGetLagging(ctx, exchange.Key{Direction: exchange.Outbound, ID: id})
		if err != nil || record.Message == nil {
			t.Fatalf("message %s is missing: %v", id, err)
		}
		return record.Message
	}
	awaitReplica := func() {
		t.Helper()
		testenv.Eventually(t, "polls go to the replica", func() bool { return len(pollIDs(t, s, exchange.Poll{Partner: "acme"})) == 1 })
	}

	// A busy machine may make the store pass over the replica for a while.
	testenv.Eventually(t, "a known cursor stays on the replica", func() bool {
		return len(pollIDs(t, s, exchange.Poll{Partner: "acme", After: old})) == 0
	})
	wantPoll(exchange.Poll{After: old, Fresh: true}, second, third)
	wantPoll(exchange.Poll{Unacked: true}, old, second, third)
	wantPoll(exchange.Poll{After: second}, third)
	wantPoll(exchange.Poll{After: newID()}, old, second, third)
	lagging(third)
	testenv.Eventually(t, "MessageGetLagging reads the replica", func() bool { return lagging(old).CollectedAt.IsZero() })
	if getMessage(t, s, exchange.Outbound, string(old)).CollectedAt.IsZero() {
		t.Error("MessageGet read the replica")
	}

	for name, fault := range map[string]func(){"silent": link.Stall, "dead": link.Refuse} {
		log.Reset()
		fault()
		wantPoll(exchange.Poll{After: old}, second, third)
		wantPoll(exchange.Poll{}, old, second, third)
		lagging(old)
		check(t, s.Check(ctx))
		if name == "dead" {
			wantError(t, s.CheckReplica(ctx), "replica")
			publish(t, open(t, options), "other")
		}
		link.Heal()
		awaitReplica()
		if faults := strings.Count(log.String(), "the replica failed"); faults == 0 || faults != strings.Count(log.String(), "answers again") {
			t.Errorf("a %s replica logged %q, want one line for the fault and one for its end", name, log.String())
		}
	}
}

func TestAPartnersPollsWaitOnlyForEachOther(t *testing.T) {
	t.Parallel()
	options, _ := withReplica(t, 0)
	s, standby := open(t, options), connect(t, options.ReplicaURL)
	publish(t, s, "acme")
	publish(t, s, "globex")
	testenv.Eventually(t, "the replica has the messages", func() bool { return standby.number(`SELECT count(*) FROM b2bhub_db_table`) == 2 })

	unlock, err := s.pollers.Lock(t.Context(), "acme") // as a slow poll does
	check(t, err)
	defer unlock()
	pollBoth := func(fresh bool) {
		if got := pollIDs(t, s, exchange.Poll{Partner: "globex", Fresh: fresh}); len(got) != 1 {
			t.Fatalf("another partner got %v", got)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*replicaTimeout)
		defer cancel()
		if _, err := s.MessagesPoll(ctx, exchange.Poll{Partner: "acme", Fresh: fresh, Limit: 1}); err == nil {
			t.Fatal("a second poll of the partner did not wait")
		}
	}
	pollBoth(true)
	// On a busy machine the replica itself may be too slow for a while.
	testenv.Eventually(t, "the wait does not count against the replica", func() bool {
		s.replica.failedAt.Store(nil)
		pollBoth(false)
		return s.replica.failedAt.Load() == nil
	})
}

func TestAReplicaThatNoLongerFollowsHidesNoMessage(t *testing.T) {
	t.Parallel()
	options, _ := withReplica(t, 0)
	s, standby := open(t, options), connect(t, options.ReplicaURL)
	s.replica.lag.maxLag = 50 * time.Millisecond
	old := publish(t, s, "acme")
	testenv.Eventually(t, "the replica has the message", func() bool { return standby.number(`SELECT count(*) FROM b2bhub_db_table`) == 1 })
	standby.exec(`SELECT pg_wal_replay_pause()`)
	testenv.Eventually(t, "replay has paused", func() bool {
		return standby.number(`SELECT (pg_get_wal_replay_pause_state() = 'paused')::integer`) == 1
	})

	publish(t, s, "acme")
	next := exchange.Poll{Partner: "acme", After: old}
	testenv.Eventually(t, "the poll finds it", func() bool { return len(pollIDs(t, s, next)) == 1 && s.replica.lag.behind.Load() })
	standby.exec(`SELECT pg_wal_replay_resume()`)
	testenv.Eventually(t, "the replica is used again", func() bool { return len(pollIDs(t, s, next)) == 1 && s.replica.failedAt.Load() == nil })
}
