package app

import (
	"context"
	"log/slog"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/diskspace"
)

// makeRoom removes expired payloads from a full disk ahead of housekeeping, which
// needs the database: SQLite cannot even open one there. The folder must be locked.
func makeRoom(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	folder := Folder(cfg.Data).Payloads()
	if cfg.Storage.S3 != nil || !cfg.Exchange.Housekeeping || !isFull(folder) {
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

// watchRoom calls housekeeping early while the disk is full. A failed upload does
// so too, but a node that is not ready may be sent none.
func watchRoom(cfg config.Config, messages *exchange.Exchange) chore.Chore {
	return chore.Chore{Name: "watch the disk's room", Every: 5 * time.Second, Do: func(context.Context) error {
		if cfg.Storage.S3 == nil && isFull(Folder(cfg.Data).Payloads()) {
			messages.CleanUpSoon()
		}
		return nil
	}}
}

// isFull is false for a folder that is missing, which has nothing to remove.
func isFull(folder string) bool {
	_, unknown := diskspace.Free(folder)
	_, full := diskspace.Check(folder)
	return unknown == nil && full != nil
}
