package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// gateCommits holds each commit that changed the table until admin gives up the
// advisory lock 1. The sequence "runs" counts the rows' runs, also those rolled back.
func gateCommits(admin session, table string) {
	admin.exec(`CREATE SEQUENCE runs;
		CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
			'BEGIN PERFORM nextval(''runs''), pg_advisory_xact_lock_shared(1); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER gate AFTER INSERT OR UPDATE ON ` + table + ` INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION gate();
		SELECT pg_advisory_lock(1)`)
}

func TestWriteCutInMidCommitIsNotRunAgain(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t)
	// Each kind makes one transaction, and returns the errors of its writes.
	kinds := []struct {
		name, table string
		rows        int
		run         func(context.Context, *Store) []error
	}{
		{"ledger batch", "waybill_ledger", 2, func(_ context.Context, s *Store) []error {
			errs := make([]error, 2)
			s.commitLedger([]ledgerWrite{{insert: &entryInsert{entry: sentEntry("a")}}, {insert: &entryInsert{entry: sentEntry("b")}}}, errs)
			return errs
		}},
		{"claim", "waybill_ledger", 1, func(ctx context.Context, s *Store) []error {
			_, _, err := s.EntryInsert(ctx, sentEntry("a"), window)
			return []error{err}
		}},
		{"message", outbound.name, 1, func(ctx context.Context, s *Store) []error {
			return []error{s.MessageWrite(ctx, publication("acme", newID()))}
		}},
		{"unbatched", "waybill_audit", 1, func(ctx context.Context, s *Store) []error {
			return []error{s.AuditAppend(ctx, audit.Entry{Actor: "ops"})}
		}},
	}
	for _, kind := range kinds {
		for _, fault := range []string{"connection cut", "server ended", "server ended behind PgBouncer"} {
			t.Run(kind.name+"/"+fault, func(t *testing.T) {
				t.Parallel()
				url, upstream := server.NewDatabase(t), server.Address
				if fault == "server ended behind PgBouncer" {
					upstream = server.PgBouncer(t).Address
				}
				link, admin := testenv.StartProxy(t, upstream), connect(t, url)
				s := open(t, Options{URL: testenv.WithAddress(url, link.Addr)})
				gateCommits(admin, kind.table)
				result := make(chan []error, 1)
				go func() { result <- kind.run(t.Context(), s) }()
				admin.awaitWaiters(1)

				wantRows, wantRuns := kind.rows, kind.rows
				if fault == "connection cut" {
					// Held back, the driver's request to cancel cannot stop the commit.
					link.Stall()
					admin.exec(`SELECT pg_advisory_unlock(1)`)
					testenv.Eventually(t, "the commit has ended", func() bool { return admin.number(`SELECT count(*) FROM `+kind.table) > 0 })
					link.Cut()
					link.Heal()
				} else {
					admin.exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
						WHERE datname = current_database() AND wait_event_type = 'Lock'`)
					admin.exec(`SELECT pg_advisory_unlock(1)`)
					wantRows, wantRuns = 0, 1
				}
				for _, err := range <-result {
					if err == nil || errors.Is(err, exchange.ErrStale) || errors.Is(err, relay.ErrStale) {
						t.Errorf("the write ended with %v, want an error that leaves the outcome open", err)
					}
				}
				rows, runs := admin.number(`SELECT count(*) FROM `+kind.table), admin.number(`SELECT last_value FROM runs`)
				if rows != wantRows || runs != wantRuns {
					t.Errorf("%d rows after %d runs, want %d after %d", rows, runs, wantRows, wantRuns)
				}
				check(t, relayOnce(t.Context(), s, newGUID()))
			})
		}
	}
}

func TestReadSurvivesACutConnection(t *testing.T) {
	t.Parallel()
	link := testenv.StartProxy(t, testenv.SharedPostgres(t).Address)
	s := open(t, Options{URL: testenv.WithAddress(newDatabaseURL(t), link.Addr)})
	check(t, relayOnce(t.Context(), s, "a"))
	link.Cut()
	_, err := s.EntryGet(t.Context(), "a")
	check(t, err)
}

func TestCallerCanLeaveASilentDatabase(t *testing.T) {
	t.Parallel()
	link := testenv.StartProxy(t, testenv.SharedPostgres(t).Address)
	s := open(t, Options{URL: testenv.WithAddress(newDatabaseURL(t), link.Addr)})
	for name, call := range map[string]func(context.Context) error{
		"write": func(ctx context.Context) error { return relayOnce(ctx, s, newGUID()) },
		"check": s.Check,
		"poll": func(ctx context.Context) error {
			_, err := s.MessagesPoll(ctx, exchange.Poll{Partner: "acme", Limit: 1})
			return err
		},
	} {
		hits := link.Hits()
		link.Stall()
		ctx, leave := context.WithCancel(t.Context())
		ended := background(func() error { return call(ctx) })
		testenv.Eventually(t, "the call is held", func() bool { return link.Hits() > hits })
		leave()
		if err := ended(); !errors.Is(err, context.Canceled) {
			t.Errorf("the %s ended with %v, want the caller's own error", name, err)
		}
		link.Heal()
		check(t, call(t.Context()))
	}
}

func TestRestartLosesNothingAndNeedsNoReopening(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	ctx, s := t.Context(), open(t, Options{URL: server.URL("postgres")})
	check(t, s.Durability(ctx))

	var mu sync.Mutex
	var acknowledged []relay.GUID
	count := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(acknowledged)
	}
	for _, stop := range []func(){server.Kill, server.Stop} {
		var writers sync.WaitGroup
		before := count()
		for range 8 {
			writers.Go(func() {
				for guid := newGUID(); relayOnce(ctx, s, guid) == nil; guid = newGUID() {
					mu.Lock()
					acknowledged = append(acknowledged, guid)
					mu.Unlock()
				}
			})
		}
		testenv.Eventually(t, "writes are under way", func() bool { return count() > before+100 })
		stop()
		writers.Wait()
		wantError(t, s.Check(ctx), "PostgreSQL")
		wantError(t, s.MessageWrite(ctx, publication("acme", newID())), "PostgreSQL")
		server.Start()
		publish(t, s, "acme")
	}
	for _, guid := range acknowledged {
		if entry, err := s.EntryGet(ctx, guid); err != nil || entry.State != relay.Done {
			t.Fatalf("an acknowledged entry is %q (%v)", entry.State, err)
		}
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t)
	url := server.NewDatabase(t)
	admin := connect(t, url)
	latin := admin.database() + "_latin"
	admin.exec(`CREATE DATABASE ` + latin + ` TEMPLATE template0 ENCODING 'LATIN1'`)
	const password = "s3cret"
	for want, options := range map[string]Options{
		"percent-encoded":     {URL: "postgres://u:" + password + "%zz@" + server.Address + "/d"},
		"the URL is not":      {URL: "postgres://u:" + password + "@" + server.Address + "/d?sslmode=" + password},
		"cannot be read":      {URL: "postgres://u:" + password + "@" + server.Address + "/d?sslmode=verify-ca&sslrootcert=absent.pem"},
		"refused":             {URL: "postgres://u:" + password + "@" + testenv.FreeAddress(t) + "/d"},
		`"absent" does not`:   {URL: server.URL("absent")},
		"encoding LATIN1":     {URL: server.URL(latin)},
		"read committed":      {URL: url + "&default_transaction_isolation=serializable"},
		"set database.schema": {URL: url + "&search_path=absent"},
		"without quotes":      {URL: url, Schema: `a"b`},
	} {
		_, err := Open(t.Context(), options)
		wantError(t, err, want)
		if strings.Contains(err.Error(), password) {
			t.Errorf("the error shows the password: %v", err)
		}
	}
	wantError(t, serverFacts{Version: 13}.check(), "14 or later")
	wantError(t, open(t, Options{URL: " " + url + "&synchronous_commit=off\r\n"}).Durability(t.Context()), "fsync and synchronous_commit off")
}

func TestSessionSettings(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	const show = `SELECT current_setting('lock_timeout') || ' ' || current_setting('tcp_keepalives_idle')`
	var got string
	check(t, open(t, Options{URL: url}).primary.read(t.Context(), query(show).into(&got)))
	if got != "4s 15" {
		t.Errorf("a session of its own has %q", got)
	}

	// Behind a pooler the session is next someone else's.
	pooled := testenv.SharedPostgres(t).PgBouncer(t).SameDatabase(url)
	s := open(t, Options{URL: pooled})
	check(t, s.primary.write(t.Context(), query(`SELECT current_setting('lock_timeout')`).into(&got)))
	var after string
	check(t, s.primary.read(t.Context(), query(`SELECT current_setting('lock_timeout') || ' ' || count(*) FROM pg_prepared_statements`).into(&after)))
	if got != "4s" || after != "0 0" {
		t.Errorf("behind a pooler a write has the lock timeout %s and leaves %q, want 4s and nothing", got, after)
	}
}

func TestEveryQueryModeOfTheURL(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			s := open(t, Options{URL: fmt.Sprint(url, "&default_query_exec_mode=", mode), Schema: mode})
			useEverything(t, s)
		})
	}
}
