package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// Request asks for a restore.
type Request struct {
	// Dir holds the backup, unless the restore is in place.
	Dir    string
	Intent audit.Intent
	// IgnoredSinks may be in the backup although they are not in the config.
	IgnoredSinks []string
}

// Report says what a restore did.
type Report struct {
	// Backup is zero for a restore in place. Finding is then how a node noticed the loss, if one did.
	Backup  Manifest `json:"backup,omitzero"`
	Finding string   `json:"finding,omitempty"`
	Paused  []string `json:"paused"`
	// Unfinished counts the transactions that were made UNKNOWN, and Unrouted the
	// messages that were given an UNKNOWN one.
	Unfinished int `json:"unfinished"`
	Unrouted   int `json:"unrouted"`
	// Pending counts the transactions that stay PENDING, and Reversing those among
	// Unfinished whose reversal goes on once their target is resumed.
	Pending   int `json:"pending"`
	Reversing int `json:"reversing"`
	// Reversible names the targets that have a reversal. The lost hub may have sent one that the ledger lacks.
	Reversible []string `json:"reversible,omitempty"`
	// Voided counts the approvals that waited.
	Voided int `json:"voidedApprovals"`
	// Clear is true if the config encrypts, and the store may hold something from before that.
	Clear bool `json:"clear,omitempty"`
	// Unreadable counts the files of payloads that no data key opens after a restore in place.
	Unreadable int64 `json:"unreadablePayloads,omitempty"`
	// OtherKeyKept is true if a token key was in place that is not the backup's.
	OtherKeyKept bool `json:"otherKeyKept"`
	// OtherHostKeyKept is the same for the SFTP host key.
	OtherHostKeyKept bool `json:"otherHostKeyKept,omitempty"`
}

// Restore fills an empty data folder from a backup. Until it has succeeded, no
// hub starts on that folder, and it can be run again.
func Restore(ctx context.Context, cfg config.Config, request Request) (report Report, err error) {
	if cfg.Database.URL != "" {
		return report, errPostgres
	}
	folder := app.Folder(cfg.Data)
	if err := checkVacant(cfg); err != nil {
		return report, err
	}
	if report.Backup, err = Verify(ctx, request.Dir); err != nil {
		return report, err
	}
	if report.Backup.PayloadsInS3 != (cfg.Storage.S3 != nil) {
		return report, errors.New("the backup and this config differ in whether payloads are kept in S3: name the hub's config with --config")
	}
	if _, err := os.Stat(app.Folder(request.Dir).Database()); err != nil {
		return report, damaged(sumsName, errors.New("it lists no database"))
	}
	if _, err := examineEncryption(ctx, cfg, app.Folder(request.Dir)); err != nil {
		return report, explainMissingKey(err)
	}
	release, err := folder.Lock()
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, release()) }()
	if err := begin(cfg); err != nil {
		return report, err
	}
	if err := copyFiles(ctx, request.Dir, folder); err != nil {
		return report, err
	}
	if err := report.amendDatabase(ctx, cfg, request); err != nil {
		return report, err
	}
	if report.Backup.TokenKey {
		if report.OtherKeyKept, err = auth.CopyKey(filepath.Join(request.Dir, keyName), cfg.TokenKeyFile()); err != nil {
			return report, fmt.Errorf("restore the token key: %w", err)
		}
	}
	if report.Backup.HostKey {
		if report.OtherHostKeyKept, err = auth.CopyKey(filepath.Join(request.Dir, hostKeyName), cfg.HostKeyFile()); err != nil {
			return report, fmt.Errorf("restore the SFTP host key: %w", err)
		}
	}
	if err := os.Remove(folder.RestoreMark()); err != nil {
		return report, err
	}
	return report, durable.SyncDir(string(folder))
}

// checkVacant accepts a folder that is absent, empty, or left by a restore that did not finish.
// The config's key files may lie in it, since a restore needs them.
func checkVacant(cfg config.Config) error {
	folder := app.Folder(cfg.Data)
	entries, err := os.ReadDir(string(folder))
	if err != nil {
		return durable.IgnoreAbsent(err)
	}
	if _, err := os.Lstat(folder.RestoreMark()); err == nil {
		return nil
	}
	allowed := append(keyEntries(cfg), app.LockName, "lost+found")
	for _, entry := range entries {
		if !slices.Contains(allowed, entry.Name()) {
			return fmt.Errorf("the data folder %s is not empty (it holds %q): stop the hub and move the folder aside, or name another with --data", folder, entry.Name())
		}
	}
	return nil
}

// begin marks a folder that is locked, and removes what an earlier try wrote.
func begin(cfg config.Config) error {
	folder := app.Folder(cfg.Data)
	if err := checkVacant(cfg); err != nil { // a hub may have come and gone during the verification
		return err
	}
	// Its name is all that counts, and a temporary file would outlast a crash.
	if err := os.WriteFile(folder.RestoreMark(), nil, 0o600); err != nil {
		return err
	}
	if err := durable.SyncDir(string(folder)); err != nil {
		return err
	}
	database := folder.Database()
	for _, path := range []string{database, database + "-wal", database + "-shm", database + "-journal", folder.Payloads(),
		filepath.Join(string(folder), keyName), filepath.Join(string(folder), hostKeyName)} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// copyFiles goes by the list, so a backup may have lost its empty folders on its travels.
func copyFiles(ctx context.Context, dir string, folder app.Folder) error {
	folders := map[string]bool{}
	err := eachListed(dir, func(name, sum string) error {
		if name == manifestName || name == keyName || name == hostKeyName {
			return nil
		}
		path := filepath.Join(string(folder), name)
		if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
			return err
		}
		folders[filepath.Dir(path)] = true
		source, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		// A payload's time is its age.
		return errors.Join(readChecked(ctx, dir, name, sum, file), os.Chtimes(path, source.ModTime(), source.ModTime()), file.Sync(), file.Close())
	})
	for parent := range folders {
		if err == nil {
			err = durable.SyncDir(parent)
		}
	}
	return err
}

func (r *Report) amendDatabase(ctx context.Context, cfg config.Config, request Request) (err error) {
	path := app.Folder(cfg.Data).Database()
	if _, err := os.Stat(path); err != nil { // or opening it would make an empty one
		return damaged(sumsName, errors.New("it lists no database"))
	}
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	a := &amendment{database: db, cfg: cfg, request: request, report: r, source: "from the backup of " + r.Backup.TakenAt.Format(time.RFC3339)}
	if err := a.check(ctx); err != nil {
		return err
	}
	return a.apply(ctx)
}
