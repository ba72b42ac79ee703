package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/mes"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/store/postgres"
)

const (
	claimBatch = 500
	claimWidth = 16
)

// Migration says what Migrate did.
type Migration struct {
	// Applied counts PostgreSQL's migrations. SQLite's are applied on opening.
	Applied int `json:"applied"`
	// Checked and Dropped count the claims of an adoption.
	Checked int `json:"claimsChecked"`
	Dropped int `json:"claimsDropped"`
}

// Migrate brings the database's schema up to date. With adopt it insists on
// MES's tables, and drops the claims that MES's writes have made untrue.
func Migrate(ctx context.Context, cfg config.Config, adopt bool, log *slog.Logger) (m Migration, err error) {
	parts := &Parts{}
	defer func() { err = errors.Join(err, parts.Close()) }()
	switch {
	case cfg.Database.URL == "" && adopt:
		return m, errors.New("there are no MES tables to adopt: database.url must name MES's PostgreSQL")
	case cfg.Database.URL == "":
		return m, parts.migrateSQLite(ctx, cfg, log)
	}
	options := PostgresOptions(cfg, log)
	if adopt {
		if found, err := postgres.HasMESTables(ctx, options); err != nil || !found {
			return m, cmp.Or(err, errors.New("there are no MES tables to adopt: check database.url and database.schema"))
		}
	}
	if m.Applied, err = postgres.Migrate(ctx, options); err != nil || !adopt {
		return m, err
	}
	if cfg.Storage.S3 == nil {
		log.Warn("storage.s3 is not set, so no claim was checked, and MES's payloads cannot be served")
		return m, nil
	}
	db, err := postgres.Open(ctx, options)
	if err != nil {
		return m, err
	}
	defer db.Close()
	if _, err := parts.openPayloads(ctx, cfg, log); err != nil {
		return m, err
	}
	err = m.dropUntrueClaims(ctx, db, exchange.New(exchange.Options{Store: db, Blobs: parts.Blobs, Scanning: cfg.Scan.Enabled, Legacy: Legacy(cfg, parts.Blobs, log)}))
	return m, err
}

// migrateSQLite makes no waybill.db in place of one that is missing.
func (p *Parts) migrateSQLite(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	if err := p.lockFolder(ctx, cfg, log); err != nil {
		return err
	}
	stores, err := ExamineStores(ctx, cfg)
	if err != nil {
		return err
	}
	if !stores.Database.Exists && stores.Stop.Total() {
		return stores.Stop
	}
	_, err = p.openDatabase(ctx, cfg, log)
	return err
}

func (m *Migration) dropUntrueClaims(ctx context.Context, db *postgres.Store, messages *exchange.Exchange) error {
	var dropped atomic.Int64
	defer func() { m.Dropped = int(dropped.Load()) }()
	for after := (exchange.Key{}); ; {
		claims, err := db.ClaimsList(ctx, after, claimBatch)
		if err != nil || len(claims) == 0 {
			return err
		}
		if err := chore.Each(claims, claimWidth, func(_ int, claim postgres.KeyedRecord) error {
			untrue, err := mes.Readopt(ctx, messages, claim.Record, func() error { return db.ClaimDrop(ctx, claim.Key, claim.Claim.Version) })
			if untrue && err == nil {
				dropped.Add(1)
			}
			if err != nil && !errors.Is(err, exchange.ErrStale) {
				return fmt.Errorf("check the %s message %s: %w", claim.Key.Direction, claim.Key.ID, err)
			}
			return nil
		}); err != nil {
			return err
		}
		m.Checked += len(claims)
		after = claims[len(claims)-1].Key
	}
}
