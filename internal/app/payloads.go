package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// S3Options says where the configured buckets are.
func S3Options(cfg config.Config, log *slog.Logger) s3.Options {
	buckets := cfg.Storage.S3
	return s3.Options{
		Endpoint: buckets.Endpoint, Region: buckets.Region, AccessKey: buckets.AccessKey, SecretKey: buckets.SecretKey.Reveal(),
		PartnerBucket: buckets.PartnerBucket, InternalBucket: buckets.InternalBucket, KMSKeyID: buckets.KMSKeyID,
		ExpiryDays: cfg.Exchange.Retention.Days() + 1, Lifecycle: cfg.Exchange.Housekeeping, Log: log,
	}
}

// openPayloads sets Blobs and Disk, and returns the same store as the guard examines it.
func (p *Parts) openPayloads(ctx context.Context, cfg config.Config, log *slog.Logger) (blob.Marked, error) {
	if cfg.Storage.S3 == nil {
		folder, err := disk.OpenWithKeys(Folder(cfg.Data).Payloads(), p.Keys)
		if err != nil {
			return nil, err
		}
		p.Blobs, p.Disk = folder, folder
		return absentFolderIsEmpty{folder}, nil
	}
	buckets, err := s3.Open(ctx, S3Options(cfg, log))
	if err != nil {
		return nil, fmt.Errorf("storage.s3: %w", err)
	}
	p.Blobs = buckets
	p.onClose(buckets.Close)
	return buckets, nil
}

func (p *Parts) openSpool(cfg config.Config) (*spool.Spool, error) {
	open := spool.New
	if cfg.Encryption.Enabled() {
		open = spool.NewEncrypted
	}
	uploads, err := open(Folder(cfg.Data).Spool(), cfg.Exchange.SpoolQuota.Bytes())
	if err != nil {
		return nil, err
	}
	uploads.Hasten = cfg.Storage.S3 == nil
	return uploads, nil
}
