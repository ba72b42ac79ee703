package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/exchange/mes"
)

func (h *Hub) newExchange(cfg config.Config, parts *Parts, observer exchange.Observer, log *slog.Logger) *exchange.Exchange {
	messages := exchange.Options{
		Store: parts.Store, Audit: parts.Store, Blobs: parts.Blobs, Scanner: parts.Scanner, Reported: cfg.Scan.SQS != nil,
		Scanning: cfg.Scan.Enabled, GateOpen: cfg.Scan.SwitchedOff(), MaxWait: cfg.Scan.MaxWait.Std(), Retention: cfg.Exchange.Retention.Std(),
		RecordRetention: cfg.Exchange.RecordRetention.Std(), Housekeeping: cfg.Exchange.Housekeeping, Legacy: Legacy(cfg, parts.Blobs, log),
		Routes: h.Routes, Announced: h.Watcher.Trigger, Observer: observer, Log: log,
	}
	if cfg.Storage.S3 != nil {
		messages.CheckObject = CheckForS3
	}
	return exchange.New(messages)
}

// Legacy returns the exchange's seam to MES, as configured.
func Legacy(cfg config.Config, blobs blob.Store, log *slog.Logger) mes.Legacy {
	return mes.Legacy{Blobs: blobs, UseTags: cfg.Exchange.LegacyTags, GateOpen: cfg.Scan.SwitchedOff(), Log: log}
}

// CheckForS3 refuses, as a client's mistake, what S3 would refuse as the hub's.
func CheckForS3(key blob.Key, tags blob.Tags) error {
	for name, value := range tags {
		if !s3.ValidTagValue(value) {
			return fmt.Errorf("the value of %s cannot be an S3 tag, which takes up to 256 letters, digits, spaces and + - = . _ : / @", name)
		}
	}
	return s3.CheckName(key.Name)
}

// checkGate keeps a config that has lost its scan section from opening the gate.
func checkGate(ctx context.Context, cfg config.Config, messages exchange.Store) error {
	if cfg.Scan.Configured() {
		return nil
	}
	backlog, err := messages.MessagesBacklog(ctx)
	for _, b := range backlog {
		if b.Status == exchange.ScanPending || b.Status == exchange.ScanFailed {
			return fmt.Errorf("%d messages are %s, but scan is not configured: name a scanner, or set scan.enabled to false to serve them unscanned", b.Count, b.Status)
		}
	}
	return err
}
