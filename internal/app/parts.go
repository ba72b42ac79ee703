package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/scan/clamd"
	"github.com/waybill/waybill/internal/exchange/scan/guardduty"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sqlite"
)

const probeTimeout = 5 * time.Second

// Parts are what a hub stands on.
type Parts struct {
	Store store.Store
	Blobs blob.Store
	// Disk is what lies below Blobs, or nil with S3.
	Disk *disk.Store
	// Keys is nil unless the hub encrypts. Store uses it by itself.
	Keys *encryption.Ring
	// Guard watches that the two stay the hub's own.
	Guard *identity.Guard
	// Scanner is nil without clamd.
	Scanner exchange.Scanner
	// Backends has one for each target of the config at the start.
	Backends map[relay.TargetName]relay.Backend
	// Sinks are Kafka and the webhooks. The hub adds the routes.
	Sinks map[outbox.SinkName]outbox.Sink

	// database is what lies below Store.
	database Database
	// peers are what lies below Backends and Sinks, until a reload replaces them.
	peers   peers
	closers []func() error
}

// OpenParts opens what the config names. The database and the payload store
// must answer; every other part may come up later.
func OpenParts(ctx context.Context, cfg config.Config, log *slog.Logger) (*Parts, error) {
	p := &Parts{Backends: map[relay.TargetName]relay.Backend{}, Sinks: map[outbox.SinkName]outbox.Sink{}}
	for _, open := range []func(context.Context, config.Config, *slog.Logger) error{
		p.openPeers, p.openScanner, p.lockFolder, makeRoom, p.openStores,
	} {
		if err := open(ctx, cfg, log); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// Close lets go of the parts, the last opened first.
func (p *Parts) Close() error {
	var errs []error
	for _, closer := range slices.Backward(p.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

func (p *Parts) onClose(closer func()) {
	p.closers = append(p.closers, func() error { closer(); return nil })
}

func (p *Parts) lockFolder(_ context.Context, cfg config.Config, _ *slog.Logger) error {
	if cfg.Database.URL != "" && cfg.Storage.S3 != nil {
		return nil // the node keeps nothing there
	}
	release, err := Folder(cfg.Data).Lock()
	if err == nil {
		p.closers = append(p.closers, release)
	}
	return err
}

// PostgresOptions says where the configured PostgreSQL is.
func PostgresOptions(cfg config.Config, log *slog.Logger) postgres.Options {
	db := cfg.Database
	return postgres.Options{URL: db.URL.Reveal(), ReplicaURL: db.ReplicaURL.Reveal(), Schema: db.Schema, MaxConnections: db.MaxConnections, Log: log}
}

func (p *Parts) openDatabase(ctx context.Context, cfg config.Config, log *slog.Logger) (Database, error) {
	db, err := OpenDatabase(ctx, cfg, log)
	if err == nil {
		p.database, p.Store, p.closers = db, db, append(p.closers, db.Close)
	}
	return db, err
}

// OpenDatabase opens and migrates the configured database, whosever it is.
func OpenDatabase(ctx context.Context, cfg config.Config, log *slog.Logger) (Database, error) {
	if cfg.Database.URL == "" {
		db, err := sqlite.Open(ctx, Folder(cfg.Data).Database())
		if err != nil {
			return nil, err
		}
		return db, nil
	}
	db, err := postgres.Open(ctx, PostgresOptions(cfg, log))
	if err != nil {
		return nil, fmt.Errorf("database.url: %w", err)
	}
	if err := db.Durability(ctx); err != nil {
		log.Warn("the database can lose commits, and the hub's promises with them", "error", err)
	}
	return db, nil
}

func (p *Parts) openScanner(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	if cfg.Scan.Clamd == nil {
		return nil
	}
	scanner := clamd.New(cfg.Scan.Clamd.Address)
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := scanner.Probe(ctx); errors.Is(err, clamd.ErrSilentLimits) {
		return fmt.Errorf("scan.clamd: %w", err)
	} else if err != nil {
		log.Warn("clamd does not answer; messages will wait for it", "error", err)
	}
	p.Scanner = scanner
	return nil
}

// SQSOptions says where the configured queue of verdicts is.
func SQSOptions(cfg config.Config, log *slog.Logger) guardduty.Options {
	queue, buckets := cfg.Scan.SQS, cfg.Storage.S3
	return guardduty.Options{
		QueueURL: queue.QueueURL, Endpoint: queue.Endpoint, Region: queue.Region, MaxReceives: queue.MaxReceives,
		AccessKey: buckets.AccessKey, SecretKey: buckets.SecretKey.Reveal(), Bucket: buckets.PartnerBucket, Log: log,
	}
}
