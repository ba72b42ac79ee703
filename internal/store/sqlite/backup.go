package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/waybill/waybill/internal/lib/durable"
)

// Snapshot writes a consistent copy of the database at srcPath to destPath,
// which must not exist. The copy is one file, and appears whole or not at all.
// A hub may be running on the source: it is not held up, but its log grows for
// as long as the copy takes.
func Snapshot(ctx context.Context, srcPath, destPath string) error {
	if err := snapshot(ctx, srcPath, destPath); err != nil {
		return fmt.Errorf("copy the database %s to %s: %w", srcPath, destPath, err)
	}
	return nil
}

func snapshot(ctx context.Context, srcPath, destPath string) error {
	src, err := filepath.Abs(srcPath)
	if err != nil {
		return err
	}
	dest, err := filepath.Abs(destPath)
	if err != nil {
		return err
	}
	if _, err := os.Stat(src); err != nil {
		return err
	}
	if _, err := os.Lstat(dest); err == nil {
		return fs.ErrExist
	}
	partial, err := os.CreateTemp(filepath.Dir(dest), ".snapshot-*")
	if err != nil {
		return err
	}
	err = withDatabase(dataSource(src, readOnly), func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "VACUUM INTO ?", partial.Name())
		return err
	})
	if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), dest)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return durable.SyncDir(filepath.Dir(dest))
}
