package postgres

import (
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/postgres/mestest"
	"github.com/waybill/waybill/test/testenv"
)

func wantApplied(t *testing.T, options Options, want int) {
	t.Helper()
	applied, err := Migrate(t.Context(), options)
	if err != nil || applied != want {
		t.Fatalf("applied %d migrations (%v), want %d", applied, err, want)
	}
}

var allMigrations = len(migrations(""))

func TestMigrateFresh(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	if found, err := HasMESTables(t.Context(), options); found || err != nil {
		t.Fatalf("an empty database has MES's tables: %v, %v", found, err)
	}
	if n := connect(t, options.URL).number(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n != 0 {
		t.Fatalf("looking made %d tables", n)
	}
	wantApplied(t, options, allMigrations)
	wantApplied(t, options, 0)
	publish(t, open(t, options), "acme")
}

func TestMigrateOnlyAddsToMES(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	newest := mestest.Create(t, url, "reference", mestest.Newest).Definitions()
	for layout := mestest.Oldest; layout <= mestest.Newest; layout++ {
		t.Run(fmt.Sprint("V", layout), func(t *testing.T) {
			options := Options{URL: url, Schema: fmt.Sprint("v", layout)}
			mes := mestest.CreateSite(t, url, options.Schema, layout, 10)
			history := mes.History()
			if found, err := HasMESTables(t.Context(), options); !found || err != nil {
				t.Fatalf("MES's tables were not found: %v", err)
			}
			wantApplied(t, options, allMigrations)

			if after := mes.History(); !slices.Equal(history, after) || len(after) != int(layout) {
				t.Errorf("Flyway's history was %q and is %q", history, after)
			}
			notOurs := slices.DeleteFunc(mes.Definitions(), func(line string) bool { return strings.Contains(line, " waybill_") })
			if !slices.Equal(notOurs, newest) {
				t.Errorf("the tables are\n%s\nwant MES's newest:\n%s", strings.Join(notOurs, "\n"), strings.Join(newest, "\n"))
			}

			s, late := open(t, options), newID()
			ours := publish(t, s, mestest.Partner)
			if !mes.Publish(mestest.Outbound{ID: string(late), Partner: mestest.Partner, Topic: "t", Type: "T"}) {
				t.Fatal("MES's insert changed nothing")
			}
			want := []exchange.MessageID{exchange.MessageID(mes.OldOutbound.ID), exchange.MessageID(mes.FullOutbound.ID), ours, late}
			listed := mapped(mes.List(mestest.Partner, ""), func(m mestest.Outbound) exchange.MessageID { return exchange.MessageID(m.ID) })
			if polled := pollIDs(t, s, exchange.Poll{Partner: mestest.Partner}); !slices.Equal(polled, want) || !slices.Equal(listed, want) {
				t.Errorf("the store lists %v and MES %v, want %v", polled, listed, want)
			}
		})
	}
}

func TestMigrateNodesAtOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"empty", "MES with rows", "MES with rows through PgBouncer"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := Options{URL: newDatabaseURL(t), Schema: "data"}
			admin := connect(t, options.URL)
			if name != "empty" {
				// A concurrent index build must not wait for the migration's own lock.
				mestest.CreateSite(t, options.URL, options.Schema, 7, 10)
			}
			if strings.Contains(name, "PgBouncer") {
				options.URL = testenv.SharedPostgres(t).PgBouncer(t).SameDatabase(options.URL)
			}
			var total atomic.Int64
			var nodes errgroup.Group
			for range 4 {
				nodes.Go(func() error {
					applied, err := Migrate(t.Context(), options)
					total.Add(int64(applied))
					return err
				})
			}
			check(t, nodes.Wait())
			rows := admin.number(`SELECT count(*) FROM data.waybill_migrations WHERE version_id > 0`)
			if int(total.Load()) != allMigrations || rows != allMigrations {
				t.Errorf("the nodes applied %d migrations and recorded %d, want %d", total.Load(), rows, allMigrations)
			}
			publish(t, open(t, options), "acme")
		})
	}
}

func TestMigrateGivesWayToALongTransaction(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	mes := mestest.CreateSite(t, options.URL, "", mestest.Newest, 10)
	report := connect(t, options.URL)
	report.exec(`BEGIN; SELECT FROM b2bhub_db_table`)
	migrated := background(func() error {
		_, err := Migrate(t.Context(), options)
		return err
	})
	report.awaitWaiters(1)
	// This queues behind the migration's lock request, so it ends only if that gives up.
	mes.Publish(mestest.Outbound{ID: string(newID()), Partner: "acme", Topic: "t", Type: "T"})
	report.exec(`COMMIT`)
	check(t, migrated())
}

