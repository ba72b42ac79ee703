package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/diskspace"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sqlite"
)

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func dataFolder(_ context.Context, cfg config.Config) []Finding {
	const part, advice = "data", "give the hub's user a folder with room that it may write to, and run doctor as that user"
	nearest := cfg.Data
	for absent(nearest) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if info, err := os.Stat(nearest); err != nil {
		return failure(part, err, advice)
	} else if !info.IsDir() {
		return failure(part, fmt.Errorf("%s is not a folder", nearest), advice)
	}
	if err := app.Folder(cfg.Data).CheckWhole(); err != nil {
		return failure(part, err, "")
	}
	free, err := diskspace.Check(nearest)
	switch {
	case err != nil:
		return failure(part, fmt.Errorf("%s cannot be written to: %w", nearest, err), advice)
	case free < uint64(cfg.Exchange.SpoolQuota.Bytes()):
		return warning(part, fmt.Sprintf("%s has %d MB free, and uploads in progress may take %s", nearest, free/1e6, cfg.Exchange.SpoolQuota),
			"make room, or lower exchange.spool_quota")
	case nearest != cfg.Data:
		return fine(part, "%s will be made at the first start", cfg.Data)
	}
	return fine(part, "%s can be written to, with %d GB free", cfg.Data, free/1e9)
}

func embeddedDatabase(ctx context.Context, cfg config.Config) []Finding {
	const part = "database"
	folder := app.Folder(cfg.Data)
	if absent(folder.Database()) {
		return fine(part, "SQLite; it will be made at the first start")
	}
	pending, err := sqlite.Inspect(ctx, folder.Database())
	switch {
	case err != nil:
		return failure(part, err, "check the file's owner and mode; if it is damaged, restore a backup")
	case cfg.Storage.S3 == nil && absent(folder.Payloads()):
		return warning(part, "there is a database, but no payload folder beside it", "if the hub has held messages, bring back "+folder.Payloads())
	case pending:
		return fine(part, "SQLite; it will be migrated at the next start")
	}
	return fine(part, "SQLite, up to date")
}

func postgresDatabase(ctx context.Context, cfg config.Config) []Finding {
	const part = "database"
	found, err := postgres.Inspect(ctx, app.PostgresOptions(cfg, silent))
	if err != nil {
		return failure(part, err, "check database.url, and that the server lets this machine and user in")
	}
	findings := fine(part, "PostgreSQL, up to date")
	if found.MigrationsPending {
		findings = warning(part, "PostgreSQL answers, and migrations are pending", "run `waybill migrate`, unless the hub's own user may change the schema")
	}
	// These say whether the primary takes commits, and whether it can lose them.
	for _, err := range []error{found.Writes, found.Durability} {
		if err != nil {
			findings = append(findings, failure("database.url", err, "")...)
		}
	}
	for _, risk := range found.Risks {
		findings = append(findings, warning("database.url", risk.Detail, risk.Advice)...)
	}
	switch {
	case found.Replica != nil:
		return slices.Concat(findings, failure("database.replica_url", found.Replica, "check the URL and the replication; meanwhile the primary takes all reads"))
	case cfg.Database.ReplicaURL != "":
		return slices.Concat(findings, fine("database.replica_url", "the replica answers"))
	}
	return findings
}

// ownStores applies the rules of a start. A part that does not answer is left to its own check.
func ownStores(ctx context.Context, cfg config.Config) []Finding {
	const part = "stores"
	stores, err := app.ExamineStores(ctx, cfg)
	switch {
	case err != nil:
		return nil
	case stores.Stop != nil:
		return []Finding{{part, Failed, stores.Stop.Summary() + ": " + stores.Stop.Finding, stores.Stop.Cure}}
	case stores.Unread != nil:
		return warning(part, "it is not known whose the payloads are: "+stores.Unread.Error(), "")
	case stores.Database.ID == "":
		return fine(part, "the store will get its id at the next start")
	}
	return fine(part, "the database, the payloads and the data folder agree on the store %s", stores.Database.ID)
}
