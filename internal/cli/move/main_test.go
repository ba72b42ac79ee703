package move

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sqlite"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) is the result of a call that has to succeed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// databases is a new database of each kind, with today's schema.
type databases struct {
	file   sqliteFile
	schema postgresSchema
	source *sqlite.Store
	target *postgres.Store
}

func newDatabases(t *testing.T) databases {
	t.Parallel()
	d := databases{
		file:   sqliteFile(filepath.Join(t.TempDir(), "waybill.db")),
		schema: postgresSchema{URL: testenv.SharedPostgres(t).NewDatabase(t), Schema: "Moved Hub", Log: slog.New(slog.DiscardHandler)},
	}
	d.source = must(sqlite.Open(t.Context(), string(d.file)))(t)
	t.Cleanup(func() { check(t, d.source.Close()) })
	d.target = must(postgres.Open(t.Context(), postgres.Options(d.schema)))(t)
	t.Cleanup(func() { check(t, d.target.Close()) })
	return d
}