// On a large ledger, autovacuum holds its lock for longer than all tries take.
func TestMigrateMakesAutovacuumGiveWay(t *testing.T) {
	t.Parallel()
	options := Options{URL: testenv.StartPostgres(t, testenv.NoFsync, "autovacuum_naptime=1").NewDatabase(t)}
	admin, maker := connect(t, options.URL), connect(t, options.URL)
	maker.exec(`CREATE TABLE slow WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1, fillfactor = 10)
		AS SELECT generate_series(1, 50000)`)
	check(t, maker.conn.Close(t.Context())) // which reports the rows to autovacuum
	testenv.Eventually(t, "autovacuum has the table", func() bool {
		return admin.number(`SELECT count(*) FROM pg_locks WHERE relation = 'slow'::regclass AND mode = 'ShareUpdateExclusiveLock'`) > 0
	})
	testenv.Eventually(t, "a migration gets the table", func() bool {
		return only(admin.conn.Exec(t.Context(), schemaName("public").ddlSettings()+`ALTER TABLE slow ADD more integer`)) == nil
	})
}

func TestMigrateRebuildsAnInterruptedIndex(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	mestest.CreateSite(t, options.URL, "", 7, 10)
	admin := connect(t, options.URL)
	_, err := admin.conn.Exec(t.Context(), `CREATE UNIQUE INDEX CONCURRENTLY inbound_message_messageid_idx ON inbound_message ("bpId")`)
	wantError(t, err, "could not create unique index")
	const invalid = `SELECT count(*) FROM pg_index WHERE NOT indisvalid`
	if admin.number(invalid) != 1 {
		t.Fatal("the failed build left no invalid index")
	}
	wantApplied(t, options, allMigrations)
	if n := admin.number(invalid); n != 0 {
		t.Errorf("%d indexes are invalid", n)
	}
}

func TestMigrateLaterRelease(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t), Schema: "Data"}
	publish(t, open(t, options), "acme")
	connect(t, options.URL).exec(`DELETE FROM "Data".waybill_migrations WHERE version_id = (SELECT max(version_id) FROM "Data".waybill_migrations)`)
	wantApplied(t, options, 1)
}

