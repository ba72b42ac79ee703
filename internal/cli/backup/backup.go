// Package backup copies the embedded store while the hub runs, and brings a
// copy back in a way that executes nothing twice. docs/backup.md describes both.
package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/sqlite"
)

const (
	keyName     = "token.key"
	hostKeyName = "sftp_host.key"
)

var errPostgres = errors.New("database.url is set, and this command is for the embedded store: use PostgreSQL's own tools, and after its restore `waybill restore --in-place`")

// Take writes a backup to dir, which must be absent or empty. The backup holds
// all that was acknowledged before the call, and appears whole or not at all.
func Take(ctx context.Context, cfg config.Config, dir string) (m Manifest, err error) {
	if err := checkSource(ctx, cfg); err != nil {
		return m, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return m, err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return m, fmt.Errorf("%s is not empty: name a new folder for each backup", dir)
	} else if durable.IgnoreAbsent(err) != nil {
		return m, err
	}
	parent := filepath.Dir(dir)
	if err := durable.MkdirAll(parent); err != nil {
		return m, err
	}
	draft, err := os.MkdirTemp(parent, "."+filepath.Base(dir)+".partial-")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	if m, err = fill(ctx, cfg, app.Folder(draft)); err != nil {
		return m, err
	}
	if err := durable.IgnoreAbsent(os.Remove(dir)); err != nil {
		return m, fmt.Errorf("%w; name a new folder inside it", err)
	}
	if err := os.Rename(draft, dir); err != nil {
		return m, err
	}
	return m, durable.SyncDir(parent)
}

// checkSource refuses what a restore could not make whole, so that no such backup takes the place of a good one.
func checkSource(ctx context.Context, cfg config.Config) error {
	if cfg.Database.URL != "" {
		return errPostgres
	}
	source := app.Folder(cfg.Data)
	if err := source.CheckWhole(); err != nil {
		return err
	}
	if _, err := os.Stat(source.Database()); err != nil {
		return fmt.Errorf("find the hub's database: %w; name its data folder with --data or --config", err)
	}
	stores, err := app.ExamineStores(ctx, cfg)
	if err != nil {
		return err
	}
	if stores.Stop.Bars(identity.ReadMessages) {
		return stores.Stop
	}
	// No key is needed to copy, but a config that lacks one would not restore the copy.
	return app.CheckKeys(ctx, cfg)
}

// fill copies the database before the payloads. A payload is stored before its
// row, so every row of the copy finds its own.
func fill(ctx context.Context, cfg config.Config, draft app.Folder) (m Manifest, err error) {
	source := app.Folder(cfg.Data)
	m = Manifest{Format: format, Version: buildinfo.Version(), TakenAt: time.Now().UTC().Truncate(time.Second), PayloadsInS3: cfg.Storage.S3 != nil}
	if err := sqlite.Snapshot(ctx, source.Database(), draft.Database()); err != nil {
		return m, err
	}
	if !m.PayloadsInS3 {
		if m.Payloads, err = disk.CopyTo(ctx, source.Payloads(), draft.Payloads()); err != nil {
			return m, err
		}
	}
	if err := checkNoNewDataKey(ctx, source, draft); err != nil {
		return m, err
	}
	if m.Encryption, err = examineEncryption(ctx, cfg, draft); err != nil {
		return m, err
	}
	_, err = auth.CopyKey(cfg.TokenKeyFile(), filepath.Join(string(draft), keyName))
	m.TokenKey = err == nil
	if durable.IgnoreAbsent(err) != nil {
		return m, fmt.Errorf("copy the token key: %w", err)
	}
	// A host key that lies elsewhere is the machine's, as the config is.
	if _, inside := entryIn(cfg.Data, cfg.HostKeyFile()); inside {
		_, err = auth.CopyKey(cfg.HostKeyFile(), filepath.Join(string(draft), hostKeyName))
		if m.HostKey = err == nil; durable.IgnoreAbsent(err) != nil {
			return m, fmt.Errorf("copy the SFTP host key: %w", err)
		}
	}
	return m, m.seal(ctx, string(draft))
}
