package app

import (
	"context"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// PeekGUIDRules tells what a start would make of the targets' guid_from, in a database that is not open.
func PeekGUIDRules(ctx context.Context, cfg config.Config) ([]guidrule.Change, error) {
	targets := newGUIDRules(config.Relay{}, cfg.Relay)
	switch {
	case len(targets) == 0:
		return nil, nil
	case cfg.Database.URL != "":
		return postgres.PeekGUIDRules(store.AllowUnconfirmed(ctx), PostgresOptions(cfg, nil), targets)
	default:
		return sqlite.PeekGUIDRules(ctx, Folder(cfg.Data).Database(), targets)
	}
}
