package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	history "github.com/pressly/goose/v3/database"

	"github.com/waybill/waybill/internal/lib/backoff"
)

//go:embed migrations/*.sql
var scripts embed.FS

const (
	historyTable = "waybill_migrations"
	// migrationTimeout leaves time to index a large table of MES.
	migrationTimeout = time.Hour
	// A migration is tried again when a table was busy.
	migrationTries = 20
	migrationPause = 500 * time.Millisecond
	lockPoll       = 200 * time.Millisecond
)

// migrations returns every migration by rising version. A script's version is
// the number that its name begins with.
func migrations(schema schemaName) []*goose.Migration {
	all := []*goose.Migration{
		goose.NewGoMigration(4, schema.buildIndexes(messageIndexes), nil),
		goose.NewGoMigration(11, schema.buildIndexes(queryIndexes), nil),
		goose.NewGoMigration(16, schema.buildIndexes(followUpIndexes), nil),
		goose.NewGoMigration(21, schema.buildIndexes(fileIndexes), nil),
		goose.NewGoMigration(23, schema.buildIndexes(searchIndexes), nil),
	}
	names, _ := fs.Glob(scripts, "migrations/*.sql") // the pattern is well formed
	for _, name := range names {
		version, _ := goose.NumericComponent(name) // goose refuses the zero of a bad name
		all = append(all, goose.NewGoMigration(version, schema.runScript(name), nil))
	}
	slices.SortFunc(all, func(a, b *goose.Migration) int { return cmp.Compare(a.Version, b.Version) })
	return all
}

func (s schemaName) runScript(name string) *goose.GoFunc {
	return &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		text, err := scripts.ReadFile(name)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, s.ddlSettings()+noteTables+string(text)+grantNewTables)
		return err
	}}
}

// ddlSettings opens a transaction that changes the schema. While it waits for
// a table, all of MES's statements on that table wait behind it, so it gives up soon.
// But autovacuum gives way only to a wait that outlasts deadlock_timeout, a second by default.
func (s schemaName) ddlSettings() string {
	return s.qualify(`SET LOCAL search_path = {schema}, pg_temp;
		SET LOCAL lock_timeout = '1500ms';
		SET LOCAL idle_in_transaction_session_timeout = '10s';`)
}

// Migrate applies the pending migrations and counts them. Several nodes may
// call it at once, and MES may be running.
func Migrate(ctx context.Context, options Options) (applied int, err error) {
	db, err := openPrimary(ctx, options)
	if err != nil {
		return 0, err
	}
	defer db.pool.Close()
	return migrate(ctx, db, options.logger())
}

func migrate(ctx context.Context, db *database, log *slog.Logger) (applied int, err error) {
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	for try := 1; ; try++ {
		if pending, err := db.migrationsPending(ctx); err != nil || !pending {
			return applied, err
		}
		log.Info("migrating the database", "schema", string(db.schema), "try", try)
		count, err := db.applyMigrations(ctx)
		applied += count
		if err == nil {
			return applied, nil
		}
		if try == migrationTries || !wasBusy(err) {
			return applied, fmt.Errorf("migrate the schema %q: %w%s", db.schema, db.failure(err), migrationAdvice(err))
		}
		if !backoff.Sleep(ctx, migrationPause) {
			return applied, ctx.Err()
		}
	}
}

// wasBusy reports an error that another try may not meet.
func wasBusy(err error) bool {
	return sqlState(err) == lockNotAvailable || sqlState(err) == deadlockDetected
}

func migrationAdvice(err error) string {
	switch sqlState(err) {
	case insufficientPrivilege:
		return "; run `waybill migrate` as the user who owns the schema and its tables"
	case lockNotAvailable:
		return "; a long transaction or a vacuum holds a table (see pg_stat_activity): try again when it has ended"
	}
	return ""
}

// migrationsPending only reads, which goose's own check does not promise.
func (db *database) migrationsPending(ctx context.Context) (bool, error) {
	if found, err := db.hasTable(ctx, historyTable); err != nil || !found {
		return true, err
	}
	version, err := valueOf[int64](ctx, db.read, `SELECT coalesce(max(version_id), 0) FROM {schema}.`+historyTable)
	all := migrations(db.schema)
	known := all[len(all)-1].Version
	if err == nil && version > known {
		err = fmt.Errorf("the schema %q is at version %d, and this Waybill knows only up to %d: upgrade Waybill",
			db.schema, version, known)
	}
	return version < known, err
}

// applyMigrations has connections of its own, without the pool's time limits.
func (db *database) applyMigrations(ctx context.Context) (int, error) {
	config := db.pool.Config().ConnConfig
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	handle := stdlib.OpenDB(*config)
	defer handle.Close()
	turn, err := db.schema.awaitTurn(ctx, handle)
	if err != nil {
		return 0, err
	}
	defer func() { _ = turn.Rollback() }() // a lost connection frees the lock too
	if err := db.schema.create(ctx, handle); err != nil {
		return 0, err
	}
	provider, err := db.schema.provider(handle)
	if err != nil {
		return 0, err
	}
	results, err := provider.Up(ctx)
	if partial, ok := errors.AsType[*goose.PartialError](err); ok {
		return len(partial.Applied), partial.Err
	}
	return len(results), err
}

// awaitTurn returns an idle transaction that holds the right to migrate. A
// pooler would lose a session's lock, and goose's lock table cannot be found
// again in a quoted schema.
//
// A concurrent index build waits for every older snapshot. So the lock is polled
// for, and in the simple protocol, which leaves no portal open.
func (s schemaName) awaitTurn(ctx context.Context, handle *sql.DB) (*sql.Tx, error) {
	try := fmt.Sprintf(`SELECT pg_try_advisory_xact_lock(%d), set_config('idle_in_transaction_session_timeout', '%d', true)`,
		s.lock("migration", ""), migrationTimeout.Milliseconds())
	for {
		tx, err := handle.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		var won bool
		if err = tx.QueryRowContext(ctx, try, pgx.QueryExecModeSimpleProtocol).Scan(&won, new(string)); err == nil && won {
			return tx, nil
		}
		if err = errors.Join(err, tx.Rollback()); err != nil {
			return nil, err
		}
		if !backoff.Sleep(ctx, lockPoll) {
			return nil, fmt.Errorf("wait for another node's migration: %w", ctx.Err())
		}
	}
}

// create looks first, because IF NOT EXISTS needs the right to create all the same.
func (s schemaName) create(ctx context.Context, handle *sql.DB) error {
	var exists bool
	err := handle.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1::text)`, string(s)).Scan(&exists)
	if err == nil && !exists {
		_, err = handle.ExecContext(ctx, s.qualify(`CREATE SCHEMA IF NOT EXISTS {schema}`))
	}
	return err
}

func (s schemaName) provider(handle *sql.DB) (*goose.Provider, error) {
	versions, err := history.NewStore(history.DialectPostgres, s.qualify("{schema}."+historyTable))
	if err != nil {
		return nil, err
	}
	// The wrapper hides goose's test for the table, which misreads a quoted
	// schema. It then tries the table itself.
	return goose.NewProvider(goose.DialectCustom, handle, nil,
		goose.WithStore(struct{ history.Store }{versions}),
		goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(migrations(s)...))
}
