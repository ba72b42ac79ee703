package move

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// These say why a table, or a column as TABLE.COLUMN, has no entry in tables.
var (
	unlistedInSQLite = map[string]string{
		"entry_request.seq":          "the table's rows join their entries",
		"entry_answer.seq":           "the table's rows join their entries",
		"entry_step.seq":             "the table's rows join their entries",
		"entry_step.number":          "it orders an entry's steps",
		"entry_step.at":              "entrySteps copies it",
		"entry_step.state":           "entrySteps copies it",
		"entry_step.attempt":         "entrySteps copies it",
		"entry_step.reason":          "entrySteps copies it",
		"entry_field.block":          "it only keeps SQLite's commits small",
		"entry_tally.highest_purged": "the ledger's sequence goes on above it",
		"entry_tally.purged":         "PostgreSQL counts its entries without it",
		"sqlite_sequence":            "the sequences and the event head go on above it",
		"sink.holder":                "the stopped hub's lease has ended",
		"sink.leased_until":          "the stopped hub's lease has ended",
		"entry_waiting":              "PostgreSQL's triggers count the rows as they arrive",
		"lookup_turn":                "it only paces a running hub",
		"web_session":                "people sign in again",
		"store":                      "the move marks the target itself",
		"progress":                   "the target begins a new epoch",
		"job":                        "the audit trail has what the operators' bulk actions did",
		"job_result":                 "the audit trail has what the operators' bulk actions did",
		"staged":                     "its files are no messages, and their senders have not been told otherwise",
		"goose_db_version":           "each database has its own migrations",
	}
	unlistedInPostgres = map[string]string{
		"waybill_ledger.fenced_method": "no node of an earlier release can be running on the target",
		"waybill_all_events":           "it shows the rows of waybill_events, and no node of an earlier release can be running on the target",
		"waybill_event_head.single":    "it only keeps the table to one row",
		"waybill_event_head.seq":       "RaiseEventHead sets it",
		"waybill_sinks.holder":         "no node has a lease yet",
		"waybill_sinks.lease_until":    "no node has a lease yet",
		"waybill_store":                "the move marks the target itself",
		"waybill_progress":             "the target begins a new epoch",
		"waybill_jobs":                 "see SQLite's job",
		"waybill_job_results":          "see SQLite's job_result",
		"waybill_ledger_waiting":       "its triggers count the rows as they arrive",
		"waybill_lookup_turns":         "it only paces a running hub",
		"waybill_web_sessions":         "people sign in again",
		"waybill_staged":               "see SQLite's staged",
		"waybill_barriers":             "it holds no data",
		"waybill_origin":               "it is about the target's own tables",
		"waybill_migrations":           "each database has its own migrations",
	}
)

// A migration that fails this test has added something that a move would lose.
func TestEveryColumnIsMovedOrLeftOutOnPurpose(t *testing.T) {
	d := newDatabases(t)
	read, written := map[string]bool{}, map[string]bool{}
	for _, table := range tables {
		for _, c := range table.columns {
			from := c.Name
			if !strings.Contains(from, ".") { // a joined table's column has its table's name
				from = table.from + "." + from
			}
			read[from], written[table.to+"."+c.Postgres] = true, true
		}
	}
	source := must(d.file.bulk(t.Context()))(t)
	defer source.Close()
	wantCovered(t, "SQLite", must(source.Columns())(t), read, unlistedInSQLite)
	conn := must(pgx.Connect(t.Context(), d.schema.URL))(t)
	defer conn.Close(t.Context())
	rows := must(conn.Query(t.Context(), `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = $1`, d.schema.Schema))(t)
	target := map[string][]string{}
	var table, column string
	must(pgx.ForEachRow(rows, []any{&table, &column}, func() error {
		target[table] = append(target[table], column)
		return nil
	}))(t)
	wantCovered(t, "PostgreSQL", target, written, unlistedInPostgres)
}

func wantCovered(t *testing.T, database string, schema map[string][]string, moved map[string]bool, unlisted map[string]string) {
	t.Helper()
	unused := maps.Clone(unlisted)
	for table, columns := range schema {
		delete(unused, table)
		for _, column := range columns {
			name := table + "." + column
			delete(unused, name)
			if !moved[name] && unlisted[name] == "" && unlisted[table] == "" {
				t.Errorf("a move forgets %s's %s: add it to package schema or to tables, or say here why it stays behind", database, name)
			}
		}
	}
	for name := range unused {
		t.Errorf("%s has no %s: take it off the list", database, name)
	}
}

func TestEverySequenceOfAMovedTableIsRaised(t *testing.T) {
	d := newDatabases(t)
	conn := must(pgx.Connect(t.Context(), d.schema.URL))(t)
	defer conn.Close(t.Context())
	rows := must(conn.Query(t.Context(), `SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_schema = $1 AND (is_identity = 'YES' OR column_default LIKE 'nextval%')`, d.schema.Schema))(t)
	numbered := must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)
	if len(numbered) == 0 {
		t.Fatal("no column has a sequence")
	}
	for _, name := range numbered {
		to, column, _ := strings.Cut(name, ".")
		if i := slices.IndexFunc(tables, func(t table) bool { return t.to == to }); i >= 0 && tables[i].numbered != column {
			t.Errorf("the sequence of %s would give a moved row's number again", name)
		}
	}
}
