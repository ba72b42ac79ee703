package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNewerSchema reports a database that a later release has migrated.
var ErrNewerSchema = errors.New("a newer release of Waybill wrote this database: run that release, or restore a backup from before the upgrade")

func migrate(ctx context.Context, path string) error {
	return withDatabase(dataSource(path, readWrite, "journal_mode = WAL"), func(db *sql.DB) error {
		files, _ := fs.Sub(migrations, "migrations") // the path is well formed
		provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithDisableGlobalRegistry(true))
		if err != nil {
			return err
		}
		found, known, err := provider.GetVersions(ctx)
		if err != nil {
			return err
		}
		if found > known {
			return fmt.Errorf("its schema has version %d, and this release knows %d: %w", found, known, ErrNewerSchema)
		}
		_, err = provider.Up(ctx)
		return err
	})
}

// withDatabase lends use a connection of its own, for work that is rare, long
// and worth cancelling.
func withDatabase(source string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return explain(err)
	}
	db.SetMaxOpenConns(1)
	return errors.Join(explain(use(db)), explain(db.Close()))
}