func TestSchemasAreApart(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	admin, id := connect(t, url), newID()
	admin.exec(`CREATE SCHEMA searched`)
	for schema, options := range map[string]Options{
		"data":           {URL: url, Schema: "data"},
		"Süd Hub; $1 %s": {URL: url, Schema: "Süd Hub; $1 %s"},
		"select":         {URL: url, Schema: "select"},
		"searched":       {URL: url + "&search_path=searched"},
	} {
		s := open(t, options)
		check(t, s.MessageWrite(t.Context(), publication("acme", id)))
		check(t, relayOnce(t.Context(), s, "same"))
		if n := admin.number(schemaName(schema).qualify(`SELECT count(*) FROM {schema}.b2bhub_db_table`)); n != 1 {
			t.Errorf("the schema %q has %d messages, want 1", schema, n)
		}
		wantApplied(t, options, 0)
	}
	if n := admin.number(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n != 0 {
		t.Errorf("%d tables were made in public", n)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	wantApplied(t, options, allMigrations)
	connect(t, options.URL).exec(`INSERT INTO waybill_migrations (version_id, is_applied) VALUES (99, true)`)
	_, err := Open(t.Context(), options)
	wantError(t, err, "version 99", "upgrade Waybill")
	_, err = Migrate(t.Context(), options)
	wantError(t, err, "version 99")
}

func TestUserWithoutOwnership(t *testing.T) {
	t.Parallel()
	owner := Options{URL: newDatabaseURL(t), Schema: "data"}
	admin := connect(t, owner.URL)
	role := admin.database()
	admin.exec(`CREATE ROLE ` + role + ` LOGIN`)
	user := Options{URL: strings.Replace(owner.URL, "postgres@", role+"@", 1), Schema: "data"}
	_, err := Open(t.Context(), user)
	wantError(t, err, "permission denied", "waybill migrate")

	wantApplied(t, owner, allMigrations)
	admin.exec(`GRANT USAGE ON SCHEMA data TO ` + role +
		`; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA data TO ` + role)
	s := open(t, user)
	publish(t, s, "acme")
	check(t, relayOnce(t.Context(), s, newGUID()))
	if head, err := s.EventsHead(t.Context()); head != 1 || err != nil {
		t.Errorf("the head is %d (%v), want 1", head, err)
	}
}

func TestAUserWhoCouldServeCanAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	const firstRelease = 4
	owner := Options{URL: newDatabaseURL(t), Schema: "public"}
	handle, err := sql.Open("pgx", owner.URL)
	check(t, err)
	defer handle.Close()
	provider, err := schemaName(owner.Schema).provider(handle)
	check(t, err)
	_, err = provider.UpTo(t.Context(), firstRelease)
	check(t, err)
	admin := connect(t, owner.URL)
	role := admin.database()
	admin.exec(`CREATE ROLE ` + role + `; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO ` + role)
	admin.exec(`REVOKE DELETE ON waybill_audit FROM ` + role)

	wantApplied(t, owner, allMigrations-firstRelease)
	const lacking = `SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND NOT has_table_privilege($1, schemaname || '.' || tablename, 'DELETE')`
	if n := admin.number(lacking, role); n != 1 {
		t.Errorf("the user may not delete from %d tables, want only the one that it was denied", n)
	}
}

// With those of other schemas, a script's time would grow with the whole database.
func TestAScriptNotesOnlyTheTablesOfItsSchema(t *testing.T) {
	t.Parallel()
	admin := connect(t, newDatabaseURL(t))
	admin.exec(`CREATE SCHEMA "Own hub" CREATE TABLE waybill_ledger (); CREATE SCHEMA other CREATE TABLE waybill_ledger ()`)
	admin.exec(`BEGIN;` + schemaName("Own hub").ddlSettings() + noteTables + `SET LOCAL idle_in_transaction_session_timeout = 0`)
	if admin.number(`SELECT (current_setting('waybill.tables')::oid[] = ARRAY['"Own hub".waybill_ledger'::regclass::oid])::int`) != 1 {
		t.Error("other tables are noted than the schema's own")
	}
}

func getMessage(t *testing.T, s *Store, direction exchange.Direction, id string) exchange.Message {
	t.Helper()
	record, err := s.MessageGet(t.Context(), exchange.Key{Direction: direction, ID: exchange.MessageID(id)})
	if err != nil || record.Message == nil {
		t.Fatalf("message %s is missing: %v", id, err)
	}
	return *record.Message
}

func asOutbound(m exchange.Message) mestest.Outbound {
	return mestest.Outbound{
		ID: string(m.ID), Partner: string(m.Partner), Topic: m.Topic, Type: m.Type, Group: m.Group, PartnerTopic: m.PartnerTopic,
		Reference: m.PartnerReference, ContentType: m.ContentType, Metadata: m.Metadata, Published: m.StoredAt,
	}
}

func asInbound(m exchange.Message) mestest.Inbound {
	return mestest.Inbound{
		ID: string(m.ID), Partner: string(m.Partner), Size: m.Size, Type: m.Type, PartnerTopic: m.PartnerTopic,
		Reference: m.PartnerReference, ContentType: m.ContentType, Status: string(m.Status), Created: m.StoredAt,
	}
}

func TestBesideMES(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), newDatabaseURL(t)
	mes := mestest.CreateSite(t, url, "", mestest.Newest, 10)
	s := open(t, Options{URL: url + "&timezone=Asia/Tokyo"})
	same := func(got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	for _, want := range []mestest.Outbound{mes.OldOutbound, mes.FullOutbound} {
		same(asOutbound(getMessage(t, s, exchange.Outbound, want.ID)), want)
	}
	for _, want := range []mestest.Inbound{mes.OldInbound, mes.Pending, mes.Clean, mes.Infected, mes.ScanFailed, mes.NotScanned} {
		same(asInbound(getMessage(t, s, exchange.Inbound, want.ID)), want)
	}
	due, err := s.ScansLease(ctx, "", 10)
	check(t, err)
	same(due, []exchange.DueScan{{Partner: mestest.Partner, ID: exchange.MessageID(mes.Pending.ID)}})

	sent, received := publication(mestest.Partner, newID()), upload(mestest.Partner, newID())
	sent.Message.Metadata = map[string]string{"a": `"<ü>"`}
	check(t, s.MessageWrite(ctx, sent))
	check(t, s.MessageWrite(ctx, received))
	published := getMessage(t, s, exchange.Outbound, string(sent.Key.ID))
	same(mes.List(mestest.Partner, mes.FullOutbound.ID), []mestest.Outbound{asOutbound(published)})
	same(published.Metadata, sent.Message.Metadata)
	same(time.Since(published.StoredAt).Abs() < time.Hour, true)
	same(mes.Publish(asOutbound(published)), false)
	id := string(received.Key.ID)
	latest, _ := mes.Latest(id)
	same(latest, asInbound(getMessage(t, s, exchange.Inbound, id)))

	// MES changes a row without touching its claim.
	verdict := received
	verdict.Message, verdict.Expect, verdict.ExpectStatus = new(getMessage(t, s, exchange.Inbound, id)), 7, exchange.ScanPending
	verdict.Message.Status = exchange.NoThreatsFound
	mes.Verdict(id, "THREATS_FOUND")
	same(s.MessageWrite(ctx, verdict), exchange.ErrStale)

	mes.Receive(mestest.Inbound{ID: id, Partner: "other", Size: 3, Status: "SCAN_PENDING"})
	same(getMessage(t, s, exchange.Inbound, id).Partner, exchange.PartnerID("other"))
	mes.Receive(mestest.Inbound{ID: id, Partner: mestest.Partner, Size: 4, Status: "SCAN_PENDING"})
	same(getMessage(t, s, exchange.Inbound, id).Size, int64(4))

	same(mes.Housekeep(14), 0)
	same(mes.Housekeep(-3), 3+8)
	claims, err := s.ClaimsList(ctx, exchange.Key{}, 10)
	check(t, err)
	same(mapped(claims, func(c KeyedRecord) bool { return c.Message == nil }), []bool{true, true})
}

func TestClaimsListAndDrop(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, Options{URL: newDatabaseURL(t)})
	var want, got []exchange.Key
	for _, write := range []func(exchange.PartnerID, exchange.MessageID) exchange.Write{upload, publication} {
		for _, id := range []exchange.MessageID{"a", "b", "c"} {
			check(t, s.MessageWrite(ctx, write("acme", id)))
			want = append(want, write("acme", id).Key)
		}
	}
	for after := (exchange.Key{}); len(got) <= len(want); {
		page, err := s.ClaimsList(ctx, after, 2)
		check(t, err)
		if len(page) == 0 {
			break
		}
		for _, claim := range page {
			if claim.Claim.Version != 7 || claim.Message.Key() != claim.Key {
				t.Errorf("the claim is %+v", claim)
			}
			got, after = append(got, claim.Key), claim.Key
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %v, want %v", got, want)
	}

	wantError(t, s.ClaimDrop(ctx, want[0], 8), exchange.ErrStale.Error())
	check(t, s.ClaimDrop(ctx, want[0], 7))
	if record, err := s.MessageGet(ctx, want[0]); err != nil || record.Claim != nil || record.Message == nil {
		t.Errorf("after the drop the record is %+v (%v), want only the row", record, err)
	}
}

// A site may have added columns to MES's tables, under names that the claims have too.
func TestSiteColumnsDoNotClashWithClaims(t *testing.T) {
	t.Parallel()
	url := newDatabaseURL(t)
	s := open(t, Options{URL: url})
	admin := connect(t, url)
	for _, table := range []string{inbound.name, outbound.name} {
		admin.exec(`ALTER TABLE ` + table + ` ADD version integer DEFAULT 1, ADD owner text, ADD size bigint, ADD message_id text`)
	}
	for _, write := range []exchange.Write{upload("acme", newID()), publication("acme", newID())} {
		check(t, s.MessageWrite(t.Context(), write))
		record, err := s.MessageGet(t.Context(), write.Key)
		check(t, err)
		if record.Claim == nil || *record.Claim != *write.Claim {
			t.Errorf("got the claim %+v, want %+v", record.Claim, write.Claim)
		}
		check(t, only(s.MessagesExpired(t.Context(), write.Key.Direction, 0, 0, 9)))
	}
	check(t, only(s.MessagesAssigned(t.Context(), 0, 9)))
	check(t, only(s.ClaimsList(t.Context(), exchange.Key{}, 9)))
}
