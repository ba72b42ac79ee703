package app

import (
	"context"
	"log/slog"

	"github.com/waybill/waybill/internal/blob/disk"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/room"
)

// makeRoom removes expired payloads from a full disk ahead of housekeeping, which
// needs the database: SQLite cannot even open one there. The folder must be locked.
func makeRoom(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	if cfg.Storage.S3 != nil || !cfg.Exchange.Housekeeping {
		return nil
	}
	folder := Folder(cfg.Data).Payloads()
	if _, err := room.Free(folder); err != nil {
		return nil //nolint:nilerr // a folder that is missing has nothing to remove
	}
	if _, full := room.Check(folder); full == nil {
		return nil
	}
	payloads, err := disk.Open(folder)
	if err != nil {
		return err
	}
	removed, err := payloads.Sweep(ctx, exchange.PayloadLife(cfg.Exchange.Retention.Std()))
	// The start goes on in any case, and says what it cannot do.
	log.Warn("the disk is full, so expired payloads were removed before the start", "objects", removed, "error", err)
	return nil
}
