package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// Encryption says what opens a copy of a store, and what in it needs no opening.
type Encryption struct {
	// Keys are the ids of the keys that a restore needs. The backup holds none of them.
	Keys []encryption.KeyID `json:"keys"`
	// ClearRows is true if the database may hold rows from before it was encrypted.
	ClearRows     bool  `json:"clearRows"`
	ClearPayloads int64 `json:"clearPayloads"`
}

// openKeys reads the config's keys, and refuses them unless they open the data keys.
// It writes nothing, and its ring only opens values.
func openKeys(ctx context.Context, cfg config.Config, stored []encryption.DataKey) (*encryption.Ring, error) {
	keys, err := encryption.ReadKeys(cfg.Encryption.KeyFiles)
	if err != nil {
		return nil, err
	}
	return encryption.Load(ctx, keys, encryption.Listed(stored))
}

// examineEncryption describes the copy of a store in a folder, and refuses one that
// the config's keys do not open. It returns nil if encryption has no part in it.
func examineEncryption(ctx context.Context, cfg config.Config, copied app.Folder) (*Encryption, error) {
	stored, err := sqlite.PeekDataKeys(ctx, copied.Database())
	if err != nil {
		return nil, err
	}
	if ring, err := openKeys(ctx, cfg, stored); err != nil || ring == nil {
		return nil, err
	}
	e := &Encryption{Keys: []encryption.KeyID{}, ClearRows: !encryption.AllSealed(stored)}
	for _, key := range stored {
		if !slices.Contains(e.Keys, key.WrappedBy) {
			e.Keys = append(e.Keys, key.WrappedBy)
		}
	}
	e.ClearPayloads, err = disk.At(copied.Payloads()).CountClear(ctx)
	return e, err
}

// checkNoNewDataKey refuses a copy if the hub was started with a new key while it was
// taken. It may hold payloads under a data key that its database lacks.
func checkNoNewDataKey(ctx context.Context, source, copied app.Folder) error {
	now, err := sqlite.PeekDataKeys(ctx, source.Database())
	if err != nil {
		return err
	}
	then, err := sqlite.PeekDataKeys(ctx, copied.Database())
	if err == nil && len(now) != len(then) {
		return errors.New("the hub was started with a new key of encryption.key_files during the backup: take it again")
	}
	return err
}

// explainMissingKey adds to a refusal that a backup can need a key which the hub no longer does.
func explainMissingKey(err error) error {
	if _, missing := errors.AsType[*encryption.MissingKeyError](err); missing {
		return fmt.Errorf("%w. A copy from before a rotation needs the key of that time: list it after the present one", err)
	}
	return err
}

// countUnreadable counts the payloads on the disk that a hub on this database will not be able to open.
func countUnreadable(ctx context.Context, cfg config.Config, db encryption.Source) (int64, error) {
	if cfg.Storage.S3 != nil {
		return 0, nil
	}
	stored, err := db.DataKeysList(ctx)
	if err != nil {
		return 0, err
	}
	ring, err := openKeys(ctx, cfg, stored)
	if err != nil {
		return 0, err
	}
	// A start also takes in the data folder's copy of the data keys, if that can be read.
	folder := app.Folder(cfg.Data)
	var spare []encryption.DataKey
	if content, err := os.ReadFile(folder.SpareKeys()); ring != nil && err == nil && json.Unmarshal(content, &spare) == nil {
		ring.Spare(spare)
	}
	return disk.Reader{Dir: folder.Payloads(), Keys: ring}.CountUnreadable(ctx)
}

// keyEntries returns the names in the data folder that are key files, or folders with one below them.
func keyEntries(cfg config.Config) (names []string) {
	for _, file := range cfg.Encryption.KeyFiles {
		if name, inside := entryIn(cfg.Data, file); inside {
			names = append(names, name)
		}
	}
	// A restore replaces that folder whole.
	return slices.DeleteFunc(names, func(name string) bool { return name == filepath.Base(app.Folder(cfg.Data).Payloads()) })
}

// entryIn returns the name in a folder that is the file, or a folder above it.
func entryIn(folder, file string) (name string, inside bool) {
	folder, badFolder := filepath.Abs(folder)
	file, badFile := filepath.Abs(file)
	path, apart := filepath.Rel(folder, file)
	name, _, _ = strings.Cut(filepath.ToSlash(path), "/")
	return name, errors.Join(badFolder, badFile, apart) == nil && filepath.IsLocal(path)
}
